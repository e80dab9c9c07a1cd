//! A change to one source, which is made only if the source is as the plan saw it.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use palisade_model::{Json, Model};
use palisade_plugin::{Context, Successor, already_exists_text};
use serde_json::json;

use super::destination::Destination;
use super::names::grant_name;
use super::queue::{self, Edit};
use super::{Grant, LegacyIds, SourceId};
use crate::conflict::Conflict;
use crate::mesh::attempts::Attempt;
use crate::mesh::entry::{EntryKey, INTENTIONS, canonical};
use crate::{Consul, Scope, Tenancy};

/// The description that marks a grant while it passes from one resource to another. The mark is on
/// the server, so it survives a run that stops halfway.
const UNCLAIMED: &str = "In no Terraform state. The next resource that creates it takes it over.";

#[derive(Clone)]
pub struct Change {
    pub source: SourceId,
    pub expected: Expected,
    pub wanted: Wanted,
}

#[derive(Clone)]
pub enum Expected {
    /// The source must not exist. If it does, it is someone else's.
    Absent,
    Grant(Json),
    Anything,
}

#[derive(Clone)]
pub enum Wanted {
    Grant(Json),
    Absent,
    /// Still in force, and free for the next create to take over.
    Unclaimed,
}

/// The resource that makes a change, for an error that shows its import block.
#[derive(Clone)]
pub struct Author {
    pub type_name: &'static str,
    pub import_id: String,
    pub legacy_ids: LegacyIds,
}

impl Author {
    pub fn taken(&self, source: &SourceId, destination: &str) -> Conflict {
        let what = format!("an intention from {source} to {destination}, perhaps another state's,");
        Conflict::Exists(already_exists_text(&what, self.type_name, &self.import_id))
    }
}

impl Change {
    pub fn create(source: SourceId, grant: Json) -> Self {
        Self { source, expected: Expected::Absent, wanted: Wanted::Grant(grant) }
    }

    pub fn update(source: SourceId, prior: Json, grant: Json) -> Self {
        Self { source, expected: Expected::Grant(prior), wanted: Wanted::Grant(grant) }
    }

    /// For a source whose resource did not reach the state.
    pub fn abandon(source: SourceId, grant: Json) -> Self {
        Self { source, expected: Expected::Grant(grant), wanted: Wanted::Unclaimed }
    }

    /// Removes a source, unless another resource of this run is to hold it.
    pub fn release(
        source: SourceId,
        prior: Json,
        key: &EntryKey,
        cx: &Context<Consul>,
    ) -> Option<Self> {
        let wanted = match cx.successor(&grant_name(Some(cx.client), key, &source)) {
            Successor::Nobody => Wanted::Absent,
            Successor::Planned => Wanted::Unclaimed,
            Successor::InPlace => return None,
        };
        Some(Self { source, expected: Expected::Grant(prior), wanted })
    }

    fn is_done(&self, found: Option<&Json>) -> bool {
        match (&self.wanted, found) {
            (Wanted::Grant(wanted), found) => found.is_some_and(|it| same_grant(it, wanted)),
            (Wanted::Unclaimed, Some(found)) => is_unclaimed(found),
            (Wanted::Absent | Wanted::Unclaimed, found) => found.is_none(),
        }
    }

    fn is_as_expected(&self, found: Option<&Json>) -> bool {
        match &self.expected {
            Expected::Anything => true,
            Expected::Absent => found.is_none_or(is_unclaimed),
            Expected::Grant(prior) => found.is_some_and(|it| as_planned(it) == as_planned(prior)),
        }
    }
}

/// Makes all of the changes, or none.
pub fn apply(
    changes: &[Change],
    destination: &mut Destination,
    name: &str,
    author: &Author,
    attempt: Attempt,
) -> Result<()> {
    let mut to_make = Vec::new();
    for change in changes {
        let found = destination.source(&change.source);
        let is_create = matches!(change.expected, Expected::Absent);
        // Skip a change that is already made, except on the first attempt of a create. An equal
        // source is then another state's, and our destroy would later take it away.
        if change.is_done(found) && (!is_create || attempt != Attempt::Fresh) {
            continue;
        }
        if !change.is_as_expected(found) {
            let source = change.source.clone().within(destination.tenancy());
            if is_create {
                bail!(author.taken(&source, name));
            }
            bail!(Conflict::Changed(format!("the intention from {source} to {name}")));
        }
        to_make.push(change);
    }
    let mut removed = HashSet::new();
    for Change { source, wanted, .. } in to_make {
        let id = source.clone().within(destination.tenancy());
        match wanted {
            Wanted::Grant(grant) => destination.put(source, grant.clone()),
            Wanted::Absent => drop(removed.insert(id)),
            Wanted::Unclaimed => {
                if let Some(Json::Object(members)) = destination.sources.get_mut(&id) {
                    members.insert("Description".into(), UNCLAIMED.into());
                }
            }
        }
    }
    if !removed.is_empty() {
        destination.sources.retain(|id, _| !removed.contains(id));
    }
    Ok(())
}

pub fn edit(changes: Vec<Change>, key: &EntryKey, author: Author) -> Edit {
    let name = key.name.clone();
    Edit::new(author.legacy_ids, move |destination, attempt| {
        apply(&changes, destination, &name, &author, attempt)
    })
}

/// Returns what the server holds afterwards, which the caller compares with the grants that it sent.
pub fn write(
    cx: &mut Context<Consul>,
    key: &EntryKey,
    changes: Vec<Change>,
    author: Author,
) -> Result<Arc<Destination>> {
    let held = queue::submit(cx, key, edit(changes.clone(), key, author))?;
    ensure_removed(&changes, &held)?;
    Ok(held)
}

/// Fails if Consul still has a source that was to be removed. One with other content does not
/// count: someone created it right after the removal.
pub fn ensure_removed(changes: &[Change], held: &Destination) -> Result<()> {
    for change in changes.iter().filter(|it| matches!(it.wanted, Wanted::Absent)) {
        let found = held.source(&change.source);
        ensure!(
            found.is_none() || !change.is_as_expected(found),
            "Consul accepted the removal of the intention from {} to {}, and still holds it",
            change.source,
            held.name()
        );
    }
    Ok(())
}

pub fn is_unclaimed(source: &Json) -> bool {
    source.get("Description").is_some_and(|description| description == UNCLAIMED)
}

pub fn same_grant(one: &Json, other: &Json) -> bool {
    grant_of(one) == grant_of(other)
}

/// What a source may do, in canonical form.
pub fn grant_of(source: &Json) -> Json {
    let tenancy = Tenancy::as_written(&Scope::default());
    let mut entry = canonical(INTENTIONS, &tenancy, &json!({"Sources": [source]}));
    let mut grant = entry.pointer_mut("/Sources/0").map(Json::take).unwrap_or_default();
    if let Json::Object(members) = &mut grant {
        members.retain(|key, _| !SourceId::KEYS.contains(&key.as_str()));
    }
    grant
}

/// The part of a source's grant that the state can hold. A newer Consul may have further keys.
pub fn as_planned(source: &Json) -> Json {
    let grant = grant_of(source);
    Grant::from_api(&grant).map_or(grant, |known| grant_of(&known.to_api()))
}
