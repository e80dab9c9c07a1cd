//! The ways in which one request differs from another, and the tests of each.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::pattern::{Matcher, Pattern};
use super::{Formula, Requests, TooComplex};

/// Dimensions are independent of each other. Two of the same name and kind are the same one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Dimension(Arc<(String, Kind)>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    Text { values: Pattern },
    Number { last: u32 },
    Flag,
    Doubt,
    Unread,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Text(String),
    Number(u32),
    Flag(bool),
}

/// What a whole text must be.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Text {
    Exactly(String),
    Prefix(String),
    Matching(Pattern),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) enum Test {
    /// With `end`, only what comes before the first such byte is tested.
    Text {
        text: Text,
        end: Option<u8>,
    },
    Within(RangeInclusive<u32>),
    Raised,
}

impl Text {
    /// `glob`, with any text in place of each `*`.
    pub fn of_glob(glob: &str) -> Self {
        match glob.split('*').collect::<Vec<_>>().as_slice() {
            [whole] => Self::Exactly((*whole).to_owned()),
            [start, ""] => Self::Prefix((*start).to_owned()),
            parts => {
                let parts: Vec<_> = parts.iter().map(|it| Pattern::escape(it)).collect();
                Self::Matching(Pattern::fixed(&parts.join("(?s:.*)")))
            }
        }
    }
}

impl Dimension {
    /// `values` matches every text that a request can have here.
    pub fn text(name: impl Into<String>, values: &Pattern) -> Self {
        Self::new(name, Kind::Text { values: values.clone() })
    }

    /// The numbers from 0 to `last`.
    pub fn number(name: impl Into<String>, last: u32) -> Self {
        Self::new(name, Kind::Number { last })
    }

    /// Something that a request has or lacks.
    pub fn flag(name: impl Into<String>) -> Self {
        Self::new(name, Kind::Flag)
    }

    pub fn name(&self) -> &str {
        &self.0.0
    }

    pub fn holding(&self, text: Text) -> Requests {
        self.passing(Test::Text { text, end: None })
    }

    /// Tests the text up to the first `end`, as a path is tested without its query.
    pub fn holding_before(&self, end: u8, text: Text) -> Requests {
        self.passing(Test::Text { text, end: Some(end) })
    }

    pub fn within(&self, numbers: RangeInclusive<u32>) -> Requests {
        self.passing(Test::Within(numbers))
    }

    /// The requests that have this flag.
    pub fn raised(&self) -> Requests {
        self.passing(Test::Raised)
    }

    pub(super) fn kind(&self) -> &Kind {
        &self.0.1
    }

    pub(super) fn is_doubt(&self) -> bool {
        matches!(self.kind(), Kind::Doubt | Kind::Unread)
    }

    fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self(Arc::new((name.into(), kind)))
    }

    fn passing(&self, test: Test) -> Requests {
        Requests::new(Formula::Passing(self.clone(), test))
    }
}

/// A doubt is a statement that may be true or false, such as "the default policy is allow". The same
/// words are the same doubt, so one that a plan leaves alone is no change.
impl Requests {
    /// All requests if the statement is true, and otherwise none.
    pub fn doubt(statement: impl Into<String>) -> Self {
        Dimension::new(statement, Kind::Doubt).raised()
    }

    /// A doubt about something that could not be read. A review describes changes as if the
    /// statement were false, and reports as unknown what it could open if true.
    pub fn unread(statement: impl Into<String>) -> Self {
        Dimension::new(statement, Kind::Unread).raised()
    }
}

impl Test {
    pub(super) fn holds_for(&self, value: &Value) -> Result<bool, TooComplex> {
        match (self, value) {
            (Self::Text { text, end }, Value::Text(value)) => {
                Matcher::new(text, *end)?.accepts(value.as_bytes())
            }
            (Self::Within(numbers), Value::Number(number)) => Ok(numbers.contains(number)),
            (Self::Raised, Value::Flag(is_raised)) => Ok(*is_raised),
            _ => Ok(false),
        }
    }
}
