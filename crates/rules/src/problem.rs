//! Problems in a rule text.

use std::fmt;

/// What Consul does about a problem.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// It refuses the policy.
    Refused,
    /// It accepts the policy, and this part does not do what it says.
    Ignored,
    /// It accepts the policy, and another rule for the same name prevails.
    Overridden,
}

/// One problem, with its place and its remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleProblem {
    /// What Consul does about it.
    pub severity: Severity,
    /// The line of the rule text, from 1.
    pub line: usize,
    /// What is wrong.
    pub problem: String,
    /// What to do, as a sentence.
    pub suggestion: String,
}

impl RuleProblem {
    pub(crate) fn refused(line: usize, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Refused, line, problem: problem.into(), suggestion: fix.into() }
    }

    pub(crate) fn ignored(line: usize, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Ignored, ..Self::refused(line, problem, fix) }
    }
}

impl fmt::Display for RuleProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}. {}", self.line, self.problem, self.suggestion)
    }
}

/// The known word that `word` most likely misspells.
pub fn closest<T: AsRef<str>>(word: &str, known: impl IntoIterator<Item = T>) -> Option<T> {
    let word = word.to_lowercase();
    let allowed = (word.len() / 3).clamp(1, 4);
    known
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().abs_diff(word.len()) <= allowed)
        .map(|candidate| {
            (strsim::osa_distance(&word, &candidate.as_ref().to_lowercase()), candidate)
        })
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}
