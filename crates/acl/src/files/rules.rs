//! A policy's rules, from Consul's own text or from a YAML list. A list is turned into text, a line
//! for each rule, so that one parser checks both.

use palisade_rules::{Resource, Severity, quote};

use super::reader::Reader;
use super::yaml::{Content, Entry, Node, Style};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Current,
    /// Only the server judges the rules, as it may know resources that our parser does not.
    Unchecked,
    /// Every labelled rule is a prefix rule.
    Legacy,
}

/// The text to store in the policy.
pub fn read(reader: &mut Reader<'_>, node: &Node, dialect: Dialect) -> String {
    let mut rules = RuleText { reader, dialect, text: String::new(), lines: Vec::new() };
    match &node.content {
        Content::Scalar(text, style) => {
            let step = usize::from(*style == Style::Lines);
            rules.lines =
                (0..=text.matches('\n').count()).map(|index| node.line + index * step).collect();
            rules.text = text.to_string();
        }
        _ => rules.list(node, 0),
    }
    let RuleText { text, lines, .. } = rules;
    let parsed = palisade_rules::parse(&text);
    for finding in &parsed.findings {
        let place =
            reader.file.at(lines.get(finding.line.saturating_sub(1)).copied().unwrap_or(node.line));
        match finding.severity {
            Severity::Ignored | Severity::Overridden if dialect == Dialect::Unchecked => {}
            _ if dialect == Dialect::Unchecked => {
                reader.problems.warning(&place, &finding.problem, &finding.suggestion)
            }
            Severity::Overridden => {
                reader.problems.warning(&place, &finding.problem, &finding.suggestion)
            }
            _ => reader.problems.error(&place, &finding.problem, &finding.suggestion),
        }
    }
    if dialect == Dialect::Legacy { parsed.rules.into_prefix_rules().to_string() } else { text }
}

struct RuleText<'w, 'a> {
    reader: &'w mut Reader<'a>,
    dialect: Dialect,
    text: String,
    /// For each line of `text`, the line of the file that it came from.
    lines: Vec<usize>,
}

impl RuleText<'_, '_> {
    fn list(&mut self, node: &Node, depth: usize) {
        for item in node.items() {
            match item.content {
                // The Ansible role for legacy tokens wraps its rules in a second list.
                Content::List(_) => self.list(item, depth),
                _ => {
                    let entries = self.reader.entries(item, "rules").unwrap_or_default();
                    self.rule(entries, depth);
                }
            }
        }
    }

    fn rule(&mut self, entries: &[Entry], depth: usize) {
        let is_attribute = |entry: &Entry| matches!(&*entry.key, "policy" | "intentions" | "rules");
        let misspelt = || {
            if !entries.iter().any(is_attribute) {
                return None;
            }
            entries.iter().find(|entry| !is_attribute(entry))
        };
        let Some(head) = entries.iter().find(|entry| takes_label(&entry.key)).or_else(misspelt)
        else {
            for entry in entries {
                let line = self.attribute(entry);
                self.line(entry.line, depth, &line);
            }
            return;
        };
        let Some(label) = self.reader.text(&head.value, &head.key) else { return };
        let mut line = format!("{} {} {{", word(&head.key), quote(&label));
        for entry in entries.iter().filter(|entry| entry.key != head.key && &*entry.key != "rules")
        {
            line = format!("{line} {}", self.attribute(entry));
        }
        match entries.iter().find(|entry| &*entry.key == "rules") {
            Some(inner) if self.dialect != Dialect::Legacy => {
                self.line(head.line, depth, &line);
                self.list(&inner.value, depth + 1);
                self.line(head.line, depth, "}");
            }
            Some(inner) => self.reader.error(
                inner.line,
                "legacy rules do not nest",
                "Move them under `policies`.",
            ),
            None => self.line(head.line, depth, &(line + " }")),
        }
    }

    fn attribute(&mut self, entry: &Entry) -> String {
        let mut level = self.reader.text(&entry.value, &entry.key);
        if level.as_deref() == Some("") {
            level = self.reader.mismatch(&entry.value, &entry.key, "a level");
        }
        // An error has been reported by now. A valid level keeps the parser from reporting it again.
        format!("{} = {}", word(&entry.key), quote(level.as_deref().unwrap_or("deny")))
    }

    fn line(&mut self, source: usize, depth: usize, line: &str) {
        self.text.extend([&"  ".repeat(depth), line, "\n"]);
        self.lines.push(source);
    }
}

fn takes_label(key: &str) -> bool {
    let word = key.strip_suffix("_prefix").unwrap_or(key);
    matches!(word, "namespace" | "partition")
        || Resource::LABELLED.iter().any(|resource| resource.name() == word)
}

fn word(key: &str) -> String {
    let is_plain = !key.is_empty() && key.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    if is_plain { key.to_owned() } else { quote(key) }
}
