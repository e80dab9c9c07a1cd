//! Calls that are harmless alone, and together make a chain that a guardrail forbids.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Display;

use super::{Kept, Need, Observed, may_hold_any};
use crate::guardrails::{Demand, Guardrail, Roster};

/// Breaks each forbidden chain, by removing from `kept` its first call that needs a grant. Returns
/// the removed calls, each with the reason.
pub(super) fn remove_forbidden<'a, R: Roster<Party: Display>>(
    kept: &mut Vec<Kept<'a, R::Party>>,
    guardrails: &[Guardrail<R::Member>],
    roster: &R,
) -> Vec<(&'a Observed<R::Party>, String)> {
    let mut reasons = BTreeMap::new();
    for guardrail in guardrails.iter().filter(|it| it.demand == Demand::NeverByChain) {
        let mut by_caller = BTreeMap::<_, Vec<_>>::new();
        for (place, it) in kept.iter().enumerate() {
            by_caller.entry(it.call.at.source.to_string()).or_default().push(place);
        }
        let search = Search { kept: kept.as_slice(), by_caller, guardrail, roster };
        for first in search.by_caller.values().flatten() {
            if !guardrail.may_start_at(roster, &kept[*first].call.at.source) {
                continue;
            }
            while let Some(place) = search.grant_on_a_chain(*first, &reasons) {
                let name = &guardrail.name;
                reasons
                    .insert(place, format!("it is in a chain that breaks the guardrail {name:?}"));
            }
        }
    }
    let mut taken = Vec::new();
    for (place, it) in std::mem::take(kept).into_iter().enumerate() {
        match reasons.remove(&place) {
            Some(reason) => taken.push((it.call, reason)),
            None => kept.push(it),
        }
    }
    taken
}

struct Search<'a, R: Roster> {
    kept: &'a [Kept<'a, R::Party>],
    by_caller: BTreeMap<String, Vec<usize>>,
    guardrail: &'a Guardrail<R::Member>,
    roster: &'a R,
}

impl<R: Roster<Party: Display>> Search<'_, R> {
    /// The first call that needs a grant, on some forbidden chain that starts with the call `first`.
    fn grant_on_a_chain(&self, first: usize, taken: &BTreeMap<usize, String>) -> Option<usize> {
        let origin = &self.kept[first].call.at.source;
        let (mut waiting, mut visited) = (VecDeque::from([(first, None)]), BTreeSet::new());
        while let Some((place, earlier_grant)) = waiting.pop_front() {
            if taken.contains_key(&place) {
                continue;
            }
            let Kept { call, need } = &self.kept[place];
            let own_grant = if *need == Need::Grant { Some(place) } else { None };
            let grant = earlier_grant.or(own_grant);
            let callee = &call.at.destination;
            let forbidden = self.guardrail.forbids(self.roster, origin, callee);
            if grant.is_some() && may_hold_any(&call.at.requests.and(&forbidden)) {
                return grant;
            }
            let name = callee.to_string();
            let onward = self.by_caller.get(&name).into_iter().flatten();
            if !self.guardrail.stops_chains_at(self.roster, callee)
                && visited.insert((name, grant.is_some()))
            {
                waiting.extend(onward.map(|next| (*next, grant)));
            }
        }
        None
    }
}
