//! A decision, as the commands print it.

use palisade_access::Outcome;
use palisade_consul::rights::{Basis, Citation, Found, consequence};
use palisade_rules::{Access, Resource, Right};
use serde::Serialize;

pub const ASSUMED_DENY: &str = "Files do not hold the default policy, so it is taken to be deny; --default-policy says otherwise.";

#[derive(Serialize)]
pub struct Reason {
    pub outcome: Outcome,
    pub datacenter: Option<String>,
    /// In one line.
    pub reason: String,
    /// The rule that decides, if one does.
    pub rule: Option<String>,
    pub held_through: Vec<String>,
    pub outranks: Vec<Citation>,
    /// What is not known, and could change the outcome.
    pub doubts: Vec<String>,
    #[serde(skip)]
    pub is_by_default: bool,
    #[serde(skip)]
    pub is_implied: bool,
}

impl From<Found> for Reason {
    fn from(Found { decision, datacenter, .. }: Found) -> Self {
        let citation =
            if let Basis::Rule(citation) = &decision.basis { Some(citation) } else { None };
        Self {
            outcome: decision.outcome(),
            datacenter,
            reason: decision.basis.to_string(),
            rule: citation.map(|it| it.rule.clone()),
            held_through: citation.map(|it| it.held_through.clone()).unwrap_or_default(),
            is_implied: citation.is_some_and(|it| it.is_implied),
            is_by_default: matches!(decision.basis, Basis::DefaultPolicy(_)),
            outranks: decision.outranked,
            doubts: decision.doubts,
        }
    }
}

/// A note on what else the right makes possible, if that is more than its name suggests.
pub fn leads_to(right: &Right) -> Option<String> {
    consequence(right.access, right.resource).map(String::from)
}

/// Whoever has this can give itself any other.
pub fn master_right() -> Right {
    Right::new(Access::Write, Resource::Acl, "")
}
