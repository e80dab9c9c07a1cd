//! What may still go on after Ctrl-C, so that nothing created is lost. It ends within 2 s.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::Request;

/// For the answer to a write in flight.
const WRITE_GRACE: Duration = Duration::from_millis(1200);
/// After that, for the reads that say whether a create took effect.
const LAST_LOOK: Duration = Duration::from_millis(500);

thread_local! {
    /// Callers build those reads deep in their own code, but always on the thread of the create.
    static LOOKING_UNTIL: Cell<Option<Instant>> = const { Cell::new(None) };
}

pub fn last_look<T>(find: impl FnOnce() -> T) -> T {
    LOOKING_UNTIL.set(Some(Instant::now() + LAST_LOOK));
    let found = find();
    LOOKING_UNTIL.set(None);
    found
}

pub fn may_start(request: &Request) -> bool {
    !request.interruptible || (!request.is_write() && !time_to_look().is_zero())
}

pub fn time_to_finish(request: &Request) -> Duration {
    if request.is_write() || !request.interruptible { WRITE_GRACE } else { time_to_look() }
}

fn time_to_look() -> Duration {
    LOOKING_UNTIL.get().map_or(Duration::ZERO, |it| it.saturating_duration_since(Instant::now()))
}
