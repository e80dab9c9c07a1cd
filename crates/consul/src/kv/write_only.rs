//! Values that reach Consul but never the state, which knows only their paths.

use std::collections::{BTreeMap, BTreeSet};

use palisade_plugin::Plan;

use super::store::{Contents, Entry};
use crate::Consul;

pub type Values = BTreeMap<String, String>;

/// Plans `write_only_paths`, so that adding, removing or losing a path is a change.
pub fn plan_paths(
    field: &str,
    values: &Values,
    prior: Option<&BTreeSet<String>>,
    plan: &mut Plan<Consul>,
) {
    if !plan.known(field) {
        plan.recompute("write_only_paths");
    } else if prior.is_none_or(|prior| !prior.iter().eq(values.keys())) {
        plan.set("write_only_paths", &paths(values));
    }
}

pub fn paths(values: &Values) -> BTreeSet<String> {
    values.keys().cloned().collect()
}

/// The entries for those of `values` whose path is among `paths`.
pub fn entries(prefix: &str, values: &Values, paths: &BTreeSet<String>) -> Contents {
    let chosen = values.iter().filter(|(path, _)| paths.contains(*path));
    chosen
        .map(|(path, value)| (format!("{prefix}{path}"), Entry { value: value.clone(), flags: 0 }))
        .collect()
}
