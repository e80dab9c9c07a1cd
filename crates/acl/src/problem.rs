//! Problems in the files, each with its place and its remedy.

use std::fmt;
use std::sync::Arc;

use palisade_output::counted;

/// Where something was written. Line 0 stands for input that has no lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<str>,
    pub line: usize,
}

impl Place {
    pub fn at(&self, line: usize) -> Self {
        Self { file: self.file.clone(), line }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// No problem quotes the file, because any line may hold a secret.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Problem {
    place: Place,
    is_error: bool,
    text: String,
    fix: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = if self.is_error { "error" } else { "warning" };
        write!(f, "{}: {level}: {}. {}", self.place, self.text, self.fix)
    }
}

/// Everything found so far, so that one run reports all of it.
#[derive(Debug, Default)]
pub struct Problems(Vec<Problem>);

/// More errors than this are counted, not shown.
const MOST_SHOWN: usize = 100;

impl Problems {
    pub fn error(&mut self, place: &Place, text: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Problem {
            place: place.clone(),
            is_error: true,
            text: text.into(),
            fix: fix.into(),
        });
    }

    pub fn warning(&mut self, place: &Place, text: impl Into<String>, fix: impl Into<String>) {
        self.0.push(Problem {
            place: place.clone(),
            is_error: false,
            text: text.into(),
            fix: fix.into(),
        });
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The warnings, or a failure that lists every problem if one is an error.
    pub fn finish(mut self) -> anyhow::Result<Vec<String>> {
        self.0.sort();
        self.0.dedup();
        let errors = self.0.iter().filter(|problem| problem.is_error).count();
        if errors == 0 {
            return Ok(self.0.iter().map(Problem::to_string).collect());
        }
        self.0.sort_by_key(|problem| !problem.is_error);
        let shown: Vec<_> = self.0.iter().take(MOST_SHOWN).map(Problem::to_string).collect();
        anyhow::bail!("{} in the files\n{}", counted(errors, "error"), shown.join("\n"))
    }
}

/// "Did you mean …?" if `word` is close to a known one, or else `otherwise`.
pub fn suggest<'a>(
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
    otherwise: &str,
) -> String {
    palisade_rules::closest(word, known)
        .map_or_else(|| otherwise.to_owned(), |word| format!("Did you mean `{word}`?"))
}
