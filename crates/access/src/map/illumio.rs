//! The map of a PCE: workloads that the policy treats alike are one node.

use std::collections::{BTreeMap, BTreeSet};

use palisade_illumio::reach::{Effect, Estate, Outcome, Party, Ports, Survey, Verdict, parties};

use super::{Access, Edge, Fallback, Finding, FindingKind, Map, Node};
use crate::flows::{deciding_rules, explain};

const MEMBERS_SHOWN: usize = 50;

/// What the survey has shown of each allow rule, by href and name.
#[derive(Default)]
struct Usage {
    overruled: BTreeSet<(String, String)>,
    effective: BTreeSet<(String, String)>,
    opens_all_ports: BTreeMap<(String, String), usize>,
}

pub fn draw(estate: &Estate, version: &str) -> Map {
    let parties = parties(&[estate]);
    let survey =
        Survey::new(estate, parties.iter().map(|it| it.examples.first().cloned().flatten()));
    let (mut edges, mut usage) = (Vec::new(), Usage::default());
    for (source, caller) in parties.iter().enumerate() {
        for (destination, _) in parties.iter().enumerate().filter(|(_, it)| caller.can_call(it)) {
            let cuts = survey.cuts(source, destination);
            if cuts.is_empty() {
                continue;
            }
            let pieces = Ports::between(cuts).into_iter();
            let verdicts: Vec<_> = pieces
                .filter_map(|it| Some((it, survey.verdict(source, destination, it)?)))
                .collect();
            usage.record(&verdicts, destination);
            edges.extend(edge(source, destination, &verdicts));
        }
    }
    let idle = survey.idle_rules().into_iter().map(|(href, name, cause)| Finding {
        kind: FindingKind::Void,
        text: format!("A rule of {name} ({href}) {cause}."),
        node: None,
    });
    let mut findings: Vec<_> = idle.chain(usage.findings()).collect();
    findings.sort();
    Map {
        title: format!("Illumio's {version} policy"),
        noun: "groups",
        nodes: parties.iter().map(node).collect(),
        edges,
        findings,
        notes: Vec::new(),
    }
}

fn node(party: &Party) -> Node {
    let mode = party.examples.iter().flatten().find_map(|it| it.mode());
    let fallback = match mode {
        Some("full") => Fallback {
            access: Access::Denied,
            reason: "No rule allows it, and an end is in full enforcement.",
        },
        _ => Fallback {
            access: Access::Allowed,
            reason: "No rule applies, and neither end is in full enforcement.",
        },
    };
    let mut members: Vec<_> = party.members.iter().take(MEMBERS_SHOWN).cloned().collect();
    members.extend(
        (party.members.len() > MEMBERS_SHOWN).then(|| format!("{} in all", party.members.len())),
    );
    Node {
        name: party.name.clone(),
        detail: format!(
            "Enforcement: {}. Members: {}.",
            mode.unwrap_or("none"),
            members.join(", ")
        ),
        wildcards: Vec::new(),
        fallback,
    }
}

fn edge(source: usize, destination: usize, verdicts: &[(Ports, Verdict)]) -> Option<Edge> {
    verdicts.iter().find(|(_, it)| !it.matches.is_empty())?;
    let mut by_reason: BTreeMap<_, Vec<_>> = BTreeMap::new();
    verdicts.iter().for_each(|(ports, it)| by_reason.entry(explain(it)).or_default().push(*ports));
    let words = |ports: &[Ports]| Ports::describe(ports, verdicts.len());
    let open: Vec<_> =
        verdicts.iter().filter(|(_, it)| it.outcome != Outcome::Blocked).map(|it| it.0).collect();
    let access = match () {
        () if open.is_empty() => Access::Denied,
        () if verdicts.iter().all(|(_, it)| it.outcome == Outcome::Allowed) => Access::Allowed,
        () => Access::Partial,
    };
    let reasons =
        by_reason.iter().map(|(reason, ports)| format!("{}: {reason}.", words(ports))).collect();
    Some(Edge { source, destination, access, label: words(&open), reasons })
}

impl Usage {
    fn record(&mut self, verdicts: &[(Ports, Verdict)], destination: usize) {
        let mut pieces_matched = BTreeMap::new();
        for (_, verdict) in verdicts {
            let is_overruled =
                verdict.outcome == Outcome::Blocked && deciding_rules(verdict).next().is_some();
            for rule in verdict.matches.iter().filter(|it| it.effect == Effect::Allow) {
                let key = (rule.href.clone(), rule.name.clone());
                if is_overruled { &mut self.overruled } else { &mut self.effective }
                    .insert(key.clone());
                *pieces_matched.entry(key).or_insert(0) += 1;
            }
        }
        let everywhere = pieces_matched.into_iter().filter(|(_, count)| *count == verdicts.len());
        self.opens_all_ports.extend(everywhere.map(|(rule, _)| (rule, destination)));
    }

    fn findings(&self) -> impl Iterator<Item = Finding> {
        let finding = |kind, (href, name): &(String, String), says, node| Finding {
            kind,
            text: format!("A rule of {name} ({href}) {says}."),
            node,
        };
        let shadowed = self.overruled.difference(&self.effective).map(move |it| {
            finding(FindingKind::Shadowed, it, "is overruled wherever it applies", None)
        });
        let wide = self.opens_all_ports.iter().map(move |(it, node)| {
            finding(FindingKind::AllowAll, it, "allows all ports", Some(*node))
        });
        shadowed.chain(wide)
    }
}
