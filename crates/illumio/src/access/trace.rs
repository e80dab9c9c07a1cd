//! How the VENs at both ends decide on a flow, and by which rules.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use palisade_access::{Example, Reason, Requests, Value};
use serde::Serialize;

use super::Rulebook;
use super::hosts::{Identity, Party};
use super::machine::Mode;
use super::ports::{OFF_NETWORK, PORT};
use super::statements::Effect;

#[derive(Serialize)]
pub(super) struct Trace {
    pub source: Decision,
    pub destination: Decision,
    /// Every rule that describes the flow, strongest first.
    pub matches: Vec<Match>,
    /// The behaviour that the outcome depends on, and that Illumio does not document.
    pub assumptions: BTreeSet<Assumption>,
}

/// What one end does with the flow, if the conditions of its rules are met.
#[derive(Serialize)]
pub(super) struct Decision {
    pub name: String,
    /// `None` if the host has no VEN, or a suspended one.
    pub mode: Option<Mode>,
    pub blocks: bool,
    /// The href of the rule that decides; `None` where the mode alone does.
    pub rule: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Match {
    pub effect: Effect,
    pub href: String,
    /// The name of its rule set, or of the boundary.
    pub name: String,
    pub description: String,
    /// Whether the rule reaches the source's VEN, and the destination's.
    pub binds: [bool; 2],
    /// What it requires beyond what was asked.
    pub condition: Option<String>,
    #[serde(skip)]
    assumptions: BTreeSet<Assumption>,
    #[serde(skip)]
    pub rule: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Assumption {
    BothEndsMustPass,
    ActorsAddUp,
    ScopesSpareIpLists,
    AddressesBindNoVen,
    BindingsCarryVirtualServices,
}

impl Rulebook {
    pub(super) fn trace(&self, source: &Party, destination: &Party, asked: &Requests) -> Trace {
        let mut by_rule = BTreeMap::<_, Vec<_>>::new();
        for clause in self.between(source, destination) {
            if asked.and(&clause.requests).is_empty() != Ok(true) {
                by_rule.entry(clause.rule).or_default().push(clause);
            }
        }
        let mut matches = Vec::new();
        for (rule, clauses) in by_rule {
            let covered = Requests::union_of(clauses.iter().map(|it| it.requests.clone()));
            let summary = &self.rules[rule];
            matches.push(Match {
                effect: summary.effect,
                href: summary.href.clone(),
                name: summary.name.clone(),
                description: summary.description.clone(),
                binds: [0, 1].map(|end| clauses.iter().any(|it| it.binds[end])),
                condition: condition(&covered, asked),
                assumptions: clauses
                    .iter()
                    .map(|it| &it.assumptions)
                    .min_by_key(|it| it.len())
                    .cloned()
                    .unwrap_or_default(),
                rule,
            });
        }
        matches.sort_by_key(|it| (it.effect, it.condition.is_some(), it.assumptions.len()));

        let decide_both = |applies: fn(&Match, usize) -> bool| {
            [(0, source), (1, destination)]
                .map(|(end, party)| self.decide(party, matches.iter().find(|it| applies(it, end))))
        };
        let blocks = |decisions: &[Decision; 2]| decisions.iter().any(|it| it.blocks);
        let decisions = decide_both(|it, end| it.binds[end]);
        let deciding = matches
            .iter()
            .filter(|it| decisions.iter().any(|end| end.rule.as_ref() == Some(&it.href)));
        let mut assumptions: BTreeSet<_> =
            deciding.flat_map(|it| it.assumptions.iter().copied()).collect();
        // Would the outcome differ if every rule reached both VENs?
        if blocks(&decide_both(|_, _| true)) != blocks(&decisions) {
            assumptions.insert(Assumption::AddressesBindNoVen);
        }
        let [source, destination] = decisions;
        if source.blocks != destination.blocks
            && source.mode.is_some()
            && destination.mode.is_some()
        {
            assumptions.insert(Assumption::BothEndsMustPass);
        }
        Trace { source, destination, matches, assumptions }
    }

    /// Explains the outcome of one request. A rule's condition counts as met only if `request` says
    /// so.
    pub(super) fn reason(&self, source: &Party, destination: &Party, request: &Example) -> Reason {
        let mut asked = Vec::new();
        for dimension in
            self.between(source, destination).iter().flat_map(|it| it.requests.dimensions())
        {
            asked.push(match request.get(dimension) {
                Some(Value::Number(number)) => dimension.within(*number..=*number),
                Some(Value::Flag(true)) => dimension.raised(),
                _ if *dimension == *PORT => Requests::all(),
                _ => dimension.raised().complement(),
            });
        }
        let trace = self.trace(source, destination, &Requests::intersection_of(asked));
        let mut objects: Vec<_> =
            trace.deciding().flat_map(|it| self.rules[it.rule].objects.iter().cloned()).collect();
        for party in [source, destination] {
            if let Identity::Workload(href) = &self.hosts.all[party.place].identity {
                objects.push(href.clone());
            }
        }
        Reason { text: trace.describe(), objects }
    }

    fn decide(&self, party: &Party, strongest: Option<&Match>) -> Decision {
        let mode = self.roles[party.place].mode;
        let is_enforcing = matches!(mode, Some(Mode::Selective | Mode::Full));
        let rule = if is_enforcing { strongest } else { None };
        Decision {
            name: party.to_string(),
            mode,
            blocks: rule.map_or(mode == Some(Mode::Full), |rule| rule.effect != Effect::Allow),
            rule: rule.map(|rule| rule.href.clone()),
        }
    }
}

impl Trace {
    pub fn is_blocked(&self) -> bool {
        self.source.blocks || self.destination.blocks
    }

    /// The rules behind the outcome: those of the blocking ends if it is blocked, else those of
    /// both.
    pub fn deciding(&self) -> impl Iterator<Item = &Match> {
        let ends = [&self.destination, &self.source]
            .into_iter()
            .filter(|end| end.blocks == self.is_blocked());
        ends.filter_map(|end| self.matches.iter().find(|it| Some(&it.href) == end.rule.as_ref()))
    }

    pub fn describe(&self) -> String {
        let verb = if self.is_blocked() { "blocked" } else { "allowed" };
        let mut text = match self.deciding().next() {
            Some(Match { name, href, condition: Some(condition), .. }) => {
                format!("{verb} by {name} ({href}), only if {condition}")
            }
            Some(Match { name, href, .. }) => format!("{verb} by {name} ({href})"),
            None if self.is_blocked() => "blocked, since no rule allows it".into(),
            None => "allowed, since neither end is in full enforcement".into(),
        };
        for assumption in &self.assumptions {
            text += &format!(", assuming that {assumption}");
        }
        text
    }
}

/// In words, what a request in `asked` must also meet to be in `covered`. `None` if all of them
/// are.
fn condition(covered: &Requests, asked: &Requests) -> Option<String> {
    if asked.without(covered).is_empty() == Ok(true) {
        return None;
    }
    let others =
        covered.dimensions().into_iter().filter(|it| ![&*PORT, &*OFF_NETWORK].contains(it));
    let statements: Vec<_> = others.map(|it| it.name()).collect();
    Some(if statements.is_empty() {
        "the ICMP type is one that the service names".into()
    } else {
        statements.join("; ")
    })
}

impl fmt::Display for Assumption {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::BothEndsMustPass => "a flow must pass at both ends",
            Self::ActorsAddUp => "workloads, IP lists and virtual services on one side of a rule add to its labels",
            Self::ScopesSpareIpLists => "a scope does not narrow an IP list",
            Self::AddressesBindNoVen => "a rule that names a workload only by its address does not reach that workload's VEN",
            Self::BindingsCarryVirtualServices => "a virtual service stands for its bound workloads, on its own ports",
        })
    }
}
