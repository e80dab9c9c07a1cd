//! Finds chains of calls that break a guardrail. Any party that is reached is assumed able to make
//! all the calls that it is allowed.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use super::estate::{MAX_BREACHES, Prepared};
use super::searches::Witness;
use super::{Certainty, Excused, Gap, Guardrail, Judgement, Role, Roster};
use crate::{Policy, Requests};

/// The search's budget. Looking at one caller or one block is one step.
const MAX_STEPS: usize = 50_000_000;

struct OutOfSteps;

/// The first call on a caller's shortest chain to the target.
#[derive(Clone, Copy)]
struct Link {
    callee: usize,
    is_last: bool,
}

/// The shortest chains to one callee: for each caller, the call that it makes next.
type Routes = HashMap<usize, Link>;

/// Searches backwards from a callee, so that one search serves all its callers.
struct Search<'a, P: Policy, R: Roster> {
    prepared: &'a Prepared<'a, P, R>,
    guardrail: &'a Guardrail<R::Member>,
    /// For each block and version, how sure it is that some request gets through. `None` if none
    /// does.
    open: Vec<Vec<Option<Certainty>>>,
    /// Whether the plan may let through anything that was not let through before.
    has_gains: bool,
    steps_left: usize,
}

impl<P: Policy, R: Roster<Party = P::Party>> Prepared<'_, P, R> {
    pub(super) fn find_chains(&self, guardrail: &Guardrail<R::Member>, judgement: &mut Judgement) {
        let certainty = |set: &Requests| self.searches.witness(set).map(|it| it.certainty);
        let allowed = || self.blocks.iter().map(|(_, allowed)| allowed.as_slice());
        let is_gain = |it: &[Requests]| matches!(it, [now, before] if certainty(&now.without(before)).is_some());
        let mut search = Search {
            prepared: self,
            guardrail,
            open: allowed().map(|sets| sets.iter().map(certainty).collect()).collect(),
            has_gains: allowed().any(is_gain),
            steps_left: MAX_STEPS,
        };
        if search.run(judgement).is_err() {
            judgement.gaps.push(Gap::new("it has too many chains to follow; narrow its `to`"));
        }
    }
}

impl<P: Policy, R: Roster<Party = P::Party>> Search<'_, P, R> {
    fn run(&mut self, judgement: &mut Judgement) -> Result<(), OutOfSteps> {
        let (prepared, guardrail) = (self.prepared, self.guardrail);
        let named = |role| -> Vec<_> {
            let standings = |party| Some((party, prepared.standings(guardrail, party, role)?));
            (0..prepared.classes_of.len()).filter_map(standings).collect()
        };
        let callers = named(Role::Caller);
        for (target, callee) in named(Role::Callee) {
            self.spend(callers.len())?;
            // Group the callers by the requests that are forbidden to them, since exceptions make
            // those differ.
            let mut groups = Vec::<(Vec<Requests>, Vec<usize>)>::new();
            for (source, caller) in &callers {
                let forbidden =
                    caller.iter().zip(&callee).map(|(a, b)| guardrail.judged(a, b)).collect();
                match groups.iter_mut().find(|(it, _)| *it == forbidden) {
                    Some((_, sources)) => sources.push(*source),
                    None => groups.push((forbidden, vec![*source])),
                }
                for (place, _) in guardrail.excuses(&caller[0], &callee[0]) {
                    judgement.exceptions[place].is_used = true;
                }
            }
            for (forbidden, sources) in groups {
                self.report(target, &forbidden, &sources, judgement)?;
            }
        }
        for (exception, excuse) in guardrail.exceptions.iter().zip(&mut judgement.exceptions) {
            excuse.is_used |= matches!(exception.excuses, Excused::Relays(_));
        }
        Ok(())
    }

    /// Reports the chains from `sources` to `target`. `forbidden` holds, for each version, the
    /// requests that must not be a chain's last call.
    fn report(
        &mut self,
        target: usize,
        forbidden: &[Requests],
        sources: &[usize],
        judgement: &mut Judgement,
    ) -> Result<(), OutOfSteps> {
        let mut left = sources.to_vec();
        for certainty in [Certainty::Sure, Certainty::Unsure] {
            let routes = self.routes(0, target, &forbidden[0], certainty)?;
            let reaching: Vec<_> = left.extract_if(.., |it| routes.contains_key(it)).collect();
            let before = match forbidden.get(1) {
                Some(forbidden) if !reaching.is_empty() => {
                    Some(self.routes(1, target, forbidden, certainty)?)
                }
                _ => None,
            };
            // A chain of a single call has already been reported as a direct breach.
            for source in reaching.into_iter().filter(|it| !routes[it].is_last) {
                // If the plan allows anything new, a chain that was already in doubt may be
                // likelier now.
                let may_be_surer = certainty == Certainty::Unsure && self.has_gains;
                let is_new =
                    before.as_ref().is_some_and(|it| !it.contains_key(&source) || may_be_surer);
                if !judgement.has_room_for((is_new, certainty), MAX_BREACHES) {
                    judgement.omitted += 1;
                    continue;
                }
                let calls = self.calls(source, &routes, &forbidden[0]);
                self.spend(calls.len())?;
                let calls: Vec<_> =
                    calls.iter().map(|(from, to, it)| (*from, *to, it.as_ref())).collect();
                judgement.breaches.extend(self.prepared.breach(&calls, is_new));
            }
        }
        Ok(())
    }

    /// The shortest chains to `target`, using only calls that are at least as certain as `least`.
    fn routes(
        &mut self,
        version: usize,
        target: usize,
        forbidden: &Requests,
        least: Certainty,
    ) -> Result<Routes, OutOfSteps> {
        let (prepared, mut routes, mut unreached) = (self.prepared, Routes::new(), HashMap::new());
        let mut queue = VecDeque::from([Link { callee: target, is_last: true }]);
        while let Some(link) = queue.pop_front() {
            let classes = prepared.classes_of[link.callee].iter();
            for &place in classes.flat_map(|class| &prepared.blocks_to[class]) {
                self.spend(1)?;
                let (block, allowed) = &prepared.blocks[place];
                let certainty = if link.is_last {
                    prepared
                        .searches
                        .witness(&allowed[version].and(forbidden))
                        .map(|it| it.certainty)
                } else {
                    self.open[place][version]
                };
                if certainty.is_none_or(|it| it > least) {
                    continue;
                }
                let members = || prepared.estate.survey.members(block.sources).to_vec();
                let sources: &mut Vec<_> = unreached.entry(block.sources).or_insert_with(members);
                sources.retain(|it| !routes.contains_key(it));
                self.spend(sources.len())?;
                for source in
                    sources.extract_if(.., |it| prepared.has_call(block, *it, link.callee))
                {
                    routes.insert(source, link);
                    if self.relays(version, source) {
                        queue.push_back(Link { callee: source, is_last: false });
                    }
                }
            }
        }
        Ok(routes)
    }

    fn relays(&self, version: usize, party: usize) -> bool {
        let (roster, party) = (self.prepared.versions[version].roster, self.prepared.party(party));
        !self.guardrail.stops_chains_at(roster, party)
    }

    fn calls(
        &self,
        mut caller: usize,
        routes: &Routes,
        forbidden: &Requests,
    ) -> Vec<(usize, usize, Rc<Witness>)> {
        let mut calls = Vec::new();
        while let Some(&Link { callee, is_last }) = routes.get(&caller) {
            let allowed = self.prepared.allowed((caller, callee)).swap_remove(0);
            let requests = if is_last { allowed.and(forbidden) } else { allowed };
            calls.extend(self.prepared.searches.witness(&requests).map(|it| (caller, callee, it)));
            if is_last {
                break;
            }
            caller = callee;
        }
        calls
    }

    fn spend(&mut self, steps: usize) -> Result<(), OutOfSteps> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(OutOfSteps)?;
        Ok(())
    }
}
