//! An estate as guardrails see it, and the tables that the searches for breaches share.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::searches::{Searches, Witness};
use super::survey::{Block, ClassId};
use super::{
    Breach, Demand, Extent, Gap, Guardrail, Hop, Judgement, Membership, Role, Roster, Standing,
    Survey, membership,
};
use crate::review::Causes;
use crate::{Policy, Requests, Secrets};

/// A guardrail lists at most this many breaches, new and certain ones first. The rest are counted.
pub const MAX_BREACHES: usize = 1000;

pub struct Estate<'a, P: Policy, R> {
    /// The live estate, or the one that a plan leaves.
    pub now: Version<'a, P, R>,
    /// The live estate, if there is a plan.
    pub before: Option<Version<'a, P, R>>,
    pub survey: &'a Survey<P::Party>,
    /// The resources that the plan writes.
    pub causes: &'a Causes,
    /// The resources that the plan has and does not change.
    pub owners: &'a Causes,
    pub blinds: &'a [Blind<P::Party>],
    pub secrets: Secrets,
}

pub struct Version<'a, P, R> {
    pub policy: &'a P,
    pub roster: &'a R,
}

/// Something that was not read or is not modelled.
pub struct Blind<Party> {
    pub gap: Gap,
    /// Set if it can only affect the calls to this one party.
    pub callee: Option<Party>,
}

/// An estate with the access of each block worked out.
pub(super) struct Prepared<'a, P: Policy, R> {
    pub estate: &'a Estate<'a, P, R>,
    /// The estate to judge and then, if there is a plan, the estate before it.
    pub versions: Vec<&'a Version<'a, P, R>>,
    /// Each block, with the requests that it allows in each version.
    pub blocks: Vec<(Block, Vec<Requests>)>,
    /// For each party, the classes of destinations that it is in.
    pub classes_of: Vec<Vec<ClassId>>,
    /// Indexes into `blocks`, by the class of their destinations.
    pub blocks_to: HashMap<ClassId, Vec<usize>>,
    pub searches: Searches,
}

impl<P: Policy, R: Roster<Party = P::Party>> Estate<'_, P, R> {
    /// One judgement for each guardrail, in order. It fails if one names a group that does not exist.
    pub fn verify(&self, guardrails: &[Guardrail<R::Member>]) -> Result<Vec<Judgement>> {
        let prepared = Prepared::new(self);
        let (mut presences, mut judgements) = (HashMap::new(), Vec::new());
        for guardrail in guardrails {
            let mut judgement = Judgement::of(guardrail, |selector| {
                let presence = || self.now.roster.presence(&selector.member);
                presences.entry(selector.text.clone()).or_insert_with(presence).clone()
            })?;
            let blinds = self.blinds.iter().filter(|it| self.concerns(it, guardrail));
            judgement.gaps.extend(blinds.map(|it| it.gap.clone()));
            prepared.find_direct_breaches(guardrail, &mut judgement);
            if guardrail.demand == Demand::NeverByChain {
                prepared.find_chains(guardrail, &mut judgement);
            }
            judgement.update_status();
            judgements.push(judgement);
        }
        Ok(judgements)
    }

    fn concerns(&self, blind: &Blind<P::Party>, guardrail: &Guardrail<R::Member>) -> bool {
        let Some(callee) = &blind.callee else { return true };
        let named =
            membership(self.now.roster, &guardrail.to, callee, Role::Callee, Extent::Widest);
        named != Membership::Out || guardrail.demand == Demand::NeverByChain
    }
}

impl<'a, P: Policy, R: Roster<Party = P::Party>> Prepared<'a, P, R> {
    fn new(estate: &'a Estate<'a, P, R>) -> Self {
        let (survey, policy) = (estate.survey, estate.now.policy);
        let mut prepared = Self {
            estate,
            versions: [&estate.now].into_iter().chain(&estate.before).collect(),
            blocks: Vec::new(),
            classes_of: vec![Vec::new(); survey.parties.len()],
            blocks_to: HashMap::new(),
            searches: Searches::new(policy.requests(), policy.ordinary_requests()),
        };
        for block in &survey.blocks {
            let [sources, destinations] =
                [block.sources, block.destinations].map(|it| survey.members(it));
            let Some(pair) = prepared.first_pair(block, sources, destinations) else { continue };
            let places = prepared.blocks_to.entry(block.destinations).or_default();
            if places.is_empty() {
                for destination in destinations {
                    prepared.classes_of[*destination].push(block.destinations);
                }
            }
            places.push(prepared.blocks.len());
            prepared.blocks.push((*block, prepared.allowed(pair)));
        }
        prepared
    }

    pub fn party(&self, number: usize) -> &'a P::Party {
        &self.estate.survey.parties[number]
    }

    /// The requests that one party may send another, in each version.
    pub fn allowed(&self, (source, destination): (usize, usize)) -> Vec<Requests> {
        let (source, destination) = (self.party(source), self.party(destination));
        self.versions.iter().map(|it| it.policy.allowed(source, destination)).collect()
    }

    /// The party's standing in each version. `None` if the guardrail does not cover it in the
    /// first.
    pub fn standings(
        &self,
        guardrail: &Guardrail<R::Member>,
        party: usize,
        role: Role,
    ) -> Option<Vec<Standing>> {
        let standing = |it: &Version<P, R>| guardrail.standing(it.roster, self.party(party), role);
        let now = standing(&self.estate.now);
        if now.membership == Membership::Out {
            return None;
        }
        Some([now].into_iter().chain(self.estate.before.as_ref().map(standing)).collect())
    }

    /// Whether the block decides this pair of its members, and the one can call the other at all.
    pub fn has_call(&self, block: &Block, source: usize, destination: usize) -> bool {
        self.estate.survey.decides(block, source, destination)
            && self.estate.now.roster.can_call(self.party(source), self.party(destination))
    }

    pub fn first_pair(
        &self,
        block: &Block,
        sources: &[usize],
        destinations: &[usize],
    ) -> Option<(usize, usize)> {
        self.estate
            .survey
            .first_pair(sources, destinations, |from, to| self.has_call(block, from, to))
    }

    /// Describes a breach. `calls` lead from the caller to the callee, each with a request that
    /// shows it. `None` if there are no calls.
    pub fn breach(&self, calls: &[(usize, usize, &Witness)], is_new: bool) -> Option<Breach> {
        let ((source, ..), (_, destination, last)) = (calls.first()?, calls.last()?);
        let (estate, mut objects, mut chain) = (self.estate, Vec::new(), Vec::new());
        for (from, to, witness) in calls {
            let (from, to) = (self.party(*from), self.party(*to));
            let example = witness.example.clone().unwrap_or_default();
            let reason = estate.now.policy.explain(from, to, &example);
            objects.extend(reason.objects);
            if is_new && let Some(before) = &estate.before {
                objects.extend(before.policy.explain(from, to, &example).objects);
            }
            chain.push(Hop {
                source: from.to_string(),
                destination: to.to_string(),
                reason: reason.text,
            });
        }
        for end in [source, destination] {
            objects.extend(estate.now.roster.objects(self.party(*end)));
        }
        let among = |causes: &Causes| -> BTreeSet<_> {
            objects.iter().filter_map(|it| causes.get(it)).flatten().cloned().collect()
        };
        let mut resources = among(estate.causes);
        if !is_new {
            resources.extend(among(estate.owners));
        }
        let parties = [*source].into_iter().chain(calls.iter().map(|(_, to, _)| *to));
        let future = parties.filter(|it| estate.survey.is_future(*it));
        let witnesses = calls.iter().map(|(.., witness)| witness);
        let depends_on: BTreeSet<_> = witnesses.clone().flat_map(|it| &it.depends_on).collect();
        Some(Breach {
            certainty: witnesses.map(|it| it.certainty).max()?,
            is_new,
            source: self.party(*source).to_string(),
            destination: self.party(*destination).to_string(),
            example: last.example.as_ref().map(|it| estate.now.policy.sample(it, estate.secrets)),
            reason: chain.last()?.reason.clone(),
            chain: if chain.len() > 1 { chain } else { Vec::new() },
            resources: resources.into_iter().collect(),
            future: future.map(|it| self.party(it).to_string()).collect(),
            likewise: Vec::new(),
            depends_on: depends_on.into_iter().cloned().collect(),
            server: None,
        })
    }
}
