//! Reading a destination's sources, from its entry or from the older API.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use indexmap::IndexMap;
use palisade_http::ReadAhead;
use palisade_model::Json;
use serde_json::{Map, json};

use super::{SourceId, legacy};
use crate::mesh::entry::{self, EntryKey, INTENTIONS, canonical, is_unknown_kind};
use crate::placement::shown_by;
use crate::{Consul, Placement, Scope, Tenancy};

/// One destination's entry, with every key that the server sent, and without the placeholder.
#[derive(Clone)]
pub struct Destination {
    /// In the server's order, by ids that are [within](SourceId::within) the entry's tenancy.
    pub sources: IndexMap<SourceId, Json>,
    /// The entry's other keys.
    pub rest: Map<String, Json>,
    pub placement: Placement,
    /// 0 while there is no entry.
    pub index: u64,
    pub server: Server,
}

/// What an answer proves of the server's version.
#[derive(Clone, Copy, PartialEq)]
pub enum Server {
    /// Older than 1.9, so it has only the API by id.
    WithoutEntries,
    /// It may be older than 1.11, and ignore `cas` in a delete.
    WithEntries,
    WithConditionalDelete,
}

/// Sources as text, since thousands of parsed ones would take ten times the memory.
type Indexed = Arc<(Tenancy, HashMap<SourceId, String>)>;

#[derive(Default)]
struct Known {
    has_no_entries: AtomicBool,
    listed: ReadAhead<Indexed>,
}

impl Destination {
    pub fn fetch(consul: &Consul, key: &EntryKey) -> Result<Self> {
        let known = consul.shared::<Known>();
        if !known.has_no_entries.load(Ordering::Relaxed) {
            match key.get(consul) {
                Err(error) if error.downcast_ref().is_some_and(is_unknown_kind) => {}
                Ok(None) => return Ok(Self::new(Json::Null, key.placement(consul)?)),
                entry => return Ok(Self::from(entry?.unwrap_or_default())),
            }
            known.has_no_entries.store(true, Ordering::Relaxed);
        }
        Ok(Self { server: Server::WithoutEntries, ..Self::from(legacy::entry(consul, key)?) })
    }

    /// `entry` has Consul's own key spelling.
    pub fn new(entry: Json, placement: Placement) -> Self {
        let mut rest = if let Json::Object(members) = entry { members } else { Map::new() };
        let index = rest.get("ModifyIndex").and_then(Json::as_u64).unwrap_or(0);
        let listed = match rest.remove("Sources") {
            Some(Json::Array(sources)) => sources,
            _ => Vec::new(),
        };
        let sources: IndexMap<_, _> =
            listed.into_iter().map(|it| (SourceId::of(&it, &placement.tenancy), it)).collect();
        // Partitions came with 1.11, and peers and hashes later.
        let is_recent = placement.has_partitions
            || rest.contains_key("Hash")
            || sources.keys().any(SourceId::is_remote);
        let server = if is_recent { Server::WithConditionalDelete } else { Server::WithEntries };
        rest.retain(|key, _| !matches!(key.as_str(), "CreateIndex" | "ModifyIndex" | "Hash"));
        Self { sources, rest, placement, index, server }
    }

    /// As the server would answer.
    pub fn to_entry(&self) -> Json {
        let mut entry = self.rest.clone();
        entry.insert("Sources".into(), self.sources.values().cloned().collect());
        entry.insert("ModifyIndex".into(), self.index.into());
        entry.into()
    }

    pub fn name(&self) -> &str {
        self.rest.get("Name").and_then(Json::as_str).unwrap_or_default()
    }

    pub fn tenancy(&self) -> &Tenancy {
        &self.placement.tenancy
    }

    pub fn source(&self, id: &SourceId) -> Option<&Json> {
        self.sources.get(&id.clone().within(self.tenancy()))
    }

    pub fn put(&mut self, id: &SourceId, grant: Json) {
        let source = id.sendable(&self.placement).with(grant);
        self.sources.insert(id.clone().within(self.tenancy()), source);
    }

    /// The entry's `Meta` and `JWT`, in canonical form.
    pub fn settings(&self) -> Json {
        let settings = json!({"Meta": self.rest.get("Meta"), "JWT": self.rest.get("JWT")});
        canonical(INTENTIONS, self.tenancy(), &settings)
    }

    pub fn has_settings(&self) -> bool {
        self.settings() != json!({})
    }

    /// Whether it holds nothing that a configuration could have asked for.
    pub fn is_blank(&self) -> bool {
        self.sources.is_empty() && !self.has_settings()
    }
}

impl From<Json> for Destination {
    fn from(answer: Json) -> Self {
        let placement = Placement::shown_as(&shown_by(&answer));
        Self::new(answer, placement)
    }
}

/// Every service-intentions entry that the token may read. Before Consul 1.9, which has none,
/// they are put together from the older API.
pub fn all_entries(consul: &Consul, scope: &Scope) -> Result<Vec<Json>> {
    entry::list(consul, INTENTIONS, scope)?.map_or_else(|| legacy::all_entries(consul, scope), Ok)
}

/// One source, for a refresh. In a large run it may be as old as the run.
pub fn refresh_source(consul: &Consul, key: &EntryKey, id: &SourceId) -> Result<Option<Json>> {
    let list = || -> Result<Vec<(String, Indexed)>> {
        let index = |entry| {
            let destination = Destination::from(entry);
            let (name, tenancy) =
                (destination.name().to_lowercase(), destination.tenancy().clone());
            let sources = destination.sources.into_iter().map(|(id, it)| (id, it.to_string()));
            (name, Arc::new((tenancy, sources.collect())))
        };
        Ok(all_entries(consul, &key.scope)?.into_iter().map(index).collect())
    };
    if key.may_be_listed() {
        let (collection, name) = cache_keys(consul, key)?;
        if let Some(listed) = consul.shared::<Known>().listed.get(&collection, &name, list)
            && let (tenancy, sources) = &*listed
            && let Some(source) = sources.get(&id.clone().within(tenancy))
        {
            return Ok(Some(source.parse()?));
        }
    }
    Ok(Destination::fetch(consul, key)?.source(id).cloned())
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
