//! A report as text and as Markdown.

use std::fmt::Write;

use palisade_output::{counted, plain_line};

use super::{Breach, Certainty, Gap, Judgement, Report, Status};
use crate::listed;
use crate::text::{code, escaped, footer, whether};

/// The Markdown is meant for a comment on a pull request, whose size is limited.
const MAX_MARKDOWN_ROWS: usize = 100;
const MAX_MARKDOWN_ROWS_EACH: usize = 10;

/// What a report judges. Only with a plan is a breach new or existing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    LiveEstate,
    Plan,
}

impl Status {
    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Broken => "broken",
            Self::Unproved => "unproved",
            Self::Holds => "holds",
        }
    }
}

impl Report {
    /// `paint` gives the word for a status its colour.
    pub fn text(&self, paint: impl Fn(Status, &str) -> String) -> String {
        let mut out = String::new();
        for judgement in &self.guardrails {
            let Judgement { name, place, status, .. } = judgement;
            let word = paint(*status, &format!("{:8}", status.word()));
            _ = writeln!(out, "{word} {} ({})", plain_line(name), plain_line(place));
            for line in judgement.lines(self.subject()) {
                _ = writeln!(out, "  {}", plain_line(&line));
            }
        }
        _ = writeln!(out, "\n{}", self.summary());
        out + &footer(&self.servers, &self.notes)
    }

    pub fn markdown(&self) -> String {
        let mut out = format!("### Guardrails\n\n{}\n", self.summary());
        let mut judgements: Vec<_> = self.guardrails.iter().collect();
        judgements.sort_by_key(|it| (it.status_under(super::Gate::New), it.status));
        let rows: Vec<_> = judgements.iter().flat_map(|it| it.rows(self.subject())).collect();
        if !rows.is_empty() {
            out.push_str("\n| Guardrail | Finding | Call | Example | Why | From |\n|---|---|---|---|---|---|\n");
        }
        for row in rows.iter().take(MAX_MARKDOWN_ROWS) {
            _ = writeln!(out, "{row}");
        }
        let findings = judgements.iter().map(|it| it.breaches.len() + it.gaps.len() + it.omitted);
        if findings.sum::<usize>() > rows.len().min(MAX_MARKDOWN_ROWS) {
            out.push_str("\nNot all findings are shown; the text and JSON formats have more.\n");
        }
        for server in &self.servers {
            _ = writeln!(out, "\nRead {}.", code(server));
        }
        let remarks =
            self.notes.iter().cloned().chain(judgements.iter().flat_map(|it| it.remarks()));
        for remark in remarks.take(MAX_MARKDOWN_ROWS) {
            _ = writeln!(out, "\n> {}", escaped(&remark));
        }
        out
    }

    pub(super) fn subject(&self) -> Subject {
        if self.has_plan { Subject::Plan } else { Subject::LiveEstate }
    }

    fn summary(&self) -> String {
        let mut parts = Vec::new();
        for (status, one, many) in [
            (Status::Broken, "is broken", "are broken"),
            (Status::Unproved, "cannot be proved", "cannot be proved"),
            (Status::Holds, "holds", "hold"),
        ] {
            let count = self.guardrails.iter().filter(|it| it.status == status).count();
            let subject =
                if parts.is_empty() { counted(count, "guardrail") } else { count.to_string() };
            if count > 0 {
                parts.push(format!("{subject} {}", if count == 1 { one } else { many }));
            }
        }
        let mut summary = format!("{}.", parts.join(", "));
        let breaches = || self.guardrails.iter().flat_map(|it| &it.breaches);
        if self.has_plan && breaches().next().is_some() {
            let new = breaches().filter(|it| it.is_new).count();
            _ = write!(summary, " New with this plan: {new} of the {} listed.", breaches().count());
        }
        if self.partial {
            summary += " The view of the live estate is partial.";
        }
        summary
    }
}

impl Judgement {
    /// The lines below the guardrail's name: its breaches, gaps, warnings and exceptions.
    pub(super) fn lines(&self, subject: Subject) -> Vec<String> {
        let mut lines = Vec::new();
        for breach in &self.breaches {
            lines.push(format!("{}: {}", breach.heading(subject), breach.call()));
            let mut detail = |label: &str, text: String| {
                if !text.is_empty() {
                    lines.push(format!("    {label:5} {text}"));
                }
            };
            detail("e.g.", breach.example_text());
            for reason in breach.reasons() {
                detail("why", reason);
            }
            detail("doubt", whether(&breach.depends_on));
            detail("from", breach.resources.join(", "));
            detail("also", listed(breach.likewise.iter()));
            if !breach.future.is_empty() {
                detail("note", format!("does not exist yet: {}", breach.future.join(", ")));
            }
        }
        if self.omitted > 0 {
            lines.push(format!("{} more are not listed.", self.omitted));
        }
        lines.extend(self.gaps.iter().map(|it| format!("unknown: {}", it.text())));
        lines.extend(self.remarks());
        lines
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks: Vec<_> = self.warnings.iter().map(|it| format!("warning: {it}")).collect();
        for it in &self.exceptions {
            remarks.push(if it.is_used {
                format!("exception until {}: {} ({})", it.until, it.reason, it.place)
            } else {
                format!("warning: {}: this exception excuses nothing.", it.place)
            });
        }
        remarks
    }

    fn rows(&self, subject: Subject) -> Vec<String> {
        let row = |finding: &str, cells: [String; 4]| {
            format!(
                "| {} | {finding} | {} |",
                code(&self.name),
                cells.map(|it| code(&it)).join(" | ")
            )
        };
        let mut rows = Vec::new();
        for breach in self.breaches.iter().take(MAX_MARKDOWN_ROWS_EACH) {
            let stress = if breach.is_new || subject == Subject::LiveEstate { "**" } else { "" };
            let mut why = breach.reasons();
            why.extend(Some(whether(&breach.depends_on)).filter(|it| !it.is_empty()));
            let mut call = breach.call();
            if !breach.future.is_empty() {
                _ = write!(call, " (does not exist yet: {})", breach.future.join(", "));
            }
            let cells = [call, breach.example_text(), why.join("; "), breach.resources.join(", ")];
            rows.push(row(&format!("{stress}{}{stress}", breach.heading(subject)), cells));
        }
        for Gap { cause, resources } in self.gaps.iter().take(MAX_MARKDOWN_ROWS_EACH) {
            rows.push(row(
                "**unknown**",
                [String::new(), String::new(), cause.clone(), resources.join(", ")],
            ));
        }
        rows
    }
}

impl Breach {
    fn heading(&self, subject: Subject) -> String {
        let noun = if self.certainty == Certainty::Sure { "breach" } else { "possible breach" };
        match subject {
            Subject::LiveEstate => noun.to_owned(),
            Subject::Plan if self.is_new => format!("new {noun}"),
            Subject::Plan => format!("existing {noun}"),
        }
    }

    fn call(&self) -> String {
        let relays = self.chain.iter().skip(1).map(|it| it.source.as_str());
        let parties: Vec<_> =
            [&*self.source].into_iter().chain(relays).chain([&*self.destination]).collect();
        let server = self.server.as_ref().map(|it| format!(" (in {it})")).unwrap_or_default();
        parties.join(" => ") + &server
    }

    fn reasons(&self) -> Vec<String> {
        if self.chain.is_empty() {
            return vec![self.reason.clone()];
        }
        self.chain.iter().map(|it| it.reason.clone()).collect()
    }

    fn example_text(&self) -> String {
        self.example.as_ref().map(|it| it.text.clone()).unwrap_or_default()
    }
}

impl Gap {
    fn text(&self) -> String {
        match self.resources.as_slice() {
            [] => self.cause.clone(),
            resources => format!("{}: {}", resources.join(", "), self.cause),
        }
    }
}
