//! A report as JUnit XML, with a test case for each guardrail.

use std::fmt::Write;

use palisade_output::plain_line;

use super::{Gate, Judgement, Report, Status};

impl Report {
    /// A broken guardrail is a failure, and an unproved one an error. One that the gate lets pass is skipped.
    pub fn junit(&self, gate: Gate) -> String {
        let element = |it: &Judgement| match (it.status_under(gate), it.status) {
            (Status::Broken, _) => Some("failure"),
            (Status::Unproved, _) => Some("error"),
            (Status::Holds, Status::Holds) => None,
            (Status::Holds, _) => Some("skipped"),
        };
        let count = |name| self.guardrails.iter().filter(|it| element(it) == Some(name)).count();
        let [failures, errors, skipped] = ["failure", "error", "skipped"].map(count);
        let tests = self.guardrails.len();
        let totals = format!(r#"tests="{tests}" failures="{failures}" errors="{errors}""#);
        let mut out =
            format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n");
        _ = writeln!(out, r#"  <testsuite name="guardrails" {totals} skipped="{skipped}">"#);
        for judgement in &self.guardrails {
            let (name, place) = (escaped(&judgement.name), escaped(&judgement.place));
            let lines = judgement.lines(self.subject());
            let details = text_of(&lines);
            _ = writeln!(out, r#"    <testcase name="{name}" classname="{place}">"#);
            if let Some(element) = element(judgement) {
                let message = lines.first().map(|it| escaped(it)).unwrap_or_default();
                _ = writeln!(out, r#"      <{element} message="{message}">{details}</{element}>"#);
            } else if !details.is_empty() {
                _ = writeln!(out, "      <system-out>{details}</system-out>");
            }
            out.push_str("    </testcase>\n");
        }
        let mut lines: Vec<_> = self.servers.iter().map(|it| format!("Read {it}.")).collect();
        if self.partial {
            lines.push("The view of the live estate is partial.".into());
        }
        lines.extend(self.notes.iter().cloned());
        _ = writeln!(out, "    <system-out>{}</system-out>", text_of(&lines));
        out + "  </testsuite>\n</testsuites>\n"
    }
}

fn text_of(lines: &[String]) -> String {
    lines.iter().map(|it| escaped(it)).collect::<Vec<_>>().join("\n")
}

fn escaped(text: &str) -> String {
    let text = plain_line(text).replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
