//! Writing `/v1/connect/intentions`: by the two names, or by id as before Consul 1.9.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::decode::{Undecodable, decode};
use super::intention_reads::{KIND, by_id};
use super::normalize::{normalize, rank_sources};
use super::store::Store;
use super::validate::validate;
use super::values::{has, items, text};
use super::{Call, Outcome, Refusal, shapes};
use crate::server::Reply;

impl Call<'_> {
    pub(super) fn write_exact(&self) -> Outcome {
        let (name, destination) = self.both_ends()?;
        let body = self.intention_body()?;
        let source = source_from(&body, &json!({"Name": name}))?;
        self.require_write(&destination)?;
        let mut store = self.store.lock();
        check_meta(store.get(KIND, &destination), &name, &body)?;
        edit_sources(&mut store, &destination, normalize, |sources| {
            match sources.iter_mut().find(|found| found["Name"] == name) {
                Some(found) => *found = source,
                None => sources.push(source),
            }
        })?;
        Ok(Reply::json(200, &json!(true)))
    }

    pub(super) fn delete_exact(&self) -> Outcome {
        let (name, destination) = self.both_ends()?;
        self.require_write(&destination)?;
        let mut store = self.store.lock();
        if items(store.get(KIND, &destination), "Sources").iter().any(|found| found["Name"] == name)
        {
            edit_sources(&mut store, &destination, normalize, |sources| {
                sources.retain(|found| found["Name"] != name);
            })?;
        }
        Ok(Reply::json(200, &json!(true)))
    }

    pub(super) fn create_with_id(&self) -> Outcome {
        let (id, body) = (uuid::Uuid::new_v4().to_string(), self.intention_body()?);
        let destination = text(&body, "DestinationName");
        let source = source_with_id(&body, &id, &now())?;
        self.require_write(destination)?;
        let mut store = self.store.lock();
        if !items(store.get(KIND, destination), "Sources")
            .iter()
            .all(|found| has(found, "LegacyID"))
        {
            let message = format!(
                "cannot use legacy intention API to edit intentions with a destination of \
                 {destination:?} after editing them via a service-intentions config entry"
            );
            return Err(Refusal::new(500, message));
        }
        edit_sources(&mut store, destination, rank_sources, |sources| sources.push(source))?;
        Ok(Reply::json(200, &json!({"ID": id})))
    }

    pub(super) fn update_by_id(&self, id: &str) -> Outcome {
        let (body, stored) = (self.intention_body()?, self.existing(id, "modify")?);
        if body["DestinationName"] != stored["DestinationName"] {
            let message =
                "Cannot modify DestinationNS or DestinationName for an intention once it exists.";
            return Err(Refusal::new(500, message));
        }
        let source = source_with_id(&body, id, text(&stored, "CreatedAt"))?;
        edit_sources(
            &mut self.store.lock(),
            text(&stored, "DestinationName"),
            rank_sources,
            |sources| {
                if let Some(found) = sources.iter_mut().find(|found| found["LegacyID"] == id) {
                    *found = source;
                }
            },
        )?;
        Ok(Reply::json(200, &json!({"ID": id})))
    }

    pub(super) fn delete_by_id(&self, id: &str) -> Outcome {
        let stored = self.existing(id, "delete")?;
        edit_sources(
            &mut self.store.lock(),
            text(&stored, "DestinationName"),
            rank_sources,
            |sources| {
                sources.retain(|found| found["LegacyID"] != id);
            },
        )?;
        Ok(Reply::json(200, &json!(true)))
    }

    /// The intention with this id, if the caller may change it.
    fn existing(&self, id: &str, verb: &str) -> Result<Value, Refusal> {
        let missing = || Refusal::new(500, format!("Cannot {verb} non-existent intention: '{id}'"));
        let stored = by_id(&self.store.lock(), id).ok_or_else(missing)?;
        self.require_write(text(&stored, "DestinationName"))?;
        Ok(stored)
    }

    fn require_write(&self, destination: &str) -> Result<(), Refusal> {
        self.caller.require(&[("intention", destination, "write")])
    }

    fn intention_body(&self) -> Result<Value, Refusal> {
        decode(&shapes::INTENTION, &self.request.json()).map_err(undecodable)
    }
}

/// Changes one destination's sources. The last source takes the entry with it.
fn edit_sources(
    store: &mut Store,
    destination: &str,
    tidy: fn(&mut Value),
    edit: impl FnOnce(&mut Vec<Value>),
) -> Result<()> {
    let mut entry = match store.get(KIND, destination) {
        Value::Null => json!({"Kind": KIND, "Name": destination}),
        entry => entry.clone(),
    };
    let mut sources = items(&entry, "Sources").to_vec();
    edit(&mut sources);
    if sources.is_empty() {
        return store.delete(KIND, destination);
    }
    entry["Sources"] = sources.into();
    tidy(&mut entry);
    validate(&entry)?;
    store.put(entry)
}

/// `Meta` belongs to the entry, so a write of one source may at most repeat it.
fn check_meta(entry: &Value, source: &str, body: &Value) -> Result<()> {
    if has(body, "Meta") {
        let exists = items(entry, "Sources").iter().any(|found| found["Name"] == source);
        ensure!(exists, "Meta must not be specified");
        ensure!(
            body["Meta"] == entry["Meta"],
            "Meta must not be specified, or should be unchanged during an update."
        );
    }
    Ok(())
}

fn source_with_id(body: &Value, id: &str, created: &str) -> Result<Value, Refusal> {
    if has(body, "Permissions") {
        return Err(Refusal::new(500, "Permissions must not be set when using the legacy APIs"));
    }
    let identity = json!({
        "Name": body["SourceName"],
        "LegacyID": id,
        "LegacyMeta": body["Meta"],
        "LegacyCreateTime": created,
        "LegacyUpdateTime": now(),
    });
    source_from(body, &identity)
}

fn source_from(body: &Value, identity: &Value) -> Result<Value, Refusal> {
    let mut source = identity.clone();
    for field in ["Action", "Permissions", "Description"] {
        source[field] = body[field].clone();
    }
    decode(&shapes::SOURCE, &source).map_err(undecodable)
}

fn undecodable(error: Undecodable) -> Refusal {
    let cause = match error {
        Undecodable::WrongType(cause) => cause,
        Undecodable::UnknownKeys(keys) => format!("json: unknown field {:?}", keys.join(", ")),
    };
    Refusal::new(400, format!("Bad request: Request decode failed: {cause}"))
}

fn now() -> String {
    jiff::Timestamp::now().to_string()
}
