//! What a resource of the policy does so that its draft is not left pending.

use anyhow::{Context as _, Result};
use palisade_model::Json;
use palisade_plugin::{Context, Plan};
use serde_json::json;

use super::claims::{Claim, changes};
use super::revision::{Revision, content_digest};
use super::schedule::{DenyStep, Effect};
use super::{Claims, DEFAULT_NOTE, Mode};
use crate::fields::{items, text};
use crate::kind::{self, Kind};
use crate::object::{bears_on_access, text_of};
use crate::{Client, Object, href};

/// In private state: the last refresh found Terraform's own draft pending.
const IS_PENDING: &str = "is_pending";
/// In the private state of a planned destroy: no provisioning resource will run in its apply.
const PROVISIONS_ITSELF: &str = "provisions_itself";
/// In the private state of a planned create, which reaches the destroy if it is a replacement.
const HAS_SUCCESSOR: &str = "has_successor";
/// In a rule set's private state: the href of the user whose key Terraform last wrote it with.
const AUTHOR: &str = "author";
/// In a rule set's private state: the rules that are removed from its draft, and still in force.
const REMOVED_RULES: &str = "removed_rules";

/// Notes whether `draft` is what Terraform wrote as `revision`, and is not active.
pub(crate) fn refresh(revision: &str, draft: &Json, cx: &mut Context<Client>) -> Result<()> {
    cx.private().remove(IS_PENDING);
    cx.private().remove(REMOVED_RULES);
    let (pce, Some(revision)) = (cx.client, Revision::parse(revision)) else { return Ok(()) };
    if pce.options().provisioning == Mode::File {
        return Ok(());
    }
    let is_a = |kind: &Kind| kind.parse(&revision.href).is_ok();
    if href::is_rule(&revision.href) || is_a(&kind::BOUNDARY) || is_a(&kind::RULE_SET) {
        pce.ledger.refreshed_rules.lock().insert(revision.href.clone());
    }
    let is_written = draft["update_type"] == "create" || draft["update_type"] == "update";
    if !is_written || content_digest(draft) != revision.content {
        return Ok(());
    }
    // A rule set is also pending for its rules' sake.
    let active = pce.read(&href::active(&revision.href))?;
    if let Some(active) = &active {
        note_removed_rules(draft, active, cx);
    }
    if active.is_none_or(|active| content_digest(&active) != revision.content) {
        cx.private().insert(IS_PENDING.into(), true.into());
    }
    Ok(())
}

/// A removed rule has no resource left, so its rule set speaks for it. Where Terraform's user is
/// not known, as after an import, that goes for anyone's removal.
fn note_removed_rules(draft: &Json, active: &Json, cx: &mut Context<Client>) {
    let author = cx.private().get(AUTHOR).cloned();
    let mut removed = Vec::new();
    for change in changes(draft, active) {
        let may_be_ours = author.as_ref().is_none_or(|author| *author == change.author);
        if change.state == Claim::Deleted && may_be_ours {
            removed.push(change.href);
        }
    }
    if !removed.is_empty() {
        cx.private().insert(REMOVED_RULES.into(), json!(removed));
    }
}

/// Call after a write that changed the draft.
pub(crate) fn note_author<T: Object>(written: &T, cx: &mut Context<Client>) {
    if *T::KIND == kind::RULE_SET
        && let Some(author) = written.to_value().get("updated_by").get("href").as_str()
    {
        cx.private().insert(AUTHOR.into(), author.into());
    }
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
    let removed_rules = plan.private().get(REMOVED_RULES).cloned().unwrap_or_default();
    let removed_rules: Vec<_> = items(&removed_rules).iter().map(text).collect();
    if prior.is_none() && T::KIND.may_hold_denies() {
        plan.private().insert(HAS_SUCCESSOR.into(), true.into());
    }
    if !removed_rules.is_empty() {
        plan.recompute("revision");
        plan.warn(
            "",
            format!(
                "A removed rule is still in force. The removal of {} from {name} is not \
                 provisioned. Have an `illumio-core_provisioning` resource depend on the rule set, \
                 or provision it in the PCE.",
                removed_rules.join(", ")
            ),
        );
    }
    if is_pending {
        plan.recompute("revision");
        plan.warn(
            "",
            format!(
                "A draft is not active. An earlier run left {name} pending. This one provisions it \
                 if an `illumio-core_provisioning` resource depends on it."
            ),
        );
    } else if !plan.has_changes() && removed_rules.is_empty() {
        return Ok(());
    }
    let fields = &T::schema().fields;
    let changes_access = fields.iter().any(|it| bears_on_access(it) && plan.changes(it.name));
    let only_blocks = [kind::DENY_RULE, kind::BOUNDARY, kind::FIREWALL_SETTINGS].contains(T::KIND);
    let effect = Effect {
        may_grant: !only_blocks && (changes_access || is_pending),
        may_revoke: holds_grants(T::KIND) && changes_access && prior.is_some(),
    };
    if is_deny(T::KIND) && changes_access {
        pce.schedule.plan_deny_step(&name, DenyStep::Written)?;
    }
    if is_deny(T::KIND) && prior.is_some() && plan.changes("rule_set_href") {
        pce.schedule.plan_deny_step(&name, DenyStep::Removed)?;
    }
    pce.schedule.plan_draft(&name, effect)
}

pub(crate) fn plan_deletion<T: Object>(state: &T, plan: &mut Plan<Client>) -> Result<()> {
    let Some(pce) = plan.client else { return Ok(()) };
    if href::is_rule(&text_of(state, "id")) && pce.schedule.misses_provisioning() {
        plan.private().insert(PROVISIONS_ITSELF.into(), true.into());
    }
    if is_deny(T::KIND) {
        pce.schedule.plan_deny_step(&describe(state), DenyStep::Removed)?;
    }
    // Deleting what the active policy names first provisions the drafts that drop it.
    let can_be_named = [
        kind::LABEL,
        kind::LABEL_GROUP,
        kind::IP_LIST,
        kind::SERVICE,
        kind::VIRTUAL_SERVICE,
        kind::WORKLOAD,
    ];
    if T::KIND.may_hold_denies() || (can_be_named.contains(T::KIND) && !state.outlives_destroy()) {
        pce.schedule.plan_deny_step(&describe(state), DenyStep::ProvisionsEarly)?;
    }
    if holds_grants(T::KIND) { pce.schedule.plan_revocation(&describe(state)) } else { Ok(()) }
}

/// Call before a create.
pub(crate) fn begin_create(cx: &mut Context<Client>) {
    cx.private().remove(HAS_SUCCESSOR);
}

/// Call before a deletion.
pub(crate) fn prepare_deletion(kind: &Kind, href: &str, cx: &mut Context<Client>) -> Result<()> {
    if cx.private().remove(HAS_SUCCESSOR).is_some() {
        cx.client.ledger.replaced.lock().insert(href.to_owned());
    }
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
pub(crate) fn finish_write(href: &str, cx: &mut Context<Client>) -> Result<()> {
    let pce = cx.client;
    let removed_rules = cx.private().remove(REMOVED_RULES).unwrap_or_default();
    // Another state may use the same key, and be halfway through swapping a deny.
    let is_allow_rule = |rule: &&str| kind::RULE.parse(rule).is_ok();
    if cx.private().contains_key(AUTHOR) {
        for rule in items(&removed_rules).iter().map(text).filter(is_allow_rule) {
            pce.claim(rule, Claim::Deleted)?;
        }
    }
    if pce.schedule.misses_provisioning() {
        pce.provision(&[href::unit(href).to_owned()].into(), Claims::default(), DEFAULT_NOTE)
            .with_context(|| format!("{href} is written, but it is still a draft"))?;
    }
    Ok(())
}

fn is_deny(kind: &Kind) -> bool {
    [kind::DENY_RULE, kind::BOUNDARY].contains(kind)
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
