//! Values that reach Consul but never the state, which knows only their paths.

use std::collections::{BTreeMap, BTreeSet};

use super::store::{Contents, Entry};

pub type Values = BTreeMap<String, String>;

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
