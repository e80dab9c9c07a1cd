//! What a Terraform plan does to access.

mod differ;
mod render;
mod system;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::Serialize;

pub use differ::Causes;
pub use system::{Forecast, Part, Product, Reading, System, Written};

use crate::Sample;

#[derive(Default, Serialize)]
pub struct Review {
    pub changes: Vec<Change>,
    /// The servers that were read.
    pub servers: Vec<String>,
    /// Whether some of the live estate was not read, or may not be the one that the plan is for.
    pub partial: bool,
    /// What the review could not see, or had to assume.
    pub notes: Vec<String>,
    /// The members of each source or destination that stands for several.
    pub classes: BTreeMap<String, Vec<String>>,
}

/// One path whose access changes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    pub kind: Kind,
    /// `?` at both ends where the paths cannot be named.
    pub source: String,
    pub destination: String,
    /// The access and its reason, in words.
    pub before: String,
    pub after: String,
    /// The addresses of the resources that cause it.
    pub resources: Vec<String>,
    /// For an opening or a widening: a request that was refused and now passes.
    pub example: Option<Sample>,
    /// For an unknown change, the statements that it depends on.
    pub depends_on: Vec<String>,
    /// The provider block of its resources, where the plan addresses several servers.
    pub provider: Option<String>,
}

/// Ordered by how much a reviewer needs to see it, most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Opens,
    /// Some requests were allowed, and more are.
    Widens,
    /// It could not be proved to open nothing.
    Unknown,
    Narrows,
    Closes,
}

const UNNAMED: &str = "?";

impl Kind {
    pub fn may_open(self) -> bool {
        self <= Self::Unknown
    }
}

impl Change {
    /// A write whose effect cannot be told.
    pub fn unknown(address: &str, cause: impl Into<String>) -> Self {
        Self {
            kind: Kind::Unknown,
            source: UNNAMED.into(),
            destination: UNNAMED.into(),
            before: "not compared".into(),
            after: cause.into(),
            resources: vec![address.into()],
            example: None,
            depends_on: Vec::new(),
            provider: None,
        }
    }

    /// A write that changes fields whose effect is not modelled.
    pub fn unmodelled(address: &str, fields: &[String]) -> Self {
        let cause =
            format!("it changes {}, whose effect on access is not modelled", fields.join(", "));
        Self::unknown(address, cause)
    }

    pub(crate) fn names_a_path(&self) -> bool {
        self.source != UNNAMED || self.destination != UNNAMED
    }
}

impl Review {
    /// Records that the view is partial, and why.
    pub fn lacks(&mut self, note: impl Into<String>) {
        self.partial = true;
        self.notes.push(note.into());
    }

    fn extend(&mut self, other: Self) {
        self.changes.extend(other.changes);
        for server in other.servers {
            if !self.servers.contains(&server) {
                self.servers.push(server);
            }
        }
        self.partial |= other.partial;
        for note in other.notes {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
        self.classes.extend(other.classes);
    }
}
