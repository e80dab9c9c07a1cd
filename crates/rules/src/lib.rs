//! Consul's ACL rule language: version 1 of HCL, or its JSON form.
//!
//! Consul stores rules as text, and silently skips whatever it does not recognise. [`parse`] reads
//! the text as Consul does, and also says what Consul would refuse or skip. [`Merged`] finds the
//! rule that decides a [`Right`].

mod advice;
mod least;
mod meaning;
mod precedence;
mod problem;
mod render;
mod right;
mod rule;
mod syntax;

pub use least::Need;
pub use precedence::{Cited, Merged, Ruling};
pub use problem::{RuleProblem, Severity, closest};
pub use render::{Change, quote};
pub use right::{Access, Right};
pub use rule::{Grant, Label, Level, Resource, Rules, Scope, Target};

/// The longest text that [`parse`] reads.
pub const MAX_BYTES: usize = 4 << 20;
/// How deep blocks and lists may nest.
pub const MAX_DEPTH: usize = 32;

/// What a policy's text means, and what is wrong with it.
#[derive(Debug, Default)]
pub struct Parsed {
    /// The rules that could be read.
    pub rules: Rules,
    /// Problems, in the order of their lines.
    pub findings: Vec<RuleProblem>,
}

impl Parsed {
    /// Whether Consul would refuse the text.
    pub fn is_refused(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Refused)
    }
}

/// Reads the rules of a policy.
pub fn parse(text: &str) -> Parsed {
    let mut parsed = Parsed::default();
    match syntax::parse(text, &mut parsed.findings) {
        Ok(items) => meaning::read(&items, &mut parsed),
        Err(finding) => parsed.findings.push(finding),
    }
    parsed.findings.sort_by_key(|finding| finding.line);
    parsed
}

/// Whether two texts grant the same. A text that Consul would refuse equals only itself.
pub fn equivalent(left: &str, right: &str) -> bool {
    if left == right {
        return true;
    }
    let (left, right) = (parse(left), parse(right));
    !left.is_refused() && !right.is_refused() && left.rules == right.rules
}
