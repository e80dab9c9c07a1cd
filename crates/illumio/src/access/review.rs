//! Reads the PCE that a plan is for, and lays the plan over its active policy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, bail};
use palisade_access::plan::{ProviderBlock, Setting};
use palisade_access::review::{Change, Forecast, Reading, Review, System, Written};
use palisade_http::signals;
use palisade_model::{Attribute, Value};

use super::planned::Edits;
use super::{Estate, PolicyVersion, Rulebook};
use crate::fields::{REVISION, field_of};
use crate::provisioning::Revision;
use crate::{Client, Illumio};

const PCE_HOST: &str = field_of!(Illumio.pce_host);
const ORG_ID: &str = field_of!(Illumio.org_id);

pub(super) const OTHERS_DRAFT: &str = "someone else's draft is provisioned along with this plan's";

pub struct IllumioSystem {
    pub reading: Reading,
}

impl System for IllumioSystem {
    type Policy = Rulebook;

    const SERVER_ARGUMENTS: &[&str] = &[PCE_HOST, ORG_ID];

    fn forecast(
        &self,
        block: &ProviderBlock,
        resources: &[Written],
        gaps: &mut Review,
    ) -> Result<Option<Forecast<Rulebook>>> {
        if !resources.iter().any(|it| it.resource.is_written()) {
            return Ok(None);
        }
        let mut edits = Edits::of(resources)?;
        gaps.changes.append(&mut edits.unknown);
        if edits.addresses.is_empty() && edits.touched.is_empty() {
            return Ok(None);
        }
        let read = self.connect(block).and_then(|pce| {
            let (active, draft) = (
                Estate::load(&pce, PolicyVersion::Active)?,
                Estate::load_policy(&pce, PolicyVersion::Draft)?,
            );
            Ok((pce, active, draft))
        });
        let (pce, active, draft) = match read {
            Ok(read) => read,
            Err(cause) => {
                gaps.lacks(format!(
                    "The PCE was not read, so what other states own is not counted ({cause:#})."
                ));
                let unknown = |address: &String| {
                    Change::unknown(
                        address,
                        "its effect cannot be told without the PCE's workloads",
                    )
                };
                gaps.changes.extend(edits.addresses.iter().map(unknown));
                return Ok(None);
            }
        };
        gaps.servers.push(describe(&pce));
        let mut forecast = lay_over(&edits, active, &draft, gaps);
        if !self.is_sure_of(&pce, block, resources)? {
            gaps.lacks(
                "The plan does not say which PCE and organization it is for, so nothing counts as safe. \
                 Set `pce_host` and `org_id` in the provider block, or give --trust-environment.",
            );
            let cause =
                "it opens nothing on the PCE that was read, but the plan may be for another";
            forecast.unproved.extend(edits.addresses.iter().map(|it| (it.clone(), cause)));
        }
        Ok(Some(forecast))
    }
}

impl IllumioSystem {
    /// Whether `pce` is known to be the one that the plan is for.
    pub(super) fn is_sure_of(
        &self,
        pce: &Client,
        block: &ProviderBlock,
        resources: &[Written],
    ) -> Result<bool> {
        let is_named = named_host(block).is_some() && block.get(ORG_ID).value().is_some();
        Ok(is_named
            || self.reading == Reading::TrustingEnvironment
            || has_revision_of(pce, resources)?)
    }

    pub(super) fn connect(&self, block: &ProviderBlock) -> Result<Client> {
        if self.reading == Reading::Offline {
            bail!("--offline");
        }
        let host = named_host(block);
        let is_host_known = host.is_some() || *block.get(PCE_HOST) == Setting::Unset;
        let is_pce_known = is_host_known && *block.get(ORG_ID) != Setting::Unknown;
        if !is_pce_known && self.reading != Reading::TrustingEnvironment {
            bail!(
                "the plan does not tell which PCE its provider addresses; set the ILLUMIO_* variables and give --trust-environment"
            );
        }
        let mut settings = block.known_arguments();
        settings.set(PCE_HOST, host.unwrap_or_default().into());
        if let Some(number) = settings.get(ORG_ID).as_str().and_then(|it| it.parse::<i64>().ok()) {
            settings.set(ORG_ID, number.into());
        }
        Illumio::from_value(settings).client(signals::interrupt())
    }
}

/// The rules before and after a plan. What cannot be worked out is added to `gaps`.
pub(super) fn lay_over(
    edits: &Edits,
    mut active: Estate,
    draft: &Estate,
    gaps: &mut Review,
) -> Forecast<Rulebook> {
    let planned = edits.apply(&active, draft, &BTreeSet::new());
    gaps.changes.extend(edits.dangling(&planned));
    gaps.notes.extend(planned.caveats());
    let mut versions = Rulebook::of_versions([&active, &planned], Vec::new());
    let future = edits.future_workloads(&planned, &versions[1]);
    if !future.is_empty() {
        active.workloads.extend(future.into_iter().map(|it| (it.href.clone(), Arc::new(it))));
        versions = Rulebook::of_versions(
            [&active, &edits.apply(&active, draft, &BTreeSet::new())],
            Vec::new(),
        );
    }
    let drafts = edits.drafts_in_the_way(&planned, draft);
    let mut alternative = None;
    if !drafts.is_empty() {
        let versions =
            Rulebook::of_versions([&active, &edits.apply(&active, draft, &drafts)], Vec::new());
        alternative = Some((versions, OTHERS_DRAFT.to_owned()));
    }
    let cause = "the plan does not say for certain which new object it refers to";
    let unproved: BTreeMap<_, _> = edits.inferred.iter().map(|it| (it.clone(), cause)).collect();
    let [before, after] = versions;
    Forecast { before, after, alternative, causes: edits.causes.clone(), unproved }
}

pub(super) fn describe(pce: &Client) -> String {
    format!("the PCE at {}, organization {}", pce.address(), pce.org_id())
}

/// The PCE's URL, if the plan gives it. A value that comes from a variable may be only part of the
/// URL, so it counts only if it has a scheme.
fn named_host(block: &ProviderBlock) -> Option<&str> {
    block.get(PCE_HOST).value().and_then(Value::as_str).filter(|it| it.contains("://"))
}

/// Whether the state was written to this PCE. Each revision in it names a PCE and an organization.
fn has_revision_of(pce: &Client, resources: &[Written]) -> Result<bool> {
    for written in resources {
        if let Some(revision) = written.before()?.get(REVISION).as_str().and_then(Revision::parse) {
            return Ok(revision.pce == pce.fingerprint());
        }
    }
    Ok(false)
}
