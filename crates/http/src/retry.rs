//! When to try again, and how long to wait first.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// What a failed attempt means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    /// Another attempt would fail alike.
    Final,
    /// A failure in words that we do not know. It is not retried, but a create checks whether it
    /// took effect.
    Unexplained,
    /// It took no effect, and may work later.
    Refused,
    /// It may have taken effect.
    Unsure,
}

impl Retry {
    /// What a status means on any server.
    pub fn of_status(status: u16) -> Self {
        match status {
            429 => Self::Refused,
            // A proxy gives any of these, before it passes a request on and after.
            408 | 500.. => Self::Unsure,
            300..400 => Self::Unexplained,
            _ => Self::Final,
        }
    }
}

/// Waits with full jitter that double up to a cap, until a deadline.
pub struct Backoff {
    ceiling: Duration,
    cap: Duration,
    deadline: Instant,
}

impl Backoff {
    pub fn new(first: Duration, cap: Duration, budget: Duration) -> Self {
        let longest = Duration::from_secs(24 * 3600);
        Self { ceiling: first, cap, deadline: Instant::now() + budget.min(longest) }
    }

    pub fn left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

impl Iterator for Backoff {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        let wait = self.ceiling.mul_f64(fastrand::f64());
        self.ceiling = self.cap.min(self.ceiling.saturating_mul(2));
        Some(self.left()).filter(|left| !left.is_zero()).map(|left| wait.min(left))
    }
}

/// Keeps a dead server from costing each of a thousand resources its whole retry budget.
#[derive(Default)]
pub(crate) struct Outage {
    last_answer: Mutex<Option<Instant>>,
    cause: Mutex<Option<(Instant, crate::Error)>>,
}

impl Outage {
    const REMEMBERED_FOR: Duration = Duration::from_secs(10);

    /// Notes that a request first sent at `started` has given up. That is no outage if other
    /// requests were answered meanwhile.
    pub fn suspect(&self, started: Instant, cause: &crate::Error) {
        if self.last_answer.lock().is_none_or(|answered| answered < started) {
            *self.cause.lock() = Some((Instant::now(), cause.clone()));
        }
    }

    pub fn has_had_an_answer(&self) -> bool {
        self.last_answer.lock().is_some()
    }

    pub fn end(&self) {
        *self.last_answer.lock() = Some(Instant::now());
        *self.cause.lock() = None;
    }

    pub fn cause(&self) -> Option<crate::ErrorKind> {
        let outage = self.cause.lock();
        let (_, cause) = outage.as_ref().filter(|(at, _)| at.elapsed() < Self::REMEMBERED_FOR)?;
        Some(cause.kind.clone())
    }
}
