//! The rules of one version, worked out for every host.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

use palisade_access::{
    Dimension, Example, Path, Policy, Reason, Requests, Sample, Secrets, TooManyPaths,
};

use super::classes::{self, Grain};
use super::hosts::{Host, Hosts, Identity, Party};
use super::machine::Mode;
use super::selection::{HostSelector, Selected, Way};
use super::statements::{Effect, Members, Side, Statement};
use super::trace::Assumption;
use super::{Estate, ports};

/// The number of a set of hosts that one side of some rule selects.
pub(super) type Group = usize;

pub struct Rulebook {
    pub(super) hosts: Arc<Hosts>,
    /// Indexed by the host's place.
    pub(super) roles: Vec<Roles>,
    /// By the providers' group, then by the consumers'.
    pub(super) clauses: BTreeMap<Group, HashMap<Group, Vec<Clause>>>,
    pub(super) rules: Vec<RuleSummary>,
}

/// How the rules see one host: its mode, and the groups of consumers and providers that it is in.
#[derive(Clone, Default)]
pub(super) struct Roles {
    pub mode: Option<Mode>,
    pub consumer_in: Vec<Group>,
    pub provider_in: Vec<Group>,
}

/// What one rule says of the calls from one group to another.
pub(super) struct Clause {
    /// The rule's index in [`Rulebook::rules`].
    pub rule: usize,
    pub requests: Requests,
    /// Whether the rule reaches the source's VEN, and the destination's. It does not reach a host
    /// that it selects only by address.
    pub binds: [bool; 2],
    pub assumptions: BTreeSet<Assumption>,
}

pub(super) struct RuleSummary {
    pub effect: Effect,
    pub key: String,
    pub href: String,
    /// The name of its rule set, or of the boundary.
    pub name: String,
    pub description: String,
    /// The keys of the rule and of every object that it refers to.
    pub objects: BTreeSet<String>,
    pub void: Option<Void>,
}

/// Why a rule has no effect.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Void {
    Scope,
    NoConsumer,
    NoProvider,
}

/// A [`Selected`] whose hosts have been given a group's number.
struct SidePart<'a> {
    group: Group,
    instance: Option<Vec<&'a str>>,
    way: Way,
}

/// Gives numbers to the groups of consumers, or of providers. Identical sides of rules are
/// evaluated once, and sides that select the same hosts share a number.
#[derive(Default)]
struct Groups<'a> {
    by_side: BTreeMap<(Side<'a>, Option<Members<'a>>), Arc<[SidePart<'a>]>>,
    by_hosts: HashMap<BTreeSet<usize>, Group>,
}

impl Rulebook {
    /// One rulebook for each version. They share one list of hosts, so that they can be compared.
    pub(super) fn of_versions<const N: usize>(
        versions: [&Estate; N],
        asked: Vec<Host>,
    ) -> [Self; N] {
        let hosts = Arc::new(Hosts::of(&versions, asked));
        versions.map(|estate| Self::new(estate, hosts.clone()))
    }

    fn new(estate: &Estate, hosts: Arc<Hosts>) -> Self {
        let selector = HostSelector::new(estate, &hosts);
        let (mut consumers, mut providers) = (Groups::default(), Groups::default());
        let (mut clauses, mut rules) = (BTreeMap::<_, HashMap<_, Vec<_>>>::new(), Vec::new());
        for statement in estate.statements() {
            let services = estate.covered_by(statement.services);
            let (mut has_consumer, mut has_provider) = (false, false);
            for scope in &statement.scopes {
                let callers = consumers.of(
                    &selector,
                    &statement.consumers,
                    if statement.is_extra_scope { None } else { Some(scope) },
                );
                let callees = providers.of(&selector, &statement.providers, Some(scope));
                has_consumer |= callers.iter().any(|it| !matches!(it.way, Way::Resolution { .. }));
                has_provider |= callees.iter().any(|it| !matches!(it.way, Way::Resolution { .. }));
                for (from, to) in
                    callers.iter().flat_map(|from| callees.iter().map(move |to| (from, to)))
                {
                    if let Some(clause) =
                        clause(&statement, rules.len(), &services, scope, [from, to])
                    {
                        clauses
                            .entry(to.group)
                            .or_default()
                            .entry(from.group)
                            .or_default()
                            .push(clause);
                    }
                }
            }
            let void = if statement.scopes.is_empty() {
                Some(Void::Scope)
            } else if !has_consumer {
                Some(Void::NoConsumer)
            } else if !has_provider {
                Some(Void::NoProvider)
            } else {
                None
            };
            rules.push(RuleSummary {
                effect: statement.effect,
                key: statement.key.to_owned(),
                href: statement.href.to_owned(),
                name: statement.name.to_owned(),
                description: statement.description.to_owned(),
                objects: estate.closure([statement.key.to_owned()]),
                void,
            });
        }
        let mode = |host: &Host| {
            if host.identity == Identity::Opaque {
                Some(Mode::Full)
            } else {
                host.machine(estate)?.mode()
            }
        };
        let mut roles: Vec<_> =
            hosts.all.iter().map(|host| Roles { mode: mode(host), ..Roles::default() }).collect();
        for (group, members) in consumers.into_ordered() {
            for host in members {
                roles[host].consumer_in.push(group);
            }
        }
        for (group, members) in providers.into_ordered() {
            for host in members {
                roles[host].provider_in.push(group);
            }
        }
        Self { hosts, roles, clauses, rules }
    }

    /// The clauses that concern two hosts.
    pub(super) fn between(&self, source: &Party, destination: &Party) -> Vec<&Clause> {
        let (from, to) =
            (&self.roles[source.place].consumer_in, &self.roles[destination.place].provider_in);
        let by_consumer = to.iter().filter_map(|group| self.clauses.get(group));
        by_consumer
            .flat_map(|clauses| from.iter().filter_map(|group| clauses.get(group)))
            .flatten()
            .collect()
    }

    /// The requests that a VEN in this mode lets through. Override deny rules come first, then
    /// allow rules, then deny rules and boundaries.
    pub(super) fn passed_by<'a>(
        &self,
        mode: Option<Mode>,
        clauses: impl Iterator<Item = &'a Clause> + Clone,
    ) -> Requests {
        let with = |effects: &[Effect]| {
            let chosen = clauses.clone().filter(|it| effects.contains(&self.rules[it.rule].effect));
            Requests::union_of(chosen.map(|it| it.requests.clone()))
        };
        let unless_allowed = match mode {
            Some(Mode::Full) => Requests::none(),
            Some(Mode::Selective) => with(&[Effect::Deny, Effect::Boundary]).complement(),
            Some(Mode::Idle | Mode::VisibilityOnly) | None => return Requests::all(),
        };
        with(&[Effect::Allow]).or(&unless_allowed).without(&with(&[Effect::OverrideDeny]))
    }
}

impl Policy for Rulebook {
    type Party = Party;

    fn paths(versions: &[&Self]) -> Result<Vec<Path<Party>>, TooManyPaths> {
        let everyone: Vec<_> = (0..versions.first().map_or(0, |it| it.roles.len())).collect();
        classes::paths(versions, [&everyone, &everyone], Grain::ByRole)
    }

    fn allowed(&self, source: &Party, destination: &Party) -> Requests {
        let clauses = self.between(source, destination);
        let at = |end: usize, party: &Party| {
            self.passed_by(
                self.roles[party.place].mode,
                clauses.iter().copied().filter(move |it| it.binds[end]),
            )
        };
        at(0, source).and(&at(1, destination))
    }

    fn explain(&self, source: &Party, destination: &Party, request: &Example) -> Reason {
        self.reason(source, destination, request)
    }

    fn sample(&self, example: &Example, _: Secrets) -> Sample {
        ports::sample(example)
    }

    fn ordinary_requests(&self) -> Vec<Requests> {
        ports::ordinary()
    }

    fn itemised(&self) -> Option<Dimension> {
        Some(ports::PORT.clone())
    }

    fn plainest_item(&self, items: &RangeInclusive<u32>) -> u32 {
        ports::plainest(items)
    }

    fn describe_items(&self, ranges: &[RangeInclusive<u32>]) -> String {
        ports::describe(ranges)
    }
}

impl<'a> Groups<'a> {
    fn of(
        &mut self,
        selector: &HostSelector<'a>,
        side: &Side<'a>,
        scope: Option<&Members<'a>>,
    ) -> Arc<[SidePart<'a>]> {
        let parts = self.by_side.entry((side.clone(), scope.cloned())).or_insert_with(|| {
            let part = |Selected { hosts, instance, way }| {
                let next = self.by_hosts.len();
                SidePart { group: *self.by_hosts.entry(hosts).or_insert(next), instance, way }
            };
            selector.select(side, scope).into_iter().map(part).collect()
        });
        parts.clone()
    }

    fn into_ordered(self) -> BTreeMap<Group, BTreeSet<usize>> {
        self.by_hosts.into_iter().map(|(hosts, group)| (group, hosts)).collect()
    }
}

/// What a rule says of the calls from one part to another. `None` if it says nothing, as when the
/// two lie in different scopes.
fn clause(
    statement: &Statement,
    rule: usize,
    services: &Requests,
    scope: &Members,
    parts: [&SidePart; 2],
) -> Option<Clause> {
    let [from, to] = parts;
    if from.instance.is_some() && to.instance.is_some() && from.instance != to.instance {
        return None;
    }
    let ports = if let Way::Service(offered) = &to.way { offered } else { services };
    let mut requests = ports.and(&statement.conditions);
    for part in parts {
        match &part.way {
            Way::Resolution { only_for_denies: true, .. } if statement.effect == Effect::Allow => {
                return None;
            }
            Way::Resolution { doubt, .. } | Way::Doubted(doubt) => requests = requests.and(doubt),
            _ => {}
        }
    }
    let is_listed = |part: &&SidePart| part.instance.is_none() && matches!(part.way, Way::Address);
    let mut assumptions = BTreeSet::new();
    if statement.consumers.is_mixed() || statement.providers.is_mixed() {
        assumptions.insert(Assumption::ActorsAddUp);
    }
    if parts.iter().any(is_listed) && !scope.is_empty() {
        assumptions.insert(Assumption::ScopesSpareIpLists);
    }
    if parts.iter().any(|it| matches!(it.way, Way::Service(_))) {
        assumptions.insert(Assumption::BindingsCarryVirtualServices);
    }
    Some(Clause {
        rule,
        requests,
        binds: parts.map(|it| matches!(it.way, Way::Itself | Way::Service(_) | Way::Doubted(_))),
        assumptions,
    })
}
