//! Compares the mesh before and after a plan.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use palisade_consul::mesh::reach::{
    Effect, HttpRequest, Mesh, Outcome, Rule, Service, Verdict, describe,
};

use super::planned_intentions::{claim, holds_intentions, is_unknown};
use super::{Change, Kind, Plan};
use crate::permissions::allows_no_more;

/// The resources that write each intention, by source and folded destination.
type Causes<'a> = BTreeMap<(Service, Service), BTreeSet<&'a str>>;

pub fn is_touched_by(plan: &Plan) -> bool {
    plan.resources().any(|it| it.is_written() && holds_intentions(&it.type_name))
}

/// `before` is the live mesh, or an empty one. `home` is in the provider's namespace and partition.
///
/// In a change, `*` stands for every service that has no intention of its own for that path.
pub fn changes(plan: &Plan, mut before: Mesh, home: &Service) -> Result<Vec<Change>> {
    let (mut after, causes) = apply(plan, &mut before, home)?;
    let paths = affected_paths(&before, &after, &causes);
    let default = before.allows_by_default;
    let mut changes = BTreeMap::new();
    // With the default policy unknown, deny is assumed, and what only allow would open is unknown.
    for allows in default.map_or(vec![false, true], |it| vec![it]) {
        (before.allows_by_default, after.allows_by_default) = (Some(allows), Some(allows));
        for path @ (source, destination) in &paths {
            let [old, new] = [&before, &after]
                .map(|it| it.verdict(source, destination, &HttpRequest::default()));
            let kind = classify(&old, &new);
            let is_hidden =
                before.is_partial && !kind.is_some_and(Kind::may_open) && may_pass_over(&old, &new);
            let Some(mut kind) = is_hidden.then_some(Kind::Unknown).or(kind) else { continue };
            if default.is_none() && allows {
                match changes.get(path) {
                    Some(Change { kind: assumed, .. })
                        if assumed.may_open() || !kind.may_open() =>
                    {
                        continue;
                    }
                    _ if kind.may_open() => kind = Kind::Unknown,
                    _ => {}
                }
            }
            let deciding = old.intention.into_iter().chain(new.intention);
            let resources: BTreeSet<_> =
                deciding.filter_map(|it| causes.get(&key(it))).flatten().collect();
            let change = Change {
                kind,
                source: source.to_string(),
                destination: destination.to_string(),
                before: explain(&old, default),
                after: explain(&new, default),
                resources: resources.into_iter().map(ToString::to_string).collect(),
            };
            changes.insert(path, change);
        }
    }
    Ok(changes.into_values().collect())
}

/// Adds the state's intentions to `before`, and gives the mesh that the plan leaves.
fn apply<'a>(plan: &'a Plan, before: &mut Mesh, home: &Service) -> Result<(Mesh, Causes<'a>)> {
    let mut writes = Vec::new();
    for resource in plan.resources().filter(|it| holds_intentions(&it.type_name)) {
        let old = claim(&resource.type_name, &resource.before()?, home);
        // An unchanged resource may be of another cluster, so a whole live mesh knows better.
        if resource.is_written() || before.is_partial {
            old.rules.iter().for_each(|rule| before.insert(rule.clone()));
        }
        if resource.is_written() {
            writes.push((resource, old, claim(&resource.type_name, &resource.after()?, home)));
        }
    }
    let (mut after, mut causes) = (before.clone(), Causes::new());
    let mut blame = |rule: &Rule, address| causes.entry(key(rule)).or_default().insert(address);
    for (resource, old, new) in &writes {
        let emptied = old.owns.iter().filter(|_| resource.is_deleted()).chain(&new.owns);
        let mut removed: Vec<_> =
            emptied.flat_map(|destination| after.clear(destination)).collect();
        removed.extend(old.rules.iter().filter_map(|it| after.remove(&it.source, &it.destination)));
        // A name that is not known yet may turn out to be one of those removed.
        let may_stay =
            new.rules.iter().any(|it| is_unknown(&it.source) || is_unknown(&it.destination));
        for rule in removed {
            blame(&rule, resource.address.as_str());
            if may_stay {
                after.insert(Rule { effect: Effect::Unknown, ..rule });
            }
        }
    }
    for (resource, _, new) in writes {
        for rule in new.rules {
            blame(&rule, resource.address.as_str());
            after.insert(rule);
        }
    }
    Ok((after, causes))
}

fn key(rule: &Rule) -> (Service, Service) {
    (rule.source.clone(), rule.destination.folded())
}

/// One path for each set of calls that a changed intention covers and the same intentions match.
fn affected_paths(before: &Mesh, after: &Mesh, causes: &Causes) -> BTreeSet<(Service, Service)> {
    let rules = before.rules().chain(after.rules());
    let destinations: BTreeMap<_, _> =
        rules.map(|it| (it.destination.folded(), &it.destination)).collect();
    let mut paths = BTreeSet::new();
    for (source, destination) in causes.keys() {
        let [old, new] =
            [before, after].map(|mesh| mesh.get(source, destination).map(|it| &it.effect));
        if old == new {
            continue;
        }
        let covered: Vec<_> = if destination.is_wildcard() {
            destinations.values().filter(|it| it.patterns().contains(destination)).collect()
        } else {
            destinations.get(destination).into_iter().collect()
        };
        for &destination in covered {
            paths.insert((source.clone(), destination.clone()));
            if source.is_wildcard() {
                let named = before.covering(destination).chain(after.covering(destination));
                paths.extend(named.map(|rule| (rule.source.clone(), destination.clone())));
            }
        }
    }
    paths
}

/// Whether an intention that was not read, ranked between the two that decide, could make this open.
fn may_pass_over(old: &Verdict, new: &Verdict) -> bool {
    let [before, after] = [old, new].map(|it| it.intention.map(Rule::precedence));
    (after < before && old.outcome != Outcome::Allowed)
        || (after > before && new.outcome != Outcome::Denied)
}

fn classify(old: &Verdict, new: &Verdict) -> Option<Kind> {
    use Outcome::{Allowed, Denied, Depends, Unknown};
    match (old.outcome, new.outcome) {
        (Unknown, _) | (_, Unknown) => Some(Kind::Unknown),
        (Allowed, Allowed) | (Denied, Denied) => None,
        (Denied, _) => Some(Kind::Opens),
        (_, Denied) => Some(Kind::Closes),
        (Depends, Allowed) => Some(Kind::Widens),
        (Allowed, Depends) => Some(Kind::Narrows),
        (Depends, Depends) => {
            let (old, new) = (&old.intention?.effect, &new.intention?.effect);
            let narrows = allows_no_more(old.permissions(), new.permissions());
            (old != new).then_some(if narrows { Kind::Narrows } else { Kind::Widens })
        }
    }
}

fn explain(verdict: &Verdict, allows_by_default: Option<bool>) -> String {
    let Some(rule) = verdict.intention else {
        return match allows_by_default {
            Some(true) => "allowed by the default policy",
            Some(false) => "denied by the default policy",
            None => "left to the default policy",
        }
        .into();
    };
    let by = format!("by {} => {}", rule.source, rule.destination);
    match &rule.effect {
        Effect::Allow => format!("allowed {by}"),
        Effect::Deny => format!("denied {by}"),
        Effect::Unknown => "not known until apply".into(),
        Effect::Http(permissions) => {
            format!("L7 {by}: {}", permissions.iter().map(describe).collect::<Vec<_>>().join("; "))
        }
    }
}
