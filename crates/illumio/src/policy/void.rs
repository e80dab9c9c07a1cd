//! Rules that the PCE accepts and then ignores, because they use a label key that a scope fixes.

use std::collections::BTreeMap;

use anyhow::Result;
use palisade_model::{Attribute, Json, Model, Problem};

use super::{DenyRule, Rule, RuleSet, Scope};
use crate::fields::{field_of, items, text};
use crate::row::Row;
use crate::session::IneffectiveRules;
use crate::{Href, Operation, Session};

/// The hrefs of the labels and groups on the sides of a rule that must lie in the scope.
pub type Scoped<'a> = Vec<&'a str>;

/// For each scope, the clash that voids the rule in it, if any: a label of the rule, and the
/// scope's member that has the same key.
pub fn clashes<'a, Key: PartialEq>(
    scoped: &[&'a str],
    scopes: &'a [Scope],
    key_of: impl Fn(&str) -> Option<Key>,
) -> Vec<Option<(&'a str, &'a str)>> {
    let in_scope = |scope: &'a Scope| {
        scoped.iter().find_map(|used| {
            let key = Some(key_of(used)?);
            let (fixed, _) =
                scope.members().find(|(member, excluded)| !excluded && key_of(member) == key)?;
            Some((*used, fixed))
        })
    };
    scopes.iter().map(in_scope).collect()
}

/// A new or changed rule that is void in every scope is an error. Any other clash is a warning.
pub(super) fn check_rule(
    session: &Session,
    rule_set: &Href,
    scoped: &Scoped,
    operation: Operation,
) -> Result<Vec<Problem>> {
    if scoped.is_empty() || rule_set.is_empty() {
        return Ok(Vec::new());
    }
    let rule_set = rule_set.draft();
    let current = || match session.pce.read(&rule_set)? {
        Some(answer) => Ok(Some(RuleSet::from_api(&answer)?.to_value())),
        None => Ok(None),
    };
    let Some(planned) = session.rule_sets.get_or_try_insert(&rule_set, current)? else {
        return Ok(Vec::new());
    };
    let RuleSet { name, scopes, .. } = RuleSet::from_value(planned);
    let Some(reason) = explain(session, scoped, &scopes)? else { return Ok(Vec::new()) };
    let message = format!(
        "The PCE would ignore this rule in {}. In the rule set {name:?}, {}",
        reason.extent(),
        reason.cause
    );
    let advice = "Remove that label from the rule; for consumers outside the scope, set `unscoped_consumers = true`.";
    let is_refused = reason.everywhere
        && operation != Operation::Keep
        && session.ineffective_rules != IneffectiveRules::Warn;
    Ok(vec![if is_refused {
        let escape =
            "To write the rule anyway, set `ineffective_rules = \"warn\"` on the provider.";
        Problem::error("", format!("{message}\n\n{advice} {escape}"))
    } else {
        Problem::warning("", format!("{message}\n\n{advice}"))
    }])
}

/// Warns of each existing rule that new scopes would void.
pub(super) fn check_scopes(
    session: &Session,
    rule_set: &Href,
    scopes: &[Scope],
) -> Result<Vec<Problem>> {
    let answer = session.pce.read(rule_set)?.unwrap_or_default();
    let live = |key: &str| items(&answer[key]).iter().filter(|rule| !rule.is_marked_for_deletion());
    let mut reasons = Vec::new();
    for rule in live("rules") {
        reasons.push((rule.href(), explain(session, &Rule::from_api(rule)?.scoped(), scopes)?));
    }
    for rule in live("deny_rules") {
        reasons.push((rule.href(), explain(session, &DenyRule::from_api(rule)?.scoped(), scopes)?));
    }
    let mut problems = Vec::new();
    for (rule, reason) in reasons {
        let Some(reason) = reason else { continue };
        let (extent, cause) = (reason.extent(), reason.cause);
        let message =
            format!("The PCE will ignore a rule in {extent}. The rule is {rule}: {cause}");
        problems.push(Problem::warning(field_of!(RuleSet.scopes), message));
    }
    Ok(problems)
}

/// A label or a label group, for a message.
fn label_text(row: &Json) -> String {
    let key = text(&row["key"]);
    match row["value"].as_str() {
        Some(value) => format!("{key}={value}"),
        None => format!("the {key} group {}", row["name"]),
    }
}

struct VoidReason {
    everywhere: bool,
    cause: String,
}

impl VoidReason {
    fn extent(&self) -> &'static str {
        if self.everywhere { "every scope" } else { "some scopes" }
    }
}

fn explain(session: &Session, scoped: &Scoped, scopes: &[Scope]) -> Result<Option<VoidReason>> {
    let members: Vec<&str> =
        scopes.iter().flat_map(Scope::members).map(|(member, _)| member).collect();
    if members.is_empty() {
        return Ok(None);
    }
    let mut labels = BTreeMap::new();
    // An href that is not yet known is empty.
    for member in members.iter().chain(scoped).filter(|member| !member.is_empty()) {
        let read = || session.pce.read_unchanging(&Href::from(*member).draft());
        if let Some(label) = session.labels.get_or_try_insert(member, read)? {
            labels.insert(*member, label);
        }
    }
    let clashes = clashes(scoped, scopes, |member| labels.get(member).map(|it| text(&it["key"])));
    let name = |member: &str| labels.get(member).map(label_text).unwrap_or_default();
    let Some((scope, (used, fixed))) =
        scopes.iter().zip(&clashes).find_map(|(scope, clash)| Some((scope, (*clash)?)))
    else {
        return Ok(None);
    };
    let scope: Vec<_> = scope
        .members()
        .map(|(member, excluded)| format!("{}{}", if excluded { "not " } else { "" }, name(member)))
        .collect();
    let cause = format!(
        "it uses {}, but the scope [{}] already fixes that key with {}.",
        name(used),
        scope.join(", "),
        name(fixed)
    );
    Ok(Some(VoidReason { everywhere: clashes.iter().all(Option::is_some), cause }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rule_clashes_with_each_scope_that_fixes_one_of_its_keys() {
        let member = |href: &str| json!({"label": {"href": href}});
        let excluded = json!({"label": {"href": "env=dev"}, "exclusion": true});
        let scopes = json!([[member("env=prod")], [member("app=shop")], [excluded], []]);
        let RuleSet { scopes, .. } = RuleSet::from_api(&json!({"scopes": scopes})).unwrap();
        let key_of = |href: &str| href.split('=').next().map(str::to_owned);
        assert_eq!(
            clashes(&["role=web", "env=test"], &scopes, key_of),
            [Some(("env=test", "env=prod")), None, None, None]
        );
    }
}
