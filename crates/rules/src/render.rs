//! Rules as text, and the difference between two sets of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};

use crate::rule::{Grant, Label, Resource, Rules, Scope, Target};

/// One rule that differs. A changed rule has both sides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The rule as it was, on one line.
    pub before: Option<String>,
    /// The rule as it will be, on one line.
    pub after: Option<String>,
}

/// What identifies a rule: its scope, and its heading within that scope.
type Heading<'a> = (&'a Scope, String);

impl Rules {
    /// What differs in `after`, rule by rule.
    pub fn changes_to(&self, after: &Self) -> Vec<Change> {
        let (before, after) = (self.lines(), after.lines());
        let headings: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        headings
            .into_iter()
            .map(|heading| Change {
                before: before.get(heading).map(|line| enclose(heading.0, line)),
                after: after.get(heading).map(|line| enclose(heading.0, line)),
            })
            .filter(|change| change.before != change.after)
            .collect()
    }

    fn lines(&self) -> BTreeMap<Heading<'_>, String> {
        let mut lines = BTreeMap::new();
        for (target, grant) in
            self.iter().filter(|(target, _)| target.resource != Resource::Intentions)
        {
            let heading = target.heading();
            let line = if target.label.is_some() {
                let intentions =
                    self.intentions(target).map(|grant| format!(" intentions = {grant}"));
                format!("{heading} {{ policy = {grant}{} }}", intentions.unwrap_or_default())
            } else {
                format!("{heading} = {grant}")
            };
            lines.insert((&target.scope, heading), line);
        }
        lines.extend(self.opaque.iter().map(|(scope, line)| ((scope, line.clone()), line.clone())));
        lines
    }

    fn intentions(&self, target: &Target) -> Option<&Grant> {
        if target.resource != Resource::Service {
            return None;
        }
        self.grants.get(&Target { resource: Resource::Intentions, ..target.clone() })
    }
}

impl fmt::Display for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> =
            self.lines().into_iter().map(|((scope, _), line)| (scope, line)).collect();
        for partition in lines.chunk_by(|a, b| a.0.partition == b.0.partition) {
            let mut body = String::new();
            for namespace in partition.chunk_by(|a, b| a.0 == b.0) {
                let rules: String = namespace.iter().flat_map(|(_, line)| [line, "\n"]).collect();
                let label = namespace.first().and_then(|(scope, _)| scope.namespace.as_ref());
                write_block(&mut body, "namespace", label, &rules)?;
            }
            let label = partition.first().and_then(|(scope, _)| scope.partition.as_ref());
            write_block(f, "partition", label, &body)?;
        }
        Ok(())
    }
}

fn write_block(out: &mut dyn Write, word: &str, label: Option<&Label>, body: &str) -> fmt::Result {
    let Some(label) = label else { return out.write_str(body) };
    writeln!(out, "{} {{", label.after(word))?;
    for line in body.lines() {
        writeln!(out, "  {line}")?;
    }
    out.write_str("}\n")
}

fn enclose(scope: &Scope, line: &str) -> String {
    [("namespace", &scope.namespace), ("partition", &scope.partition)].into_iter().fold(
        line.to_owned(),
        |inner, (word, label)| match label {
            Some(label) => format!("{} {{ {inner} }}", label.after(word)),
            None => inner,
        },
    )
}

impl Target {
    /// The start of its rule, such as `key_prefix "app/"`.
    pub fn heading(&self) -> String {
        let word = self.resource.name();
        self.label.as_ref().map_or_else(|| word.to_owned(), |label| label.after(word))
    }

    /// Its rule on one line, with nothing but this grant.
    pub fn rule(&self, grant: Grant) -> String {
        let line = match (&self.label, self.resource) {
            (None, _) => format!("{} = {grant}", self.heading()),
            (Some(label), Resource::Intentions) => {
                format!("{} {{ intentions = {grant} }}", label.after(Resource::Service.name()))
            }
            (Some(_), _) => format!("{} {{ policy = {grant} }}", self.heading()),
        };
        enclose(&self.scope, &line)
    }
}

impl Label {
    /// This label after a resource's word, such as `key_prefix "app/"` for `key`.
    pub fn after(&self, word: &str) -> String {
        format!("{word}{} {}", if self.is_prefix { "_prefix" } else { "" }, quote(&self.name))
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.level.name();
        write!(f, "\"{}\"", if self.has_capitals { name.to_uppercase() } else { name.to_owned() })
    }
}

/// Writes `text` as a string of the rule language that Consul reads back as exactly `text`.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        // `${` would open an interpolation, in which quotes and escapes lose their meaning.
        let opens_interpolation = character == '{' && quoted.ends_with('$');
        if character == '"' || character == '\\' {
            quoted.extend(['\\', character]);
        } else if opens_interpolation
            || character.is_control()
            || character == crate::syntax::RESERVED
        {
            quoted.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            quoted.push(character);
        }
    }
    quoted + "\""
}
