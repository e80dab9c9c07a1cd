//! The one way to change a destination's sources: read, edit, and write with check-and-set.
//!
//! Edits that wait in this process for the same destination are merged into one write, so only
//! other processes can make a write miss.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use palisade_http::Backoff;
use palisade_model::Json;
use palisade_plugin::Context;
use parking_lot::Mutex;

use super::commit::{commit, shed_legacy_fields};
use super::destination::{self, Destination};
use super::{SourceId, legacy};
use crate::Consul;
use crate::mesh::entry::EntryKey;
use crate::mesh::waiting::until_consistent;
use crate::unconfirmed::may_have_landed;

/// Under heavy contention one source has been measured to wait 46 s.
const CONTENTION_BUDGET: Duration = Duration::from_secs(300);

/// Changes a destination, or fails before changing anything. It runs again on each attempt; the flag
/// says that an earlier one may have landed. It returns warnings.
type Edit = dyn Fn(&mut Destination, bool) -> Result<Vec<String>> + Send + Sync;

struct Job {
    edit: Arc<Edit>,
    outcome: Mutex<Option<Result<Vec<String>>>>,
}

impl Job {
    fn is_open(&self) -> bool {
        self.outcome.lock().is_none()
    }

    fn finish(&self, outcome: Result<Vec<String>>) {
        *self.outcome.lock() = Some(outcome);
    }
}

#[derive(Default)]
struct Queue {
    waiting: Mutex<Vec<Arc<Job>>>,
    writer: Mutex<()>,
}

type Queues = Mutex<HashMap<(String, String), Arc<Queue>>>;

pub fn edit(
    cx: &mut Context<Consul>,
    key: &EntryKey,
    edit: impl Fn(&mut Destination, bool) -> Result<Vec<String>> + Send + Sync + 'static,
) -> Result<()> {
    let (consul, edit) = (cx.client, Arc::new(edit) as Arc<Edit>);
    let name = destination::cache_keys(consul, key)?;
    let queue = consul.shared::<Queues>().lock().entry(name).or_default().clone();
    destination::forget(consul, key)?;
    // The wait for another entry is outside the queue, so that it holds up nobody else.
    let warnings = until_consistent(consul, || {
        let job = Arc::new(Job { edit: edit.clone(), outcome: Mutex::default() });
        queue.waiting.lock().push(job.clone());
        let _turn = queue.writer.lock();
        if job.is_open() {
            let batch = std::mem::take(&mut *queue.waiting.lock());
            run(consul, key, &batch, false);
        }
        job.outcome
            .lock()
            .take()
            .unwrap_or_else(|| Err(anyhow!("the write that held this change failed")))
    })?;
    warnings.into_iter().for_each(|warning| cx.warn(warning));
    Ok(())
}

/// Adds a source that must not exist yet.
pub fn create(
    cx: &mut Context<Consul>,
    key: &EntryKey,
    id: SourceId,
    grant: Json,
    taken: String,
) -> Result<()> {
    edit(cx, key, move |destination, may_be_ours| {
        match destination.source(&id) {
            None => destination.put(&id, grant.clone()),
            Some(found)
                if may_be_ours && destination.same_grant(found, &id.with(grant.clone())) => {}
            Some(_) => bail!("{taken}"),
        }
        Ok(Vec::new())
    })
}

pub fn update(cx: &mut Context<Consul>, key: &EntryKey, id: SourceId, grant: Json) -> Result<()> {
    edit(cx, key, move |destination, _| {
        let wanted = id.with(grant.clone());
        if !destination.source(&id).is_some_and(|found| destination.same_grant(found, &wanted)) {
            destination.put(&id, grant.clone());
        }
        Ok(Vec::new())
    })
}

pub fn delete(cx: &mut Context<Consul>, key: &EntryKey, ids: Vec<SourceId>) -> Result<()> {
    edit(cx, key, move |destination, _| {
        ids.iter().for_each(|id| destination.remove(id));
        Ok(Vec::new())
    })
}

/// The error for a source that someone else has.
pub fn taken(source: &SourceId, destination: &str, type_name: &str, import_id: &str) -> String {
    let what = format!("an intention from {source} to {destination}, perhaps another state's,");
    palisade_plugin::already_exists_text(&what, type_name, import_id)
}

/// Gives every job of the batch its outcome.
fn run(consul: &Consul, key: &EntryKey, batch: &[Arc<Job>], mut unsure: bool) {
    let Err(error) = write(consul, key, batch, &mut unsure) else { return };
    let http = error.downcast_ref::<palisade_http::Error>();
    for job in batch.iter().filter(|job| job.is_open()) {
        match http {
            // One job's fault must not fail the others.
            _ if batch.len() > 1 && http.is_none_or(|it| it.status().is_some()) => {
                run(consul, key, std::slice::from_ref(job), unsure);
            }
            Some(http) => {
                job.finish(Err(
                    palisade_http::Error { may_have_landed: unsure, ..http.clone() }.into()
                ))
            }
            None => job.finish(Err(anyhow!("{error:#}"))),
        }
    }
}

fn write(consul: &Consul, key: &EntryKey, batch: &[Arc<Job>], unsure: &mut bool) -> Result<()> {
    let mut contention =
        Backoff::new(Duration::from_millis(250), Duration::from_secs(8), CONTENTION_BUDGET);
    let (mut failures, mut shed) = (None, Vec::new());
    loop {
        let before = Destination::fetch(consul, key)?;
        let (mut after, mut accepted) = (before.clone(), Vec::new());
        for job in batch.iter().filter(|job| job.is_open()) {
            match (job.edit)(&mut after, *unsure) {
                Ok(warnings) => accepted.push((job, warnings)),
                // Final, since a source that was there before our first write is not ours.
                Err(refusal) => job.finish(Err(refusal)),
            }
        }
        let committed = if after.sources == before.sources && after.rest == before.rest {
            Ok(true)
        } else if before.is_legacy {
            // Several requests, of which the first may land and the second fail.
            *unsure |= accepted.len() > 1;
            legacy::commit(consul, key, &before, &after)
        } else {
            shed = shed_legacy_fields(&mut after, &key.name);
            commit(consul, key, &before, after)
        };
        let wait = match committed {
            Ok(true) => {
                for (job, warnings) in accepted {
                    job.finish(Ok([warnings, std::mem::take(&mut shed)].concat()));
                }
                return Ok(());
            }
            Ok(false) => {
                contention.next().ok_or_else(|| anyhow!("other writers kept changing {}", key.name))
            }
            Err(error) if may_have_landed(&error) => {
                *unsure = true;
                failures.get_or_insert_with(|| consul.http.backoff()).next().ok_or(error)
            }
            Err(error) => Err(error),
        };
        consul
            .http
            .pause(wait?, "to read the intentions again, as a write missed or went unanswered")?;
    }
}
