//! The stored entries.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use serde_json::{Value, json};

use super::tenancy::Place;
use super::values::{remove, text};
use super::{Release, graph};

/// A kind, a place and a lower-case name.
type Key = (String, Place, String);

pub(super) struct Store {
    release: Release,
    entries: BTreeMap<Key, Value>,
    /// The index of the latest change.
    pub(super) index: u64,
}

/// The entries that count in one namespace.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    store: &'a Store,
    place: &'a Place,
}

impl<'a> View<'a> {
    /// Null if there is no such entry.
    pub(super) fn get(self, kind: &str, name: &str) -> &'a Value {
        self.store.entries.get(&key(self.place, kind, name)).unwrap_or(&Value::Null)
    }

    pub(super) fn list(self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        let place = self.place.for_kind(kind);
        self.store.list(kind).filter(move |entry| place.includes(&Place::of(entry)))
    }
}

impl Store {
    pub(super) fn new(release: Release) -> Self {
        Self { release, entries: BTreeMap::new(), index: 1 }
    }

    pub(super) fn at<'a>(&'a self, place: &'a Place) -> View<'a> {
        View { store: self, place }
    }

    /// The entries of a kind, in all namespaces and partitions.
    pub(super) fn list<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        let nowhere = Place { partition: String::new(), namespace: String::new() };
        let from_kind = self.entries.range((kind.to_owned(), nowhere, String::new())..);
        from_kind.take_while(move |((found, ..), _)| found == kind).map(|(_, entry)| entry)
    }

    /// Whether writing `entry` would change nothing.
    pub(super) fn holds(&self, entry: &Value) -> bool {
        let mut stored =
            self.at(&Place::of(entry)).get(text(entry, "Kind"), name_of(entry)).clone();
        remove(&mut stored, &["CreateIndex", "ModifyIndex", "Hash"]);
        stored == *entry
    }

    pub(super) fn put(&mut self, mut entry: Value) -> Result<()> {
        let (kind, name) = (text(&entry, "Kind").to_owned(), name_of(&entry).to_owned());
        let place = Place::of(&entry);
        let before = self.at(&place).get(&kind, &name);
        graph::check_mutual_tls(self.at(&place), before, &entry)?;
        if self.release >= Release::V1_16 {
            let mut hasher = DefaultHasher::new();
            entry.hash(&mut hasher);
            entry["Hash"] = json!(hasher.finish());
        }
        if matches!(kind.as_str(), "api-gateway" | "http-route" | "tcp-route") {
            entry["Status"] = json!({"Conditions": [{"Type": "Accepted", "Status": "True"}]});
        }
        entry["CreateIndex"] = json!(before["CreateIndex"].as_u64().unwrap_or(self.index + 1));
        entry["ModifyIndex"] = json!(self.index + 1);
        self.change(key(&place, &kind, &name), Some(entry))
    }

    pub(super) fn delete(&mut self, place: &Place, kind: &str, name: &str) -> Result<()> {
        let key = key(place, kind, name);
        if self.entries.contains_key(&key) { self.change(key, None) } else { Ok(()) }
    }

    fn change(&mut self, key: Key, entry: Option<Value>) -> Result<()> {
        let previous = self.replace(&key, entry);
        let (kind, place, name) = &key;
        let verdict = graph::check(self.at(place), kind, name);
        if verdict.is_ok() {
            self.index += 1;
        } else {
            self.replace(&key, previous);
        }
        verdict
    }

    fn replace(&mut self, key: &Key, entry: Option<Value>) -> Option<Value> {
        match entry {
            Some(entry) => self.entries.insert(key.clone(), entry),
            None => self.entries.remove(key),
        }
    }
}

fn key(place: &Place, kind: &str, name: &str) -> Key {
    (kind.to_owned(), place.for_kind(kind), name.to_lowercase())
}

/// The one mesh entry has no `Name`.
pub(super) fn name_of(entry: &Value) -> &str {
    entry["Name"].as_str().unwrap_or("mesh")
}
