//! The ways a request fails, and a seeded choice among them.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::server::{Reply, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// 429 with `Retry-After`.
    TooManyRequests,
    /// 503.
    Unavailable,
    /// Consul's 500 `No cluster leader`.
    NoLeader,
    /// A reset; the server never sees the request.
    ResetBefore,
    /// A reset after the server has handled the request.
    ResetAfter,
    /// Half of the server's answer.
    CutBody,
    /// No answer; the server never sees the request.
    Hang,
}

impl Fault {
    /// The faults that pass by themselves: all but [`Fault::Hang`].
    pub const PASSING: [Self; 6] = [
        Self::TooManyRequests,
        Self::Unavailable,
        Self::NoLeader,
        Self::ResetBefore,
        Self::ResetAfter,
        Self::CutBody,
    ];

    /// What the client gets. `handle` runs only for the faults that reach the server.
    pub fn reply(self, handle: impl FnOnce() -> Reply) -> Reply {
        match self {
            Self::TooManyRequests => {
                Reply::text(429, "rate limit exceeded").with_header("Retry-After", "1")
            }
            Self::Unavailable => Reply::text(503, "service unavailable"),
            Self::NoLeader => Reply::text(500, "No cluster leader"),
            Self::ResetBefore => Reply::reset(),
            Self::ResetAfter => {
                handle();
                Reply::reset()
            }
            Self::CutBody => handle().cut(),
            Self::Hang => Reply::hang(),
        }
    }
}

/// Whether a request is hit depends on the seed, the request and how often it was seen before,
/// so a seed gives the same faults in whatever order a parallel client sends.
pub(super) struct SeededFaults {
    seed: u64,
    rate: f64,
    faults: Vec<Fault>,
    seen: HashMap<String, u32>,
}

impl SeededFaults {
    pub(super) fn new(seed: u64, rate: f64, faults: &[Fault]) -> Self {
        Self { seed, rate, faults: faults.to_vec(), seen: HashMap::new() }
    }

    pub(super) fn pick(&mut self, request: &Request) -> Option<Fault> {
        let key = without_uuids(&format!("{} {}", request.line(), request.text()));
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let count = self.seen.entry(key).or_default();
        *count += 1;
        (self.seed, *count).hash(&mut hasher);
        let mut random = fastrand::Rng::with_seed(hasher.finish());
        (random.f64() < self.rate).then(|| random.choice(self.faults.iter().copied())).flatten()
    }
}

/// Generated ids differ from run to run.
fn without_uuids(text: &str) -> String {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-')
        .filter(|word| word.parse::<uuid::Uuid>().is_err())
        .collect()
}
