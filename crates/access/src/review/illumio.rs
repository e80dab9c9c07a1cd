//! Compares the draft policy before and after a plan.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use palisade_illumio::estate::{Binding, Workload};
use palisade_illumio::href;
use palisade_illumio::policy::{
    Boundary, DenyRule, IpList, Label, LabelGroup, Rule, RuleSet, Service, VirtualService,
};
use palisade_illumio::reach::{Estate, Objects, Outcome, Ports, Survey, Verdict, parties};
use palisade_model::{Attribute, Model, Schema, Value};

use super::plan::Resource;
use super::{Change, Kind, Plan};
use crate::flows::{deciding_rules, explain};

/// Puts an object in its list, or with `None` removes the one that has this href.
type Edit = fn(&mut Objects, &str, Option<Value>);

/// The table of a resource type that bears on access, and the way to its list.
fn place(type_name: &str) -> Option<(&'static Schema, Edit)> {
    macro_rules! list {
        ($model:ty, $list:ident $(, $owner:ident)?) => {
            (<$model>::schema(), |objects: &mut Objects, own: &str, value: Option<Value>| {
                objects.$list.retain(|it| href::draft(&it$(.$owner)?.identity.href) != own);
                objects.$list.extend(value.map(<$model>::from_value));
            })
        };
    }
    Some(match type_name.strip_prefix("illumio-core_")? {
        "label" => list!(Label, labels),
        "label_group" => list!(LabelGroup, label_groups, draft),
        "ip_list" => list!(IpList, ip_lists, draft),
        "service" => list!(Service, services, draft),
        "virtual_service" => list!(VirtualService, virtual_services, draft),
        "service_binding" => list!(Binding, bindings),
        "unmanaged_workload" | "managed_workload" => list!(Workload, workloads, facts),
        "rule_set" => list!(RuleSet, rule_sets, draft),
        "security_rule" => list!(Rule, rules, draft),
        "deny_rule" => list!(DenyRule, deny_rules, draft),
        "enforcement_boundary" => list!(Boundary, boundaries, draft),
        _ => return None,
    })
}

/// Writes that change what a workload enforces, in ways that the estate does not model.
fn is_unmodelled(resource: &Resource) -> bool {
    let stays_paired =
        || resource.before().is_ok_and(|it| *it.get("unpair_on_destroy") == Value::Bool(false));
    match resource.type_name.strip_prefix("illumio-core_") {
        Some("ven" | "container_cluster_workload_profile") => true,
        Some("managed_workload") => resource.is_deleted() && !stays_paired(),
        _ => false,
    }
}

pub fn is_touched_by(plan: &Plan) -> bool {
    plan.resources()
        .any(|it| it.is_written() && (place(&it.type_name).is_some() || is_unmodelled(it)))
}

/// Without the `live` draft, the workloads are not known, and so neither is any write's effect.
pub fn changes(plan: &Plan, live: Option<Objects>) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    let mut after = live.clone().unwrap_or_default();
    let mut addresses = BTreeMap::new();
    for resource in plan.resources().filter(|it| it.is_written()) {
        if is_unmodelled(resource) {
            let after = "it may change what a workload enforces".into();
            changes.push(Change { after, ..unknown(&resource.address, true) });
            continue;
        }
        let Some((schema, edit)) = place(&resource.type_name) else { continue };
        let (old, mut new) = (resource.before()?, resource.after()?);
        if live.is_none() || !has_known_arguments(schema, &new) {
            changes.push(unknown(&resource.address, live.is_some()));
            continue;
        }
        let old_href = old.get("href").as_str().map(href::draft);
        let is_managed = resource.type_name.ends_with("_managed_workload");
        if let Some(own) = old_href.as_ref().filter(|_| !(is_managed && new.is_null())) {
            edit(&mut after, own, None);
            addresses.insert(own.clone(), resource.address.as_str());
        }
        if !new.is_null() {
            let own =
                new.get("href").as_str().map_or_else(|| resource.address.clone(), href::draft);
            keep_outputs(schema, &old, &mut new);
            new.set("href", own.as_str().into());
            edit(&mut after, &own, Some(new));
            addresses.insert(own, resource.address.as_str());
        }
    }
    if let Some(before) = live {
        changes.extend(compare(&Estate::new(before), &Estate::new(after), &addresses));
    }
    Ok(changes)
}

fn has_known_arguments(schema: &Schema, object: &Value) -> bool {
    schema.fields.iter().filter(|field| !field.computed).all(|field| {
        match (field.block(), object.get(field.name)) {
            (Some(block), Value::List(items)) => {
                items.iter().all(|it| has_known_arguments(block, it))
            }
            (_, value) => value.is_known(),
        }
    })
}

/// An update leaves a workload its VEN, though the plan calls such outputs unknown.
fn keep_outputs(schema: &Schema, old: &Value, new: &mut Value) {
    for field in &schema.fields {
        if *new.get(field.name) == Value::Unknown {
            new.set(field.name, old.get(field.name).clone());
        }
    }
}

fn unknown(address: &str, has_estate: bool) -> Change {
    let cause = if has_estate {
        "it refers to something that is not known until apply"
    } else {
        "its effect cannot be told without the PCE's workloads"
    };
    Change {
        kind: Kind::Unknown,
        source: "?".into(),
        destination: "?".into(),
        before: "not compared".into(),
        after: cause.into(),
        resources: vec![address.into()],
    }
}

fn compare(before: &Estate, after: &Estate, addresses: &BTreeMap<String, &str>) -> Vec<Change> {
    let parties = parties(&[before, after]);
    let [old, new] = [(before, 0), (after, 1)].map(|(estate, version)| {
        Survey::new(estate, parties.iter().map(|it| it.examples.get(version).cloned().flatten()))
    });
    let mut changes = Vec::new();
    for (from, source) in parties.iter().enumerate() {
        for (to, destination) in parties.iter().enumerate().filter(|(_, it)| source.can_call(it)) {
            let pieces = Ports::between(&old.cuts(from, to) | &new.cuts(from, to));
            let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
            for ports in &pieces {
                let verdicts = [&old, &new].map(|it| it.verdict(from, to, *ports));
                let Some(kind) = classify(&verdicts) else { continue };
                let rules = verdicts.iter().flatten().flat_map(deciding_rules);
                let resources: BTreeSet<_> =
                    rules.filter_map(|it| addresses.get(&href::draft(it))).collect();
                let reasons = verdicts
                    .each_ref()
                    .map(|it| it.as_ref().map_or("not a workload".into(), explain));
                groups.entry((kind, reasons, resources)).or_default().push(*ports);
            }
            changes.extend(groups.into_iter().map(
                |((kind, [before, after], resources), ports)| Change {
                    kind,
                    source: source.name.clone(),
                    destination: format!(
                        "{} on {}",
                        destination.name,
                        Ports::describe(&ports, pieces.len())
                    ),
                    before,
                    after,
                    resources: resources.into_iter().map(ToString::to_string).collect(),
                },
            ));
        }
    }
    changes
}

fn classify(verdicts: &[Option<Verdict>; 2]) -> Option<Kind> {
    use Outcome::{Allowed, Blocked, Depends};
    // Of a workload that comes or goes, only what rules give it is news.
    let counts =
        |it: &&Verdict| verdicts.iter().all(Option::is_some) || deciding_rules(it).next().is_some();
    match verdicts.each_ref().map(|it| it.as_ref().filter(counts).map_or(Blocked, |it| it.outcome))
    {
        [Allowed, Allowed] | [Blocked, Blocked] | [Depends, Depends] => None,
        [Blocked, _] => Some(Kind::Opens),
        [_, Blocked] => Some(Kind::Closes),
        [Depends, Allowed] => Some(Kind::Widens),
        [Allowed, Depends] => Some(Kind::Narrows),
    }
}
