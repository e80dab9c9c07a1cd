//! What a plan, traffic or guardrails add to a map.

use std::collections::HashMap;

use palisade_output::counted;
use serde::Serialize;

use super::{Map, NodeKind};
use crate::guardrails::{Breach, Certainty, Report, Status};
use crate::review::{Change, Forecast, Kind, Review};
use crate::{Policy, Secrets, listed};

/// A mark names at most this many nodes at each end.
const MAX_NODES: usize = 500;

#[derive(Serialize)]
pub struct Layer {
    pub kind: LayerKind,
    /// Where its marks come from, and what they leave out.
    pub summary: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LayerKind {
    Plan,
    Traffic,
    Guardrails,
}

#[derive(Serialize)]
pub struct Mark {
    pub kind: MarkKind,
    pub title: String,
    pub lines: Vec<String>,
    /// Indexes into the map's nodes. The mark covers every call from these to `destinations`.
    pub sources: Vec<usize>,
    pub destinations: Vec<usize>,
    /// The nodes between the two ends of a chain.
    pub via: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkKind {
    Opens,
    Widens,
    Unknown,
    Narrows,
    Closes,
    Used,
    Unused,
    Refused,
    Breach,
    Unproved,
}

/// Finds the node that stands for a party, by the party's name.
pub struct Finder<'a> {
    named: HashMap<&'a str, usize>,
    /// Each wildcard node, with the part of its name before the star. The longest comes first.
    wildcards: Vec<(&'a str, usize)>,
}

impl MarkKind {
    pub fn layer(self) -> LayerKind {
        match self {
            Self::Opens | Self::Widens | Self::Unknown | Self::Narrows | Self::Closes => {
                LayerKind::Plan
            }
            Self::Used | Self::Unused | Self::Refused => LayerKind::Traffic,
            Self::Breach | Self::Unproved => LayerKind::Guardrails,
        }
    }

    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Opens => "opens",
            Self::Widens => "widens",
            Self::Unknown => "may open",
            Self::Narrows => "narrows",
            Self::Closes => "closes",
            Self::Used => "used",
            Self::Unused => "unused",
            Self::Refused => "refused",
            Self::Breach => "breach",
            Self::Unproved => "may be a breach",
        }
    }
}

impl Mark {
    /// A mark without nodes, which is listed and not drawn.
    pub fn new(kind: MarkKind, title: String, lines: Vec<String>) -> Self {
        Self { kind, title, lines, sources: Vec::new(), destinations: Vec::new(), via: Vec::new() }
    }

    pub fn between(
        mut self,
        sources: impl IntoIterator<Item = usize>,
        destinations: impl IntoIterator<Item = usize>,
    ) -> Self {
        self.sources = sources.into_iter().take(MAX_NODES + 1).collect();
        self.destinations = destinations.into_iter().take(MAX_NODES + 1).collect();
        if self.sources.len().max(self.destinations.len()) > MAX_NODES {
            self.sources.truncate(MAX_NODES);
            self.destinations.truncate(MAX_NODES);
            self.lines.push(format!("Only the first {MAX_NODES} at each end are marked."));
        }
        self
    }
}

impl From<Change> for Mark {
    fn from(change: Change) -> Self {
        let kind = match change.kind {
            Kind::Opens => MarkKind::Opens,
            Kind::Widens => MarkKind::Widens,
            Kind::Unknown => MarkKind::Unknown,
            Kind::Narrows => MarkKind::Narrows,
            Kind::Closes => MarkKind::Closes,
        };
        let resources = change.resources.join(", ");
        if !change.names_a_path() {
            return Self::new(kind, resources, vec![format!("Because {}.", change.after)]);
        }
        let mut lines =
            vec![format!("After: {}.", change.after), format!("Before: {}.", change.before)];
        lines.extend(change.example.map(|it| format!("Now passes, for example: {}", it.text)));
        lines.extend(change.depends_on.iter().map(|it| format!("It depends on whether {it}.")));
        if !resources.is_empty() {
            lines.push(format!("From {resources}."));
        }
        Self::new(kind, format!("{} => {}", change.source, change.destination), lines)
    }
}

impl Map {
    pub fn finder(&self) -> Finder<'_> {
        let (mut named, mut wildcards) = (HashMap::new(), Vec::new());
        for (place, node) in self.nodes.iter().enumerate() {
            named.insert(node.name.as_str(), place);
            named.extend(node.members.iter().map(|member| (member.as_str(), place)));
            if node.kind == NodeKind::Wildcard {
                wildcards.push((node.name.trim_end_matches(['*', '/']), place));
            }
        }
        wildcards.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
        Finder { named, wildcards }
    }

    /// Titles the map as the estate after a plan, and lists the changes that cannot be drawn as a
    /// path. `gaps` are those that the system found while it made the `forecast`.
    pub fn note_plan<P: Policy>(
        &mut self,
        forecast: Option<&Forecast<P>>,
        mut gaps: Review,
        secrets: Secrets,
    ) {
        if let Some(forecast) = forecast {
            let unproved = forecast.unproved.iter();
            gaps.changes.extend(unproved.map(|(address, cause)| Change::unknown(address, *cause)));
            if let Some((_, statement)) = &forecast.alternative {
                let all = Review::of_forecast(forecast, secrets).changes.into_iter();
                gaps.changes.extend(all.filter(|it| it.depends_on.contains(statement)));
            }
        }
        self.marks.extend(gaps.changes.into_iter().map(Mark::from));
        self.title += ", after the plan";
        self.partial |= gaps.partial;
        for note in gaps.notes {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
        let summary =
            gaps.servers.iter().map(|it| format!("The plan is laid over {it}.")).collect();
        self.layers.push(Layer { kind: LayerKind::Plan, summary });
    }

    pub fn mark_breaches(&mut self, report: &Report) {
        let (finder, mut marks) = (self.finder(), Vec::new());
        let holding = report.guardrails.iter().filter(|it| it.status == Status::Holds).count();
        let all = counted(report.guardrails.len(), "guardrail");
        let mut summary = vec![format!("Of {all}, {holding} can be proved to hold.")];
        summary.extend(report.notes.iter().cloned());
        for judgement in &report.guardrails {
            let name = &judgement.name;
            marks.extend(judgement.breaches.iter().map(|it| breach_mark(name, it, &finder)));
            for gap in &judgement.gaps {
                let lines = vec![format!("It cannot be proved: {}.", gap.cause)];
                marks.push(Mark::new(MarkKind::Unproved, name.clone(), lines));
            }
            if judgement.omitted > 0 {
                summary.push(format!("{name}: {} more are not listed.", judgement.omitted));
            }
            summary.extend(judgement.warnings.iter().cloned());
        }
        self.marks.append(&mut marks);
        self.layers.push(Layer { kind: LayerKind::Guardrails, summary });
    }
}

impl Finder<'_> {
    /// A party without a node of its own, such as one that does not exist yet, is found as the
    /// wildcard that covers it.
    pub fn node_of(&self, party: &str) -> Option<usize> {
        let wildcard = || self.wildcards.iter().find(|(prefix, _)| party.starts_with(prefix));
        self.named.get(party).copied().or_else(|| Some(wildcard()?.1))
    }
}

fn breach_mark(guardrail: &str, breach: &Breach, finder: &Finder) -> Mark {
    let relays: Vec<_> = breach.chain.iter().skip(1).map(|hop| hop.source.as_str()).collect();
    let parties = [&[breach.source.as_str()], relays.as_slice(), &[breach.destination.as_str()]];
    let news = if breach.is_new { " The plan brings this in." } else { "" };
    let mut lines =
        vec![format!("Guardrail: {guardrail}.{news}"), format!("It is {}.", breach.reason)];
    lines.extend(breach.example.iter().map(|it| format!("For example: {}", it.text)));
    lines.extend(breach.depends_on.iter().map(|it| format!("It depends on whether {it}.")));
    for (label, names) in [
        ("From", &breach.resources),
        ("Likewise", &breach.likewise),
        ("Does not exist yet:", &breach.future),
    ] {
        if !names.is_empty() {
            lines.push(format!("{label} {}.", listed(names.iter())));
        }
    }
    let kind = match breach.certainty {
        Certainty::Sure => MarkKind::Breach,
        Certainty::Unsure => MarkKind::Unproved,
    };
    let mark = Mark::new(kind, parties.concat().join(" => "), lines);
    let Some(via) = relays.iter().map(|it| finder.node_of(it)).collect() else { return mark };
    Mark { via, ..mark }
        .between(finder.node_of(&breach.source), finder.node_of(&breach.destination))
}
