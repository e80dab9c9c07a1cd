//! Reads the ACLs of the cluster that a plan is for, and lays the plan over them.

use anyhow::Result;
use palisade_access::plan::ProviderBlock;
use palisade_access::review::{Forecast, Review, System, Written};
use palisade_model::Value;

use super::Estate;
use super::planned::{Edit, Overlay, apply};
use crate::access::ConsulSystem;
use crate::{Scope, Target};

/// Reviews ACL rights. It connects to Consul in the same way as the review of intentions.
pub struct RightsSystem(pub ConsulSystem);

/// An estate, and where the provider works in it.
pub(super) struct LiveEstate {
    pub estate: Estate,
    datacenter: Option<String>,
    home: Scope,
}

impl System for RightsSystem {
    type Policy = Estate;

    const SERVER_ARGUMENTS: &[&str] = &["address", "namespace"];

    fn forecast(
        &self,
        block: &ProviderBlock,
        resources: &[Written],
        gaps: &mut Review,
    ) -> Result<Option<Forecast<Estate>>> {
        let mut edits = Edit::all(resources)?;
        if !edits.iter().any(Edit::changes_rights) {
            return Ok(None);
        }
        let live = self.read(block, gaps);
        let is_read = live.is_ok();
        let LiveEstate { estate: mut before, datacenter, home } = live.unwrap_or_else(|cause| {
            gaps.lacks(format!(
                "Consul's ACLs were not read, so who else holds a policy or role is not known ({cause:#})."
            ));
            self.unread(block)
        });
        edits.retain(|edit| {
            let Some(unknown) = edit.elsewhere(&home) else { return true };
            if edit.changes_rights() {
                gaps.changes.push(unknown);
            }
            false
        });
        let mut alternative = None;
        if is_read && !self.0.is_sure_of(block) {
            gaps.lacks(crate::access::UNNAMED_CLUSTER);
            let mut before = self.unread(block).estate;
            let after = apply(&edits, &mut before, datacenter.as_deref()).after;
            let statement = "the plan is for another cluster than the one that was read";
            alternative = Some(([before, after], statement.into()));
        }
        let Overlay { after, causes, unproved } = apply(&edits, &mut before, datacenter.as_deref());
        Ok(Some(Forecast { before, after, alternative, causes, unproved }))
    }
}

impl RightsSystem {
    pub(super) fn read(&self, block: &ProviderBlock, gaps: &mut Review) -> Result<LiveEstate> {
        let consul = self.0.connect(block)?;
        let estate = Estate::read(&consul)?;
        let datacenter = Some(consul.datacenter("")?);
        let home = consul.tenancy(Target::default())?.scope();
        gaps.servers.push(format!("Consul at {}", consul.http.address()));
        if let Some(gap) = &estate.gap {
            gaps.lacks(format!("Not every holder of ACL rights is known: {gap}."));
        }
        Ok(LiveEstate { estate, datacenter, home })
    }

    fn unread(&self, block: &ProviderBlock) -> LiveEstate {
        let gap = Some("Consul was not read".into());
        let estate = Estate { gap, now: jiff::Timestamp::now(), ..Estate::default() };
        let mut home = self.0.scope.clone();
        if let Some(namespace) = block.get("namespace").value().and_then(Value::as_str) {
            home.namespace = namespace.into();
        }
        LiveEstate { estate, datacenter: None, home }
    }
}
