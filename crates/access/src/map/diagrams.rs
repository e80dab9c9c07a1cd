//! A map as the source of a Graphviz or Mermaid diagram.

use std::fmt::Write;

use super::{Access, Edge, Map};
use crate::printable;

impl Map {
    pub fn dot(&self) -> String {
        let quoted = |text: &str| {
            printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
        };
        let mut out =
            "digraph access {\n  rankdir=LR;\n  node [shape=box, style=rounded];\n".to_owned();
        for (place, node) in self.nodes.iter().enumerate() {
            _ = writeln!(out, "  n{place} [label=\"{}\"];", quoted(&node.name));
        }
        for edge in &self.edges {
            let style = match edge.access {
                Access::Allowed => "color=darkgreen",
                Access::Partial | Access::Unknown => "color=darkorange",
                Access::Denied => "color=red, style=dashed",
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
        for (place, node) in self.nodes.iter().enumerate() {
            _ = writeln!(out, "  n{place}[\"{}\"]", entities(&node.name));
        }
        for edge in &self.edges {
            let arrow = if edge.access == Access::Denied { "-.->" } else { "-->" };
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
        if self.access == Access::Denied { "denied" } else { &self.label }
    }
}

/// Mermaid reads labels as Markdown and HTML.
fn entities(text: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || " -./,=".contains(letter);
    printable(text)
        .chars()
        .map(|it| if is_plain(it) { it.to_string() } else { format!("#{};", u32::from(it)) })
        .collect()
}
