//! One name for each grant, however a resource spells it. By it, the engine sees when a grant
//! passes from one resource to another.

use super::SourceId;
use crate::mesh::entry::EntryKey;
use crate::{Consul, Tenancy};

pub fn grant_name(consul: Option<&Consul>, key: &EntryKey, source: &SourceId) -> String {
    format!("the intention from {} to {}", shortest(consul, key, source), key.full_name(consul))
}

/// `source` without the namespace and partition that Consul would fill in. It sends no request if
/// the source names neither.
pub fn shortest(consul: Option<&Consul>, key: &EntryKey, source: &SourceId) -> SourceId {
    if source.namespace.is_empty() && source.partition.is_empty() {
        return source.clone();
    }
    let known = consul.and_then(|consul| consul.tenancy(key.scope.target()).ok());
    source.clone().within(&known.unwrap_or_else(|| Tenancy::as_written(&key.scope)))
}

pub fn join<'a>(sources: impl IntoIterator<Item = &'a SourceId>) -> String {
    sources.into_iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
