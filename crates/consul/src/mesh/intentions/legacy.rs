//! The intentions API of Consul before 1.9, which names intentions by id.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use palisade_http::{Method, Proof, Request};
use palisade_model::Json;
use palisade_model::api::member;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;

use super::SourceId;
use super::destination::Destination;
use crate::mesh::attempts::Outcome;
use crate::mesh::entry::{EntryKey, INTENTIONS};
use crate::values::member_text;
use crate::{Consul, Refusal, Routed, Says, Scope, Target, Tenancy};

const PATH: &str = "/v1/connect/intentions";

#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Record {
    #[serde(skip)]
    pub id: String,
    #[serde(rename = "SourceNS")]
    pub source_namespace: String,
    pub source_name: String,
    #[serde(rename = "DestinationNS")]
    pub destination_namespace: String,
    pub destination_name: String,
    pub action: String,
    pub description: String,
    pub meta: BTreeMap<String, String>,
}

/// Written by hand so that keys match in any case.
impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(answer: D) -> Result<Self, D::Error> {
        let answer = Json::Object(Deserialize::deserialize(answer)?);
        Ok(Self {
            id: text(&answer, "ID"),
            source_namespace: text(&answer, "SourceNS"),
            source_name: text(&answer, "SourceName"),
            destination_namespace: text(&answer, "DestinationNS"),
            destination_name: text(&answer, "DestinationName"),
            action: text(&answer, "Action"),
            description: text(&answer, "Description"),
            meta: labels(&answer, "Meta"),
        })
    }
}

impl Record {
    /// A source of a service-intentions entry, as this API would return it.
    pub fn of(source: &Json, destination: &str, tenancy: &Tenancy) -> Self {
        Self {
            id: text(source, "LegacyID"),
            source_namespace: SourceId::of(source, tenancy).namespace_in(tenancy).to_owned(),
            source_name: text(source, "Name"),
            destination_namespace: tenancy.namespace.clone(),
            destination_name: destination.to_owned(),
            action: text(source, "Action"),
            description: text(source, "Description"),
            meta: labels(source, "LegacyMeta"),
        }
    }
}

fn text(object: &Json, key: &str) -> String {
    member_text(object, key).to_owned()
}

fn labels(object: &Json, key: &str) -> BTreeMap<String, String> {
    member(object, key).and_then(|it| Deserialize::deserialize(it).ok()).unwrap_or_default()
}

/// A request to the primary datacenter. Namespaces go in the body, because these endpoints refuse
/// `?ns=*`.
pub fn request<'a>(consul: &'a Consul, method: Method, id: Option<&str>) -> Result<Request<'a>> {
    let proof = if method == Method::DELETE { Proof::True } else { Proof::Member("ID") };
    let datacenter = &consul.primary_datacenter()?;
    let request = consul.request(method, PATH).to(Target { datacenter, ..Target::default() });
    let request = request.without_query("ns").proven_by(proof);
    Ok(match id {
        Some(id) => request.segment(id),
        None => request,
    })
}

pub fn find(consul: &Consul, id: &str) -> Result<Option<Record>> {
    match request(consul, Method::GET, Some(id))?.fetch() {
        Err(error) if is_gone(&error) => Ok(None),
        record => Ok(Some(record?)),
    }
}

/// The destination's intentions as the entry of a later Consul would hold them.
pub fn entry(consul: &Consul, key: &EntryKey) -> Result<Json> {
    let namespace = key.placement(consul)?.tenancy.namespace;
    // The list hides what the token may not read, but this endpoint refuses such a token. So an
    // intention that it lacks does not exist.
    let request = key.request(consul, Method::GET, "/v1/connect/intentions/match")?;
    let request = (request.without_query("ns").query("by", "destination"))
        .query("name", format!("{namespace}/{}", key.name));
    let matches: BTreeMap<String, Option<Vec<Record>>> = request.fetch()?;
    let exact = (matches.into_values().flatten().flatten()).filter(|record| {
        record.destination_name.eq_ignore_ascii_case(&key.name)
            && record.destination_namespace == namespace
    });
    Ok(as_entry(&namespace, &key.name, &exact.collect::<Vec<_>>()))
}

pub fn all_entries(consul: &Consul, scope: &Scope) -> Result<Vec<Json>> {
    let request = EntryKey::new(INTENTIONS, "", scope).request(consul, Method::GET, PATH)?;
    let mut destinations: BTreeMap<_, Vec<Record>> = BTreeMap::new();
    for record in request.fetch::<Option<Vec<Record>>>()?.unwrap_or_default() {
        let key = (record.destination_namespace.clone(), record.destination_name.clone());
        destinations.entry(key).or_default().push(record);
    }
    Ok(destinations
        .iter()
        .map(|((namespace, name), records)| as_entry(namespace, name, records))
        .collect())
}

fn as_entry(namespace: &str, name: &str, records: &[Record]) -> Json {
    let sources = records.iter().map(|it| {
        json!({"Name": it.source_name, "Namespace": it.source_namespace, "Action": it.action,
            "Description": it.description, "LegacyID": it.id, "LegacyMeta": it.meta})
    });
    json!({"Kind": INTENTIONS, "Name": name, "Namespace": namespace, "Sources": sources.collect::<Json>()})
}

/// The id that a source has in this API, if it still has one.
pub fn id_of(source: &Json) -> Option<&str> {
    source.get("LegacyID")?.as_str().filter(|id| !id.is_empty())
}

/// Makes one of the changes from `before` to `after`, since this API takes one intention in each
/// request. Denies are written first and removed last, so that access never widens in between.
pub fn commit(
    consul: &Consul,
    key: &EntryKey,
    before: &Destination,
    after: &Destination,
) -> Result<Outcome<()>> {
    let is_deny = |source: &Json| source.get("Action").is_some_and(|action| action == "deny");
    let changed = after.sources.iter().filter(|(id, it)| before.sources.get(*id) != Some(it));
    let changed: Vec<_> = changed.collect();
    let removed = before.sources.iter().filter(|(id, _)| !after.sources.contains_key(*id));
    let removed: Vec<_> = removed.map(|(_, source)| source).collect();
    for (id, source) in &changed {
        ensure!(
            source.get("Permissions").is_none(),
            "L7 `permissions` need Consul 1.9 or later, and this server is older. Use `action`, or upgrade."
        );
        ensure!(
            !id.is_remote() && id.partition.is_empty(),
            "this Consul is older than 1.9, and has no peers, partitions or sameness groups"
        );
    }
    let step = if let Some((id, source)) = changed.iter().min_by_key(|(_, it)| !is_deny(it)) {
        let old = before.sources.get(*id);
        let mut record = Record::of(source, &key.name, after.tenancy());
        if let Some(old) = old
            && source.get("LegacyMeta").is_none()
        {
            record.meta = labels(old, "LegacyMeta");
        }
        let method = if old.is_some() { Method::PUT } else { Method::POST };
        request(consul, method, old.and_then(id_of))?.json(&record)
    } else if let Some(source) = removed.iter().min_by_key(|it| is_deny(it)) {
        request(consul, Method::DELETE, id_of(source))?
    } else {
        return Ok(Outcome::Done(()));
    };
    key.forget(consul)?;
    match step.at_most_once().send() {
        Err(error) if is_duplicate(&error) || is_gone(&error) || is_closed(&error) => {
            Ok(Outcome::Missed)
        }
        Err(error) => Err(error.into()),
        Ok(_) if changed.len() + removed.len() > 1 => Ok(Outcome::Partly),
        Ok(_) => Ok(Outcome::Done(())),
    }
}

pub fn is_duplicate(error: &palisade_http::Error) -> bool {
    error.says(Refusal::DuplicateIntention)
}

pub fn is_gone(error: &palisade_http::Error) -> bool {
    error.is_not_found() || error.says(Refusal::UnknownIntention)
}

/// Whether this API no longer works for the destination, because it has been written as a config
/// entry.
pub fn is_closed(error: &palisade_http::Error) -> bool {
    error.says(Refusal::LegacyIntentionsClosed)
}
