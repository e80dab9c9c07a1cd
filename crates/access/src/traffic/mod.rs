//! Who called whom, and what a policy makes of it.
//!
//! [`Evidence`] is the traffic file. A policy that is [`Observable`] lays it over its parties as
//! [`Traffic`]. From that come the [`Breakage`] of a plan, the [`Advice`] on grants, and marks on a map.

mod advice;
mod breakage;
mod chains;
mod file;
mod marks;
mod render;
mod seen;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::Serialize;

pub use advice::{Access, Advice, Declared, Kept, Need};
pub use breakage::Breakage;
pub use file::{Call, Evidence, Fate, Platform, Source, SourceKind};
pub use seen::Seen;

use crate::{Policy, Requests};

/// A policy that can tell which of its parties and requests a recorded call was about.
pub trait Observable: Policy + Sized {
    const PLATFORM: Platform;

    /// A function that finds the two ends of a call, or says why the policy does not apply to it.
    fn locator(&self) -> impl Fn(&Call) -> Result<Located<Self::Party>, &'static str>;

    /// False for a party that reports no calls, such as a wildcard or a range of addresses.
    fn can_report(&self, party: &Self::Party) -> bool;

    /// The grants that no call used.
    fn idle_grants(&self, traffic: &Traffic<Self::Party>) -> Vec<IdleGrant>;
}

pub struct Located<Party> {
    pub source: Party,
    pub destination: Party,
    /// The two ends, for people.
    pub names: [String; 2],
    /// Every request that the call may have been. A record never has the whole request.
    pub requests: Requests,
}

pub struct Observed<Party> {
    pub seen: Seen,
    pub at: Located<Party>,
}

/// One platform's share of the evidence.
pub struct Traffic<'a, Party> {
    pub sources: Vec<&'a Source>,
    /// Busiest first.
    pub calls: Vec<Observed<Party>>,
    /// The calls that the policy does not apply to.
    pub strays: Vec<CallReport>,
}

/// What a report says of one call.
#[derive(Clone, Debug, Serialize)]
pub struct CallReport {
    pub source: String,
    pub destination: String,
    /// Such as `GET /v1/orders/{number}` or `5432/tcp`; empty if the evidence does not say.
    pub request: String,
    pub count: u64,
    pub reason: String,
    /// The sources that hold it, each with its time span.
    pub evidence: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct IdleGrant {
    pub grant: String,
    /// The sources that would have shown a call. Without any, it is not known to be unused.
    pub evidence: Vec<String>,
    /// The names of its parties.
    #[serde(skip)]
    pub ends: [Vec<String>; 2],
}

impl<'a, Party: std::fmt::Display> Traffic<'a, Party> {
    pub fn of<P: Observable<Party = Party>>(policy: &P, evidence: &'a Evidence) -> Self {
        let sources = evidence.sources_of(P::PLATFORM);
        let mut traffic = Self { calls: Vec::new(), strays: Vec::new(), sources };
        let locate = policy.locator();
        for seen in seen::merge(&traffic.sources) {
            match locate(&seen.call) {
                Ok(at) => traffic.calls.push(Observed { seen, at }),
                Err(cause) => {
                    let names = [seen.call.from.clone(), seen.call.to.clone()];
                    let stray = traffic.report_named(&seen, names, cause.into());
                    traffic.strays.push(stray);
                }
            }
        }
        traffic
    }

    pub fn report(&self, call: &Observed<Party>, reason: impl Into<String>) -> CallReport {
        self.report_named(&call.seen, call.at.names.clone(), reason.into())
    }

    /// The names of the parties that some source saw or was watching. Being declared does not
    /// count.
    pub fn witnessed(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for call in self.calls.iter().filter(|it| !it.seen.is_only_declared()) {
            names.extend([call.at.source.to_string(), call.at.destination.to_string()]);
        }
        for source in self.sources.iter().filter(|it| it.kind != SourceKind::Declared) {
            names.extend(source.all_calls_from.iter().chain(&source.all_calls_to).cloned());
        }
        names
    }

    /// Each source in a sentence, with what it lacks.
    pub fn describe_sources(&self) -> Vec<String> {
        self.sources.iter().map(|it| it.summary()).collect()
    }

    fn report_named(&self, seen: &Seen, names: [String; 2], reason: String) -> CallReport {
        let [source, destination] = names;
        let holders = seen.sources.iter().filter_map(|place| self.sources.get(*place));
        CallReport {
            source,
            destination,
            request: seen.call.request(),
            count: seen.count(),
            reason,
            evidence: holders.map(|it| it.title()).collect(),
        }
    }
}

/// False only if the set is proved to be empty.
pub fn may_hold_any(requests: &Requests) -> bool {
    *requests != Requests::none() && requests.is_empty() != Ok(true)
}
