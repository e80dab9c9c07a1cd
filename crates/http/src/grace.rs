//! What may still go on after Ctrl-C, so that nothing created is lost.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::Request;

/// For the answer to a write in flight.
const WRITE_GRACE: Duration = Duration::from_millis(1200);
/// After that, for the reads that say whether a create took effect.
const LAST_LOOK: Duration = Duration::from_millis(500);
/// For giving back what a run holds.
const CLEAN_UP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum OnInterrupt {
    Stop,
    SendBriefly,
    AwaitAnswer,
}

thread_local! {
    /// Until when requests are still sent. Callers build them deep in their own code, but always
    /// on the same thread.
    static REPRIEVE: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub fn last_look<T>(find: impl FnOnce() -> T) -> T {
    reprieved(LAST_LOOK, find)
}

/// Runs `work`, whose requests are sent for a few seconds even after Ctrl-C.
pub fn clean_up<T>(work: impl FnOnce() -> T) -> T {
    reprieved(CLEAN_UP, work)
}

fn reprieved<T>(span: Duration, work: impl FnOnce() -> T) -> T {
    let outer = REPRIEVE.replace(Some(Instant::now() + span));
    let outcome = work();
    REPRIEVE.set(outer);
    outcome
}

pub fn may_start(request: &Request) -> bool {
    request.on_interrupt == OnInterrupt::SendBriefly || !reprieve().is_zero()
}

pub fn time_to_finish(request: &Request) -> Duration {
    match request.on_interrupt {
        OnInterrupt::AwaitAnswer => request.timeout,
        OnInterrupt::Stop if !request.is_write() => reprieve(),
        _ => WRITE_GRACE.max(reprieve()),
    }
}

pub fn reprieve() -> Duration {
    REPRIEVE.get().map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now()))
}
