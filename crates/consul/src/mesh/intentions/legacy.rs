//! The intentions API of Consul before 1.9, which names intentions by id.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use palisade_http::{Method, Proof, Request};
use palisade_model::Json;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::SourceId;
use super::destination::Destination;
use crate::mesh::entry::{EntryKey, INTENTIONS, Tenancy};
use crate::{Consul, Refusal, Says, Scope};

pub const PATH: &str = "/v1/connect/intentions";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Record {
    #[serde(rename = "ID", skip_serializing)]
    pub id: String,
    #[serde(rename = "SourceNS")]
    pub source_namespace: String,
    pub source_name: String,
    #[serde(rename = "DestinationNS")]
    pub destination_namespace: String,
    pub destination_name: String,
    pub action: String,
    pub description: String,
    pub meta: Option<BTreeMap<String, String>>,
}

/// The destination's intentions as the entry of a later Consul would hold them.
pub fn entry(consul: &Consul, key: &EntryKey) -> Result<Json> {
    let namespace = key.placement(consul)?.tenancy.namespace;
    // Unlike the list, this refuses a token without rights, so absence from it is proof.
    let request = key.request(consul, Method::GET, "/v1/connect/intentions/match")?;
    let request = request
        .without_query("ns")
        .query("by", "destination")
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

/// Makes the server's `before` into `after`. False when another writer came between.
pub fn commit(
    consul: &Consul,
    key: &EntryKey,
    before: &Destination,
    after: &Destination,
) -> Result<bool> {
    let at = |method, id: Option<&str>| -> Result<Request> {
        let proof = proof_of(&method);
        let request = key
            .request(consul, method, PATH)?
            .without_query("ns")
            .repeatable(false)
            .proven_by(proof);
        Ok(id.into_iter().fold(request, Request::segment))
    };
    let mut requests = Vec::new();
    for (id, source) in after.sources.iter().filter(|(id, it)| before.source(id) != Some(it)) {
        ensure!(
            source.get("Permissions").is_none(),
            "L7 `permissions` need Consul 1.9 or later, and this server is older. Use `action`, or upgrade."
        );
        ensure!(
            !id.is_remote() && id.partition.is_empty(),
            "this Consul is older than 1.9, and has no peers, partitions or sameness groups"
        );
        let old = before.source(id);
        let mut record = Record::of(source, &key.name, &after.tenancy);
        record.meta = old.and_then(|old| Record::of(old, &key.name, &after.tenancy).meta);
        let method = if old.is_some() { Method::PUT } else { Method::POST };
        requests.push(at(method, old.and_then(id_of))?.json(&record));
    }
    for (_, source) in before.sources.iter().filter(|(id, _)| after.source(id).is_none()) {
        requests.push(at(Method::DELETE, id_of(source))?);
    }
    for request in requests {
        match request.send() {
            Err(error) if is_duplicate(&error) || is_gone(&error) => return Ok(false),
            outcome => outcome?,
        };
    }
    Ok(true)
}

impl Record {
    /// What this API would say of an entry's source.
    pub fn of(source: &Json, destination: &str, tenancy: &Tenancy) -> Self {
        let text = |key| source.get(key).and_then(Json::as_str).filter(|it| !it.is_empty());
        let owned = |key| text(key).unwrap_or_default().to_owned();
        Self {
            id: owned("LegacyID"),
            source_namespace: SourceId::of(source, tenancy).namespace_in(tenancy).to_owned(),
            source_name: owned("Name"),
            destination_namespace: tenancy.namespace.clone(),
            destination_name: destination.to_owned(),
            action: owned("Action"),
            description: owned("Description"),
            meta: source.get("LegacyMeta").and_then(|meta| Deserialize::deserialize(meta).ok()),
        }
    }
}

pub fn proof_of(method: &Method) -> Proof {
    if method == Method::DELETE { Proof::True } else { Proof::Member("ID") }
}

pub fn is_duplicate(error: &palisade_http::Error) -> bool {
    error.says(Refusal::DuplicateIntention)
}

pub fn is_gone(error: &palisade_http::Error) -> bool {
    error.is_not_found() || error.says(Refusal::UnknownIntention)
}

/// The destination has been written as an entry, after which Consul takes no ids for it.
pub fn is_closed(error: &palisade_http::Error) -> bool {
    error.says(Refusal::LegacyIntentionsClosed)
}
