//! What all sources together say of each call.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Call, Fate, Source, SourceKind};

/// Metrics are estimates, so a count within a tenth of the logs' is taken to be the same calls.
const TOLERANCE: u64 = 10;

#[derive(Debug, Default)]
pub struct Seen {
    /// The call itself. Ignore its `count` and `result`: the fields below hold the totals.
    pub call: Call,
    passed: u64,
    refused: u64,
    /// The attempts whose result no source tells.
    unknown: u64,
    /// The indexes of the sources that have it.
    pub(super) sources: BTreeSet<usize>,
}

impl Seen {
    pub fn count(&self) -> u64 {
        self.passed.saturating_add(self.refused).saturating_add(self.unknown)
    }

    pub fn is_only_declared(&self) -> bool {
        self.count() == 0
    }

    /// It was seen to be refused, and never seen to pass.
    pub fn was_refused(&self) -> bool {
        self.refused > 0 && self.passed == 0
    }

    pub fn may_have_passed(&self) -> bool {
        self.passed > 0 || self.unknown > 0
    }
}

/// Merges the calls of all sources, busiest first. Counts from sources of one kind add up. Sources
/// of different kinds report the same calls, so the highest of their counts is taken.
pub(super) fn merge(sources: &[&Source]) -> Vec<Seen> {
    let mut tallies = BTreeMap::<Call, (BTreeMap<(SourceKind, Fate), u64>, BTreeSet<_>)>::new();
    for (place, source) in sources.iter().enumerate() {
        let is_declared = source.kind == SourceKind::Declared;
        for call in source.calls.iter().filter(|it| is_declared || it.count > 0) {
            let key = Call { count: 0, result: Fate::Unknown, ..call.clone() };
            let (counts, places) = tallies.entry(key).or_default();
            places.insert(place);
            if !is_declared {
                let count = counts.entry((source.kind, call.result)).or_default();
                *count = count.saturating_add(call.count);
            }
        }
    }
    let mut all = Vec::new();
    for (call, (counts, sources)) in tallies {
        let most = |fate: Fate| {
            let of_fate = counts.iter().filter(|((_, own), _)| *own == fate);
            of_fate.map(|(_, count)| *count).max().unwrap_or(0)
        };
        let (passed, refused) = (most(Fate::Passed), most(Fate::Refused));
        let unknown = most(Fate::Unknown).saturating_sub(passed.saturating_add(refused));
        all.push(Seen { call, passed, refused, unknown, sources });
    }
    drop_explained(&mut all);
    all.sort_by_key(|it| Reverse(it.count()));
    all
}

/// Metrics count a pair's calls without paths, and logs show the same calls with them. Subtracts
/// the logged calls from the bare count, so that none counts twice.
fn drop_explained(all: &mut Vec<Seen>) {
    let pair = |seen: &Seen| (seen.call.from.clone(), seen.call.to.clone());
    let mut logged = BTreeMap::<_, u64>::new();
    for seen in all.iter().filter(|it| it.call.path.is_some() && !it.is_only_declared()) {
        let count = logged.entry(pair(seen)).or_default();
        *count = count.saturating_add(seen.count());
    }
    all.retain_mut(|seen| {
        let is_bare = seen.call.path.is_none() && seen.passed == 0 && seen.refused == 0;
        match logged.get(&pair(seen)) {
            Some(logged) if is_bare => {
                seen.unknown = seen.unknown.saturating_sub(*logged);
                seen.unknown > logged / TOLERANCE
            }
            _ => true,
        }
    });
}
