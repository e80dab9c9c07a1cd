//! Makes up the parties that guardrails cover and the estate lacks. Most are workloads that may be
//! paired later: a rule that would let one of them through already breaks the guardrail.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use palisade_access::guardrails::{Demand, Gap, Guardrail, Role};
use palisade_model::{Attribute, Value};
use serde_json::json;

use super::Member;
use crate::access::Estate;
use crate::access::estate::Item;
use crate::access::hosts::{Host, Identity};
use crate::access::machine::Machine;
use crate::access::selection::Filter;
use crate::access::statements::Members;
use crate::policy::{IpList, Label};

const MAX_WORKLOADS: usize = 50_000;
/// The prefix of every href that is made up here.
const MADE_UP: &str = "future ";
/// The value of a made-up label, which stands for all values that nobody names.
const OTHER_VALUE: &str = "(any other)";

/// For each key, the hrefs of the labels of which a workload must have one.
type Choices = BTreeMap<String, BTreeSet<String>>;

/// The href of each label, by its key and its value.
type Labels = BTreeMap<String, BTreeMap<String, String>>;

pub(super) fn is_made_up(href: &str) -> bool {
    href.starts_with(MADE_UP)
}

pub(super) fn is_future(host: &Host) -> bool {
    matches!(&host.identity, Identity::Workload(href) if is_made_up(href))
}

/// Adds made-up labels, workloads and address ranges to every version. Returns a host for each
/// domain name that a guardrail names and no IP list has.
pub(super) fn add_parties(
    versions: &mut [Estate],
    guardrails: &[Guardrail<Member>],
    gaps: &mut Vec<Gap>,
) -> Vec<Host> {
    let members: Vec<_> =
        guardrails.iter().flat_map(Guardrail::selectors).map(|(it, _)| &it.member).collect();
    let labels = add_labels(versions, &members);
    let workloads = [Role::Caller, Role::Callee].map(|role| {
        workloads(versions, guardrails, role, &labels).unwrap_or_else(|| {
            gaps.push(Gap::new(format!(
                "more than {MAX_WORKLOADS} kinds of future workload would have to be tried"
            )));
            BTreeSet::new()
        })
    });
    let (mut ranges, mut domains) = (Vec::new(), BTreeSet::new());
    for member in members {
        match member {
            Member::Addresses(it) => ranges
                .push(json!({"from_ip": it.start().to_string(), "to_ip": it.end().to_string()})),
            Member::Name(name) if name.contains('.') => {
                domains.insert(name.to_lowercase());
            }
            _ => {}
        }
    }
    // No rule refers to this list. Adding it splits the address ranges at the bounds that
    // guardrails use.
    let bounds: Arc<Item> =
        Arc::new(IpList::from_value(json!({"ip_ranges": ranges}).into()).into());
    let machine = |(hrefs, is_twin): &(Vec<String>, bool)| {
        let texts: Vec<_> =
            hrefs.iter().filter_map(|it| versions.first()?.label_text(it)).collect();
        let article = if *is_twin { "another" } else { "a" };
        let name = match texts.join(",").as_str() {
            "" => format!("{article} workload without labels"),
            labels => format!("{article} workload with {labels}"),
        };
        Arc::new(Machine::future(format!("{MADE_UP}{article} {}", hrefs.join(" ")), name, hrefs))
    };
    // A host cannot call itself, so labels that are needed at both ends get two workloads.
    let [callers, callees] = &workloads;
    let twins = callers.intersection(callees).map(|it| (it.clone(), true));
    let all = callers.union(callees).map(|it| (it.clone(), false)).chain(twins);
    let machines: Vec<_> = all.map(|it| machine(&it)).collect();
    for estate in versions {
        for name in estate.workloads.values().flat_map(|it| [&it.name, &it.hostname]) {
            domains.retain(|glob| !palisade_access::glob_matches(glob, &name.to_lowercase()));
        }
        for known in estate.ip_lists().flat_map(|it| &it.fqdns) {
            domains.remove(&known.fqdn.to_lowercase());
        }
        estate.items.insert(format!("{MADE_UP}bounds"), bounds.clone());
        estate.workloads.extend(machines.iter().map(|it| (it.href.clone(), it.clone())));
    }
    domains.iter().map(|it| Host::new(it, Identity::Domain, Vec::new())).collect()
}

/// Adds to every version the first version's labels, those that guardrails name, and for each key a
/// label that stands for any other value.
fn add_labels(versions: &mut [Estate], members: &[&Member]) -> Labels {
    let mut labels = Labels::new();
    for (href, item) in versions.first().into_iter().flat_map(Estate::all) {
        if let Item::Label(label) = item {
            labels
                .entry(label.key.clone())
                .or_default()
                .insert(label.value.clone(), href.to_owned());
        }
    }
    let mut wanted: Vec<_> =
        labels.keys().map(|key| (key.clone(), OTHER_VALUE.to_owned())).collect();
    for member in members {
        if let Member::Labels(keys) = member {
            wanted.extend(
                keys.iter()
                    .flat_map(|(key, values)| values.iter().map(|it| (key.clone(), it.clone()))),
            );
        }
    }
    for (key, value) in wanted {
        let href = format!("{MADE_UP}label {key}={value}");
        labels.entry(key).or_default().entry(value).or_insert(href);
    }
    for (key, (value, href)) in
        labels.iter().flat_map(|(key, it)| it.iter().map(move |it| (key, it)))
    {
        let label = || Label::from_value(Value::from(json!({"key": key, "value": value})));
        for estate in versions.iter_mut() {
            estate.items.entry(href.clone()).or_insert_with(|| Arc::new(label().into()));
        }
    }
    labels
}

/// The label sets of the workloads to make up for one role. `None` if there are too many.
///
/// Each set is the smallest that puts a workload both in a guardrail and on one side of a rule.
/// Further labels would only bring it under more denies and exceptions.
fn workloads(
    versions: &[Estate],
    guardrails: &[Guardrail<Member>],
    role: Role,
    labels: &Labels,
) -> Option<BTreeSet<Vec<String>>> {
    let mut workloads = BTreeSet::new();
    let sides = sides(versions, role, labels);
    let ends: BTreeSet<_> = guardrails.iter().flat_map(|it| ends(it, role, labels)).collect();
    for (end, side) in ends.iter().flat_map(|end| sides.iter().map(move |side| (end, side))) {
        let is_met = |(key, hrefs): (&String, &BTreeSet<String>)| {
            side.get(key).is_none_or(|it| !it.is_disjoint(hrefs))
        };
        if !end.iter().all(is_met) {
            continue;
        }
        let mut combinations = vec![Vec::new()];
        for hrefs in intersect(end.clone(), side).into_values() {
            if combinations.len() * hrefs.len() + workloads.len() > MAX_WORKLOADS {
                return None;
            }
            let longer = |start: &Vec<String>| {
                hrefs
                    .iter()
                    .map(|it| [start.as_slice(), std::slice::from_ref(it)].concat())
                    .collect::<Vec<_>>()
            };
            combinations = combinations.iter().flat_map(longer).collect();
        }
        workloads.extend(combinations);
    }
    Some(workloads)
}

/// The labels that the guardrail's `from` or `to` asks of a workload, for each of its members.
fn ends(guardrail: &Guardrail<Member>, role: Role, labels: &Labels) -> Vec<Choices> {
    let named = match role {
        Role::Caller if guardrail.demand == Demand::Only => return vec![Choices::new()],
        Role::Caller => &guardrail.from,
        Role::Callee => &guardrail.to,
    };
    let hrefs = |(key, values): (&String, &BTreeSet<String>)| {
        (key.clone(), values.iter().filter_map(|it| labels.get(key)?.get(it).cloned()).collect())
    };
    let choices = |member: &Member| match member {
        Member::Anyone => Some(Choices::new()),
        Member::Labels(keys) => Some(keys.iter().map(hrefs).collect()),
        Member::Addresses(_) | Member::Name(_) => None,
    };
    named.iter().filter_map(|it| choices(&it.member)).collect()
}

/// The labels that each rule asks of a workload in this role. The empty choice is always included.
fn sides(versions: &[Estate], role: Role, labels: &Labels) -> BTreeSet<Choices> {
    let mut sides = BTreeSet::from([Choices::new()]);
    for estate in versions {
        let choices = |members: Members| {
            let mut choices = Choices::new();
            for filter in Filter::of(estate, &members)?.0 {
                let all = labels
                    .get(filter.key)
                    .into_iter()
                    .flat_map(BTreeMap::values)
                    .map(String::as_str);
                let included = filter.included.unwrap_or_else(|| all.collect());
                choices.insert(
                    filter.key.to_owned(),
                    included.difference(&filter.excluded).map(|it| (*it).to_owned()).collect(),
                );
            }
            Some(choices)
        };
        for statement in estate.statements() {
            let side =
                if role == Role::Caller { &statement.consumers } else { &statement.providers };
            for scope in &statement.scopes {
                let is_unscoped = role == Role::Caller && statement.is_extra_scope;
                let scope = if is_unscoped { Some(Choices::new()) } else { choices(scope.clone()) };
                let Some(scope) = scope else { continue };
                if !side.labels.is_empty() {
                    sides.extend(choices(side.labels.clone()).map(|it| intersect(it, &scope)));
                }
                if side.has_all_workloads {
                    sides.insert(scope);
                }
            }
        }
    }
    sides
}

/// The choices that meet both `choices` and `other`.
fn intersect(mut choices: Choices, other: &Choices) -> Choices {
    for (key, hrefs) in other {
        choices.entry(key.clone()).or_insert_with(|| hrefs.clone()).retain(|it| hrefs.contains(it));
    }
    choices
}
