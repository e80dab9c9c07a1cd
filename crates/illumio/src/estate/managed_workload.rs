use anyhow::{Result, bail};
use palisade_model::{Choice, Json, Model, Problem, field};
use palisade_plugin::{Context, Plan};
use serde_json::json;

use super::workload::{Host, Placement, has_ven};
use super::workload_facts::Facts;
use crate::fields::{EnforcementMode, text};
use crate::kept_hosts::KeptHost;
use crate::kind::{self, Kind};
use crate::provisioning::ProvisioningMode;
use crate::provisioning::schedule::HostChange;
use crate::row::Row;
use crate::{Client, Href, Object, Operation, Session};

/// In private state: the mode from which Terraform put the host in full enforcement.
const MODE_BEFORE_FULL: &str = "mode_before_full";
/// In private state: the plan that last refreshed this host also runs the provisioning resource.
const AWAITS_PROVISIONING: &str = "awaits_provisioning";

/// A host with a VEN. Pairing creates it, so it can only be imported.
///
/// **Destroying it unpairs the VEN**, unless `unpair_on_destroy` is false.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown(ignored_interface_names), inert(unpair_on_destroy))]
pub struct ManagedWorkload {
    #[field(flatten)]
    pub placement: Placement,
    /// The names of interfaces, such as `eth1`, on which no policy is enforced.
    #[field(unordered)]
    pub ignored_interface_names: Vec<String>,
    /// Whether destroying this resource unpairs the VEN. Defaults to true. Apply a change to it before the destroy.
    #[field(local)]
    pub unpair_on_destroy: Option<bool>,
    #[field(flatten, output, volatile)]
    pub host: Host,
    #[field(flatten)]
    pub facts: Facts,
}

impl ManagedWorkload {
    fn unpairs(&self) -> bool {
        self.unpair_on_destroy != Some(false)
    }

    pub(crate) fn is_in_full(&self) -> bool {
        self.placement.enforcement_mode == EnforcementMode::Full
    }

    fn unpair(pce: &Client, href: &str) -> Result<()> {
        let Some(workload) = pce.fetch(href)?.filter(|workload| !workload.is_soft_deleted()) else {
            return Ok(());
        };
        let Some(ven) = workload["ven"]["href"].as_str() else {
            bail!("the workload {href} names no VEN to unpair")
        };
        let answer = pce.put(
            &pce.path("vens/unpair"),
            &json!({"vens": [{"href": ven}], "firewall_restore": "default"}),
        )?;
        match answer["errors"].as_array().filter(|errors| !errors.is_empty()) {
            Some(errors) => bail!("the PCE did not unpair {ven}: {}", Json::from(errors.clone())),
            None => Ok(()),
        }
    }
}

impl Object for ManagedWorkload {
    const TYPE: &str = "illumio-core_managed_workload";
    const KIND: &Kind = &kind::WORKLOAD;

    fn covers(answer: &Json) -> bool {
        has_ven(answer)
    }

    fn preflight(&self, _: &Session, operation: Operation) -> Result<Vec<Problem>> {
        Ok(super::ven::require_import(Self::TYPE, operation))
    }

    fn after_read(&self, cx: &mut Context<Session>) {
        if cx.client.provisioner.schedule.is_provisioning_due() {
            cx.private().insert(AWAITS_PROVISIONING.into(), true.into());
        } else {
            cx.private().remove(AWAITS_PROVISIONING);
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Session>) -> Result<()> {
        let (Some(prior), Some(Session { provisioner, .. })) = (prior, plan.client) else {
            return Ok(());
        };
        let may_be_in_full =
            self.is_in_full() || !plan.known(field!(self.placement.enforcement_mode));
        // With `hrefs.csv`, provisioning always comes after the apply and no `depends_on` could
        // help. So new labels are let through there, and only a change of mode is refused.
        let is_relabelled = plan.changes(field!(self.placement.labels))
            && provisioner.mode == ProvisioningMode::Resource;
        let change = if may_be_in_full && (!prior.is_in_full() || is_relabelled) {
            HostChange::NeedsRules
        } else if prior.is_in_full() && !may_be_in_full {
            HostChange::LeavesFull
        } else {
            return Ok(());
        };
        provisioner.schedule.plan_host(&prior.host.hostname, change)
    }

    fn before_write(&self, prior: Option<&Self>, cx: &mut Context<Session>) -> Result<()> {
        let Some(prior) = prior else { return Ok(()) };
        let awaits_provisioning = cx.private().contains_key(AWAITS_PROVISIONING);
        if !self.is_in_full() {
            cx.private().remove(MODE_BEFORE_FULL);
            return Ok(());
        }
        let changes = crate::object::changes(prior, self);
        let is_relabelled = changes.get(field!(self.placement.labels)).is_some();
        if awaits_provisioning && (!prior.is_in_full() || is_relabelled) {
            cx.client.provisioner.schedule.ensure_provisioned_before(&prior.host.hostname)?;
        }
        if !prior.is_in_full() {
            let mode = prior.placement.enforcement_mode.word();
            cx.private().entry(MODE_BEFORE_FULL).or_insert(mode.into());
        }
        Ok(())
    }

    fn outlives_destroy(&self) -> bool {
        !self.unpairs()
    }

    fn destroy_warning(&self) -> Option<String> {
        if !self.unpairs() {
            return None;
        }
        Some(format!(
            "Destroying this resource unpairs the VEN on {}, which then enforces no policy. \
                 To keep it paired, first apply `unpair_on_destroy = false`.",
            self.host.hostname
        ))
    }

    fn plan_destroy(&self, plan: &mut Plan<Session>) {
        if !self.is_in_full() {
            return;
        }
        let earlier_mode = plan.private().get(MODE_BEFORE_FULL).cloned();
        let order = "For that to come before its rules go, this resource needs `depends_on = \
                     [illumio-core_provisioning.NAME]`.";
        let outcome = match earlier_mode {
            _ if self.unpairs() => format!("It leaves that when it is unpaired. {order}"),
            Some(mode) => format!(
                "If this run also destroys the policy or one of its labels, it goes back to the \
                 mode {mode}. {order}"
            ),
            None => "It stays there, and blocks whatever the rules that this run removes allowed. \
                     To avoid that, first apply another `enforcement_mode`."
                .to_owned(),
        };
        plan.warn("", format!("{} is in full enforcement. {outcome}", self.host.hostname));
    }

    fn delete(&self, href: &Href, cx: &mut Context<Session>) -> Result<()> {
        if self.unpairs() {
            return Self::unpair(&cx.client.pce, href);
        }
        let mode_before_full =
            cx.private().get(MODE_BEFORE_FULL).map(|it| EnforcementMode::from_word(text(it)));
        let host = KeptHost { href: href.clone(), mode_before_full };
        cx.client.kept_hosts.lock().add(&cx.client.pce, host)
    }
}
