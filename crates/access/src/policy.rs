//! What every kind of access policy has to say for itself.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Serialize;

use crate::{Dimension, Example, Requests, TooComplex, listed};

/// One version of the rules on who may send what to whom.
pub trait Policy {
    /// Someone who calls or is called. It is an identity; its text is only for people.
    type Party: Clone + fmt::Display;

    /// Pairs of classes that between them stand for every pair of parties whose access these
    /// versions can give or take. Their number follows the rules, not the parties.
    fn paths(versions: &[&Self]) -> Result<Vec<Path<Self::Party>>, TooManyPaths>;

    /// What is not known for certain stands in the set as a doubt.
    fn allowed(&self, source: &Self::Party, destination: &Self::Party) -> Requests;

    /// Why the pair has its access: for this request, where the reason differs between requests.
    fn explain(&self, source: &Self::Party, destination: &Self::Party, request: &Example)
    -> Reason;

    /// Every request that can be made.
    fn requests(&self) -> Requests {
        Requests::all()
    }

    /// The requests that make the best examples, best first.
    fn ordinary_requests(&self) -> Vec<Requests> {
        Vec::new()
    }

    fn sample(&self, example: &Example, secrets: Secrets) -> Sample;

    /// The sample for one path, where its destination is itself a part of the request.
    fn sample_to(&self, _destination: &Self::Party, example: &Example, secrets: Secrets) -> Sample {
        self.sample(example, secrets)
    }

    /// A numeric dimension whose values a review tells apart, as it does ports.
    fn itemised(&self) -> Option<Dimension> {
        None
    }

    /// The value of the [`Policy::itemised`] dimension that stands for a range in an example.
    fn plainest_item(&self, items: &RangeInclusive<u32>) -> u32 {
        *items.start()
    }

    /// Rising ranges of the [`Policy::itemised`] dimension, in words.
    fn describe_items(&self, _ranges: &[RangeInclusive<u32>]) -> String {
        String::new()
    }

    /// `allowed` is what [`Policy::allowed`] gave, perhaps for some requests only.
    fn verdict(
        &self,
        source: &Self::Party,
        destination: &Self::Party,
        allowed: Requests,
    ) -> Verdict {
        let example = allowed.example().ok().flatten().unwrap_or_default();
        let outcome = Outcome::of(&allowed, &self.requests());
        Verdict { outcome, reason: self.explain(source, destination, &example), allowed }
    }
}

/// Parties that the policy cannot tell apart. One may stand for parties that do not exist yet.
pub struct Class<Party> {
    /// Without a title it is a plain list, and a review may give each member a line of its own.
    pub title: Option<String>,
    pub members: Vec<Party>,
}

/// The calls from one class to another, less those that a path between narrower classes covers.
#[derive(Clone)]
pub struct Path<Party> {
    pub source: Arc<Class<Party>>,
    pub destination: Arc<Class<Party>>,
    /// A source and a destination whose access is that of the whole path.
    pub pair: (Party, Party),
}

/// The policy tells so many pairs of parties apart that they were not listed.
#[derive(Debug)]
pub struct TooManyPaths;

pub struct Verdict {
    pub outcome: Outcome,
    pub allowed: Requests,
    pub reason: Reason,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reason {
    pub text: String,
    /// The objects that it rests on, by the system's own ids.
    pub objects: Vec<String>,
}

/// Most open first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Allowed,
    /// Some requests are allowed and others are not.
    Partial,
    /// It rests on a doubt, or could not be worked out within the budget.
    Unknown,
    Denied,
}

/// One request, for people and for programs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Sample {
    pub text: String,
    /// Its parts, such as `method` and `path`.
    pub request: BTreeMap<String, String>,
}

/// Whether a sample may repeat values from the rules that can be secrets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    Hidden,
    Shown,
}

impl Outcome {
    /// What becomes of the requests in `asked`.
    pub fn of(allowed: &Requests, asked: &Requests) -> Self {
        Self::work_out(allowed, asked).unwrap_or(Self::Unknown)
    }

    fn work_out(allowed: &Requests, asked: &Requests) -> Result<Self, TooComplex> {
        if *allowed == Requests::none() {
            return Ok(Self::Denied);
        }
        if asked.without(allowed).is_empty()? {
            return Ok(Self::Allowed);
        }
        if asked.and(allowed).is_empty()? {
            return Ok(Self::Denied);
        }
        let is_certain = allowed.doubts().is_empty()
            || (!asked.and(&allowed.surely()).is_empty()?
                && !asked.without(&allowed.possibly()).is_empty()?);
        Ok(if is_certain { Self::Partial } else { Self::Unknown })
    }
}

impl<Party: fmt::Display> Class<Party> {
    pub fn of(members: Vec<Party>) -> Arc<Self> {
        Arc::new(Self { title: None, members })
    }

    pub fn name(&self) -> String {
        self.title.clone().unwrap_or_else(|| listed(self.members.iter()))
    }
}

impl<Party: Clone> Path<Party> {
    /// `None` if either class is empty.
    pub fn between(source: &Arc<Class<Party>>, destination: &Arc<Class<Party>>) -> Option<Self> {
        let pair = (source.members.first()?.clone(), destination.members.first()?.clone());
        Some(Self { source: source.clone(), destination: destination.clone(), pair })
    }
}

impl fmt::Display for TooManyPaths {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("the policy tells too many pairs of parties apart to list them")
    }
}

impl std::error::Error for TooManyPaths {}
