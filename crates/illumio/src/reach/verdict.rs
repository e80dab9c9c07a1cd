//! What the VENs at the two ends make of the rules that describe a flow.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use super::{Effect, Endpoint, Estate, Flow, Match};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Allowed,
    Blocked,
    /// It turns on the `condition` of a rule.
    Depends,
}

#[derive(Debug, Serialize)]
pub struct Verdict {
    pub outcome: Outcome,
    pub source: Decision,
    pub destination: Decision,
    /// Every rule that describes the flow, strongest first.
    pub matches: Vec<Match>,
    /// What the outcome rests on that Illumio does not document.
    pub assumptions: BTreeSet<Assumption>,
}

/// What one end does with the flow, if the conditions of its rules are met.
#[derive(Debug, Serialize)]
pub struct Decision {
    pub name: String,
    /// The enforcement mode; `None` without a VEN at work.
    pub mode: Option<String>,
    pub blocks: bool,
    /// The href of the rule that decides; `None` where the mode alone does.
    pub rule: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Assumption {
    BothEndsMustPass,
    ActorsAddUp,
    ScopesSpareIpLists,
    AddressesBindNoVen,
    BindingsCarryVirtualServices,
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

impl Estate {
    pub fn verdict(&self, flow: &Flow) -> Verdict {
        judge(flow, self.matches(flow))
    }
}

/// `matches` are the rules that describe the flow, strongest first.
pub(super) fn judge(flow: &Flow, matches: Vec<Match>) -> Verdict {
    let decide_both = |counts: &dyn Fn(&Match, bool) -> bool| {
        let among =
            |end: fn([bool; 2]) -> bool| matches.iter().find(|it| counts(it, end(it.binds)));
        [
            decide(&flow.source, among(|[source, _]| source)),
            decide(&flow.destination, among(|[_, destination]| destination)),
        ]
    };
    let blocks = |decisions: &[Decision; 2]| decisions.iter().any(|decision| decision.blocks);
    // The most and the least that conditional rules can let through.
    let [open, shut] = [true, false].map(|allows| {
        blocks(&decide_both(&|it, binds| {
            binds && (it.condition.is_none() || (it.effect == Effect::Allow) == allows)
        }))
    });
    let decisions = decide_both(&|_, binds| binds);

    let deciding = matches
        .iter()
        .filter(|it| decisions.iter().any(|decision| decision.rule.as_ref() == Some(&it.href)));
    let mut assumptions: BTreeSet<_> =
        deciding.flat_map(|it| it.assumptions.iter().copied()).collect();
    if blocks(&decide_both(&|_, _| true)) != blocks(&decisions) {
        assumptions.insert(Assumption::AddressesBindNoVen);
    }
    let [source, destination] = decisions;
    if source.blocks != destination.blocks && source.mode.is_some() && destination.mode.is_some() {
        assumptions.insert(Assumption::BothEndsMustPass);
    }
    let outcome = match (open, shut) {
        (true, _) => Outcome::Blocked,
        (_, false) => Outcome::Allowed,
        _ => Outcome::Depends,
    };
    Verdict { outcome, source, destination, matches, assumptions }
}

fn decide(end: &Endpoint, strongest: Option<&Match>) -> Decision {
    let mode = end.mode();
    let rule = strongest.filter(|_| matches!(mode, Some("selective" | "full")));
    Decision {
        name: end.name(),
        mode: mode.map(str::to_owned),
        blocks: rule.map_or(mode == Some("full"), |rule| rule.effect != Effect::Allow),
        rule: rule.map(|rule| rule.href.clone()),
    }
}
