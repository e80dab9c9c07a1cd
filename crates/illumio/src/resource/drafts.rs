//! What a resource of the policy does so that its draft is not left pending.

use anyhow::{Context as _, Result};
use palisade_model::Json;
use palisade_plugin::{Context, Plan, Private};
use serde::Deserialize;
use serde_json::json;

use crate::fields::{Pending, REVISION, UPDATED_BY, field_of};
use crate::kind::{self, Kind};
use crate::object::{bears_on_access, id_of, text_of};
use crate::policy::{DenyRule, RuleSet};
use crate::provisioning::claims::{Claim, changes};
use crate::provisioning::revision::content_digest;
use crate::provisioning::schedule::{DenyStep, DraftEffect};
use crate::provisioning::{ProvisioningMode, Revision};
use crate::row::Row;
use crate::{Href, Object, Session};

/// In private state: the last refresh found Terraform's own draft pending.
const IS_PENDING: &str = "is_pending";
/// In the private state of a planned destroy: no provisioning resource will run in its apply.
const PROVISIONS_ITSELF: &str = "provisions_itself";
/// In the private state of a planned create. In a replacement, Terraform hands that state to the
/// destroy, which so learns that a successor follows.
const HAS_SUCCESSOR: &str = "has_successor";
/// In a rule set's private state: the href of the user whose key Terraform last wrote it with.
const AUTHOR: &str = "author";
/// In a rule set's private state: the rules that are removed from its draft, and still in force.
const REMOVED_RULES: &str = "removed_rules";

/// Call after a refresh. Records in private state what the next plan has to provision: the draft,
/// if it is Terraform's `revision` and is not active, and any rules that were removed from it.
pub fn refresh(revision: &str, draft: &Json, cx: &mut Context<Session>) -> Result<()> {
    cx.private().remove(IS_PENDING);
    cx.private().remove(REMOVED_RULES);
    let Session { pce, provisioner, .. } = cx.client;
    let Some(Revision { href, content, .. }) = Revision::parse(revision) else { return Ok(()) };
    if provisioner.mode == ProvisioningMode::File {
        return Ok(());
    }
    if href.is_rule() || kind::BOUNDARY.has_member(&href) || kind::RULE_SET.has_member(&href) {
        provisioner.refreshed.lock().insert(href.clone());
    }
    let is_written = matches!(draft.pending(), Some(Pending::Create | Pending::Update));
    if !is_written || content_digest(draft) != content {
        return Ok(());
    }
    // The PCE also calls a rule set pending when only its rules are, so compare the content.
    let active = pce.read(&href.active())?;
    if let Some(active) = &active {
        note_removed_rules(draft, active, cx.private());
    }
    if active.is_none_or(|active| content_digest(&active) != content) {
        cx.private().insert(IS_PENDING.into(), true.into());
    }
    Ok(())
}

/// A removed rule has no resource left, so its rule set reports it. Where Terraform's user is not
/// known, as after an import, anyone's removal is reported.
fn note_removed_rules(draft: &Json, active: &Json, private: &mut Private) {
    let author = private.get(AUTHOR).and_then(Json::as_str);
    let mut removed = Vec::new();
    for change in changes(draft, active) {
        let may_be_ours = author.is_none_or(|author| author == change.author.as_str());
        if change.state == Claim::Deleted && may_be_ours {
            removed.push(change.href);
        }
    }
    if !removed.is_empty() {
        private.insert(REMOVED_RULES.into(), json!(removed));
    }
}

fn removed_rules(private: &Private) -> Vec<Href> {
    private.get(REMOVED_RULES).and_then(|it| Vec::deserialize(it).ok()).unwrap_or_default()
}

/// Call after a write that changed the draft.
pub fn note_author<T: Object>(written: &T, cx: &mut Context<Session>) {
    if *T::KIND == kind::RULE_SET
        && let Some(author) = written.to_value().get(UPDATED_BY).get("href").as_str()
    {
        cx.private().insert(AUTHOR.into(), author.into());
    }
}

/// Plans an update for a draft that is pending, and tells the run's schedule of any write.
pub fn plan_write<T: Object>(
    config: &T,
    prior: Option<&T>,
    plan: &mut Plan<Session>,
) -> Result<()> {
    let Some(session) = plan.client else { return Ok(()) };
    let (schedule, name) = (&session.provisioner.schedule, describe(prior.unwrap_or(config)));
    if prior.is_none() && T::KIND.may_hold_denies() {
        plan.private().insert(HAS_SUCCESSOR.into(), true.into());
    }
    let removed_rules = removed_rules(plan.private());
    if !removed_rules.is_empty() {
        plan.recompute(REVISION);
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
    let is_pending = plan.private().remove(IS_PENDING).is_some() && prior.is_some();
    if is_pending {
        plan.recompute(REVISION);
        plan.warn(
            "",
            format!(
                "A draft is not active. An earlier run left {name} pending. This one provisions it \
                 if an `illumio-core_provisioning` resource depends on it."
            ),
        );
    }
    if !plan.has_changes() && !is_pending && removed_rules.is_empty() {
        return Ok(());
    }

    let fields = &T::schema().fields;
    let changes_access = fields.iter().any(|it| bears_on_access(it) && plan.changes(it.name));
    if is_deny(T::KIND) && changes_access {
        schedule.plan_deny_step(&name, DenyStep::Written)?;
    }
    if is_deny(T::KIND) && prior.is_some() && plan.changes(field_of!(DenyRule.rule_set_href)) {
        schedule.plan_deny_step(&name, DenyStep::Removed)?;
    }
    let only_blocks = is_deny(T::KIND) || *T::KIND == kind::FIREWALL_SETTINGS;
    let effect = DraftEffect {
        may_grant: !only_blocks && (changes_access || is_pending),
        may_revoke: holds_grants(T::KIND) && changes_access && prior.is_some(),
    };
    schedule.plan_draft(&name, effect)
}

pub fn plan_deletion<T: Object>(state: &T, plan: &mut Plan<Session>) -> Result<()> {
    let Some(session) = plan.client else { return Ok(()) };
    let (schedule, name) = (&session.provisioner.schedule, describe(state));
    if id_of(state).is_rule() && schedule.misses_provisioning() {
        plan.private().insert(PROVISIONS_ITSELF.into(), true.into());
    }
    if is_deny(T::KIND) {
        schedule.plan_deny_step(&name, DenyStep::Removed)?;
    }
    // Deleting an object that the active policy still refers to first provisions the drafts that
    // stop referring to it.
    if T::KIND.may_hold_denies() || (rules_can_name(T::KIND) && !state.outlives_destroy()) {
        schedule.plan_deny_step(&name, DenyStep::ProvisionsEarly)?;
    }
    if holds_grants(T::KIND) {
        schedule.plan_revocation(&name)?;
    }
    Ok(())
}

/// Call before a create.
pub fn begin_create(cx: &mut Context<Session>) {
    cx.private().remove(HAS_SUCCESSOR);
}

/// Call before a deletion.
pub fn prepare_deletion(kind: &Kind, href: &Href, cx: &mut Context<Session>) -> Result<()> {
    let Session { pce, provisioner, kept_hosts, .. } = cx.client;
    if cx.private().remove(HAS_SUCCESSOR).is_some() {
        provisioner.replaced.lock().insert(href.clone());
    }
    if cx.private().remove(PROVISIONS_ITSELF).is_some() {
        provisioner.schedule.close();
    }
    // Without a provisioning resource, a rule set's deletion is the only sign that the policy is
    // being destroyed.
    if *kind == kind::RULE_SET && provisioner.mode == ProvisioningMode::File {
        kept_hosts.lock().restore_modes(pce)?;
    }
    Ok(())
}

/// Call after a write: provisions it if it came too late for the provisioning resource.
pub fn finish_write(href: &Href, cx: &mut Context<Session>) -> Result<()> {
    let provisioner = &cx.client.provisioner;
    // Claim removed allow rules only. Another state with the same API key may be halfway through
    // replacing a deny rule.
    if cx.private().contains_key(AUTHOR) {
        for rule in removed_rules(cx.private()).iter().filter(|it| kind::RULE.has_member(it)) {
            provisioner.claim(rule, Claim::Deleted)?;
        }
    }
    cx.private().remove(REMOVED_RULES);
    if provisioner.schedule.misses_provisioning() {
        provisioner
            .provision_now(&[href.unit()].into())
            .with_context(|| format!("{href} is written, but it is still a draft"))?;
    }
    Ok(())
}

fn rules_can_name(kind: &Kind) -> bool {
    use kind::{IP_LIST, LABEL, LABEL_GROUP, SERVICE, VIRTUAL_SERVICE, WORKLOAD};
    [LABEL, LABEL_GROUP, IP_LIST, SERVICE, VIRTUAL_SERVICE, WORKLOAD].contains(kind)
}

fn is_deny(kind: &Kind) -> bool {
    [kind::DENY_RULE, kind::BOUNDARY].contains(kind)
}

fn holds_grants(kind: &Kind) -> bool {
    [kind::RULE, kind::RULE_SET].contains(kind)
}

fn describe<T: Object>(object: &T) -> String {
    let (noun, href) = (T::KIND.noun, id_of(object));
    let name = text_of(object, field_of!(RuleSet.name));
    match (name.as_str(), href.as_str()) {
        ("", "") => format!("a new {noun}"),
        ("", href) => format!("the {noun} {href}"),
        (name, _) => format!("the {noun} {name:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_set_reports_the_removals_that_may_be_terraforms() {
        let rule_set = "/orgs/1/sec_policy/draft/rule_sets/1";
        let rule = Href::from(rule_set).join("sec_rules/2");
        let active = json!({"href": rule_set, "rules": [{"href": rule}]});
        let draft = json!({"href": rule_set, "updated_by": {"href": "/users/1"}});
        for (author, expected) in [(Some("/users/1"), 1), (Some("/users/2"), 0), (None, 1)] {
            let mut private = Private::from_iter(author.map(|it| (AUTHOR.to_owned(), json!(it))));
            note_removed_rules(&draft, &active, &mut private);
            assert_eq!(removed_rules(&private), vec![rule.clone(); expected]);
        }
    }
}
