//! What a resource of the policy does so that its draft is not left pending.

use anyhow::{Context as _, Result};
use palisade_model::Json;
use palisade_plugin::{Context, Plan};

use super::revision::{Revision, content_digest};
use super::schedule::Effect;
use super::{Claims, DEFAULT_NOTE, Mode};
use crate::kind::{self, Kind};
use crate::object::{bears_on_access, text_of};
use crate::{Client, Object, href};

/// In private state: the last refresh found Terraform's own draft pending.
const IS_PENDING: &str = "is_pending";
/// In the private state of a planned destroy: no provisioning resource will run in its apply.
const PROVISIONS_ITSELF: &str = "provisions_itself";

/// Notes whether `draft` is what Terraform wrote as `revision`, and is not active.
pub(crate) fn refresh(revision: &str, draft: &Json, cx: &mut Context<Client>) -> Result<()> {
    cx.private().remove(IS_PENDING);
    let (pce, Some(revision)) = (cx.client, Revision::parse(revision)) else { return Ok(()) };
    if pce.options().provisioning == Mode::File {
        return Ok(());
    }
    if href::is_rule(&revision.href) {
        pce.ledger.refreshed_rules.lock().insert(revision.href.clone());
    }
    let is_written = draft["update_type"] == "create" || draft["update_type"] == "update";
    if !is_written || content_digest(draft) != revision.content {
        return Ok(());
    }
    // A rule set is also pending for its rules' sake.
    let active = pce.read(&href::active(&revision.href))?;
    if active.is_none_or(|active| content_digest(&active) != revision.content) {
        cx.private().insert(IS_PENDING.into(), true.into());
    }
    Ok(())
}

/// Plans an update for a draft that is pending, and tells the run's schedule of any write.
pub(crate) fn plan_write<T: Object>(
    config: &T,
    prior: Option<&T>,
    plan: &mut Plan<Client>,
) -> Result<()> {
    let Some(pce) = plan.client else { return Ok(()) };
    let name = describe(prior.unwrap_or(config));
    let is_pending = plan.private().remove(IS_PENDING).is_some() && prior.is_some();
    if is_pending {
        plan.recompute("revision");
        plan.warn(
            "",
            format!(
                "A draft is not active. An earlier run left {name} pending. This one provisions it \
                 if an `illumio-core_provisioning` resource depends on it."
            ),
        );
    } else if !plan.has_changes() {
        return Ok(());
    }
    let fields = &T::schema().fields;
    let changes_access = fields.iter().any(|it| bears_on_access(it) && plan.changes(it.name));
    let only_blocks = [kind::DENY_RULE, kind::BOUNDARY, kind::FIREWALL_SETTINGS].contains(T::KIND);
    let effect = Effect {
        may_grant: !only_blocks && (changes_access || is_pending),
        may_revoke: holds_grants(T::KIND) && changes_access && prior.is_some(),
    };
    pce.schedule.plan_draft(&name, effect)
}

pub(crate) fn plan_deletion<T: Object>(state: &T, plan: &mut Plan<Client>) -> Result<()> {
    let Some(pce) = plan.client else { return Ok(()) };
    if href::is_rule(&text_of(state, "id")) && pce.schedule.misses_provisioning() {
        plan.private().insert(PROVISIONS_ITSELF.into(), true.into());
    }
    if holds_grants(T::KIND) { pce.schedule.plan_revocation(&describe(state)) } else { Ok(()) }
}

/// Call before a deletion.
pub(crate) fn prepare_deletion(kind: &Kind, cx: &mut Context<Client>) -> Result<()> {
    if cx.private().remove(PROVISIONS_ITSELF).is_some() {
        cx.client.schedule.close();
    }
    // There is no provisioning resource whose destroy would show that the policy is going.
    if *kind == kind::RULE_SET && cx.client.options().provisioning == Mode::File {
        cx.client.restore_kept_hosts()?;
    }
    Ok(())
}

/// Call after a write: provisions it if it came too late for the provisioning resource.
pub(crate) fn finish_write(href: &str, pce: &Client) -> Result<()> {
    if pce.schedule.misses_provisioning() {
        pce.provision(&[href::unit(href).to_owned()].into(), Claims::default(), DEFAULT_NOTE)
            .with_context(|| format!("{href} is written, but it is still a draft"))?;
    }
    Ok(())
}

fn holds_grants(kind: &Kind) -> bool {
    [kind::RULE, kind::RULE_SET].contains(kind)
}

fn describe<T: Object>(object: &T) -> String {
    let (noun, name, href) = (T::KIND.noun, text_of(object, "name"), text_of(object, "id"));
    match (name.as_str(), href.as_str()) {
        ("", "") => format!("a new {noun}"),
        ("", href) => format!("the {noun} {href}"),
        (name, _) => format!("the {noun} {name:?}"),
    }
}
