//! Reading `/v1/connect/intentions`: the sources of service-intentions entries, one by one.

use std::cmp::Reverse;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::store::Store;
use super::values::{has, items, text};
use super::{Call, Outcome, Refusal, indexed};
use crate::server::Reply;

pub(super) const KIND: &str = "service-intentions";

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
        let (found, index) = self.read(|store| {
            select(store, |intention| {
                conditions.iter().all(|(field, value)| intention[field] == *value)
            })
        });
        Ok(indexed(Reply::json(200, &self.readable(found)?.into()), index))
    }

    pub(super) fn read_exact(&self) -> Outcome {
        let (source, destination) = self.both_ends()?;
        let entry = self.store.lock().get(KIND, &destination).clone();
        let found = items(&entry, "Sources").iter().find(|found| found["Name"] == source);
        self.one(found.map(|source| flatten(&entry, source)))
    }

    pub(super) fn read_by_id(&self, id: &str) -> Outcome {
        let found = by_id(&self.store.lock(), id);
        self.one(found)
    }

    pub(super) fn check(&self) -> Outcome {
        let (source, destination) = self.both_ends()?;
        self.caller.require(&[("service", &destination, "read")])?;
        let matching = select(&self.store.lock(), |intention| {
            covers(intention, "SourceName", &source)
                && covers(intention, "DestinationName", &destination)
        });
        let allowed =
            matching.first().map_or(self.allows_by_default, |first| first["Action"] == "allow");
        Ok(Reply::json(200, &json!({"Allowed": allowed})))
    }

    pub(super) fn matches(&self) -> Outcome {
        let end = match self.required("by")?.as_str() {
            "source" => "SourceName",
            "destination" => "DestinationName",
            _ => {
                return Err(Refusal::new(
                    500,
                    "'by' parameter must be one of 'source' or 'destination'",
                ));
            }
        };
        let asked = self.required("name")?;
        let name = asked.split_once('/').map_or(asked.as_str(), |(_, name)| name).to_owned();
        self.caller
            .require(&[("intention", &name, "read")])
            .map_err(|Refusal(reply)| Refusal(super::with_query_headers(reply, 0, false)))?;
        let (found, index) =
            self.read(|store| select(store, |intention| covers(intention, end, &name)));
        let reply = indexed(Reply::json(200, &json!({asked: found})), index);
        Ok(reply.with_header("X-Consul-Effective-Consistency", "leader"))
    }

    /// The source and destination in the query. The community edition drops a namespace.
    pub(super) fn both_ends(&self) -> Result<(String, String), Refusal> {
        let name = |end| {
            let given = self.required(end)?;
            Ok::<_, Refusal>(
                given.split_once('/').map_or(given.as_str(), |(_, name)| name).to_owned(),
            )
        };
        Ok((name("source")?, name("destination")?))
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

fn covers(intention: &Value, end: &str, name: &str) -> bool {
    intention[end] == name || intention[end] == "*"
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
        "SourceNS": "default",
        "SourceName": source["Name"],
        "SourceType": source["Type"],
        "DestinationNS": "default",
        "DestinationName": entry["Name"],
        "Action": source["Action"],
        "Permissions": source["Permissions"],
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
