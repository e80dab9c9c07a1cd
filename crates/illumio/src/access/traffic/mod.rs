//! Recorded flows as connections between hosts, and the rules that none of them used.

mod suggest;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;

use anyhow::Result;
use palisade_access::map::Map;
use palisade_access::review::{Part, Review, System};
use palisade_access::traffic::{
    Call, Evidence, IdleGrant, Located, Observable, Platform, SourceKind, Traffic, may_hold_any,
};
use palisade_access::{Outcome, Requests, glob_matches};

pub use suggest::{Actors, Ingress, SuggestedRule};

use super::hosts::{Identity, Party};
use super::machine::Mode;
use super::rulebook::Group;
use super::statements::Effect;
use super::{Estate, Flow, IllumioSystem, Network, PolicyVersion, Rulebook, parse_protocol};

/// Finds hosts by the names that a traffic file uses for them.
struct HostIndex<'a> {
    rules: &'a Rulebook,
    /// By href, name and address.
    workloads: HashMap<String, usize>,
    /// The ranges of outside addresses, by their first address.
    ranges: BTreeMap<IpAddr, usize>,
    domains: Vec<usize>,
}

impl Observable for Rulebook {
    const PLATFORM: Platform = Platform::Illumio;

    fn locator(&self) -> impl Fn(&Call) -> Result<Located<Party>, &'static str> {
        let index = HostIndex::of(self);
        move |call: &Call| index.locate(call)
    }

    fn can_report(&self, party: &Party) -> bool {
        let is_workload = matches!(self.hosts.all[party.place].identity, Identity::Workload(_));
        is_workload && self.roles[party.place].mode.is_some()
    }

    fn idle_grants(&self, traffic: &Traffic<Party>) -> Vec<IdleGrant> {
        let mut used = BTreeSet::new();
        for call in traffic.calls.iter().filter(|it| it.seen.may_have_passed()) {
            for clause in self.between(&call.at.source, &call.at.destination) {
                if !used.contains(&clause.rule)
                    && may_hold_any(&call.at.requests.and(&clause.requests))
                {
                    used.insert(clause.rule);
                }
            }
        }
        let mut groups = BTreeMap::<usize, [BTreeSet<Group>; 2]>::new();
        for (providers, by_consumers) in &self.clauses {
            for (consumers, clauses) in by_consumers {
                let allows =
                    clauses.iter().filter(|it| self.rules[it.rule].effect == Effect::Allow);
                for clause in allows.filter(|it| !used.contains(&it.rule)) {
                    let [from, to] = groups.entry(clause.rule).or_default();
                    from.insert(*consumers);
                    to.insert(*providers);
                }
            }
        }

        let complete = traffic.sources.iter().filter(|it| it.kind == SourceKind::Flows && !it.cut);
        let titles: Vec<_> = complete.map(|it| it.title()).collect();
        let (witnessed, members) = (traffic.witnessed(), self.members_of_groups());
        let idle = |(rule, groups): (usize, [BTreeSet<Group>; 2])| {
            let ends = [0, 1].map(|end| {
                let places = groups[end].iter().filter_map(|it| members[end].get(it)).flatten();
                Vec::from_iter(places.map(|place| self.hosts.party(*place)))
            });
            let reporters: Vec<_> =
                ends.iter().flatten().filter(|it| self.can_report(it)).collect();
            let is_watched = !reporters.is_empty()
                && reporters.iter().all(|it| witnessed.contains(&it.to_string()));
            IdleGrant {
                grant: format!("a rule of {} ({})", self.rules[rule].name, self.rules[rule].href),
                evidence: if is_watched { titles.clone() } else { Vec::new() },
                ends: ends.map(|parties| parties.iter().map(ToString::to_string).collect()),
            }
        };
        groups.into_iter().map(idle).collect()
    }
}

impl Rulebook {
    /// What a pair could send if every VEN were in full enforcement.
    fn allowed_in_full(&self, source: &Party, destination: &Party) -> Requests {
        let clauses = self.between(source, destination);
        let at = |end: usize, party: &Party| {
            let mode = self.roles[party.place].mode.map(|_| Mode::Full);
            self.passed_by(mode, clauses.iter().copied().filter(move |it| it.binds[end]))
        };
        at(0, source).and(&at(1, destination))
    }

    /// The hosts of each group of consumers, and of each group of providers.
    fn members_of_groups(&self) -> [HashMap<Group, Vec<usize>>; 2] {
        let mut members: [HashMap<Group, Vec<usize>>; 2] = Default::default();
        for (place, roles) in self.roles.iter().enumerate() {
            for (members, groups) in
                members.iter_mut().zip([&roles.consumer_in, &roles.provider_in])
            {
                for group in groups {
                    members.entry(*group).or_default().push(place);
                }
            }
        }
        members
    }
}

impl<'a> HostIndex<'a> {
    fn of(rules: &'a Rulebook) -> Self {
        let mut index =
            Self { rules, workloads: HashMap::new(), ranges: BTreeMap::new(), domains: Vec::new() };
        for (place, host) in rules.hosts.all.iter().enumerate() {
            match &host.identity {
                Identity::Workload(href) => {
                    // If a plan changes a workload's addresses, it is several hosts. Its href
                    // stands for the one that has its VEN.
                    let known = index.workloads.entry(href.clone()).or_insert(place);
                    if rules.roles[*known].mode.is_none() {
                        *known = place;
                    }
                    let aliases = host.addresses.iter().map(ToString::to_string);
                    index
                        .workloads
                        .extend(aliases.chain([host.name.to_string()]).map(|it| (it, place)));
                }
                Identity::Addresses => {
                    index.ranges.extend(host.addresses.first().map(|it| (*it, place)))
                }
                Identity::Domain => index.domains.push(place),
                Identity::Address | Identity::Opaque => {}
            }
        }
        index
    }

    fn locate(&self, call: &Call) -> Result<Located<Party>, &'static str> {
        let requests = flow_of(call)?.requests();
        let ((source, from), (mut destination, to)) =
            (self.find(&call.from)?, self.find(&call.to)?);
        if !self.rules.hosts.is_pair(&source, &destination) {
            return Err("no rule has a say within one host, or between two outside addresses");
        }
        // If only a rule for its domain name allows the call, count it as a call to that name.
        if let Some(domain) = call.domain.as_ref().map(|it| it.to_lowercase()) {
            let parties = self.domains.iter().map(|place| self.rules.hosts.party(*place));
            let mut named = parties.filter(|it| glob_matches(&it.to_string(), &domain));
            let is_allowed = |to: &Party| {
                Outcome::of(&self.rules.allowed_in_full(&source, to), &requests) == Outcome::Allowed
            };
            if !is_allowed(&destination) {
                destination = named.find(is_allowed).unwrap_or(destination);
            }
        }
        Ok(Located { source, destination, names: [from, to], requests })
    }

    /// Finds one end of a call, and the name to show for it. An outside address is found as the
    /// range that holds it.
    fn find(&self, text: &str) -> Result<(Party, String), &'static str> {
        let address = text.parse::<IpAddr>().ok();
        let name = address.map_or_else(|| text.to_owned(), |it| it.to_string());
        if let Some(place) = self.workloads.get(&name) {
            let party = self.rules.hosts.party(*place);
            return Ok((party.clone(), party.to_string()));
        }
        let range = address.and_then(|it| self.ranges.range(..=it).next_back());
        let (_, place) =
            range.ok_or("an end is neither an address nor one of the PCE's workloads")?;
        Ok((self.rules.hosts.party(*place), name))
    }
}

fn flow_of(call: &Call) -> Result<Flow, &'static str> {
    Ok(Flow {
        protocol: parse_protocol(call.protocol.as_deref().unwrap_or_default())?,
        port: call.port,
        icmp_type: call.icmp_type,
        icmp_code: None,
        network: if call.non_corporate { Network::NonCorporate } else { Network::Corporate },
    })
}

impl IllumioSystem {
    /// Marks the traffic on the map. It is judged by the policy after the plan, or by `version` if
    /// the plan changes nothing.
    pub fn mark_traffic(
        &self,
        map: &mut Map,
        part: &Part,
        version: PolicyVersion,
        evidence: &Evidence,
    ) -> Result<()> {
        let [rules] = match self.forecast(&part.block, &part.resources, &mut Review::default())? {
            Some(forecast) => [forecast.after],
            None => {
                let estate = Estate::load(&self.connect(&part.block)?, version)?;
                Rulebook::of_versions([&estate], Vec::new())
            }
        };
        map.mark_traffic(&rules, evidence);
        Ok(())
    }
}
