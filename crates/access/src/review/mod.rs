//! What a Terraform plan does to access.

pub mod consul;
pub mod illumio;
mod plan;
mod planned_intentions;
mod render;

use serde::Serialize;

pub use plan::Plan;

#[derive(Default, Serialize)]
pub struct Review {
    pub changes: Vec<Change>,
    /// What the review could not see, or had to assume.
    pub notes: Vec<String>,
}

/// One path whose access changes.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub source: String,
    pub destination: String,
    /// The access and its reason, in words.
    pub before: String,
    pub after: String,
    /// The addresses of the resources that cause it.
    pub resources: Vec<String>,
}

/// Most in need of a reviewer first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Opens,
    /// Some requests were allowed, and more may be.
    Widens,
    /// It cannot be told before apply.
    Unknown,
    Narrows,
    Closes,
}

impl Kind {
    pub fn may_open(self) -> bool {
        self <= Self::Unknown
    }
}
