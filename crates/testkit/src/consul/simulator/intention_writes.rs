//! Writing `/v1/connect/intentions`: by the two names, or by id as before Consul 1.9.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::decode::{Undecodable, decode};
use super::intention_reads::{End, KIND, by_id};
use super::normalize::{normalize, rank_sources};
use super::store::Store;
use super::tenancy::Place;
use super::validate::validate;
use super::values::{fill, has, items, text};
use super::{Call, Outcome, Refusal, Release, shapes};
use crate::server::Reply;

impl Call<'_> {
    pub(super) fn write_exact(&self) -> Outcome {
        let (caller, destination) = self.local_ends()?;
        let body = self.intention_body()?;
        let source = self.source_from(&body, &self.spelt(&caller))?;
        self.require_write(&destination)?;
        let mut store = self.store.lock();
        check_meta(entry_of(&store, &destination), &caller.name, &body)?;
        self.edit_sources(&mut store, &destination, normalize, |sources| {
            match position(sources, &caller) {
                Some(found) => sources[found] = source,
                None => sources.push(source),
            }
        })?;
        Ok(Reply::json(200, &json!(true)))
    }

    pub(super) fn delete_exact(&self) -> Outcome {
        let (caller, destination) = self.local_ends()?;
        self.require_write(&destination)?;
        let mut store = self.store.lock();
        let sources = items(entry_of(&store, &destination), "Sources");
        let exists = sources.iter().any(|source| is_local(source) && is_named(source, &caller));
        if exists && let Some(found) = position(sources, &caller) {
            self.edit_sources(&mut store, &destination, normalize, |sources| {
                sources.remove(found);
            })?;
        }
        Ok(Reply::json(200, &json!(true)))
    }

    pub(super) fn create_with_id(&self) -> Outcome {
        let (id, body) = (uuid::Uuid::new_v4().to_string(), self.legacy_body()?);
        let destination = End::of(&body, "Destination");
        let source = self.source_with_id(&body, &id, &now())?;
        self.require_write(&destination)?;
        let mut store = self.store.lock();
        let sources = items(entry_of(&store, &destination), "Sources");
        if !sources.iter().all(|found| has(found, "LegacyID")) {
            let message = format!(
                "cannot use legacy intention API to edit intentions with a destination of \
                 {:?} after editing them via a service-intentions config entry",
                destination.name
            );
            return Err(Refusal::new(500, message));
        }
        self.edit_sources(&mut store, &destination, rank_sources, |sources| sources.push(source))?;
        Ok(Reply::json(200, &json!({"ID": id})))
    }

    pub(super) fn update_by_id(&self, id: &str) -> Outcome {
        let (body, stored) = (self.legacy_body()?, self.existing(id, "modify")?);
        let destination = End::of(&stored, "Destination");
        if End::of(&body, "Destination") != destination {
            let message =
                "Cannot modify DestinationNS or DestinationName for an intention once it exists.";
            return Err(Refusal::new(500, message));
        }
        let source = self.source_with_id(&body, id, text(&stored, "CreatedAt"))?;
        self.edit_sources(&mut self.store.lock(), &destination, rank_sources, |sources| {
            if let Some(found) = sources.iter_mut().find(|found| found["LegacyID"] == id) {
                *found = source;
            }
        })?;
        Ok(Reply::json(200, &json!({"ID": id})))
    }

    pub(super) fn delete_by_id(&self, id: &str) -> Outcome {
        let destination = End::of(&self.existing(id, "delete")?, "Destination");
        self.edit_sources(&mut self.store.lock(), &destination, rank_sources, |sources| {
            sources.retain(|found| found["LegacyID"] != id);
        })?;
        Ok(Reply::json(200, &json!(true)))
    }

    /// The intention with this id, if the caller may change it.
    fn existing(&self, id: &str, verb: &str) -> Result<Value, Refusal> {
        let missing = || Refusal::new(500, format!("Cannot {verb} non-existent intention: '{id}'"));
        let stored = by_id(&self.store.lock(), id).ok_or_else(missing)?;
        self.require_write(&End::of(&stored, "Destination"))?;
        Ok(stored)
    }

    fn local_ends(&self) -> Result<(End, End), Refusal> {
        let (source, destination) = self.both_ends()?;
        if source.remote.is_some() {
            let given = self.param("source").unwrap_or_default();
            let message = format!("source {given:?} is invalid: cannot specify a peer here");
            return Err(Refusal::new(500, message));
        }
        Ok((source, destination))
    }

    fn require_write(&self, destination: &End) -> Result<(), Refusal> {
        self.require_existing(&destination.place)?;
        self.caller.require(&[("intention", &destination.name, "write")])
    }

    fn intention_body(&self) -> Result<Value, Refusal> {
        decode(&shapes::INTENTION, &self.request.json(), self.release).map_err(undecodable)
    }

    /// An end without a namespace is in the request's. The calls by id know only one partition.
    fn legacy_body(&self) -> Result<Value, Refusal> {
        let (mut body, place) = (self.intention_body()?, self.place()?);
        for side in ["Source", "Destination"] {
            fill(&mut body, &format!("{side}NS"), place.namespace.as_str());
            fill(&mut body, &format!("{side}Partition"), place.partition.as_str());
            if body[format!("{side}Partition")] != "default" {
                return Err(self.bad_request("Cannot specify a partition with this endpoint"));
            }
        }
        Ok(body)
    }

    /// Changes one destination's sources. The last source takes the entry with it.
    fn edit_sources(
        &self,
        store: &mut Store,
        destination: &End,
        tidy: fn(&mut Value),
        edit: impl FnOnce(&mut Vec<Value>),
    ) -> Result<()> {
        let mut entry = match entry_of(store, destination) {
            Value::Null => self.spelt(destination),
            entry => entry.clone(),
        };
        let mut sources = items(&entry, "Sources").to_vec();
        edit(&mut sources);
        if sources.is_empty() {
            return store.delete(&destination.place, KIND, &destination.name);
        }
        (entry["Kind"], entry["Sources"]) = (KIND.into(), sources.into());
        tidy(&mut entry);
        validate(&entry, self.release)?;
        store.put(entry)
    }

    /// The fields that name this end in an entry.
    fn spelt(&self, end: &End) -> Value {
        let mut fields = json!({"Name": end.name});
        if self.release == Release::Enterprise {
            end.place.fill(&mut fields);
        }
        fields
    }

    fn source_with_id(&self, body: &Value, id: &str, created: &str) -> Result<Value, Refusal> {
        if has(body, "Permissions") {
            return Err(Refusal::new(
                500,
                "Permissions must not be set when using the legacy APIs",
            ));
        }
        let mut identity = self.spelt(&End::of(body, "Source"));
        identity["LegacyID"] = id.into();
        identity["LegacyMeta"] = body["Meta"].clone();
        identity["LegacyCreateTime"] = created.into();
        identity["LegacyUpdateTime"] = now().into();
        self.source_from(body, &identity)
    }

    fn source_from(&self, body: &Value, identity: &Value) -> Result<Value, Refusal> {
        let mut source = identity.clone();
        for field in ["Action", "Permissions", "Description"] {
            source[field] = body[field].clone();
        }
        decode(&shapes::SOURCE, &source, self.release).map_err(undecodable)
    }
}

fn entry_of<'a>(store: &'a Store, destination: &'a End) -> &'a Value {
    store.at(&destination.place).get(KIND, &destination.name)
}

/// Consul takes the first source of that name, even if it is a peer's.
fn position(sources: &[Value], caller: &End) -> Option<usize> {
    sources.iter().position(|source| is_named(source, caller))
}

fn is_named(source: &Value, caller: &End) -> bool {
    source["Name"] == caller.name && Place::of(source) == caller.place
}

fn is_local(source: &Value) -> bool {
    !has(source, "Peer") && !has(source, "SamenessGroup")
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
