//! The map of a PCE: hosts that the policy treats alike are one node.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use palisade_access::map::{Edge, Fallback, Finding, FindingKind, Map, Node};
use palisade_access::{Class, Outcome, Policy, Requests};

use super::classes::{self, Grain};
use super::hosts::Party;
use super::machine::Mode;
use super::ports::{self, Network, PORT};
use super::rulebook::Void;
use super::statements::Effect;
use super::{Estate, PolicyVersion, Rulebook};

const MEMBERS_SHOWN: usize = 50;
/// Up to so many classes are drawn pair by pair. Beyond, a rule for many is one edge from a node for all.
const MAX_FINEST: usize = 40;

/// What the edges have shown of each allow rule, by its place among the rules.
#[derive(Default)]
struct Usage {
    overruled: BTreeSet<usize>,
    effective: BTreeSet<usize>,
    /// With a node that it opens.
    opens_all_ports: BTreeMap<usize, usize>,
}

/// The classes that have a node. Two with the same members share one.
#[derive(Default)]
struct Nodes {
    classes: Vec<Arc<Class<Party>>>,
    by_members: HashMap<Vec<usize>, usize>,
    by_address: HashMap<*const Class<Party>, usize>,
}

pub fn draw(estate: &Estate, version: PolicyVersion) -> Result<Map> {
    let [rules] = Rulebook::of_versions([estate], Vec::new());
    let everyone: Vec<_> = (0..rules.roles.len()).collect();
    let finest = classes::finest(&[&rules], &everyone);
    let grain = if finest.len() <= MAX_FINEST { Grain::Finest } else { Grain::ByRole };
    let paths = classes::paths(&[&rules], [&everyone, &everyone], grain)?;
    let mut nodes = Nodes::default();
    for class in &finest {
        nodes.place(class);
    }
    let (mut edges, mut usage, mut known) = (Vec::new(), Usage::default(), HashMap::new());
    for path in &paths {
        let (from, to) = &path.pair;
        let clauses = rules.between(from, to);
        if clauses.is_empty() {
            continue;
        }
        let (source, destination) = (nodes.place(&path.source), nodes.place(&path.destination));
        let modes = [from, to].map(|it| rules.roles[it.place].mode);
        let situation =
            (modes, clauses.iter().map(|it| std::ptr::from_ref(*it)).collect::<Vec<_>>());
        let like: &Edge = known
            .entry(situation)
            .or_insert_with(|| edge(&rules, from, to, destination, &mut usage));
        edges.push(Edge { source, destination, ..like.clone() });
    }
    let mut findings = usage.findings(&rules);
    findings.sort();
    Ok(Map {
        title: format!("Illumio's {} policy", version.word()),
        noun: "groups",
        nodes: nodes.finish(&rules, finest.len()),
        edges,
        findings,
        partial: !estate.caveats().is_empty(),
        notes: estate.caveats(),
    })
}

impl Nodes {
    fn place(&mut self, class: &Arc<Class<Party>>) -> usize {
        *self.by_address.entry(Arc::as_ptr(class)).or_insert_with(|| {
            *self
                .by_members
                .entry(class.members.iter().map(|it| it.place).collect())
                .or_insert_with(|| {
                    self.classes.push(class.clone());
                    self.classes.len() - 1
                })
        })
    }

    /// The first `finest` are the finest classes. Each of the others joins several of them.
    fn finish(&self, rules: &Rulebook, finest: usize) -> Vec<Node> {
        let mut wider = HashMap::<usize, Vec<usize>>::new();
        for (place, class) in self.classes.iter().enumerate().skip(finest) {
            for member in &class.members {
                wider.entry(member.place).or_default().push(place);
            }
        }
        let node = |(place, class): (usize, &Arc<Class<Party>>)| {
            let first = class.members.first().map_or(0, |it| it.place);
            let mode = rules.roles.get(first).and_then(|it| it.mode);
            let mut wildcards =
                wider.get(&first).filter(|_| place < finest).cloned().unwrap_or_default();
            wildcards.sort_by_key(|it| self.classes[*it].members.len());
            let (access, reason) = match mode {
                _ if place >= finest => (
                    Outcome::Unknown,
                    "This node joins several groups, each of which has its own verdict.",
                ),
                Some(Mode::Full) => {
                    (Outcome::Denied, "No rule allows it, and an end is in full enforcement.")
                }
                _ => (Outcome::Allowed, "No rule applies, and neither end is in full enforcement."),
            };
            let mut members: Vec<_> =
                class.members.iter().take(MEMBERS_SHOWN).map(ToString::to_string).collect();
            if class.members.len() > MEMBERS_SHOWN {
                members.push(format!("{} in all", class.members.len()));
            }
            let detail = format!(
                "Enforcement: {}. Members: {}.",
                mode.map_or("none", Mode::word),
                members.join(", ")
            );
            Node { name: class.name(), detail, wildcards, fallback: Fallback { access, reason } }
        };
        self.classes.iter().enumerate().map(node).collect()
    }
}

/// The verdict is that for the corporate network. Rules for the other are among the reasons.
fn edge(rules: &Rulebook, from: &Party, to: &Party, node: usize, usage: &mut Usage) -> Edge {
    let (clauses, allowed) = (rules.between(from, to), rules.allowed(from, to));
    let pieces = PORT.pieces(clauses.iter().map(|it| &it.requests));
    let (mut open, mut reasons, mut pieces_matched) =
        (Vec::new(), Vec::new(), BTreeMap::<_, usize>::new());
    for (network, place) in
        [(Network::Corporate, ""), (Network::NonCorporate, " off the corporate network")]
    {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        let is_corporate = network == Network::Corporate;
        for piece in &pieces {
            let asked = PORT.within(piece.clone()).and(&network.requests());
            let trace = rules.trace(from, to, &asked);
            let is_overruled = trace.is_blocked() && trace.deciding().next().is_some();
            for rule in trace.matches.iter().filter(|it| it.effect == Effect::Allow) {
                if is_overruled { &mut usage.overruled } else { &mut usage.effective }
                    .insert(rule.rule);
                *pieces_matched.entry((rule.rule, is_corporate)).or_default() += 1;
            }
            if is_corporate && Outcome::of(&allowed, &asked) != Outcome::Denied {
                open.push(piece.clone());
            }
            if is_corporate || !trace.matches.is_empty() {
                by_reason.entry(trace.describe()).or_default().push(piece.clone());
            }
        }
        reasons.extend(
            by_reason
                .iter()
                .map(|(reason, pieces)| format!("{}{place}: {reason}.", ports::describe(pieces))),
        );
    }
    let everywhere = pieces_matched.into_iter().filter(|(_, count)| *count == pieces.len());
    usage.opens_all_ports.extend(everywhere.map(|((rule, _), _)| (rule, node)));

    let mut access = Outcome::of(&allowed, &Network::Corporate.requests());
    let mut label = ports::describe(&open);
    if access == Outcome::Denied && Outcome::of(&allowed, &Requests::all()) != Outcome::Denied {
        (access, label) = (Outcome::Partial, "off the corporate network".into());
    }
    Edge { source: 0, destination: node, access, label, reasons }
}

impl Usage {
    fn findings(&self, rules: &Rulebook) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (place, rule) in rules.rules.iter().enumerate() {
            let mut add = |kind, says: &str, node| {
                findings.push(Finding {
                    kind,
                    text: format!("A rule of {} ({}) {says}.", rule.name, rule.href),
                    node,
                });
            };
            match rule.void {
                Some(Void::Scope) => {
                    add(FindingKind::Void, "uses a kind of label that its scope fixes", None)
                }
                Some(Void::NoConsumer) => {
                    add(FindingKind::Void, "has no consumer among the workloads", None)
                }
                Some(Void::NoProvider) => {
                    add(FindingKind::Void, "has no provider among the workloads", None)
                }
                None => {}
            }
            if self.overruled.contains(&place) && !self.effective.contains(&place) {
                add(FindingKind::Shadowed, "is overruled wherever it applies", None);
            }
            if let Some(node) = self.opens_all_ports.get(&place) {
                add(FindingKind::AllowAll, "allows all ports", Some(*node));
            }
        }
        findings
    }
}
