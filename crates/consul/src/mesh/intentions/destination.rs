//! Reading a destination's sources, from its entry or from the older API.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use palisade_http::ReadAhead;
use palisade_model::Json;
use serde_json::Map;

use super::{SourceId, legacy};
use crate::mesh::entry::{self, EntryKey, INTENTIONS, Tenancy, is_unknown_kind};
use crate::placement::shown_by;
use crate::{Consul, Placement, Scope};

/// One destination's entry, with every key that the server sent.
#[derive(Clone)]
pub struct Destination {
    pub sources: Vec<(SourceId, Json)>,
    /// The entry's other keys.
    pub rest: Map<String, Json>,
    pub tenancy: Tenancy,
    pub placement: Placement,
    /// 0 while there is no entry.
    pub index: u64,
    /// The server is older than 1.9.
    pub is_legacy: bool,
}

/// Sources as text, since thousands of parsed ones would take ten times the memory.
type Indexed = Arc<(Tenancy, HashMap<SourceId, String>)>;

#[derive(Default)]
struct Known {
    is_legacy: AtomicBool,
    listed: ReadAhead<Indexed>,
}

impl Destination {
    pub fn fetch(consul: &Consul, key: &EntryKey) -> Result<Self> {
        let known = consul.shared::<Known>();
        if !known.is_legacy.load(Ordering::Relaxed) {
            match key.get(consul) {
                Err(error) if error.downcast_ref().is_some_and(is_unknown_kind) => {}
                Ok(None) => {
                    let placement = key.placement(consul)?;
                    return Ok(Self {
                        tenancy: placement.tenancy.clone(),
                        placement,
                        ..Self::from(Json::Null)
                    });
                }
                entry => return Ok(Self::from(entry?.unwrap_or_default())),
            }
            known.is_legacy.store(true, Ordering::Relaxed);
        }
        Ok(Self { is_legacy: true, ..Self::from(legacy::entry(consul, key)?) })
    }

    pub fn source(&self, id: &SourceId) -> Option<&Json> {
        let id = id.clone().within(&self.tenancy);
        self.sources.iter().find(|(other, _)| *other == id).map(|(_, source)| source)
    }

    pub fn put(&mut self, id: &SourceId, grant: Json) {
        let source = id.sendable(&self.placement).with(grant);
        let id = id.clone().within(&self.tenancy);
        match self.sources.iter_mut().find(|(other, _)| *other == id) {
            Some((_, existing)) => *existing = source,
            None => self.sources.push((id, source)),
        }
    }

    pub fn remove(&mut self, id: &SourceId) {
        let id = id.clone().within(&self.tenancy);
        self.sources.retain(|(other, _)| *other != id);
    }

    /// Whether two sources grant the same.
    pub fn same_grant(&self, one: &Json, other: &Json) -> bool {
        let grant = |source: &Json| {
            let entry = serde_json::json!({ "Sources": [source] });
            entry::canonical(INTENTIONS, &self.tenancy, &entry)
        };
        grant(one) == grant(other)
    }
}

impl From<Json> for Destination {
    fn from(entry: Json) -> Self {
        let tenancy = Tenancy::of_entry(&entry);
        let placement = Placement::shown_as(&shown_by(&entry));
        let mut rest = if let Json::Object(members) = entry { members } else { Map::new() };
        let index = rest.get("ModifyIndex").and_then(Json::as_u64).unwrap_or(0);
        rest.retain(|key, _| !matches!(key.as_str(), "CreateIndex" | "ModifyIndex" | "Hash"));
        let sources =
            if let Some(Json::Array(sources)) = rest.remove("Sources") { sources } else { vec![] };
        let sources = sources.into_iter().map(|it| (SourceId::of(&it, &tenancy), it)).collect();
        Self { sources, rest, tenancy, placement, index, is_legacy: false }
    }
}

/// Every service-intentions entry that the token may read. Before Consul 1.9, which has none,
/// they are put together from the older API.
pub fn all_entries(consul: &Consul, scope: &Scope) -> Result<Vec<Json>> {
    entry::list(consul, INTENTIONS, scope)?.map_or_else(|| legacy::all_entries(consul, scope), Ok)
}

/// One source, for a refresh.
pub fn refresh_source(consul: &Consul, key: &EntryKey, id: &SourceId) -> Result<Option<Json>> {
    let list = || -> Result<Vec<(String, Indexed)>> {
        let index = |entry| {
            let Destination { sources, rest, tenancy, .. } = Destination::from(entry);
            let name = rest.get("Name").and_then(Json::as_str).unwrap_or_default().to_lowercase();
            let sources = sources.into_iter().map(|(id, it)| (id, it.to_string())).collect();
            (name, Arc::new((tenancy, sources)))
        };
        Ok(all_entries(consul, &key.scope)?.into_iter().map(index).collect())
    };
    if !key.may_be_listed() {
        return Ok(Destination::fetch(consul, key)?.source(id).cloned());
    }
    let (collection, name) = cache_keys(consul, key)?;
    let listed = consul.shared::<Known>().listed.get(&collection, &name, list);
    match listed.and_then(|it| it.1.get(&id.clone().within(&it.0))?.parse().ok()) {
        Some(source) => Ok(Some(source)),
        None => Ok(Destination::fetch(consul, key)?.source(id).cloned()),
    }
}

/// Call before any write to this destination.
pub fn forget(consul: &Consul, key: &EntryKey) -> Result<()> {
    let (collection, name) = cache_keys(consul, key)?;
    consul.shared::<Known>().listed.forget(&collection, &name);
    Ok(())
}

/// The same for every spelling of one destination. Entry names ignore case.
pub fn cache_keys(consul: &Consul, key: &EntryKey) -> Result<(String, String)> {
    Ok((consul.shortest_scope(&key.scope)?.import_id(""), key.name.to_lowercase()))
}
