//! What to export of a PCE: its draft policy and its workloads.

use anyhow::Result;
use palisade_illumio::{Illumio, Session};
use palisade_plugin::Definition;

use super::{Estate, Filter, list};

const PROVIDER: (&str, &str) = ("illumio-core", "illumio/illumio-core");
/// Hosts and scanners create these, so they are exported only when asked for by type.
const REPORTED: [&str; 3] = ["_managed_workload", "_ven", "_vulnerabilit"];
/// Which file a type goes to, by a word in its name. The first match counts.
const AREAS: [(&str, &str); 10] = [
    ("label", "labels"),
    ("rule", "rules"),
    ("boundary", "rules"),
    ("service", "services"),
    ("ip_list", "ip_lists"),
    ("container", "containers"),
    ("pairing", "pairing"),
    ("vulnerabilit", "vulnerabilities"),
    ("workload", "workloads"),
    ("_ven", "workloads"),
];

/// `progress` is told each type before it is read.
pub fn read(pce: &Session, filter: &Filter, progress: &dyn Fn(&str)) -> Result<Estate> {
    let provider = Definition::of::<Illumio>();
    let mut estate = Estate::new(PROVIDER);
    for kind in filter.choose(&provider, |name| !REPORTED.iter().any(|it| name.contains(it)))? {
        progress(kind.name);
        let area =
            AREAS.iter().find(|(word, _)| kind.name.contains(word)).map_or("settings", |it| it.1);
        estate.add(kind, area, list(kind, pce), filter);
    }
    if filter.types.is_empty() {
        estate.notes.push(
            "Managed workloads, VENs and vulnerabilities are exported only with --type.".into(),
        );
    }
    Ok(estate)
}
