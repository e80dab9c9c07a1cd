//! A whole service-intentions entry, among sources that other states own.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, ensure};
use palisade_model::{Json, Model};
use palisade_plugin::{Context, Plan};

use super::destination::Destination;
use super::{SourceId, queue};
use crate::Consul;
use crate::mesh::entry::managed::Managed;
use crate::mesh::entry::{INTENTIONS, Tenancy, canonical};

/// In private state: the sources that the last apply wrote. The state itself may hold others', from
/// an import or a refresh.
const OWNED: &str = "owned";

#[derive(Clone, Default, Model)]
pub struct UnmanagedSources {
    /// What to do with sources of a service-intentions entry that this resource does not name.
    /// `keep` leaves them alone, also on destroy. `remove` erases them. Unset, they show as drift,
    /// and an apply fails rather than erase one that its plan did not show.
    #[field(local, one_of = &["keep", "remove"])]
    pub unmanaged_sources: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unmanaged {
    Drift,
    Keep,
    Remove,
}

impl UnmanagedSources {
    pub fn policy(&self) -> Unmanaged {
        match self.unmanaged_sources.as_deref() {
            Some("keep") => Unmanaged::Keep,
            Some("remove") => Unmanaged::Remove,
            _ => Unmanaged::Drift,
        }
    }
}

pub(crate) fn write(
    managed: &Managed,
    body: Json,
    prior: Option<&Json>,
    cx: &mut Context<Consul>,
) -> Result<()> {
    let tenancy = managed.key.placement(cx.client)?.tenancy;
    let seen: BTreeSet<_> = prior.iter().flat_map(|prior| ids(prior, &tenancy)).collect();
    let (policy, owned, wanted) =
        (managed.unmanaged, owned(cx.private()), Destination::from(body.clone()));
    let (name, is_new) = (managed.key.name.clone(), prior.is_none());
    queue::edit(cx, &managed.key, move |live, may_be_ours| {
        ensure!(
            !live.is_legacy,
            "service-intentions entries need Consul 1.9 or later. `consul_service_intention` works on this server."
        );
        let rekeyed =
            wanted.sources.iter().map(|(_, it)| (SourceId::of(it, &live.tenancy), it.clone()));
        let mut sources: Vec<_> = rekeyed.collect();
        let named: HashMap<_, _> = sources.iter().map(|(id, source)| (id, source)).collect();
        let is_lost = |(id, found): &&(SourceId, Json)| match named.get(id) {
            // An equal source is another state's too, which a later destroy would take from it.
            Some(source) => {
                !live.same_grant(found, source) || (policy == Unmanaged::Keep && !may_be_ours)
            }
            None => policy != Unmanaged::Keep,
        };
        let unseen = live.sources.iter().filter(|(id, _)| !seen.contains(id));
        let lost = join(unseen.filter(is_lost).map(|(id, _)| id));
        ensure!(
            lost.is_empty() || policy == Unmanaged::Remove,
            "this would erase or overwrite intentions to {name} that the plan did not show, from: {lost}.\n\n\
             Set `unmanaged_sources = \"keep\"` to leave other states' sources alone, or `\"remove\"` to \
             erase them. To take them over, import the entry; if it is in the state already, plan again."
        );
        for key in ["JWT", "Meta"].into_iter().filter(|_| is_new && policy != Unmanaged::Remove) {
            ensure!(
                live.rest.get(key).is_none_or(|held| wanted.rest.get(key) == Some(held)),
                "the entry for {name} exists, and this would erase its {key}. Give the same, or import the entry."
            );
        }
        if policy == Unmanaged::Keep {
            let is_foreign = |id: &SourceId| {
                !named.contains_key(id) && !owned.as_ref().is_some_and(|it| it.contains(id))
            };
            let kept: Vec<_> =
                live.sources.iter().filter(|(id, _)| is_foreign(id)).cloned().collect();
            sources.extend(kept);
        }
        ensure!(!sources.is_empty(), "a service-intentions entry needs at least one source");
        (live.sources, live.rest) = (sources, wanted.rest.clone());
        Ok(Vec::new())
    })?;
    cx.private()
        .insert(OWNED.into(), ids(&body, &tenancy).iter().map(ToString::to_string).collect());
    Ok(())
}

pub(crate) fn delete(managed: &Managed, cx: &mut Context<Consul>) -> Result<()> {
    let in_state = ids(&managed.entry, &managed.key.placement(cx.client)?.tenancy);
    let owned = owned(cx.private()).unwrap_or(in_state.into_iter().collect());
    if managed.unmanaged == Unmanaged::Keep {
        return queue::delete(cx, &managed.key, owned.into_iter().collect());
    }
    let (name, policy) = (managed.key.name.clone(), managed.unmanaged);
    queue::edit(cx, &managed.key, move |live, _| {
        let foreign = join(live.sources.iter().map(|(id, _)| id).filter(|id| !owned.contains(id)));
        live.sources.clear();
        let warning = format!(
            "Other states' intentions were erased. Those to {name} from {foreign} went with the entry. \
             `unmanaged_sources = \"keep\"` prevents this."
        );
        Ok(Vec::from_iter((policy == Unmanaged::Drift && !foreign.is_empty()).then_some(warning)))
    })
}

/// A plan's diff of JSON or of many blocks can hide whose grant it removes, or seem to remove one.
pub(crate) fn warn_of_removals(wanted: &Managed, prior: &Json, plan: &mut Plan<Consul>) {
    if wanted.key.kind != INTENTIONS || wanted.entry == *prior {
        return;
    }
    let (tenancy, owned) = (Tenancy::as_written(&wanted.key.scope), owned(plan.private()));
    let named: BTreeSet<_> = ids(&wanted.entry, &tenancy).into_iter().collect();
    let is_foreign =
        |id: &&SourceId| !named.contains(id) && !owned.as_ref().is_some_and(|it| it.contains(id));
    let (foreign, name) = (join(ids(prior, &tenancy).iter().filter(is_foreign)), &wanted.key.name);
    let warning = match wanted.unmanaged {
        _ if foreign.is_empty() => return,
        Unmanaged::Keep => format!(
            "Some sources only leave the state. The intentions to {name} from {foreign} stay in Consul, \
             because Palisade did not write them here."
        ),
        Unmanaged::Drift if owned.is_some() => format!(
            "This plan erases intentions that it did not write. They are those to {name} from {foreign}. \
             Set `unmanaged_sources = \"keep\"` to leave them alone."
        ),
        _ => return,
    };
    plan.warn("", warning);
}

/// Leaves in `live` the sources that `managed` names. True if there were others.
pub(crate) fn retain_sources_of(managed: &Managed, live: &mut Json) -> bool {
    managed.key.kind == INTENTIONS && retain(live, ids(&managed.entry, &Tenancy::of_entry(live)))
}

/// Leaves in `live` the sources that this resource answers for.
pub(crate) fn retain_own_sources(managed: &Managed, live: &mut Json, cx: &mut Context<Consul>) {
    let in_state = ids(&managed.entry, &Tenancy::of_entry(live));
    retain(live, in_state.into_iter().chain(owned(cx.private()).into_iter().flatten()));
}

/// Orders the sources of a canonical entry as `managed` does, so that a diff shows only changes.
pub(crate) fn in_order_of(managed: &Managed, tenancy: &Tenancy, mut entry: Json) -> Json {
    if let Some(Json::Array(sources)) =
        entry.get_mut("Sources").filter(|_| managed.key.kind == INTENTIONS)
    {
        let written = managed.entry.get("Sources").and_then(Json::as_array).into_iter().flatten();
        let order: HashMap<_, _> = written.map(|it| SourceId::of(it, tenancy)).zip(0..).collect();
        sources.sort_by_cached_key(|it| {
            order.get(&SourceId::of(it, tenancy)).copied().unwrap_or(usize::MAX)
        });
    }
    entry
}

fn retain(live: &mut Json, keep: impl IntoIterator<Item = SourceId>) -> bool {
    let (keep, tenancy) = (BTreeSet::from_iter(keep), Tenancy::of_entry(live));
    let Some(Json::Array(sources)) = live.get_mut("Sources") else { return false };
    let before = sources.len();
    sources.retain(|source| keep.contains(&SourceId::of(source, &tenancy)));
    sources.len() < before
}

fn ids(entry: &Json, tenancy: &Tenancy) -> Vec<SourceId> {
    let entry = canonical(INTENTIONS, tenancy, entry);
    let sources = entry.get("Sources").and_then(Json::as_array).into_iter().flatten();
    sources.map(|source| SourceId::of(source, tenancy)).collect()
}

fn owned(private: &palisade_plugin::Private) -> Option<BTreeSet<SourceId>> {
    let written = private.get(OWNED)?.as_array()?.iter();
    Some(written.filter_map(|id| SourceId::parse(id.as_str()?).ok()).collect())
}

fn join<'a>(ids: impl Iterator<Item = &'a SourceId>) -> String {
    ids.map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
