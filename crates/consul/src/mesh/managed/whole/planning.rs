//! The warnings and errors that a plan gives for a whole entry, beyond its diff.

use anyhow::Result;
use palisade_model::Json;
use palisade_plugin::Plan;

use super::{Basis, Ownership, Rewrite, Unmanaged, as_written, holds, ids, parts};
use crate::Consul;
use crate::conflict::{Conflict, best_effort};
use crate::mesh::attempts::Attempt;
use crate::mesh::intentions::destination::Destination;
use crate::mesh::intentions::names::{grant_name, join};
use crate::mesh::managed::Managed;

pub(crate) fn plan_create(wanted: &Managed, consul: &Consul, plan: &Plan<Consul>) -> Result<()> {
    let mut names = holds(wanted, Some(consul), None);
    names.push(wanted.key.holding(Some(consul)));
    if names.iter().any(|name| plan.is_in_state(name)) {
        return Ok(());
    }
    best_effort(dry_run(wanted, Basis::Nothing(consul.on_existing.clone()), consul))
}

pub(crate) fn plan_update(wanted: &Managed, prior: &Json, plan: &mut Plan<Consul>) -> Result<()> {
    let (key, ownership) = (&wanted.key, Ownership::load(plan.private()));
    let named = ids(&as_written(&wanted.entry, key), key, plan.client);
    // The configuration now names a source that came in as drift. Only an apply records that the
    // resource owns it, so force one.
    if ownership.named().is_some_and(|own| !named.is_subset(own)) && !plan.has_changes() {
        plan.recompute("id");
    }
    if wanted.entry == *prior {
        return Ok(());
    }
    let mut foreign = ids(&as_written(prior, key), key, plan.client);
    foreign
        .retain(|id| !named.contains(id) && !ownership.written().is_some_and(|it| it.contains(id)));
    let (sources, name) = (join(&foreign), &key.name);
    // Warn, because a diff of JSON or of many blocks can hide whose grant is removed, or can seem
    // to remove one that stays.
    match wanted.unmanaged {
        _ if foreign.is_empty() => {}
        Unmanaged::Keep => plan.warn("", format!(
            "Some sources only leave the state. The intentions to {name} from {sources} stay in Consul, \
             because Palisade did not write them here."
        )),
        Unmanaged::Drift if ownership.written().is_some() => plan.warn("", format!(
            "This plan erases intentions that it did not write. They are those to {name} from {sources}. \
             Set `unmanaged_sources = \"keep\"` to leave them alone."
        )),
        _ => {}
    }
    if wanted.unmanaged == Unmanaged::Keep {
        for id in &foreign {
            plan.forget(grant_name(plan.client, key, id));
        }
        if !as_written(prior, key).has_settings() {
            plan.forget(key.holding(plan.client));
        }
    }
    let Some(consul) = plan.client else { return Ok(()) };
    if !plan.has_changes() {
        return Ok(());
    }
    let outcome = key.placement(consul).and_then(|placement| {
        dry_run(wanted, Basis::update(parts(prior, &placement), &ownership), consul)
    });
    // Fail only over legacy ids. Any other conflict may be caused by another resource of this run.
    match outcome {
        Err(error) if matches!(error.downcast_ref(), Some(Conflict::LegacyIds { .. })) => {
            Err(error)
        }
        _ => Ok(()),
    }
}

fn dry_run(wanted: &Managed, basis: Basis, consul: &Consul) -> Result<()> {
    let Some(live) = wanted.key.peek(consul)? else { return Ok(()) };
    let edit = Rewrite::new(wanted, basis, consul)?.into_edit();
    edit.apply(&mut Destination::from(live), Attempt::Fresh)
}
