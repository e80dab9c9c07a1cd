//! A review as text and as Markdown.

use std::fmt::Write;

use super::{Change, Kind, Review};
use crate::{counted, printable};

/// A comment on a pull request has a limit of size.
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
        for Change { kind, source, destination, before, after, resources } in &self.changes {
            let word = paint(*kind, &format!("{:7}", kind.word()));
            _ = writeln!(out, "{word} {} => {}", party(source), party(destination));
            for (label, text) in
                [("before", before), ("after ", after), ("from  ", &resources.join(", "))]
            {
                if !text.is_empty() {
                    _ = writeln!(out, "          {label} {}", printable(text));
                }
            }
            out.push('\n');
        }
        _ = writeln!(out, "{}", self.summary());
        self.notes.iter().for_each(|note| _ = writeln!(out, "Note: {}", printable(note)));
        out
    }

    pub fn markdown(&self) -> String {
        let mut out = format!("### Access\n\n{}\n", self.summary());
        if !self.changes.is_empty() {
            out.push_str("\n| Change | Source | Destination | Before | After | From |\n|---|---|---|---|---|---|\n");
        }
        for Change { kind, source, destination, before, after, resources } in
            self.changes.iter().take(MAX_MARKDOWN_ROWS)
        {
            let stress = if kind.may_open() { "**" } else { "" };
            let cells = [&party(source), &party(destination), before, after, &resources.join(", ")]
                .map(|it| code(it));
            _ = writeln!(out, "| {stress}{}{stress} | {} |", kind.word(), cells.join(" | "));
        }
        if self.changes.len() > MAX_MARKDOWN_ROWS {
            _ = writeln!(
                out,
                "\nThe first {MAX_MARKDOWN_ROWS} are shown; the text and JSON formats have all."
            );
        }
        self.notes.iter().for_each(|note| _ = writeln!(out, "\n> {}", escaped(note)));
        out
    }

    fn summary(&self) -> String {
        let part = |same: &[Change]| {
            let (kind, paths) = (same.first()?.kind, counted(same.len(), "path"));
            Some(if kind == Kind::Unknown {
                format!("may open {paths}")
            } else {
                format!("{} {paths}", kind.word())
            })
        };
        let parts: Vec<_> =
            self.changes.chunk_by(|a, b| a.kind == b.kind).filter_map(part).collect();
        if parts.is_empty() {
            "This plan changes no access.".into()
        } else {
            format!("This plan {}.", parts.join(", "))
        }
    }
}

fn party(name: &str) -> String {
    if name == "*" { "* (any other)".into() } else { printable(name) }
}

/// A code span for a table cell: nothing in it is markup, a link or a mention.
fn code(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let longest_run = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    // A backslash of the text must not use up the one that escapes the bar.
    let text = printable(text).replace("\\|", "\\ |").replace('|', "\\|");
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn escaped(text: &str) -> String {
    let escape = |letter: char| {
        "\\`*_[]<>&|~$@#!".contains(letter).then_some('\\').into_iter().chain([letter])
    };
    printable(text).chars().flat_map(escape).collect()
}
