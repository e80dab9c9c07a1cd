//! Batches the workloads that Terraform creates in parallel into one request.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use palisade_model::Json;
use parking_lot::Mutex;

use super::reading::{LARGEST_READ_AHEAD, PAGE, by_href};
use super::{Client, Saved, may_have_landed};
use crate::fields::{items, text};
use crate::row::Row;
use crate::{Href, kind};

/// The most that the PCE takes in one request.
const BATCH: usize = 1000;
const PAUSE: Duration = Duration::from_millis(40);
const MOST_PAUSES: usize = 12;
/// From this many workloads on, a job that lists them is faster than reading each.
const WORTH_A_JOB: usize = 30;

#[derive(Default)]
pub(super) struct Bulk {
    waiting: Mutex<Vec<(Json, Sender<BulkOutcome>)>>,
    /// The PCE runs one bulk request at a time. Whoever holds this sends for all who are waiting.
    sending: Mutex<()>,
    /// Queries whose result has outgrown the first page, which then lacks the newest workloads.
    outgrown: Mutex<BTreeSet<String>>,
}

enum BulkOutcome {
    Done(Result<Saved>),
    /// Nothing was created. The caller sends a request for its workload alone.
    Alone,
    /// The answer to the request was lost.
    Unknown {
        sent: Timestamp,
        ended: Timestamp,
    },
}

impl Client {
    pub(crate) fn create_workload(
        &self,
        body: Json,
        recognise: &dyn Fn(&Json) -> bool,
    ) -> Result<Saved> {
        let collection = self.path(kind::WORKLOAD.collection);
        let (sender, receiver) = channel();
        self.bulk.waiting.lock().push((body.clone(), sender));
        let row = loop {
            let _turn = self.bulk.sending.lock();
            match receiver.try_recv() {
                Ok(row) => break row,
                Err(_) => self.send_waiting(&collection),
            }
        };
        match row {
            BulkOutcome::Done(outcome) => outcome,
            BulkOutcome::Unknown { sent, ended } => {
                let window = || self.window(sent, ended);
                match self.find_created(&collection, &body, window, recognise) {
                    Ok(Some(found)) => Ok(Saved::Whole(found)),
                    Ok(None) => self.create(&collection, &body, recognise),
                    Err(error) => Err(error.context(window())),
                }
            }
            BulkOutcome::Alone => self.create(&collection, &body, recognise),
        }
    }

    fn send_waiting(&self, collection: &str) {
        // Terraform starts parallel creates in quick succession, so wait until no more arrive.
        let mut seen = 0;
        for _ in 0..MOST_PAUSES {
            let count = self.bulk.waiting.lock().len();
            if count == seen {
                break;
            }
            seen = count;
            std::thread::sleep(PAUSE);
        }
        let (bodies, senders): (Vec<_>, Vec<_>) = {
            let mut waiting = self.bulk.waiting.lock();
            let count = waiting.len().min(BATCH);
            waiting.drain(..count).unzip()
        };
        let mut rows = self.create_all(collection, &bodies).into_iter();
        for sender in senders {
            // Each receiver waits for its outcome, so this cannot fail.
            let _ = sender.send(rows.next().unwrap_or(BulkOutcome::Alone));
        }
    }

    fn create_all(&self, collection: &str, bodies: &[Json]) -> Vec<BulkOutcome> {
        // A bulk request and its read-back are two requests, so two workloads gain nothing.
        if bodies.len() <= 2 {
            return Vec::new();
        }
        let sent = Timestamp::now();
        let rows = match self.put_once(&format!("{collection}/bulk_create"), &bodies.into()) {
            Ok(rows) if items(&rows).len() == bodies.len() => rows,
            Err(error) if !may_have_landed(&error) => return Vec::new(),
            _ => {
                return bodies
                    .iter()
                    .map(|_| BulkOutcome::Unknown { sent, ended: Timestamp::now() })
                    .collect();
            }
        };
        let mut created = self.read_back(collection, bodies);
        let outcome = |row: &Json| {
            let href = row.href();
            if row["status"] != "created" || href.is_empty() {
                bail!("the PCE refused the workload: {}", super::errors::explain(row));
            }
            self.created.lock().insert(href.clone());
            Ok(created.remove(&href).map_or(Saved::At(href), Saved::Whole))
        };
        items(&rows).iter().map(outcome).map(BulkOutcome::Done).collect()
    }

    /// Reads the new workloads, since a bulk answer has only their hrefs. One list, filtered by the
    /// common prefix of their names, usually finds them all.
    fn read_back(&self, collection: &str, bodies: &[Json]) -> BTreeMap<Href, Json> {
        let common = |key: &'static str| {
            let starts = bodies.iter().map(|body| text(&body[key]));
            (key, starts.reduce(common_start).unwrap_or_default())
        };
        let narrowest =
            [common("name"), common("hostname")].into_iter().max_by_key(|(_, start)| start.len());
        let mut filters = Vec::new();
        if let Some((key, start)) = narrowest
            && !start.is_empty()
        {
            filters.push((key, start));
        }
        filters.push(("managed", "false"));
        let query = format!("{filters:?}");
        let rows = if bodies.len() >= WORTH_A_JOB {
            self.list_at_most(collection, &filters, LARGEST_READ_AHEAD).unwrap_or_default()
        } else if self.bulk.outgrown.lock().contains(&query) {
            Vec::new()
        } else {
            self.first_page(collection, &filters).unwrap_or_default()
        };
        if rows.len() >= PAGE {
            self.bulk.outgrown.lock().insert(query);
        }
        by_href(rows)
    }
}

fn common_start<'a>(first: &'a str, second: &'a str) -> &'a str {
    let shared = first.chars().zip(second.chars()).take_while(|(a, b)| a == b);
    first.get(..shared.map(|(letter, _)| letter.len_utf8()).sum()).unwrap_or_default()
}
