//! Keeping the ids that the older intentions API gave out. Any write of the entry drops them all.

use anyhow::{Result, bail};
use palisade_model::{Json, Model};

use super::SourceId;
use super::destination::Destination;
use super::legacy::id_of;
use super::names::join;
use crate::conflict::Conflict;

#[derive(Clone, Copy, Default, Model)]
#[access(inert(drop_legacy_ids))]
pub struct LegacyIds {
    /// Allows a write that makes Consul drop the ids and `meta` of other intentions to the same
    /// destination. hashicorp/consul's `consul_intention` needs them. Plain allows and denies of local
    /// services keep them anyway.
    #[field(local)]
    pub drop_legacy_ids: Option<bool>,
}

impl LegacyIds {
    pub fn may_be_dropped(self) -> bool {
        self.drop_legacy_ids == Some(true)
    }
}

pub fn has_ids(destination: &Destination) -> bool {
    !destination.sources.is_empty() && destination.sources.values().all(|it| id_of(it).is_some())
}

/// Whether the older API can write this source.
pub fn is_plain(id: &SourceId, source: &Json) -> bool {
    source.get("Permissions").is_none() && !id.is_remote() && id.partition.is_empty()
}

/// Whether the older API can turn `before` into `after`, which keeps the ids.
pub fn can_keep(before: &Destination, after: &Destination) -> bool {
    has_ids(before)
        && !after.has_settings()
        && after.sources.iter().all(|(id, source)| is_plain(id, source))
}

/// Fails if writing `after` would drop the id of a source that the write does not change.
pub fn ensure_kept(before: &Destination, after: &Destination) -> Result<()> {
    if !has_ids(before) || can_keep(before, after) {
        return Ok(());
    }
    let untouched = after.sources.iter().filter(|(id, it)| before.sources.get(*id) == Some(it));
    let sources = join(untouched.map(|(id, _)| id));
    if !sources.is_empty() {
        bail!(Conflict::LegacyIds { destination: before.name().to_owned(), sources });
    }
    Ok(())
}

/// Removes the legacy keys before the entry is written, because Consul refuses `LegacyMeta` there.
/// Returns a warning if any source loses its id.
pub fn shed(destination: &mut Destination) -> Option<String> {
    let with_ids = destination.sources.iter().filter(|(_, source)| id_of(source).is_some());
    let sources = join(with_ids.map(|(id, _)| id));
    for source in destination.sources.values_mut().filter_map(Json::as_object_mut) {
        source.retain(|key, _| !key.starts_with("Legacy"));
    }
    if sources.is_empty() {
        return None;
    }
    Some(format!(
        "Consul dropped the ids of other intentions. Those to {} from {sources} stay in force. \
         Palisade's `consul_intention` goes on managing them by name, with `meta` in state only; \
         hashicorp/consul's no longer can.",
        destination.name()
    ))
}
