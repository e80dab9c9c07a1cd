//! Reports on traffic as text and as Markdown.

use std::fmt::Write;

use palisade_output::{counted, plain_line};

use super::{Advice, Breakage, CallReport};
use crate::listed;
use crate::text::{code, escaped, listed_up_to};

/// The most rows that one list shows. The JSON output has them all.
const MAX_ROWS: usize = 100;

impl CallReport {
    /// Such as `GET /v1/orders, 12 calls`.
    pub(super) fn volume(&self) -> String {
        let calls = match usize::try_from(self.count).unwrap_or(usize::MAX) {
            0 => "never seen".to_owned(),
            count => counted(count, "call"),
        };
        if self.request.is_empty() { calls } else { format!("{}, {calls}", self.request) }
    }

    fn lines(&self) -> Vec<String> {
        vec![
            format!("{} => {}: {}", self.source, self.destination, self.volume()),
            self.reason.clone(),
            format!("from {}", listed(self.evidence.iter())),
        ]
    }
}

impl Breakage {
    pub fn text(&self) -> String {
        let mut out = String::new();
        for (heading, calls) in self.lists() {
            section(&mut out, heading, calls.iter().map(CallReport::lines));
        }
        _ = writeln!(out, "{}", self.summary());
        for note in self.notes() {
            _ = writeln!(out, "{}", plain_line(&note));
        }
        out
    }

    pub fn markdown(&self) -> String {
        let mut out = format!("### Traffic\n\n{}\n", self.summary());
        for (heading, calls) in self.lists().into_iter().filter(|(_, calls)| !calls.is_empty()) {
            _ = writeln!(out, "\n**{heading}**\n");
            out.push_str(
                "| Source | Destination | Calls | Why | Evidence |\n|---|---|---|---|---|\n",
            );
            for call in calls.iter().take(MAX_ROWS) {
                let (volume, evidence) = (call.volume(), listed(call.evidence.iter()));
                let cells = [&call.source, &call.destination, &volume, &call.reason, &evidence];
                _ = writeln!(out, "| {} |", cells.map(|it| code(it)).join(" | "));
            }
            if calls.len() > MAX_ROWS {
                _ = writeln!(out, "\nThe first {MAX_ROWS} are shown; the JSON format has all.");
            }
        }
        for note in self.notes() {
            _ = writeln!(out, "\n> {}", escaped(&note));
        }
        out
    }

    fn lists(&self) -> [(&'static str, &[CallReport]); 3] {
        [
            ("Seen calls that break", &self.breaks),
            ("Seen calls that may break", &self.may_break),
            ("Declared upstreams that lose access, and were never seen", &self.declared),
        ]
    }

    fn summary(&self) -> String {
        let mut parts = Vec::new();
        for (verb, calls) in [("breaks", &self.breaks), ("may break", &self.may_break)] {
            if !calls.is_empty() {
                parts.push(format!("{verb} {}", counted(calls.len(), "seen call")));
            }
        }
        if !self.unknown.is_empty() {
            let changes = counted(self.unknown.len(), "change");
            parts.push(format!("makes {changes} whose effect on calls is not known"));
        }
        if parts.is_empty() {
            parts.push("breaks no seen call".into());
        }
        format!("This plan {}.", parts.join(", "))
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.unknown.is_empty() {
            notes.push(format!("Of unknown effect: {}.", listed(self.unknown.iter())));
        }
        if !self.without_evidence.is_empty() {
            let names = listed_up_to(MAX_ROWS, self.without_evidence.iter());
            notes.push(format!("These lose access, and there is no evidence of them: {names}."));
        }
        if !self.not_judged.is_empty() {
            let describe =
                |it: &CallReport| format!("{} => {} ({})", it.source, it.destination, it.reason);
            notes.push(format!("Not judged: {}.", listed(self.not_judged.iter().map(describe))));
        }
        notes.extend(self.sources.iter().map(|it| format!("Evidence: {it}")));
        notes
    }
}

impl Advice {
    pub fn text(&self) -> String {
        let mut out = String::new();
        for (heading, calls) in [
            ("Calls that get a grant", &self.granted),
            ("Set aside, so default deny may break them", &self.set_aside),
            ("Refused attempts, which get no grant", &self.refused),
            ("Declared upstreams that were never seen", &self.declared),
            ("Not judged", &self.not_judged),
        ] {
            section(&mut out, heading, calls.iter().map(CallReport::lines));
        }
        let unused = self.unused.iter();
        let unused =
            unused.map(|it| vec![it.grant.clone(), format!("from {}", listed(it.evidence.iter()))]);
        section(&mut out, "Grants that no call used", unused);
        let unknown = self.use_unknown.iter().map(|it| vec![it.grant.clone()]);
        section(&mut out, "Grants of which the evidence cannot tell", unknown);
        let silent = self.without_evidence.iter().map(|it| vec![it.clone()]);
        section(&mut out, "No evidence, so their calls are not known", silent);
        for (label, lines) in [("Evidence", &self.sources), ("Note", &self.notes)] {
            for line in lines {
                _ = writeln!(out, "{label}: {}", plain_line(line));
            }
        }
        _ = writeln!(
            out,
            "Calls: {} to grant, {} already granted, {} set aside, {} refused.",
            self.granted.len(),
            self.already_granted,
            self.set_aside.len(),
            self.refused.len()
        );
        out
    }
}

/// Writes a heading and its entries. The first line of each entry is its title.
fn section(out: &mut String, heading: &str, entries: impl ExactSizeIterator<Item = Vec<String>>) {
    let count = entries.len();
    if count == 0 {
        return;
    }
    _ = writeln!(out, "{heading} ({count}):");
    for lines in entries.take(MAX_ROWS) {
        let lines: Vec<_> = lines.iter().map(|it| plain_line(it)).collect();
        _ = writeln!(out, "  {}", lines.join("\n      "));
    }
    if count > MAX_ROWS {
        _ = writeln!(out, "  and {} more, which --json lists", count - MAX_ROWS);
    }
    out.push('\n');
}
