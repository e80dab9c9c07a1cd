//! The seen calls that a plan would break.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::{CallReport, Evidence, Located, Observable, Traffic, may_hold_any};
use crate::guardrails::Certainty;
use crate::review::{Forecast, Part, Review, System};
use crate::{Outcome, Requests};

#[derive(Default, Serialize)]
pub struct Breakage {
    /// Each list of calls has the busiest first.
    pub breaks: Vec<CallReport>,
    /// The plan refuses some of the requests that the call may have been, or the answer is in
    /// doubt.
    pub may_break: Vec<CallReport>,
    /// Declared upstreams that the plan refuses, and that were never seen.
    pub declared: Vec<CallReport>,
    /// The resources whose effect on calls cannot be told.
    pub unknown: BTreeSet<String>,
    /// The parties that lose access, and whose calls no source reports.
    pub without_evidence: BTreeSet<String>,
    /// The calls that the policy does not apply to.
    pub not_judged: Vec<CallReport>,
    pub sources: Vec<String>,
}

impl Breakage {
    /// Whether the plan may break a call. A change of unknown effect counts as one that may.
    pub fn may_break_any(&self) -> bool {
        !(self.breaks.is_empty() && self.may_break.is_empty() && self.unknown.is_empty())
    }

    /// Adds the effect of one server's part of a plan. `bears_on_calls` tells whether a resource
    /// type can affect calls at all.
    pub fn add_part<S: System<Policy: Observable>>(
        &mut self,
        system: &S,
        part: &Part,
        evidence: &Evidence,
        bears_on_calls: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let mut gaps = Review::default();
        if let Some(forecast) = system.forecast(&part.block, &part.resources, &mut gaps)? {
            self.add_forecast(&forecast, evidence);
        }
        let changes = part.unknown.iter().chain(&gaps.changes);
        self.unknown.extend(changes.flat_map(|it| it.resources.iter().cloned()));
        for written in part.resources.iter().filter(|it| !bears_on_calls(&it.resource.type_name)) {
            self.unknown.remove(&written.resource.address);
        }
        Ok(())
    }

    pub fn add_forecast<P: Observable>(&mut self, forecast: &Forecast<P>, evidence: &Evidence) {
        let Forecast { before, after, .. } = forecast;
        let traffic = Traffic::of(before, evidence);
        let alternative = forecast.alternative.as_ref();
        let alternative = alternative.map(|(it, statement)| (it, it[0].locator(), statement));
        for call in &traffic.calls {
            if !call.seen.may_have_passed() && !call.seen.is_only_declared() {
                continue;
            }
            let (certainty, reason) = match (loss([before, after], &call.at), &alternative) {
                (Some(loss), _) => loss,
                (None, Some(([before, after], locate, statement)))
                    if locate(&call.seen.call)
                        .is_ok_and(|at| loss([before, after], &at).is_some()) =>
                {
                    (Certainty::Unsure, format!("it depends on whether {statement}"))
                }
                (None, _) => continue,
            };
            let list = match certainty {
                _ if call.seen.is_only_declared() => &mut self.declared,
                Certainty::Sure => &mut self.breaks,
                Certainty::Unsure => &mut self.may_break,
            };
            list.push(traffic.report(call, reason));
        }
        self.breaks.sort_by_key(|it| Reverse(it.count));
        self.may_break.sort_by_key(|it| Reverse(it.count));
        self.unknown.extend(forecast.unproved.keys().cloned());
        self.note_unwitnessed([before, after], &traffic.witnessed());
        self.not_judged.extend(traffic.strays);
    }

    fn note_unwitnessed<P: Observable>(&mut self, versions: [&P; 2], witnessed: &BTreeSet<String>) {
        for path in P::paths(&versions).unwrap_or_default() {
            let [before, after] = versions.map(|it| it.allowed(&path.pair.0, &path.pair.1));
            if may_hold_any(&before.without(&after)) {
                let parties = path.source.members.iter().chain(&path.destination.members);
                let names =
                    parties.filter(|it| versions[0].can_report(it)).map(|it| it.to_string());
                self.without_evidence.extend(names.filter(|it| !witnessed.contains(it)));
            }
        }
    }
}

/// If the plan may take away the call's access: how certain that is, and why.
fn loss<P: Observable>(versions: [&P; 2], at: &Located<P::Party>) -> Option<(Certainty, String)> {
    let [before, after] = versions.map(|it| it.allowed(&at.source, &at.destination));
    let lost = at.requests.and(&before.without(&after));
    if !may_hold_any(&lost) {
        return None;
    }
    let example = lost.example().ok().flatten().unwrap_or_default();
    let reason = versions[1].explain(&at.source, &at.destination, &example).text;
    let reason = format!("after the plan it is {reason}");
    Some(match Outcome::of(&after, &at.requests) {
        Outcome::Denied => (Certainty::Sure, reason),
        _ => (Certainty::Unsure, format!("{reason}; {}", uncertainty(&after))),
    })
}

fn uncertainty(allowed: &Requests) -> String {
    match allowed.doubts().first() {
        Some(doubt) => format!("it depends on whether {doubt}"),
        None => "the evidence does not tell enough of the request".into(),
    }
}
