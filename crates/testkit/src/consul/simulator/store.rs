//! The stored entries.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::graph;
use super::values::{remove, text};

pub(super) struct Store {
    /// By kind and lower-case name.
    entries: BTreeMap<(String, String), Value>,
    /// The index of the latest change.
    pub(super) index: u64,
}

impl Store {
    pub(super) fn new() -> Self {
        Self { entries: BTreeMap::new(), index: 1 }
    }

    /// Null if there is no such entry.
    pub(super) fn get(&self, kind: &str, name: &str) -> &Value {
        self.entries.get(&(kind.into(), name.to_lowercase())).unwrap_or(&Value::Null)
    }

    pub(super) fn list<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        let from_kind = self.entries.range((kind.to_owned(), String::new())..);
        from_kind.take_while(move |((found, _), _)| found == kind).map(|(_, entry)| entry)
    }

    /// Whether writing `entry` would change nothing.
    pub(super) fn holds(&self, entry: &Value) -> bool {
        let mut stored = self.get(text(entry, "Kind"), name_of(entry)).clone();
        remove(&mut stored, &["CreateIndex", "ModifyIndex"]);
        stored == *entry
    }

    pub(super) fn put(&mut self, mut entry: Value) -> Result<()> {
        let (kind, name) = (text(&entry, "Kind").to_owned(), name_of(&entry).to_owned());
        let created = self.get(&kind, &name)["CreateIndex"].as_u64();
        entry["CreateIndex"] = json!(created.unwrap_or(self.index + 1));
        entry["ModifyIndex"] = json!(self.index + 1);
        self.change(&kind, &name, Some(entry))
    }

    pub(super) fn delete(&mut self, kind: &str, name: &str) -> Result<()> {
        if self.get(kind, name).is_null() { Ok(()) } else { self.change(kind, name, None) }
    }

    fn change(&mut self, kind: &str, name: &str, entry: Option<Value>) -> Result<()> {
        let previous = self.replace(kind, name, entry);
        let verdict = graph::check(self, kind, name);
        if verdict.is_ok() {
            self.index += 1;
        } else {
            self.replace(kind, name, previous);
        }
        verdict
    }

    fn replace(&mut self, kind: &str, name: &str, entry: Option<Value>) -> Option<Value> {
        let key = (kind.to_owned(), name.to_lowercase());
        match entry {
            Some(entry) => self.entries.insert(key, entry),
            None => self.entries.remove(&key),
        }
    }
}

/// The one mesh entry has no `Name`.
pub(super) fn name_of(entry: &Value) -> &str {
    entry["Name"].as_str().unwrap_or("mesh")
}
