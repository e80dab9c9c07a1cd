//! Writes or deletes an entry only if nobody has changed it since the plan.

use anyhow::{Result, bail};
use palisade_model::Json;
use palisade_plugin::{Context, Plan, Successor};

use super::Managed;
use super::baseline::Baseline;
use crate::conflict::{Conflict, best_effort};
use crate::existing::exists_with_other_content;
use crate::mesh::attempts::{Attempt, Outcome, until_written};
use crate::mesh::entry::echo::contains_sent;
use crate::mesh::entry::store::index_of;
use crate::mesh::waiting::until_consistent;
use crate::{Consul, OnExisting};

pub fn create(wanted: &Managed, cx: &mut Context<Consul>) -> Result<()> {
    let may_overwrite = cx.client.on_existing == OnExisting::Overwrite
        || cx.inherits(&wanted.key.holding(Some(cx.client)));
    put(wanted, Some(0), cx.client, |live| match live {
        Some(_) if !may_overwrite => Err(exists(wanted)),
        _ => Ok(()),
    })
}

pub fn update(wanted: &Managed, prior: &Json, cx: &mut Context<Consul>) -> Result<()> {
    let baseline = Baseline::load(cx.private());
    put(wanted, baseline.seen, cx.client, |live| match live {
        Some(live) if baseline.is_unchanged(&wanted.key.kind, prior, live) => Ok(()),
        _ => Err(changed(wanted)),
    })
}

pub fn delete(stored: &Managed, cx: &mut Context<Consul>) -> Result<()> {
    let (consul, key, baseline) = (cx.client, &stored.key, Baseline::load(cx.private()));
    let successor = cx.successor(&key.holding(Some(consul)));
    if successor == Successor::InPlace {
        return Ok(());
    }
    // Read the entry first, because Consul before 1.11 ignores `cas` in a delete.
    let attempt_delete = |attempt| {
        let Some(live) = key.get(consul)? else { return Ok(Outcome::Done(())) };
        if !baseline.is_unchanged(&key.kind, &stored.entry, &live) {
            bail!(changed(stored));
        }
        let is_done = successor == Successor::Planned
            || (attempt != Attempt::LastLook && key.delete(consul, index_of(&live))?);
        Ok(if is_done { Outcome::Done(()) } else { Outcome::Missed })
    };
    until_consistent(consul, || until_written(consul, Attempt::Fresh, attempt_delete))
}

pub fn plan_create(wanted: &Managed, consul: &Consul, plan: &Plan<Consul>) -> Result<()> {
    let is_replacement = plan.is_in_state(&wanted.key.holding(Some(consul)));
    if is_replacement || consul.on_existing == OnExisting::Overwrite {
        return Ok(());
    }
    best_effort(wanted.key.peek(consul).and_then(|live| match live {
        Some(live) if !is_held(wanted, &live, Attempt::Fresh) => bail!(exists(wanted)),
        _ => Ok(()),
    }))
}

/// Writes with check-and-set. It tries `expected_index` first, which saves a read. If that misses,
/// `may_replace` decides whether the entry that is there may be overwritten.
fn put(
    wanted: &Managed,
    mut expected_index: Option<u64>,
    consul: &Consul,
    may_replace: impl Fn(Option<&Json>) -> Result<(), Conflict>,
) -> Result<()> {
    let key = &wanted.key;
    let body = key.body(consul, &wanted.entry)?;
    key.ensure_writable(consul)?;
    let mut attempt_put = |attempt| {
        if let Some(index) = expected_index.take()
            && key.put(consul, &body, index)?
        {
            return Ok(Outcome::Done(()));
        }
        let live = key.get(consul)?;
        if live.as_ref().is_some_and(|live| is_held(wanted, live, attempt)) {
            return Ok(Outcome::Done(()));
        }
        may_replace(live.as_ref())?;
        let index = live.as_ref().map_or(0, index_of);
        let is_written = attempt != Attempt::LastLook && key.put(consul, &body, index)?;
        Ok(if is_written { Outcome::Done(()) } else { Outcome::Missed })
    };
    until_consistent(consul, || until_written(consul, Attempt::Fresh, &mut attempt_put))
}

/// Whether `live` already is the wanted entry. If our own write may have landed, extra keys are
/// tolerated, since the server may have added defaults that we do not know.
fn is_held(wanted: &Managed, live: &Json, attempt: Attempt) -> bool {
    let (sent, held) = wanted.canonical_pair(live);
    sent == held
        || (attempt == Attempt::Unsure
            && wanted.is_unfamiliar()
            && contains_sent(&wanted.key.kind, &sent, &held))
}

fn exists(wanted: &Managed) -> Conflict {
    let what = format!("the {} entry {:?}", wanted.key.kind, wanted.key.name);
    exists_with_other_content(&what, wanted.type_name, &wanted.import_id)
}

fn changed(entry: &Managed) -> Conflict {
    Conflict::Changed(entry.key.holding(None))
}
