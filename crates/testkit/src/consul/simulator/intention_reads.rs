//! Reading `/v1/connect/intentions`: the sources of service-intentions entries, one by one.

use std::cmp::Reverse;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::store::Store;
use super::tenancy::Place;
use super::values::{has, items, text};
use super::{Call, Outcome, Refusal, Release, indexed};
use crate::server::Reply;

pub(super) const KIND: &str = "service-intentions";

/// A source or a destination.
#[derive(PartialEq)]
pub(super) struct End {
    /// A peer or a sameness group.
    pub(super) remote: Option<String>,
    pub(super) place: Place,
    pub(super) name: String,
}

impl End {
    /// `side` is `Source` or `Destination`.
    pub(super) fn of(intention: &Value, side: &str) -> Self {
        let field = |suffix: &str| &intention[format!("{side}{suffix}")];
        let remote = field("Peer").as_str().or(field("SamenessGroup").as_str());
        Self {
            remote: remote.map(String::from),
            place: Place::of(&json!({"Partition": field("Partition"), "Namespace": field("NS")})),
            name: field("Name").as_str().unwrap_or_default().into(),
        }
    }

    fn covers(&self, service: &Self) -> bool {
        self.remote == service.remote
            && self.place.includes(&service.place)
            && (self.name == "*" || self.name == service.name)
    }
}

impl Call<'_> {
    pub(super) fn list_intentions(&self) -> Outcome {
        let filter = self.request.param("filter").unwrap_or_default();
        let conditions = filter.split(" and ").filter(|part| !part.is_empty()).map(|part| {
            let (field, value) = part.split_once("==")?;
            Some((field.trim(), value.trim().trim_matches(['"', '`'])))
        });
        let conditions: Vec<_> = conditions
            .collect::<Option<_>>()
            .ok_or_else(|| Refusal::new(500, "simulator: a filter may only use `==` and `and`"))?;
        let place = self.place()?;
        let (found, index) = self.read(|store| {
            select(store, |intention| {
                place.includes(&End::of(intention, "Destination").place)
                    && conditions.iter().all(|(field, value)| intention[field] == *value)
            })
        });
        Ok(indexed(Reply::json(200, &self.readable(found)?.into()), index))
    }

    pub(super) fn read_exact(&self) -> Outcome {
        let (source, destination) = self.both_ends()?;
        let found = select(&self.store.lock(), |intention| {
            End::of(intention, "Source") == source
                && End::of(intention, "Destination") == destination
        });
        self.one(found.into_iter().next())
    }

    pub(super) fn read_by_id(&self, id: &str) -> Outcome {
        let found = by_id(&self.store.lock(), id);
        self.one(found)
    }

    pub(super) fn check(&self) -> Outcome {
        let (source, destination) = self.both_ends()?;
        self.caller.require(&[("service", &destination.name, "read")])?;
        let matching = select(&self.store.lock(), |intention| {
            End::of(intention, "Source").covers(&source)
                && End::of(intention, "Destination").covers(&destination)
        });
        let allowed = matching
            .first()
            .map_or(self.site.allows_by_default, |first| first["Action"] == "allow");
        Ok(Reply::json(200, &json!({"Allowed": allowed})))
    }

    pub(super) fn matches(&self) -> Outcome {
        let end = match self.required("by")?.as_str() {
            "source" => "Source",
            "destination" => "Destination",
            _ => {
                return Err(Refusal::new(
                    500,
                    "'by' parameter must be one of 'source' or 'destination'",
                ));
            }
        };
        let asked = self.required("name")?;
        let service = self.end(&asked)?;
        self.caller.require(&[("intention", &service.name, "read")]).map_err(
            |Refusal(reply)| Refusal(super::with_query_headers(reply, 0, super::Leader::Unknown)),
        )?;
        // Consul compares only the names here, so a peer's source is among the matches.
        let is_match =
            |intention: &Value| End { remote: None, ..End::of(intention, end) }.covers(&service);
        let (found, index) = self.read(|store| select(store, is_match));
        let reply = indexed(Reply::json(200, &json!({asked: found})), index);
        Ok(reply.with_header("X-Consul-Effective-Consistency", "leader"))
    }

    /// The source and destination in the query.
    pub(super) fn both_ends(&self) -> Result<(End, End), Refusal> {
        Ok((self.end(&self.required("source")?)?, self.end(&self.required("destination")?)?))
    }

    /// Reads `[[peer:PEER or PARTITION/]NAMESPACE/]NAME`. The community edition drops the place.
    fn end(&self, text: &str) -> Result<End, Refusal> {
        let mut parts: Vec<_> = text.split('/').collect();
        let remote = parts[0].strip_prefix("peer:").map(String::from);
        let mut place = self.place()?;
        if remote.is_some() {
            parts.remove(0);
            place = Place::default();
        }
        let name = parts.pop().unwrap_or_default().to_owned();
        if self.release == Release::Enterprise {
            place.namespace = parts.pop().map_or(place.namespace, String::from);
            place.partition = parts.pop().map_or(place.partition, String::from);
        }
        Ok(End { remote, place, name })
    }

    fn required(&self, parameter: &str) -> Result<String, Refusal> {
        let missing =
            || Refusal::new(500, format!("required query parameter '{parameter}' not set"));
        self.request.param(parameter).ok_or_else(missing)
    }

    fn one(&self, found: Option<Value>) -> Outcome {
        self.caller.require(&[])?;
        let found = found.ok_or_else(|| Refusal::new(404, "Intention not found"))?;
        Ok(Reply::json(200, self.readable(vec![found])?.first().ok_or_else(Refusal::denied)?))
    }

    fn readable(&self, intentions: Vec<Value>) -> Result<Vec<Value>, Refusal> {
        self.caller.filter(intentions, |intention| {
            ["SourceName", "DestinationName"].map(|end| ("intention", text(intention, end), "read"))
        })
    }
}

pub(super) fn by_id(store: &Store, id: &str) -> Option<Value> {
    store.list(KIND).find_map(|entry| {
        let source = items(entry, "Sources").iter().find(|source| source["LegacyID"] == id)?;
        Some(flatten(entry, source))
    })
}

/// The wanted intentions, highest precedence first.
fn select(store: &Store, wanted: impl Fn(&Value) -> bool) -> Vec<Value> {
    let all = store
        .list(KIND)
        .flat_map(|entry| items(entry, "Sources").iter().map(|source| flatten(entry, source)));
    let mut found: Vec<_> = all.filter(wanted).collect();
    found.sort_by_cached_key(|intention| {
        let names = ["SourceName", "DestinationName"].map(|end| text(intention, end).to_owned());
        (Reverse(intention["Precedence"].as_i64()), names)
    });
    found
}

fn flatten(entry: &Value, source: &Value) -> Value {
    let has_id = has(source, "LegacyID");
    let hash = || BASE64_STANDARD.encode(digest(&SHA256, source.to_string().as_bytes()));
    let mut intention = json!({
        "ID": source["LegacyID"],
        "SourcePeer": source["Peer"],
        "SourceSamenessGroup": source["SamenessGroup"],
        "SourcePartition": source["Partition"],
        "SourceNS": Place::of(source).namespace,
        "SourceName": source["Name"],
        "SourceType": source["Type"],
        "DestinationPartition": entry["Partition"],
        "DestinationNS": Place::of(entry).namespace,
        "DestinationName": entry["Name"],
        "Action": source["Action"],
        "Permissions": source["Permissions"],
        "JWT": entry["JWT"],
        "Description": source["Description"],
        "Meta": if has_id { &source["LegacyMeta"] } else { &entry["Meta"] },
        "Precedence": source["Precedence"],
        "CreatedAt": source["LegacyCreateTime"],
        "UpdatedAt": source["LegacyUpdateTime"],
        "Hash": has_id.then(hash),
        "CreateIndex": entry["CreateIndex"],
        "ModifyIndex": entry["ModifyIndex"],
    });
    if let Some(fields) = intention.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    intention
}
