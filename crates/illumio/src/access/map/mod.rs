//! The map of a PCE: hosts that the policy treats alike are one node.

mod planned;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use palisade_access::map::{Edge, Fallback, Finding, FindingKind, Map, Node, NodeKind};
use palisade_access::{Class, Outcome, Path, Policy, Requests};

use super::classes::{self, Grain};
use super::hosts::{Host, Party};
use super::machine::Mode;
use super::ports::{self, Network, PORT};
use super::rulebook::Void;
use super::statements::Effect;
use super::{Estate, PolicyVersion, Rulebook};

/// The kinds of label that group best, in order. Any others follow.
const USUAL_LABELS: [&str; 4] = ["app", "env", "loc", "role"];
/// Up to this many classes, each pair gets its own edge. With more, a rule that covers many classes
/// is drawn as one edge from a node that joins them.
const MAX_FINEST: usize = 40;

/// The nodes of a source and a destination.
type Ends = [usize; 2];

/// What drawing the edges has revealed about allow rules. Each is keyed by its index in the
/// rulebook.
#[derive(Default)]
struct Usage {
    /// The rules that a deny overrules somewhere, each with a path on which it does.
    overruled: BTreeMap<usize, Ends>,
    /// The rules that are not overruled on some path and port.
    effective: BTreeSet<usize>,
    /// The rules that allow every port, each with a path on which it does.
    opens_all_ports: BTreeMap<usize, Ends>,
}

/// The classes that have a node. Two with the same members share one.
#[derive(Default)]
struct Nodes {
    classes: Vec<Arc<Class<Party>>>,
    by_members: HashMap<Vec<usize>, usize>,
    by_address: HashMap<*const Class<Party>, usize>,
}

/// A map whose nodes are chosen.
struct Drawing<'a> {
    rules: &'a Rulebook,
    paths: Vec<Path<Party>>,
    nodes: Nodes,
    /// The first this many nodes are classes that no rule divides. The rest join several of those.
    finest: usize,
}

pub fn draw(estate: &Estate, version: PolicyVersion) -> Result<Map> {
    let [rules] = Rulebook::of_versions([estate], Vec::new());
    Ok(Drawing::of(&[&rules], &rules)?.finish(version, estate.caveats()))
}

impl<'a> Drawing<'a> {
    /// Draws `rules`, and keeps apart the hosts that any of `versions` tells apart.
    fn of(versions: &[&Rulebook], rules: &'a Rulebook) -> Result<Self> {
        let everyone: Vec<_> = (0..rules.roles.len()).collect();
        let finest = classes::finest(versions, &everyone);
        let grain = if finest.len() <= MAX_FINEST { Grain::Finest } else { Grain::ByRole };
        let mut nodes = Nodes::default();
        for class in &finest {
            nodes.place(class);
        }
        let paths = classes::paths(versions, [&everyone, &everyone], grain)?;
        Ok(Self { rules, paths, nodes, finest: finest.len() })
    }

    fn finish(self, version: PolicyVersion, notes: Vec<String>) -> Map {
        let Self { rules, paths, mut nodes, finest } = self;
        let (mut edges, mut usage, mut known) = (Vec::new(), Usage::default(), HashMap::new());
        for path in &paths {
            let (from, to) = &path.pair;
            let clauses = rules.between(from, to);
            if clauses.is_empty() {
                continue;
            }
            let (source, destination) = (nodes.place(&path.source), nodes.place(&path.destination));
            let modes = [from, to].map(|it| rules.roles[it.place].mode);
            // Pairs with the same modes and clauses have the same edge, so it is worked out once.
            let situation =
                (modes, clauses.iter().map(|it| std::ptr::from_ref(*it)).collect::<Vec<_>>());
            let like: &Edge = known
                .entry(situation)
                .or_insert_with(|| edge(rules, from, to, [source, destination], &mut usage));
            edges.push(Edge { source, destination, ..like.clone() });
        }
        let mut findings = usage.findings(rules);
        findings.sort();
        let groupings = label_keys(rules);
        Map {
            title: format!("Illumio's {} policy", version.word()),
            noun: "groups",
            default: "A call that no rule is about passes, unless an end is in full enforcement.",
            nodes: nodes.finish(rules, finest, &groupings),
            groupings,
            edges,
            findings,
            layers: Vec::new(),
            marks: Vec::new(),
            partial: !notes.is_empty(),
            notes,
        }
    }
}

fn labels_of(host: &Host) -> impl Iterator<Item = (&str, &str)> {
    host.labels().filter_map(|label| label.split_once('='))
}

fn label_keys(rules: &Rulebook) -> Vec<String> {
    let keys: BTreeSet<_> =
        rules.hosts.all.iter().flat_map(labels_of).map(|(key, _)| key).collect();
    let mut keys: Vec<_> = keys.into_iter().map(String::from).collect();
    keys.sort_by_key(|key| USUAL_LABELS.iter().position(|it| it == key).unwrap_or(usize::MAX));
    keys
}

/// The group of a class under the label key `key`: the label that all its hosts have, if any.
fn common_label(rules: &Rulebook, class: &Class<Party>, key: &str) -> String {
    let hosts = class.members.iter().map(|it| &rules.hosts.all[it.place]);
    if hosts.clone().all(Host::is_outside) {
        return "addresses".into();
    }
    let values: BTreeSet<_> = hosts.map(|it| labels_of(it).find(|(own, _)| *own == key)).collect();
    match Vec::from_iter(values).as_slice() {
        [Some((_, value))] => format!("{key}={value}"),
        [None] => String::new(),
        _ => format!("mixed {key}"),
    }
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

    /// Makes the map's nodes. The first `finest` classes are those that no rule divides, and each
    /// of the others joins several of them.
    fn finish(&self, rules: &Rulebook, finest: usize, groupings: &[String]) -> Vec<Node> {
        let mut wider = HashMap::<usize, Vec<usize>>::new();
        for (place, class) in self.classes.iter().enumerate().skip(finest) {
            for member in &class.members {
                wider.entry(member.place).or_default().push(place);
            }
        }
        let node = |(place, class): (usize, &Arc<Class<Party>>)| {
            let first = class.members.first().map_or(0, |it| it.place);
            let mode = rules.roles.get(first).and_then(|it| it.mode);
            let is_union = place >= finest;
            let mut wildcards = Vec::new();
            if !is_union && let Some(unions) = wider.get(&first) {
                wildcards.clone_from(unions);
            }
            wildcards.sort_by_key(|it| self.classes[*it].members.len());
            let (access, reason) = match mode {
                _ if is_union => (
                    Outcome::Unknown,
                    "This node joins several groups, each of which has its own verdict.",
                ),
                Some(Mode::Full) => {
                    (Outcome::Denied, "No rule allows it, and an end is in full enforcement.")
                }
                _ => (Outcome::Allowed, "No rule applies, and neither end is in full enforcement."),
            };
            let kind = match rules.hosts.all.get(first) {
                _ if is_union => NodeKind::Union,
                Some(host) if host.is_outside() => NodeKind::Outside,
                _ => NodeKind::Party,
            };
            // A union lists no hosts, since the nodes that it joins list them.
            let (mut members, mut groups) = (Vec::new(), Vec::new());
            if kind != NodeKind::Union {
                members.extend(class.members.iter().map(ToString::to_string));
                groups.extend(groupings.iter().map(|key| common_label(rules, class, key)));
            }
            Node {
                name: class.name(),
                kind,
                detail: format!("Enforcement: {}.", mode.map_or("none", Mode::word)),
                wildcards,
                fallback: Fallback { access, reason },
                groups,
                members,
            }
        };
        self.classes.iter().enumerate().map(node).collect()
    }
}

/// The edge between two hosts. Its verdict is for the corporate network; rules for other networks
/// appear among its reasons.
fn edge(rules: &Rulebook, from: &Party, to: &Party, ends: Ends, usage: &mut Usage) -> Edge {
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
                if is_overruled {
                    usage.overruled.insert(rule.rule, ends);
                } else {
                    usage.effective.insert(rule.rule);
                }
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
    usage.opens_all_ports.extend(everywhere.map(|((rule, _), _)| (rule, ends)));

    let mut access = Outcome::of(&allowed, &Network::Corporate.requests());
    let mut label = ports::describe(&open);
    if access == Outcome::Denied && Outcome::of(&allowed, &Requests::all()) != Outcome::Denied {
        (access, label) = (Outcome::Partial, "off the corporate network".into());
    }
    Edge { source: ends[0], destination: ends[1], access, label, reasons }
}

impl Usage {
    fn findings(&self, rules: &Rulebook) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (place, rule) in rules.rules.iter().enumerate() {
            let mut add = |kind, says: &str, ends: Option<&Ends>| {
                findings.push(Finding {
                    kind,
                    text: format!("A rule of {} ({}) {says}.", rule.name, rule.href),
                    node: ends.map(|[_, destination]| *destination),
                    source: ends.map(|[source, _]| *source),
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
            if let Some(ends) = self.overruled.get(&place)
                && !self.effective.contains(&place)
            {
                add(FindingKind::Shadowed, "is overruled wherever it applies", Some(ends));
            }
            if let Some(ends) = self.opens_all_ports.get(&place) {
                add(FindingKind::AllowAll, "allows all ports", Some(ends));
            }
        }
        findings
    }
}
