//! Writing an edited destination back, without losing what another writer did meanwhile.

use anyhow::Result;
use palisade_http::{Method, Proof};
use palisade_model::Json;
use serde_json::Map;

use super::destination::{Destination, Server};
use super::{SourceId, legacy, legacy_ids};
use crate::mesh::attempts::{Outcome, left_open};
use crate::mesh::entry::{EntryKey, placeholder};
use crate::{Consul, Placement};

/// Whether the server has to be told anything.
pub fn is_needed(key: &EntryKey, before: &Destination, after: &Destination) -> bool {
    let is_leftover = before.index != 0 && after.is_blank() && can_delete(key, before);
    is_leftover || after.sources != before.sources || after.rest != before.rest
}

/// Adds to `warnings` what the write costs others.
pub fn commit(
    consul: &Consul,
    key: &EntryKey,
    before: &Destination,
    mut after: Destination,
    warnings: &mut Vec<String>,
) -> Result<Outcome<()>> {
    if before.server == Server::WithoutEntries || legacy_ids::can_keep(before, &after) {
        return legacy::commit(consul, key, before, &after);
    }
    if after.is_blank() {
        return delete(consul, key, before);
    }
    *warnings = Vec::from_iter(legacy_ids::shed(&mut after));
    let is_written =
        put(consul, key, before.index, after.rest, after.sources.into_values().collect())?;
    Ok(if is_written { Outcome::Done(()) } else { Outcome::Missed })
}

fn put(
    consul: &Consul,
    key: &EntryKey,
    index: u64,
    mut entry: Map<String, Json>,
    mut sources: Vec<Json>,
) -> Result<bool> {
    if sources.is_empty() {
        sources.push(placeholder::source());
    }
    entry.entry("Kind").or_insert(key.kind.as_str().into());
    entry.entry("Name").or_insert(key.name.as_str().into());
    entry.insert("Sources".into(), sources.into());
    key.put(consul, &entry.into(), index)
}

/// Before 1.11 an entry's delete ignores `cas`, and would take along a source that was just added.
/// So there, a conditional write leaves only the placeholder, which is then deleted by name.
fn delete(consul: &Consul, key: &EntryKey, before: &Destination) -> Result<Outcome<()>> {
    if before.server == Server::WithConditionalDelete {
        let is_deleted = key.delete(consul, before.index)?;
        return Ok(if is_deleted { Outcome::Done(()) } else { Outcome::Missed });
    }
    if !before.is_blank() && !put(consul, key, before.index, Map::new(), Vec::new())? {
        return Ok(Outcome::Missed);
    }
    if !can_delete(key, before) {
        return Ok(Outcome::Done(()));
    }
    let Placement { tenancy, has_namespaces, .. } = &before.placement;
    let qualified = |namespace: &str, name: &str| {
        if *has_namespaces { format!("{namespace}/{name}") } else { name.to_owned() }
    };
    let request = (key.request(consul, Method::DELETE, "/v1/connect/intentions/exact")?)
        // This endpoint refuses the namespace `*` anywhere but in the names.
        .without_query("ns")
        .query(
            "source",
            qualified(SourceId::default().implied_namespace(tenancy), placeholder::NAME),
        )
        .query("destination", qualified(&tenancy.namespace, &key.name));
    request.proven_by(Proof::True).send().map_err(|error| left_open(error.into()))?;
    Ok(Outcome::Done(()))
}

/// The endpoint that deletes by name would take a slash for the end of a namespace.
fn can_delete(key: &EntryKey, entry: &Destination) -> bool {
    entry.server == Server::WithConditionalDelete || !key.name.contains('/')
}
