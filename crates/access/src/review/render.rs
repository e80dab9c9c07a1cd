//! A review as text and as Markdown.

use std::fmt::Write;

use super::{Change, Kind, Review};
use crate::text::{code, escaped, footer, whether};
use palisade_output::{counted, plain_line};

/// The Markdown is meant for a comment on a pull request, whose size is limited.
const MAX_MARKDOWN_ROWS: usize = 200;

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Self::Opens => "opens",
            Self::Widens => "widens",
            Self::Unknown => "unknown",
            Self::Narrows => "narrows",
            Self::Closes => "closes",
        }
    }
}

impl Review {
    /// `paint` gives the word for a kind its colour.
    pub fn text(&self, paint: impl Fn(Kind, &str) -> String) -> String {
        let mut out = String::new();
        for change in &self.changes {
            let word = paint(change.kind, &format!("{:7}", change.kind.word()));
            let Change { source, destination, before, after, resources, .. } = change;
            if !change.names_a_path() {
                let (address, cause) = (plain_line(&resources.join(", ")), plain_line(after));
                _ = writeln!(out, "{word} {address}\n          {cause}\n");
                continue;
            }
            _ = writeln!(out, "{word} {} => {}", party(source), party(destination));
            for (label, text) in [
                ("before", before),
                ("after ", after),
                ("e.g.  ", &change.example_text()),
                ("doubt ", &whether(&change.depends_on)),
                ("from  ", &change.origin_text()),
            ] {
                if !text.is_empty() {
                    _ = writeln!(out, "          {label} {}", plain_line(text));
                }
            }
            out.push('\n');
        }
        _ = writeln!(out, "{}", self.summary());
        out + &footer(&self.servers, &self.notes)
    }

    pub fn markdown(&self) -> String {
        let mut out = format!("### Access\n\n{}\n", self.summary());
        if !self.changes.is_empty() {
            out.push_str(
                "\n| Change | Source | Destination | Before | After | From | Example or doubt |\n",
            );
            out.push_str("|---|---|---|---|---|---|---|\n");
        }
        for change in self.changes.iter().take(MAX_MARKDOWN_ROWS) {
            let Change { kind, source, destination, before, after, .. } = change;
            let stress = if kind.may_open() { "**" } else { "" };
            let (origin, detail) =
                (change.origin_text(), change.example_text() + &whether(&change.depends_on));
            let cells = [&party(source), &party(destination), before, after, &origin, &detail]
                .map(|it| code(it));
            _ = writeln!(out, "| {stress}{}{stress} | {} |", kind.word(), cells.join(" | "));
        }
        if self.changes.len() > MAX_MARKDOWN_ROWS {
            _ = writeln!(
                out,
                "\nThe first {MAX_MARKDOWN_ROWS} are shown; the text and JSON formats have all."
            );
        }
        for server in &self.servers {
            _ = writeln!(out, "\nRead {}.", code(server));
        }
        for note in &self.notes {
            _ = writeln!(out, "\n> {}", escaped(note));
        }
        out
    }

    fn summary(&self) -> String {
        let mut parts = Vec::new();
        let (paths, writes): (Vec<_>, Vec<_>) =
            self.changes.iter().partition(|it| it.names_a_path());
        for same in paths.chunk_by(|a, b| a.kind == b.kind) {
            let verb = match same.first().map(|it| it.kind) {
                Some(Kind::Unknown) | None => "may open",
                Some(kind) => kind.word(),
            };
            parts.push(format!("{verb} {}", counted(same.len(), "path")));
        }
        if !writes.is_empty() {
            parts.push(format!("makes {} of unknown effect", counted(writes.len(), "change")));
        }
        if parts.is_empty() {
            parts.push("changes no access".into());
        }
        let view = if self.partial { " The view of the live estate is partial." } else { "" };
        format!("This plan {}.{view}", parts.join(", "))
    }
}

impl Change {
    fn example_text(&self) -> String {
        self.example.as_ref().map(|it| it.text.clone()).unwrap_or_default()
    }

    fn origin_text(&self) -> String {
        let provider = self.provider.as_ref().map(|name| format!(" (provider {name})"));
        self.resources.join(", ") + &provider.unwrap_or_default()
    }
}

fn party(name: &str) -> String {
    if name == "*" { "* (any other)".into() } else { plain_line(name) }
}
