//! A map as the source of a Graphviz or Mermaid diagram.

use std::fmt::Write;

use super::{Edge, Map};
use crate::Outcome;
use palisade_output::plain_line;

impl Map {
    pub fn dot(&self) -> String {
        let quoted = |text: &str| {
            plain_line(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
        };
        let mut out =
            "digraph access {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n".to_owned();
        if !self.notes.is_empty() {
            _ = writeln!(out, "  labelloc=t;\n  label=\"{}\";", quoted(&self.notes.join(" ")));
        }
        for (place, node) in self.nodes.iter().enumerate() {
            _ = writeln!(out, "  n{place} [label=\"{}\"];", quoted(&node.name));
        }
        for edge in &self.edges {
            let style = match edge.access {
                Outcome::Allowed => "color=darkgreen",
                Outcome::Partial | Outcome::Unknown => "color=darkorange",
                Outcome::Denied => "color=red, style=dashed",
            };
            _ = writeln!(
                out,
                "  n{} -> n{} [label=\"{}\", {style}];",
                edge.source,
                edge.destination,
                quoted(edge.caption())
            );
        }
        out + "}\n"
    }

    pub fn mermaid(&self) -> String {
        let mut out = "flowchart LR\n".to_owned();
        for (place, note) in self.notes.iter().enumerate() {
            _ = writeln!(out, "  note{place}>\"{}\"]", entities(note));
        }
        for (place, node) in self.nodes.iter().enumerate() {
            _ = writeln!(out, "  n{place}[\"{}\"]", entities(&node.name));
        }
        for edge in &self.edges {
            let arrow = if edge.access == Outcome::Denied { "-.->" } else { "-->" };
            let caption = match edge.caption() {
                "" => String::new(),
                caption => format!("|\"{}\"|", entities(caption)),
            };
            _ = writeln!(out, "  n{} {arrow}{caption} n{}", edge.source, edge.destination);
        }
        out
    }
}

impl Edge {
    fn caption(&self) -> &str {
        if self.access == Outcome::Denied { "denied" } else { &self.label }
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
