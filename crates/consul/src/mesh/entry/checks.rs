//! Checks of a config entry that need no server.

use palisade_model::{Check, Json, closest, field};

use super::canonical::{KeyFault, sendable};
use super::source_checks::source_faults;
use super::spelling::folded;
use super::{EXPORTS, EntryKey, INTENTIONS, Tenancy, shapes};
use crate::Placement;

pub fn check_key(key: &EntryKey, check: &mut Check) {
    let EntryKey { kind, name, .. } = key;
    let kinds = shapes::KINDS.iter().map(|(kind, _)| *kind);
    if shapes::of_kind(kind).is_none()
        && let Some(meant) = closest(kind, kinds)
    {
        // Real kinds can be close to each other, so only a slip of a letter or two is refused.
        if strsim::osa_distance(&kind.to_lowercase(), meant) <= 2 && !kind.ends_with("-route") {
            check.error(
                field!(key.kind),
                format!("Consul has no kind {kind:?}. Did you mean {meant:?}?"),
            );
        }
    }
    for (singleton, only_name) in
        [("proxy-defaults", "global"), ("rate-limit", "global"), ("mesh", "mesh")]
    {
        if kind == singleton && !name.eq_ignore_ascii_case(only_name) {
            check.error(field!(key.name), format!("A {kind} entry must be named {only_name:?}."));
        }
    }
    let is_in_another_partition = key.scope.partition != *name;
    if kind == EXPORTS && check.known(field!(key.name)) && is_in_another_partition {
        check.error(
            field!(key.name),
            format!("An {EXPORTS} entry must be named after its `partition`."),
        );
    }
}

/// Reports at `place`, the attribute that the entry comes from.
pub fn check_entry(key: &EntryKey, entry: &Json, place: &str, check: &mut Check) {
    let Json::Object(members) = entry else {
        return check.error(place, format!("`{place}` must be a JSON object."));
    };
    let tenancy = Tenancy::new(&key.scope);
    let arguments = [
        (field!(key.kind), &key.kind),
        (field!(key.name), &key.name),
        (field!(key.scope.namespace), &tenancy.namespace),
        (field!(key.scope.partition), &tenancy.partition),
    ];
    for (argument, value) in arguments {
        let inside = members.iter().find(|(written, _)| folded(written).eq(folded(argument)));
        let inside = inside.and_then(|(_, text)| text.as_str()).filter(|text| !text.is_empty());
        if check.known(argument) && inside.is_some_and(|text| !text.eq_ignore_ascii_case(value)) {
            let message = format!(
                "The JSON names another {argument} than the resource does. Remove it from the \
                 JSON, and set the `{argument}` argument."
            );
            check.error(place, message);
        }
    }
    let enterprise = Placement { tenancy, has_namespaces: true, has_partitions: true };
    let (body, key_faults) = sendable(&key.kind, &enterprise, entry);
    for key_fault in key_faults {
        report(key_fault, &key.kind, place, check);
    }
    let items = |key: &str| body.get(key).and_then(Json::as_array).map_or(&[][..], Vec::as_slice);
    let faults = match key.kind.as_str() {
        "service-splitter" => weight_fault(items("Splits")).into_iter().collect(),
        INTENTIONS => source_faults(&key.name, &Tenancy::as_written(&key.scope), items("Sources")),
        _ => Vec::new(),
    };
    for fault in faults {
        check.error(place, fault);
    }
}

fn report(key_fault: KeyFault, kind: &str, place: &str, check: &mut Check) {
    let message = match key_fault {
        KeyFault::Unfamiliar { path } => {
            let message = format!(
                "Unfamiliar key in a config entry. Palisade does not know `{path}` in a {kind} \
                 entry. It is sent as written, and the apply fails if Consul does not know it either."
            );
            return check.warn(place, message);
        }
        KeyFault::Misspelt { path, meant } => {
            format!("A {kind} entry has no key `{path}`. Did you mean `{meant}`?")
        }
        KeyFault::Repeated { path } => {
            format!("`{path}` is given twice, in two spellings. Remove one.")
        }
        KeyFault::WrongType { path, expected } => format!("`{path}` must be {expected}."),
        KeyFault::NullInList { path } => {
            format!("`{path}` is null. Remove it: a null in a list can stop a Consul server.")
        }
    };
    check.error(place, message);
}

fn weight_fault(splits: &[Json]) -> Option<String> {
    let weights = splits.iter().filter_map(|split| split.get("Weight")?.as_f64());
    let sum = weights.fold(0.0, |sum, weight| sum + (weight * 100.0).round()) / 100.0;
    (sum != 100.0).then(|| format!("The weights of the splits add up to {sum}, not 100."))
}

/// An empty list in the `Config` of proxy-defaults stops a Consul 1.7 server.
pub fn has_empty_list(json: &Json) -> bool {
    match json {
        Json::Array(items) => items.is_empty() || items.iter().any(has_empty_list),
        Json::Object(members) => members.values().any(has_empty_list),
        _ => false,
    }
}
