//! What may still go on after Ctrl-C, so that nothing created is lost.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::Request;

/// How long to wait for the answer to a write in flight.
const WRITE_GRACE: Duration = Duration::from_millis(1200);
/// How long, after that, to read whether a create took effect.
const LAST_LOOK: Duration = Duration::from_millis(500);
/// How long to spend on releasing locks and other clean-up.
const CLEAN_UP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub enum OnInterrupt {
    Stop,
    SendBriefly,
    AwaitAnswer,
}

thread_local! {
    /// Until when this thread's requests are still sent. It is not a parameter, because callers
    /// build requests deep in their own code.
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
