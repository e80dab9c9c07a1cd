//! Traffic on a map.

use palisade_output::counted;

use std::collections::{BTreeMap, BTreeSet};

use super::{Evidence, Observable, Traffic};
use crate::map::{Layer, LayerKind, Map, Mark, MarkKind};
use crate::{Outcome, listed};

/// A mark lists at most this many kinds of request.
const MAX_LINES: usize = 20;

impl Map {
    /// Marks each seen call as used or refused. `policy` is the one that the map shows.
    pub fn mark_traffic<P: Observable>(&mut self, policy: &P, evidence: &Evidence) {
        let (traffic, finder) = (Traffic::of(policy, evidence), self.finder());
        let (mut marks, mut places) = (Vec::<Mark>::new(), BTreeMap::new());
        for call in traffic.calls.iter().filter(|it| !it.seen.is_only_declared()) {
            let (source, destination) = (&call.at.source, &call.at.destination);
            let outcome = Outcome::of(&policy.allowed(source, destination), &call.at.requests);
            let (kind, reason) = match outcome {
                Outcome::Denied => (MarkKind::Refused, "This policy refuses it."),
                _ if !call.seen.may_have_passed() => {
                    (MarkKind::Refused, "It was refused when it was seen.")
                }
                Outcome::Allowed => (MarkKind::Used, "This policy allows it."),
                _ => (MarkKind::Used, "The evidence does not tell whether this policy allows it."),
            };
            let report = traffic.report(call, reason);
            let [from, to] = [source, destination].map(|it| finder.node_of(&it.to_string()));
            let title = format!("{} => {}", report.source, report.destination);
            let place =
                *places.entry((title.clone(), kind == MarkKind::Used)).or_insert_with(|| {
                    marks.push(Mark::new(kind, title, Vec::new()).between(from, to));
                    marks.len() - 1
                });
            let lines = &mut marks[place].lines;
            if lines.len() < MAX_LINES {
                let evidence = listed(report.evidence.iter());
                lines.push(format!("{}. {reason} From {evidence}.", report.volume()));
            } else if lines.len() == MAX_LINES {
                lines.push("Rarer requests are not listed.".into());
            }
        }
        let (unknown, unused): (Vec<_>, Vec<_>) =
            policy.idle_grants(&traffic).into_iter().partition(|it| it.evidence.is_empty());
        for grant in unused {
            let lines = vec![format!("No call used it in {}.", listed(grant.evidence.iter()))];
            let [from, to] =
                grant.ends.each_ref().map(|names| names.iter().filter_map(|it| finder.node_of(it)));
            let [from, to] = [from, to].map(BTreeSet::from_iter);
            marks.push(Mark::new(MarkKind::Unused, grant.grant, lines).between(from, to));
        }

        let mut summary = traffic.describe_sources();
        if summary.is_empty() {
            summary.push("The traffic files hold nothing of this system.".into());
        }
        if !unknown.is_empty() {
            let names = listed(unknown.iter().map(|it| &it.grant));
            summary.push(format!("The evidence cannot tell whether these are used: {names}."));
        }
        if !traffic.strays.is_empty() {
            let calls = counted(traffic.strays.len(), "call");
            summary.push(format!("Not shown: {calls} in which this policy has no say."));
        }
        self.marks.append(&mut marks);
        self.layers.push(Layer { kind: LayerKind::Traffic, summary });
    }
}
