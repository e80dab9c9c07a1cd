//! Manages a whole service-intentions entry, which may also hold sources that other states own.

mod ownership;
mod planning;
mod rewrite;

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use palisade_model::{Json, Model};
use palisade_plugin::{Context, Private, Successor};

use crate::conflict::Conflict;
use crate::mesh::entry::{EntryKey, INTENTIONS, canonical};
use crate::mesh::intentions::change::{self, Change, as_planned};
use crate::mesh::intentions::destination::Destination;
use crate::mesh::intentions::names::{grant_name, shortest};
use crate::mesh::intentions::queue::{self, Edit};
use crate::mesh::intentions::{LegacyIds, SourceId};
use crate::mesh::managed::Managed;
use crate::unconfirmed::may_have_landed;
use crate::{Consul, Placement, Tenancy};

use ownership::Ownership;
pub(crate) use planning::{plan_create, plan_update};
pub(crate) use rewrite::{Basis, Rewrite};

#[derive(Clone, Default, Model)]
pub struct UnmanagedSources {
    /// What to do with sources of a service-intentions entry that this resource does not name.
    /// `keep` leaves them alone. `remove` erases them, also on destroy. Unset, they show as drift,
    /// and a destroy leaves them. An apply never erases one that its plan did not show.
    #[field(local)]
    pub unmanaged_sources: Option<KeepOrRemove>,
}

/// The words of `unmanaged_sources`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Model)]
pub enum KeepOrRemove {
    Keep,
    Remove,
    Other(String),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Unmanaged {
    #[default]
    Drift,
    Keep,
    Remove,
}

impl UnmanagedSources {
    pub fn policy(&self) -> Unmanaged {
        match self.unmanaged_sources {
            Some(KeepOrRemove::Keep) => Unmanaged::Keep,
            Some(KeepOrRemove::Remove) => Unmanaged::Remove,
            _ => Unmanaged::Drift,
        }
    }
}

/// Returns the entry as the server holds it afterwards.
pub(crate) fn write(
    managed: &Managed,
    prior: Option<&Json>,
    cx: &mut Context<Consul>,
) -> Result<Json> {
    let (consul, key) = (cx.client, &managed.key);
    let mut ownership = Ownership::confirmed(key, cx)?;
    let basis = match prior {
        Some(prior) => Basis::update(parts(prior, &key.placement(consul)?), &ownership),
        None if cx.inherits(&key.holding(Some(consul))) => Basis::Replacement,
        None => Basis::Nothing(consul.on_existing.clone()),
    };
    let rewrite = Rewrite::new(managed, basis, consul)?;
    let wanted = rewrite.wanted.clone();
    let outcome = queue::submit(cx, key, rewrite.into_edit());
    match &outcome {
        Ok(_) => ownership = Ownership::of_written(&wanted),
        Err(error) if may_have_landed(error) => {
            if prior.is_none() {
                ownership.start_empty();
            }
            ownership.may_have_written(&wanted);
        }
        Err(_) => {}
    }
    ownership.store(cx.private());
    Ok(outcome?.to_entry())
}

/// Removes the resource's sources. The entry's `Meta` and `JWT` stay while any source remains,
/// since they may restrict it.
pub(crate) fn delete(managed: &Managed, cx: &mut Context<Consul>) -> Result<()> {
    let (consul, key) = (cx.client, &managed.key);
    let ownership = Ownership::confirmed(key, cx)?;
    let seen = parts(&managed.entry, &key.placement(consul)?);
    let erases_all = managed.unmanaged == Unmanaged::Remove;
    let mut changes = Vec::new();
    for (id, source) in seen.sources.iter().chain(ownership.landed()) {
        if erases_all || ownership.named().is_none_or(|named| named.contains(id)) {
            changes.extend(Change::release(id.clone(), source.clone(), key, cx));
        }
    }
    let has_successor = cx.successor(&key.holding(Some(consul))) != Successor::Nobody;
    let clears_settings = (erases_all || ownership.has_settings()) && !has_successor;
    let (name, author, removals) = (key.name.clone(), managed.author(), changes.clone());
    let edit = Edit::new(LegacyIds::default(), move |live, attempt| {
        let mut edited = live.clone();
        change::apply(&removals, &mut edited, &name, &author, attempt)?;
        let is_cleared = clears_settings && edited.sources.is_empty();
        let has_unseen_sources = erases_all && !has_successor && !edited.sources.is_empty();
        let has_unseen_settings = edited.has_settings() && edited.settings() != seen.settings();
        if has_unseen_sources || (is_cleared && has_unseen_settings) {
            return Err(Conflict::Changed(format!("the entry for {name}")).into());
        }
        if is_cleared {
            edited.rest.retain(|key, _| !matches!(key.as_str(), "Meta" | "JWT"));
        }
        *live = edited;
        Ok(())
    });
    let held = queue::submit(cx, key, edit)?;
    change::ensure_removed(&changes, &held)
}

pub(crate) fn abandon(managed: &Managed, cx: &mut Context<Consul>) -> Result<()> {
    let (key, ownership) = (&managed.key, Ownership::confirmed(&managed.key, cx)?);
    let mut sources = parts(&managed.entry, &key.placement(cx.client)?).sources;
    sources.retain(|id, _| ownership.named().is_some_and(|named| named.contains(id)));
    let changes = sources.into_iter().map(|(id, source)| Change::abandon(id, source)).collect();
    change::write(cx, key, changes, managed.author()).map(drop)
}

/// See [`palisade_plugin::Resource::holds`].
pub(crate) fn holds(
    managed: &Managed,
    consul: Option<&Consul>,
    private: Option<&Private>,
) -> Vec<String> {
    let (key, ownership) = (&managed.key, private.map(Ownership::load).unwrap_or_default());
    let contents = as_written(&managed.entry, key);
    let mut sources = ids(&contents, key, consul);
    if managed.unmanaged != Unmanaged::Remove
        && let Some(named) = ownership.named()
    {
        sources.retain(|id| named.contains(id));
    }
    let mut names: Vec<_> = sources.iter().map(|id| grant_name(consul, key, id)).collect();
    let has_settings = contents.has_settings() && ownership.has_settings();
    if managed.unmanaged != Unmanaged::Keep || has_settings {
        names.push(key.holding(consul));
    }
    names
}

/// The part of the server's entry that this resource is responsible for. `None` if the entry is
/// gone.
pub(crate) fn refresh(
    managed: &Managed,
    live: Option<Json>,
    cx: &mut Context<Consul>,
) -> Option<Json> {
    let mut ownership = Ownership::load(cx.private());
    let mut live = Destination::from(live.unwrap_or_default());
    let stored = parts(&managed.entry, &live.placement);
    let claims_nothing = managed.unmanaged == Unmanaged::Keep && stored.is_blank();
    if live.is_blank() && !claims_nothing {
        return None;
    }
    ownership.refresh(&stored, &live);
    if managed.unmanaged == Unmanaged::Keep {
        live.sources.retain(|id, _| match ownership.written() {
            Some(written) => written.contains(id),
            None => stored.sources.contains_key(id),
        });
    }
    ownership.store(cx.private());
    Some(live.to_entry())
}

/// After [`refresh`], whether a create whose outcome was unknown has written any source.
pub(crate) fn has_written(cx: &mut Context<Consul>) -> bool {
    Ownership::load(cx.private()).written().is_some_and(|written| !written.is_empty())
}

/// Removes from `live` the sources that `managed` does not name. Returns whether there were any.
pub(crate) fn retain_sources_of(managed: &Managed, live: &mut Json) -> bool {
    let mut held = Destination::from(live.take());
    let (named, count) = (parts(&managed.entry, &held.placement).sources, held.sources.len());
    held.sources.retain(|id, _| named.contains_key(id));
    *live = held.to_entry();
    held.sources.len() < count
}

/// Whether each source that `managed` names has exactly its configured grant in `echo`, the
/// server's entry.
pub(crate) fn has_same_grants(managed: &Managed, echo: &Json) -> bool {
    let held = Destination::from(echo.clone());
    parts(&managed.entry, &held.placement).sources.iter().all(|(id, sent)| {
        held.sources.get(id).is_some_and(|found| as_planned(found) == as_planned(sent))
    })
}

/// Orders the sources of a canonical entry as `managed` does, so that a diff shows only changes.
pub(crate) fn in_order_of(managed: &Managed, tenancy: &Tenancy, mut entry: Json) -> Json {
    if let Some(Json::Array(sources)) = entry.get_mut("Sources") {
        let written = managed.entry.get("Sources").and_then(Json::as_array).into_iter().flatten();
        let order: HashMap<_, _> = written.map(|it| SourceId::of(it, tenancy)).zip(0..).collect();
        sources.sort_by_cached_key(|it| {
            order.get(&SourceId::of(it, tenancy)).copied().unwrap_or(usize::MAX)
        });
    }
    entry
}

/// The sources and settings of an entry in a configuration or a state.
fn parts(entry: &Json, placement: &Placement) -> Destination {
    Destination::new(canonical(INTENTIONS, &placement.tenancy, entry), placement.clone())
}

/// [`parts`], without asking the server where the entry is.
fn as_written(entry: &Json, key: &EntryKey) -> Destination {
    let tenancy = Tenancy::as_written(&key.scope);
    parts(entry, &Placement { tenancy, has_namespaces: true, has_partitions: true })
}

fn ids(written: &Destination, key: &EntryKey, consul: Option<&Consul>) -> BTreeSet<SourceId> {
    written.sources.keys().map(|id| shortest(consul, key, id)).collect()
}
