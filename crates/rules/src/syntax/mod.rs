//! The tree that both spellings of the language are read into.

mod hcl;
mod json;
mod string;
mod token;

use std::fmt;

use crate::{MAX_BYTES, MAX_DEPTH, RuleProblem, quote};

/// The one character besides NUL that Consul refuses anywhere in the text.
pub const RESERVED: char = '\u{e123}';

/// `name = value`, or `name "label"… { … }`.
#[derive(Clone, Debug)]
pub struct Item {
    pub name: String,
    pub labels: Vec<String>,
    pub value: Value,
    pub line: usize,
}

#[derive(Clone, Debug)]
pub enum Value {
    Text(String),
    /// A number or a boolean, as written.
    Bare(String),
    Block(Vec<Item>),
    List(Vec<Value>),
}

/// Reads a text. What Consul would skip over goes to `findings`; what it would refuse is the error.
pub fn parse(text: &str, findings: &mut Vec<RuleProblem>) -> Result<Vec<Item>, RuleProblem> {
    if text.len() > MAX_BYTES {
        let problem = format!("the rules are longer than {} MiB", MAX_BYTES >> 20);
        return Err(RuleProblem::refused(1, problem, "Split them into several policies."));
    }
    if text.trim_start().starts_with('{') {
        json::parse(text, findings)
    } else {
        hcl::parse(text, findings)
    }
}

fn deeper(depth: usize, line: usize) -> Result<usize, RuleProblem> {
    if depth < MAX_DEPTH {
        return Ok(depth + 1);
    }
    let problem = format!("blocks and lists nest more than {MAX_DEPTH} deep");
    Err(RuleProblem::refused(line, problem, "Check that each rule's block is closed."))
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = !self.name.is_empty()
            && !matches!(self.name.as_str(), "true" | "false")
            && self.name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        f.write_str(&if is_word { self.name.clone() } else { quote(&self.name) })?;
        for label in &self.labels {
            write!(f, " {}", quote(label))?;
        }
        match self.value {
            Value::Block(_) => write!(f, " {}", self.value),
            _ if self.labels.is_empty() => write!(f, " = {}", self.value),
            // Only malformed JSON puts labels on a plain value.
            _ => write!(f, " {{ value = {} }}", self.value),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(&quote(text)),
            Self::Bare(text) => f.write_str(text),
            Self::Block(items) => {
                f.write_str("{")?;
                for item in items.iter() {
                    write!(f, " {item}")?;
                }
                f.write_str(" }")
            }
            Self::List(values) => {
                let values: Vec<_> = values.iter().map(Self::to_string).collect();
                write!(f, "[{}]", values.join(", "))
            }
        }
    }
}
