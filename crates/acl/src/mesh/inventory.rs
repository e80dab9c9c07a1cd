//! One datacenter's own copy of the config entries and intentions.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};
use palisade_consul::acl::{Route, authorize};
use palisade_consul::mesh::entry::{INTENTIONS, replicated_kinds};
use palisade_consul::{Refusal, Says, needs};
use palisade_http::Request;
use palisade_model::{Json, text_of};
use palisade_rules::{Access, Label, Level, Need, Resource, Right};
use serde_json::json;
use uuid::Uuid;

/// The keys that the server sets itself, and refuses or ignores in a write.
const OWN_KEYS: [&str; 5] = ["CreateIndex", "ModifyIndex", "Hash", "Status", "Precedence"];

#[derive(Default)]
pub(super) struct Inventory(pub BTreeMap<Name, Content>);

/// What tells an entry, or one intention of an entry, from all others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name {
    pub kind: String,
    /// In lower case, after its partition and namespace.
    pub entry: String,
    pub source: Option<String>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Content {
    Entry(Json),
    /// One intention, with its config entry minus the list of sources.
    Source {
        entry: Json,
        source: Json,
    },
    /// A record of the older API, which alone keeps an intention's own metadata.
    Legacy(Json),
}

impl Inventory {
    /// Fails unless the token may see everything, since Consul silently leaves the rest out of a
    /// list.
    pub fn read(route: Route, is_enterprise: bool) -> Result<Self> {
        let any = Uuid::new_v4().to_string();
        let rights = [(Resource::Service, any.as_str()), (Resource::Intentions, &any)];
        let rights = rights.map(|(resource, name)| Right::new(Access::Read, resource, name));
        ensure!(authorize(route, &rights)?, partial_view());

        let mut partitions = vec![String::new()];
        if is_enterprise && let Ok(listed) = route.get("/v1/partitions").fetch::<Vec<Json>>() {
            partitions = listed.iter().map(|it| text_of(it, "Name").into()).collect();
        }
        let mut inventory = Self::default();
        for partition in &partitions {
            let list = |request: Request| -> Result<Vec<Json>> {
                let namespace = if is_enterprise { "*" } else { "" };
                let answer = request
                    .query_if_set("ns", namespace)
                    .query_if_set("partition", partition)
                    .send()?;
                ensure!(
                    answer.header("x-consul-results-filtered-by-acls") != Some("true"),
                    partial_view()
                );
                Ok(answer.json::<Option<_>>()?.unwrap_or_default())
            };
            for kind in replicated_kinds() {
                match list(route.get("/v1/config").segment(kind)) {
                    Ok(entries) => {
                        for entry in entries {
                            inventory.add_entry(kind, entry);
                        }
                    }
                    Err(error)
                        if !error.says(Refusal::UnknownEntryKind)
                            && !error.says(Refusal::NeedsEnterprise) =>
                    {
                        return Err(error);
                    }
                    Err(_) if kind == INTENTIONS => {
                        for record in list(route.get("/v1/connect/intentions"))? {
                            inventory.add_record(&record);
                        }
                    }
                    Err(_) => {}
                }
            }
        }
        Ok(inventory)
    }

    fn add_entry(&mut self, kind: &str, mut entry: Json) {
        let name =
            Name { kind: kind.into(), entry: qualified(&entry).to_lowercase(), source: None };
        let Some(members) = entry.as_object_mut() else { return };
        members.retain(|key, _| !OWN_KEYS.contains(&key.as_str()));
        members.entry("Kind").or_insert(kind.into());
        let sources = if kind == INTENTIONS { members.remove("Sources") } else { None };
        let sources = sources.as_ref().and_then(Json::as_array).map_or(&[][..], Vec::as_slice);
        if sources.is_empty() {
            self.0.insert(name, Content::Entry(entry));
            return;
        }
        for source in sources {
            let content = match text_of(source, "LegacyID") {
                "" => Content::Source { entry: entry.clone(), source: writable_source(source) },
                _ => Content::Legacy(record(source, &entry, &source["LegacyMeta"])),
            };
            self.0.insert(Name { source: Some(qualified(source)), ..name.clone() }, content);
        }
    }

    fn add_record(&mut self, listed: &Json) {
        let source = json!({
            "Name": listed["SourceName"], "Namespace": listed["SourceNS"],
            "Action": listed["Action"], "Description": listed["Description"],
        });
        let entry =
            json!({"Name": listed["DestinationName"], "Namespace": listed["DestinationNS"]});
        let name = Name {
            kind: INTENTIONS.into(),
            entry: qualified(&entry).to_lowercase(),
            source: Some(qualified(&source)),
        };
        self.0.insert(name, Content::Legacy(record(&source, &entry, &listed["Meta"])));
    }
}

pub(super) fn writable_source(source: &Json) -> Json {
    let members = source.as_object().into_iter().flatten();
    let kept =
        members.filter(|(key, _)| !key.starts_with("Legacy") && !OWN_KEYS.contains(&key.as_str()));
    kept.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn record(source: &Json, entry: &Json, meta: &Json) -> Json {
    json!({
        "SourceName": source["Name"], "SourceNS": text_of(source, "Namespace"), "SourceType": "consul",
        "DestinationName": entry["Name"], "DestinationNS": text_of(entry, "Namespace"),
        "Action": source["Action"], "Description": text_of(source, "Description"), "Meta": meta,
    })
}

fn qualified(object: &Json) -> String {
    let mut name = String::new();
    for (key, mark) in [
        ("Peer", "peer:"),
        ("SamenessGroup", "group:"),
        ("Partition", "partition:"),
        ("Namespace", ""),
    ] {
        let part = text_of(object, key);
        if !part.is_empty() && (part != "default" || key == "Peer" || key == "SamenessGroup") {
            name += &format!("{mark}{part}/");
        }
    }
    name + text_of(object, "Name")
}

fn partial_view() -> String {
    let services = Need::new(Level::Read, Resource::Service, Some(Label::prefix("")));
    let advice = needs::advice([services, Need::new(Level::Read, Resource::Operator, None)]);
    format!("not all of them are visible. {advice}")
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some(source) => write!(f, "intention {source} => {}", self.entry),
            None => f.write_str(format!("{} {}", self.kind, self.entry).trim_end()),
        }
    }
}
