//! Which rules describe a flow.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;
use serde::Serialize;

use super::statements::{Side, Statement};
use super::{Assumption, Endpoint, Estate};
use crate::estate::{Binding, Workload};
use crate::href;
use crate::policy::{IpRange, Scope, Target, VirtualService, void};
use crate::references::LabelRef;

pub struct Flow<'a> {
    pub source: Endpoint<'a>,
    pub destination: Endpoint<'a>,
    /// The IANA protocol number.
    pub protocol: u8,
    pub port: u16,
}

/// In the order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    OverrideDeny,
    Allow,
    Deny,
    Boundary,
}

/// A rule that describes the flow.
#[derive(Clone, Debug, Serialize)]
pub struct Match {
    pub effect: Effect,
    pub href: String,
    /// The name of its rule set, or of the boundary.
    pub name: String,
    pub description: String,
    /// Whether the source's and the destination's VENs get it: not one that it names only by address.
    pub binds: [bool; 2],
    /// What it requires beyond addresses and ports.
    pub condition: Option<&'static str>,
    #[serde(skip)]
    pub(super) assumptions: BTreeSet<Assumption>,
}

/// One way in which a side selects an endpoint.
struct Hit<'a> {
    /// The labels that must lie in the scope; `None` for an address in an IP list.
    labels: Option<&'a [LabelRef]>,
    is_itself: bool,
    through: Option<(&'a VirtualService, &'a Binding)>,
}

impl Estate {
    /// Every enabled rule and boundary that describes the flow on a corporate network, strongest first.
    pub fn matches(&self, flow: &Flow) -> Vec<Match> {
        self.matches_among(&self.statements().collect::<Vec<_>>(), flow)
    }

    pub(super) fn matches_among<'a>(
        &self,
        statements: impl IntoIterator<Item = &'a Statement<'a>>,
        flow: &Flow,
    ) -> Vec<Match> {
        let mut matches: Vec<_> =
            statements.into_iter().filter_map(|it| self.try_match(it, flow)).collect();
        matches.sort_by_key(|it| (it.effect, it.condition, it.assumptions.len()));
        matches
    }

    /// False only if the statement describes no flow with `end` as its provider, or as its consumer.
    pub(super) fn may_select(&self, statement: &Statement, provides: bool, end: &Endpoint) -> bool {
        let [consumers, providers] = &statement.sides;
        self.hits(if provides { providers } else { consumers }, end).iter().any(|hit| {
            let scoped = hit.labels.filter(|_| provides || !statement.is_extra_scope);
            statement.scopes.iter().any(|scope| self.share_scope(scope, scoped.into_iter()))
        })
    }

    fn try_match(&self, statement: &Statement, flow: &Flow) -> Option<Match> {
        let [consumers, providers] = &statement.sides;
        let offers = self.hits(providers, &flow.destination).into_iter().filter_map(|hit| {
            let condition = match hit.through {
                Some((service, binding)) => self.offers(service, binding, flow),
                None => {
                    statement.services.iter().filter_map(|service| self.covers(service, flow)).min()
                }
            };
            Some((hit, condition?))
        });
        let offers: Vec<_> = offers.collect();
        let sources =
            if offers.is_empty() { Vec::new() } else { self.hits(consumers, &flow.source) };
        let clashes = void::clashes(&statement.scoped, statement.scopes, |href| {
            Some(self.selection(href)?.0)
        });
        let scopes = statement
            .scopes
            .iter()
            .zip(clashes)
            .filter(|(_, clash)| clash.is_none())
            .map(|(scope, _)| scope);

        let mut ways = Vec::new();
        for scope in scopes {
            for ((destination, condition), source) in
                offers.iter().flat_map(|offer| sources.iter().map(move |it| (offer, it)))
            {
                let scoped =
                    [source.labels.filter(|_| !statement.is_extra_scope), destination.labels];
                if self.share_scope(scope, scoped.into_iter().flatten()) {
                    ways.push((*condition, [source, destination], scope));
                }
            }
        }
        let (condition, hits, scope) = *ways.iter().min_by_key(|(condition, hits, _)| {
            (*condition, hits.iter().filter(|it| !it.is_itself).count())
        })?;
        let is_mixed = |side: &Side| {
            side.labels().next().is_some() && side.labels().count() < side.targets.len()
        };
        let assumptions = [
            (statement.sides.iter().any(is_mixed), Assumption::ActorsAddUp),
            (
                hits.iter().any(|hit| hit.labels.is_none()) && scope.members().next().is_some(),
                Assumption::ScopesSpareIpLists,
            ),
            (
                hits.iter().any(|hit| hit.through.is_some()),
                Assumption::BindingsCarryVirtualServices,
            ),
        ];
        Some(Match {
            effect: statement.effect,
            href: statement.draft.identity.href.clone(),
            name: statement.name.to_owned(),
            description: statement.description.to_owned(),
            binds: [
                ways.iter().any(|(_, [it, _], _)| it.is_itself),
                ways.iter().any(|(_, [_, it], _)| it.is_itself),
            ],
            condition: condition
                .or(statement.needs_certificates.then_some("both hosts have machine certificates")),
            assumptions: assumptions
                .into_iter()
                .filter_map(|(applies, assumption)| applies.then_some(assumption))
                .collect(),
        })
    }

    fn hits<'a>(&'a self, side: &Side, end: &Endpoint<'a>) -> Vec<Hit<'a>> {
        let objects = self.objects();
        let by_labels = |labels: &[LabelRef]| {
            side.targets.iter().any(|(target, _)| target.actors == "ams")
                || (side.labels().next().is_some() && self.carries(labels, side.labels()))
        };
        let selects = |workload: &Workload| {
            let is_named = |(target, _): &(&Target, bool)| {
                target.workload.as_ref().is_some_and(|it| it.href == workload.facts.identity.href)
            };
            side.targets.iter().any(is_named)
                || (!side.labels_skip_workloads && by_labels(&workload.placement.labels))
        };
        let mut hits = Vec::new();
        if let Some(workload) = end.workload {
            hits.extend(selects(workload).then_some(Hit {
                labels: Some(&workload.placement.labels),
                is_itself: true,
                through: None,
            }));
            let is_bound = |it: &&Binding| {
                it.workload.as_ref().is_some_and(|it| it.href == workload.facts.identity.href)
            };
            for binding in objects.bindings.iter().filter(is_bound) {
                let bound = binding
                    .virtual_service
                    .as_ref()
                    .map_or(String::new(), |it| href::draft(&it.href));
                let service = self.find(&objects.virtual_services, &bound).filter(|service| {
                    side.virtual_services.iter().any(|it| href::draft(it) == bound)
                        || (side.labels_select_services && by_labels(&service.labels))
                });
                hits.extend(service.map(|it| Hit {
                    labels: Some(&it.labels),
                    is_itself: true,
                    through: Some((it, binding)),
                }));
            }
        }
        if side.uses_subnets {
            let neighbours = objects
                .workloads
                .iter()
                .filter(|workload| shares_subnet(workload, &end.addresses) && selects(workload));
            hits.extend(neighbours.map(|it| Hit {
                labels: Some(&it.placement.labels),
                is_itself: false,
                through: None,
            }));
        }
        let mut lists = side
            .targets
            .iter()
            .filter_map(|(target, _)| self.find(&objects.ip_lists, &target.ip_list.as_ref()?.href));
        if lists.any(|list| end.addresses.iter().any(|address| holds(&list.ip_ranges, *address))) {
            hits.push(Hit { labels: None, is_itself: false, through: None });
        }
        hits
    }

    fn own_label<'a>(&self, labels: &'a [LabelRef], key: &str) -> Option<&'a str> {
        labels
            .iter()
            .map(|label| label.href.as_str())
            .find(|href| self.selection(href).is_some_and(|(own, _)| own == key))
    }

    /// Members of one key are alternatives, and every key must be met. An exclusion is met only by
    /// another label of its key.
    fn carries<'a>(
        &self,
        labels: &[LabelRef],
        members: impl Iterator<Item = (&'a str, bool)>,
    ) -> bool {
        let mut keys = BTreeMap::<_, Vec<_>>::new();
        for (member, excluded) in members {
            let Some((key, selected)) = self.selection(member) else { return false };
            keys.entry(key).or_default().push((selected, excluded));
        }
        keys.into_iter().all(|(key, members)| {
            let Some(own) = self.own_label(labels, key) else { return false };
            let among = |excluded: bool| {
                members
                    .iter()
                    .filter(move |it| it.1 == excluded)
                    .map(|(selected, _)| selected.contains(own))
            };
            !among(true).any(|it| it)
                && (among(false).next().is_none() || among(false).any(|it| it))
        })
    }

    /// A group in a scope makes one scope for each of its labels, so the ends must agree on it.
    fn share_scope<'a>(
        &self,
        scope: &Scope,
        ends: impl Iterator<Item = &'a [LabelRef]> + Clone,
    ) -> bool {
        let mut fixed = scope
            .members()
            .filter(|(_, excluded)| !excluded)
            .filter_map(|(member, _)| self.selection(member));
        ends.clone().all(|labels| self.carries(labels, scope.members()))
            && fixed.all(|(key, _)| {
                ends.clone()
                    .map(|labels| self.own_label(labels, key))
                    .collect::<BTreeSet<_>>()
                    .len()
                    <= 1
            })
    }
}

fn shares_subnet(workload: &Workload, addresses: &[IpAddr]) -> bool {
    let interfaces = workload.host.interfaces.iter().filter(|interface| interface.cidr_block > 0);
    let mut subnets = interfaces
        .filter_map(|it| IpNet::new(it.address.parse().ok()?, it.cidr_block.try_into().ok()?).ok());
    subnets.any(|subnet| addresses.iter().any(|address| subnet.contains(address)))
}

pub(super) fn holds(ranges: &[IpRange], address: IpAddr) -> bool {
    let spans = |range: &&IpRange| match (
        range.from_ip.parse::<IpNet>(),
        range.from_ip.parse::<IpAddr>(),
    ) {
        (Ok(block), _) => block.contains(&address),
        (_, Ok(first)) => (first..=range.to_ip.parse().unwrap_or(first)).contains(&address),
        _ => false,
    };
    let mut spanning = ranges.iter().filter(spans).peekable();
    spanning.peek().is_some() && spanning.all(|range| !range.exclusion)
}
