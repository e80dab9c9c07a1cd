//! Rules that the PCE accepts and then ignores, because they use a label key that a scope fixes.

use std::collections::BTreeMap;

use anyhow::Result;
use palisade_model::{Json, Model, Problem};

use super::{DenyRule, Rule, RuleSet, Scope};
use crate::fields::{items, text};
use crate::{Client, href};

/// The hrefs of the labels and groups on the sides of a rule that must lie in the scope.
pub type Scoped<'a> = Vec<&'a str>;

/// For each scope, the first of the rule's labels whose key it fixes, and the member that fixes it.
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
pub(super) fn vet_rule(
    pce: &Client,
    rule_set: &str,
    scoped: &Scoped,
    changes: bool,
) -> Result<Vec<Problem>> {
    if scoped.is_empty() || rule_set.is_empty() {
        return Ok(Vec::new());
    }
    let rule_set = href::draft(rule_set);
    let current =
        || Ok(pce.read(&rule_set)?.map(|answer| RuleSet::from_api(&answer)).transpose()?);
    let Some(RuleSet { name, scopes, .. }) = pce.rule_sets.get_or_try_insert(&rule_set, current)?
    else {
        return Ok(Vec::new());
    };
    let Some(finding) = explain(pce, scoped, &scopes)? else { return Ok(Vec::new()) };
    let message = format!(
        "The PCE would ignore this rule in {}. In the rule set {name:?}, {}",
        finding.extent(),
        finding.cause
    );
    let advice = "Remove that label from the rule; for consumers outside the scope, set `unscoped_consumers = true`.";
    Ok(vec![if finding.everywhere && changes && pce.options().refuse_ineffective_rules {
        let escape =
            "To write the rule anyway, set `ineffective_rules = \"warn\"` on the provider.";
        Problem::error("", format!("{message}\n\n{advice} {escape}"))
    } else {
        Problem::warning("", format!("{message}\n\n{advice}"))
    }])
}

/// Warns of each existing rule that new scopes would void.
pub(super) fn vet_scopes(pce: &Client, rule_set: &str, scopes: &[Scope]) -> Result<Vec<Problem>> {
    let answer = pce.read(rule_set)?.unwrap_or_default();
    let live = |collection: &str| {
        items(&answer[collection]).iter().filter(|rule| rule["update_type"] != "delete")
    };
    let mut problems = Vec::new();
    let mut examine = |rule: &Json, scoped: &Scoped| -> Result<()> {
        problems.extend(explain(pce, scoped, scopes)?.map(|finding| {
            let (rule, extent) = (text(&rule["href"]), finding.extent());
            Problem::warning(
                "scopes",
                format!(
                    "The PCE will ignore a rule in {extent}. The rule is {rule}: {}",
                    finding.cause
                ),
            )
        }));
        Ok(())
    };
    live("rules").try_for_each(|rule| examine(rule, &Rule::from_api(rule)?.scoped()))?;
    live("deny_rules").try_for_each(|rule| examine(rule, &DenyRule::from_api(rule)?.scoped()))?;
    Ok(problems)
}

/// A label or a label group.
#[derive(Clone)]
pub(crate) struct Keyed {
    key: String,
    shown: String,
}

impl From<&Json> for Keyed {
    fn from(answer: &Json) -> Self {
        let key = text(&answer["key"]).to_owned();
        let shown = match answer["value"].as_str() {
            Some(value) => format!("{key}={value}"),
            None => format!("the {key} group {}", answer["name"]),
        };
        Self { key, shown }
    }
}

struct Finding {
    everywhere: bool,
    cause: String,
}

impl Finding {
    fn extent(&self) -> &'static str {
        if self.everywhere { "every scope" } else { "some scopes" }
    }
}

fn explain(pce: &Client, scoped: &Scoped, scopes: &[Scope]) -> Result<Option<Finding>> {
    let members: Vec<&str> =
        scopes.iter().flat_map(Scope::members).map(|(member, _)| member).collect();
    if members.is_empty() {
        return Ok(None);
    }
    let mut labels = BTreeMap::new();
    // An href that is not yet known is empty.
    for member in members.iter().chain(scoped).filter(|member| !member.is_empty()) {
        let read = || Ok(pce.read_unchanging(&href::draft(member))?.as_ref().map(Keyed::from));
        labels.extend(pce.labels.get_or_try_insert(member, read)?.map(|label| (*member, label)));
    }
    let clashes = clashes(scoped, scopes, |member| labels.get(member).map(|label| &label.key));
    let name =
        |member: &str| labels.get(member).map(|label| label.shown.clone()).unwrap_or_default();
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
    Ok(Some(Finding { everywhere: clashes.iter().all(Option::is_some), cause }))
}
