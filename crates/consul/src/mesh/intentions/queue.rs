//! The one way to change a destination's sources: read, edit, write with check-and-set, read back.
//!
//! Edits that wait in this process for the same destination are merged into one write, so only
//! other processes can make a write miss.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow};
use palisade_plugin::Context;
use parking_lot::Mutex;

use super::destination::{self, Destination, Server};
use super::{LegacyIds, commit, legacy_ids};
use crate::Consul;
use crate::mesh::attempts::{Attempt, Outcome, left_open, until_written};
use crate::mesh::entry::EntryKey;
use crate::mesh::waiting::until_consistent;
use crate::unconfirmed::may_have_landed;

type Apply = dyn Fn(&mut Destination, Attempt) -> Result<()> + Send + Sync;

pub struct Edit {
    apply: Box<Apply>,
    legacy_ids: LegacyIds,
}

impl Edit {
    /// `apply` changes a destination, or fails before changing anything. It runs on each attempt.
    pub fn new(
        legacy_ids: LegacyIds,
        apply: impl Fn(&mut Destination, Attempt) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { apply: Box::new(apply), legacy_ids }
    }

    pub fn apply(&self, destination: &mut Destination, attempt: Attempt) -> Result<()> {
        let may_cost_ids =
            destination.server != Server::WithoutEntries && legacy_ids::has_ids(destination);
        if !may_cost_ids || self.legacy_ids.may_be_dropped() {
            return (self.apply)(destination, attempt);
        }
        let mut edited = destination.clone();
        (self.apply)(&mut edited, attempt)?;
        legacy_ids::ensure_kept(destination, &edited)?;
        *destination = edited;
        Ok(())
    }
}

struct Job {
    edit: Arc<Edit>,
    outcome: Mutex<Option<Result<Written>>>,
}

struct Written {
    held: Arc<Destination>,
    warnings: Vec<String>,
}

impl Job {
    fn is_open(&self) -> bool {
        self.outcome.lock().is_none()
    }

    fn finish(&self, outcome: Result<Written>) {
        *self.outcome.lock() = Some(outcome);
    }
}

#[derive(Default)]
struct Queue {
    waiting: Mutex<Vec<Arc<Job>>>,
    writer: Mutex<()>,
}

type Queues = Mutex<HashMap<(String, String), Arc<Queue>>>;

/// Returns what the server holds after the write.
pub fn submit(cx: &mut Context<Consul>, key: &EntryKey, edit: Edit) -> Result<Arc<Destination>> {
    let (consul, edit) = (cx.client, Arc::new(edit));
    let name = destination::cache_keys(consul, key)?;
    let queue = consul.shared::<Queues>().lock().entry(name).or_default().clone();
    destination::forget(consul, key)?;
    // The wait for another entry is outside the queue, so that it holds up nobody else.
    let Written { held, warnings } = until_consistent(consul, || {
        let job = Arc::new(Job { edit: edit.clone(), outcome: Mutex::default() });
        queue.waiting.lock().push(job.clone());
        let _turn = queue.writer.lock();
        if job.is_open() {
            let batch = std::mem::take(&mut *queue.waiting.lock());
            run(consul, key, &batch, Attempt::Fresh);
        }
        let outcome = job.outcome.lock().take();
        outcome.unwrap_or_else(|| Err(anyhow!("the write that held this change failed")))
    })?;
    for warning in warnings {
        cx.warn(warning);
    }
    Ok(held)
}

/// The older API takes a request for each source, so jobs gain nothing by going together, and one
/// could not tell its own write from another state's.
#[derive(Debug, thiserror::Error)]
#[error("these changes cannot be written together")]
struct OneByOne(Attempt);

/// Gives every job of the batch its outcome.
fn run(consul: &Consul, key: &EntryKey, batch: &[Arc<Job>], first: Attempt) {
    let mut warnings = Vec::new();
    let written =
        until_written(consul, first, |attempt| write(consul, key, batch, attempt, &mut warnings));
    let held = written.and_then(|unchanged| match unchanged {
        Some(held) => Ok(held),
        None => Destination::fetch(consul, key).map_err(left_open),
    });
    let open = batch.iter().filter(|job| job.is_open());
    match held.map(Arc::new) {
        Ok(held) => {
            for job in open {
                job.finish(Ok(Written {
                    held: held.clone(),
                    warnings: std::mem::take(&mut warnings),
                }));
            }
        }
        Err(error) => {
            let alone = if batch.len() > 1 { attempt_alone(&error) } else { None };
            for job in open {
                match alone {
                    Some(attempt) => run(consul, key, std::slice::from_ref(job), attempt),
                    None => job.finish(Err(copy(&error))),
                }
            }
        }
    }
}

/// `None` for a failure that each job would meet alone too. One job's fault must not fail the others.
fn attempt_alone(error: &Error) -> Option<Attempt> {
    if let Some(OneByOne(attempt)) = error.downcast_ref() {
        return Some(*attempt);
    }
    let failure = error.downcast_ref::<palisade_http::Error>()?;
    let is_refusal = failure.is_unexplained || matches!(failure.status(), Some(400 | 403));
    let attempt = if may_have_landed(error) { Attempt::Unsure } else { Attempt::Fresh };
    is_refusal.then_some(attempt)
}

fn copy(error: &Error) -> Error {
    match error.downcast_ref::<palisade_http::Error>() {
        Some(failure) => failure.clone().into(),
        None => anyhow!("{error:#}"),
    }
}

/// One attempt. If nothing had to be written, the result is what the server holds.
fn write(
    consul: &Consul,
    key: &EntryKey,
    batch: &[Arc<Job>],
    attempt: Attempt,
    warnings: &mut Vec<String>,
) -> Result<Outcome<Option<Destination>>> {
    let before = Destination::fetch(consul, key)?;
    let is_by_id = before.server == Server::WithoutEntries || legacy_ids::has_ids(&before);
    if is_by_id && batch.len() > 1 && attempt != Attempt::LastLook {
        return Err(OneByOne(attempt).into());
    }
    let mut after = before.clone();
    for job in batch.iter().filter(|job| job.is_open()) {
        if let Err(refusal) = job.edit.apply(&mut after, attempt) {
            job.finish(Err(refusal));
        }
    }
    if !commit::is_needed(key, &before, &after) {
        return Ok(Outcome::Done(Some(before)));
    }
    if attempt == Attempt::LastLook {
        return Ok(Outcome::Missed);
    }
    Ok(match commit::commit(consul, key, &before, after, warnings)? {
        Outcome::Done(()) => Outcome::Done(None),
        Outcome::Missed => Outcome::Missed,
        Outcome::Partly => Outcome::Partly,
    })
}
