//! A map as the source of a Graphviz or Mermaid diagram.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::{Map, NodeKind};
use crate::Outcome;
use palisade_output::plain_line;

/// An edge, or a marked pair that has none.
struct Arrow {
    access: Option<Outcome>,
    words: Vec<String>,
}

/// The boxes and arrows, by the ids that both languages take.
struct Diagram<'a> {
    notes: Vec<String>,
    boxes: Vec<(String, &'a str)>,
    arrows: Vec<(String, String, Arrow)>,
}

impl Map {
    pub fn dot(&self) -> String {
        let quoted = |text: &str| {
            plain_line(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
        };
        let Diagram { notes, boxes, arrows } = self.diagram();
        let mut out =
            "digraph access {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n".to_owned();
        _ = writeln!(out, "  labelloc=t;\n  label=\"{}\";", quoted(&notes.join(" ")));
        for (id, name) in boxes {
            _ = writeln!(out, "  {id} [label=\"{}\"];", quoted(name));
        }
        for (from, to, Arrow { access, words }) in arrows {
            let style = match access {
                Some(Outcome::Allowed) => "color=darkgreen",
                Some(Outcome::Partial | Outcome::Unknown) => "color=darkorange",
                Some(Outcome::Denied) => "color=red, style=dashed",
                None => "color=gray, style=dotted",
            };
            _ = writeln!(
                out,
                "  {from} -> {to} [label=\"{}\", {style}];",
                quoted(&words.join(", "))
            );
        }
        out + "}\n"
    }

    pub fn mermaid(&self) -> String {
        let Diagram { notes, boxes, arrows } = self.diagram();
        let mut out = "flowchart LR\n".to_owned();
        for (place, note) in notes.iter().enumerate() {
            _ = writeln!(out, "  note{place}>\"{}\"]", entities(note));
        }
        for (id, name) in boxes {
            _ = writeln!(out, "  {id}[\"{}\"]", entities(name));
        }
        for (from, to, Arrow { access, words }) in arrows {
            let line = if matches!(access, None | Some(Outcome::Denied)) { "-.->" } else { "-->" };
            let caption = match words.as_slice() {
                [] => String::new(),
                words => format!("|\"{}\"|", entities(&words.join(", "))),
            };
            _ = writeln!(out, "  {from} {line}{caption} {to}");
        }
        out
    }

    fn diagram(&self) -> Diagram<'_> {
        let mut notes: Vec<_> =
            [self.default.to_owned()].into_iter().chain(self.notes.clone()).collect();
        let mut arrows = BTreeMap::new();
        for edge in &self.edges {
            let word = if edge.access == Outcome::Denied { "denied" } else { &edge.label };
            let words = if word.is_empty() { Vec::new() } else { vec![word.to_owned()] };
            arrows.insert(
                (edge.source, edge.destination),
                Arrow { access: Some(edge.access), words },
            );
        }
        for mark in &self.marks {
            let word = mark.kind.word();
            match (mark.sources.as_slice(), mark.destinations.as_slice(), mark.via.is_empty()) {
                (&[source], &[destination], true) => {
                    let unruled = Arrow { access: None, words: Vec::new() };
                    arrows.entry((source, destination)).or_insert(unruled).words.push(word.into());
                }
                _ => notes.push(format!("{} ({word}).", mark.title)),
            }
        }
        // A wildcard that is both caller and callee gets two boxes, or two rules would read as a chain.
        let (sources, destinations): (BTreeSet<_>, BTreeSet<_>) = arrows.keys().copied().unzip();
        let is_split = |place: usize| {
            let kind = self.nodes.get(place).map(|node| node.kind);
            matches!(kind, Some(NodeKind::Wildcard | NodeKind::Union))
                && sources.contains(&place)
                && destinations.contains(&place)
        };
        let as_callee = |place| format!("n{place}{}", if is_split(place) { "in" } else { "" });
        let mut boxes = Vec::new();
        for (place, node) in self.nodes.iter().enumerate() {
            boxes.push((format!("n{place}"), node.name.as_str()));
            if is_split(place) {
                boxes.push((as_callee(place), &node.name));
            }
        }
        let arrows =
            arrows.into_iter().map(|((from, to), it)| (format!("n{from}"), as_callee(to), it));
        Diagram { notes, boxes, arrows: arrows.collect() }
    }
}

/// Mermaid reads labels as Markdown and HTML.
fn entities(text: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || " -./,=".contains(letter);
    plain_line(text)
        .chars()
        .map(|it| if is_plain(it) { it.to_string() } else { format!("#{};", u32::from(it)) })
        .collect()
}
