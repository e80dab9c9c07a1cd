//! Keeps one process under a server's limit of requests.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// At most `requests` in any `window`.
#[derive(Clone, Copy)]
pub struct RateLimit {
    pub requests: usize,
    pub window: Duration,
}

/// When each of the latest requests is sent.
#[derive(Default)]
pub(crate) struct Pace(Mutex<VecDeque<Instant>>);

impl Pace {
    /// Books the next request, and returns how long it has to wait. A short run never waits.
    pub fn reserve(&self, limit: RateLimit, now: Instant) -> Duration {
        let mut sent = self.0.lock();
        let oldest = if sent.len() >= limit.requests { sent.pop_front() } else { None };
        let turn = oldest.map_or(now, |oldest| now.max(oldest + limit.window));
        sent.push_back(turn);
        turn - now
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_window_holds_more_than_the_limit() {
        let limit = RateLimit { requests: 500, window: Duration::from_secs(60) };
        let (pace, start) = (Pace::default(), Instant::now());
        let asked = (0..2000).map(|request| start + Duration::from_millis(request * 7));
        let sent: Vec<_> = asked.map(|now| now + pace.reserve(limit, now)).collect();
        assert_eq!(sent[499], start + Duration::from_millis(499 * 7));
        assert!(sent.windows(501).all(|run| run[500] - run[0] >= limit.window));
    }
}
