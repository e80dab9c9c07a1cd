//! Writing an edited destination back, without losing what another writer did meanwhile.

use anyhow::{Result, bail};
use palisade_http::{Method, Proof};
use palisade_model::Json;

use super::destination::Destination;
use super::{SourceId, legacy};
use crate::mesh::entry::EntryKey;
use crate::{Consul, Placement, Refusal, Says};

/// False when another writer came between.
pub fn commit(
    consul: &Consul,
    key: &EntryKey,
    before: &Destination,
    after: Destination,
) -> Result<bool> {
    let put = |mut entry: serde_json::Map<String, Json>, sources: Json| -> Result<bool> {
        entry.entry("Kind").or_insert(key.kind.as_str().into());
        entry.entry("Name").or_insert(key.name.as_str().into());
        entry.insert("Sources".into(), sources);
        Ok(key.put(consul, &entry.into())?.query("cas", before.index).repeatable(false).fetch()?)
    };
    if !after.sources.is_empty() {
        return put(after.rest, after.sources.into_iter().map(|(_, source)| source).collect());
    }
    // An entry cannot be empty, and before 1.11 its delete ignores `cas`, which would take a source
    // that was just added along. So sources go one by one, through an endpoint that is atomic.
    let local =
        |id: &SourceId| !id.is_remote() && !id.name.contains('/') && !key.name.contains('/');
    match before.sources.as_slice() {
        [] => bail!("a service-intentions entry needs at least one source"),
        [(id, _)] if local(id) => delete_exact(consul, key, before, id),
        [_, _, ..] => {
            let mut one = before.clone();
            one.sources.truncate(1);
            shed_legacy_fields(&mut one, &key.name);
            put(one.rest, one.sources.into_iter().map(|(_, source)| source).collect())
                .map(|_| false)
        }
        [_] => {
            let request = key.delete(consul)?.query("cas", before.index).repeatable(false);
            Ok(request.fetch::<Json>()? != false)
        }
    }
}

fn delete_exact(
    consul: &Consul,
    key: &EntryKey,
    entry: &Destination,
    id: &SourceId,
) -> Result<bool> {
    let own = &entry.tenancy;
    let qualified = |partition: &str, namespace: &str, name: &str| match entry.placement {
        Placement { has_partitions: true, .. } => format!("{partition}/{namespace}/{name}"),
        Placement { has_namespaces: true, .. } => format!("{namespace}/{name}"),
        _ => name.to_owned(),
    };
    let partition = if id.partition.is_empty() { &own.partition } else { &id.partition };
    key.forget(consul)?;
    let request = (key.request(consul, Method::DELETE, "/v1/connect/intentions/exact")?)
        // This endpoint refuses the namespace `*` anywhere but in the names.
        .without_query("ns")
        .query("source", qualified(partition, id.namespace_in(own), &id.name))
        .query("destination", qualified(&own.partition, &own.namespace, &key.name));
    match request.repeatable(false).proven_by(Proof::True).send() {
        Err(error) if error.says(Refusal::LegacyMetaPresent) => Ok(false),
        outcome => Ok(outcome.map(|_| true)?),
    }
}

/// Consul refuses an entry with `LegacyMeta`, and forgets ids on any write. Returns the warnings.
pub fn shed_legacy_fields(destination: &mut Destination, name: &str) -> Vec<String> {
    let (mut with_id, mut with_meta) = (Vec::new(), Vec::new());
    for (id, source) in &mut destination.sources {
        with_id.extend(legacy::id_of(source).map(|_| id.to_string()));
        let meta = source.get("LegacyMeta").and_then(Json::as_object);
        with_meta.extend(meta.filter(|meta| !meta.is_empty()).map(|_| id.to_string()));
        if let Json::Object(members) = source {
            members.retain(|key, _| !key.starts_with("Legacy"));
        }
    }
    let ids = format!(
        "Consul dropped the ids of other intentions. Those to {name} from {} stay in force. Palisade's \
         `consul_intention` goes on managing them by name; hashicorp/consul's no longer can.",
        with_id.join(", ")
    );
    let meta = format!(
        "The meta of other intentions was removed. Consul cannot keep it beside this change, for \
         those to {name} from {}. A `consul_intention` keeps its `meta` in state only.",
        with_meta.join(", ")
    );
    [(with_id, ids), (with_meta, meta)]
        .into_iter()
        .filter(|(who, _)| !who.is_empty())
        .map(|(_, it)| it)
        .collect()
}
