//! Finds single calls that break a guardrail.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::estate::{MAX_BREACHES, Prepared};
use super::searches::Violation;
use super::survey::{Block, ClassId};
use super::{Breach, Demand, Guardrail, Judgement, Role, Roster, Standing};
use crate::{Policy, Requests};

/// In each block, at most this many callers and callees are checked for a reason of their own.
const MAX_NAMED: usize = 200;

/// The members of a class that a guardrail treats alike.
struct AlikeMembers {
    /// Their standing in each version.
    standings: Vec<Standing>,
    members: Vec<usize>,
}

/// Calls of one block that break a guardrail in the same way.
struct Found<'a> {
    block: &'a Block,
    callers: Rc<AlikeMembers>,
    callees: Rc<AlikeMembers>,
    pair: (usize, usize),
    violation: Violation,
}

impl<P: Policy, R: Roster<Party = P::Party>> Prepared<'_, P, R> {
    pub(super) fn find_direct_breaches(
        &self,
        guardrail: &Guardrail<R::Member>,
        judgement: &mut Judgement,
    ) {
        let mut found = self.find(guardrail, judgement);
        found.sort_by_key(|it| (!it.violation.is_new, it.violation.witness.certainty, it.pair));
        for it in &found {
            let kind = (it.violation.is_new, it.violation.witness.certainty);
            if judgement.has_room_for(kind, MAX_BREACHES) {
                judgement.breaches.extend(self.describe(guardrail, it));
            } else {
                judgement.omitted += 1;
            }
        }
    }

    fn find(&self, guardrail: &Guardrail<R::Member>, judgement: &mut Judgement) -> Vec<Found<'_>> {
        let is_callee = |it: &usize| self.standings(guardrail, *it, Role::Callee).is_some();
        let callees = (0..self.classes_of.len()).filter(is_callee);
        let classes: BTreeSet<_> = callees.flat_map(|it| &self.classes_of[it]).collect();
        let (mut found, mut callers_in) = (Vec::new(), HashMap::new());
        for class in classes {
            let callees = self.split_class(guardrail, *class, Role::Callee);
            for (block, allowed) in self.blocks_to[class].iter().map(|it| &self.blocks[*it]) {
                let unwanted = unwanted(guardrail, &allowed[0]);
                if unwanted == Requests::none() {
                    continue;
                }
                let split = || self.split_class(guardrail, block.sources, Role::Caller);
                let callers: &Vec<_> = callers_in.entry(block.sources).or_insert_with(split);
                for (callers, callees) in
                    callers.iter().flat_map(|a| callees.iter().map(move |b| (a, b)))
                {
                    let Some(pair) = self.first_pair(block, &callers.members, &callees.members)
                    else {
                        continue;
                    };
                    let (caller, callee) = (&callers.standings[0], &callees.standings[0]);
                    for (place, excused) in guardrail.excuses(caller, callee) {
                        let needed = guardrail.covered(caller, callee).and(&unwanted).and(excused);
                        judgement.exceptions[place].is_used |=
                            self.searches.witness(&needed).is_some();
                    }
                    for violation in self.violations(guardrail, [callers, callees], allowed) {
                        let (callers, callees) = (callers.clone(), callees.clone());
                        found.push(Found { block, callers, callees, pair, violation });
                    }
                }
            }
        }
        found
    }

    /// Splits a class into the members that the guardrail treats alike, leaving out those it ignores.
    fn split_class(
        &self,
        guardrail: &Guardrail<R::Member>,
        class: ClassId,
        role: Role,
    ) -> Vec<Rc<AlikeMembers>> {
        let mut groups = Vec::<AlikeMembers>::new();
        for &member in self.estate.survey.members(class) {
            let Some(standings) = self.standings(guardrail, member, role) else { continue };
            match groups.iter_mut().find(|it| it.standings == standings) {
                Some(group) => group.members.push(member),
                None => groups.push(AlikeMembers { standings, members: vec![member] }),
            }
        }
        groups.into_iter().map(Rc::new).collect()
    }

    fn violations(
        &self,
        guardrail: &Guardrail<R::Member>,
        [callers, callees]: [&AlikeMembers; 2],
        allowed: &[Requests],
    ) -> Vec<Violation> {
        let breaking = |version: usize| {
            let (caller, callee) =
                (callers.standings.get(version)?, callees.standings.get(version)?);
            Some(guardrail.judged(caller, callee).and(&unwanted(guardrail, allowed.get(version)?)))
        };
        breaking(0)
            .map(|now| self.searches.violations(&now, breaking(1).as_ref()))
            .unwrap_or_default()
    }

    /// Turns a group of calls into breaches, one for each distinct reason among them.
    fn describe(&self, guardrail: &Guardrail<R::Member>, found: &Found) -> Vec<Breach> {
        let Found { block, callers, callees, pair, violation } = found;
        let existing = |members: &[usize]| -> Vec<_> {
            let existing = members.iter().copied().filter(|it| !self.estate.survey.is_future(*it));
            existing.take(MAX_NAMED).collect()
        };
        let mut others = BTreeSet::new();
        for caller in existing(&callers.members) {
            others.extend(self.first_pair(block, &[caller], &callees.members));
        }
        for callee in existing(&callees.members) {
            others.extend(self.first_pair(block, &callers.members, &[callee]));
        }
        others.remove(pair);

        let mut breaches = Vec::<Breach>::new();
        for (source, destination) in [*pair].into_iter().chain(others) {
            // Work it out for this pair, since the pairs of one block may word their doubts
            // differently.
            let own = self.violations(
                guardrail,
                [callers, callees],
                &self.allowed((source, destination)),
            );
            let own = own.iter().find(|it| it.is_new == violation.is_new).unwrap_or(violation);
            let Some(breach) = self.breach(&[(source, destination, &own.witness)], own.is_new)
            else {
                continue;
            };
            let is_same =
                |it: &&mut Breach| it.reason == breach.reason && it.resources == breach.resources;
            match breaches.iter_mut().find(is_same) {
                Some(first) => {
                    first.likewise.push(format!("{} => {}", breach.source, breach.destination))
                }
                None => breaches.push(breach),
            }
        }
        breaches
    }
}

/// The requests that go against the guardrail: the denied ones for `always`, else the allowed ones.
fn unwanted<Member>(guardrail: &Guardrail<Member>, allowed: &Requests) -> Requests {
    if guardrail.demand == Demand::Always { allowed.complement() } else { allowed.clone() }
}
