//! The [`Policy`] trait, which each system implements, and the types that it answers with.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Serialize;

use crate::{Dimension, Example, Requests, TooComplex, listed};

/// One version of the rules on who may send what to whom.
pub trait Policy {
    /// A caller or a callee. Its `Display` text is for people, and need not identify it.
    type Party: Clone + fmt::Display;

    /// Pairs of classes that together cover every pair of parties whose access can differ between
    /// these versions. Their number grows with the rules, not with the parties.
    fn paths(versions: &[&Self]) -> Result<Vec<Path<Self::Party>>, TooManyPaths>;

    /// The requests that `source` may send to `destination`. Anything uncertain is a doubt in the
    /// set.
    fn allowed(&self, source: &Self::Party, destination: &Self::Party) -> Requests;

    /// Why the pair has its access. Where that differs between requests, the reason is for
    /// `request`.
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

    /// Like [`Policy::sample`], for policies in which the destination is part of the request.
    fn sample_to(&self, _destination: &Self::Party, example: &Example, secrets: Secrets) -> Sample {
        self.sample(example, secrets)
    }

    /// A numeric dimension, such as the port, for whose ranges a review reports changes separately.
    fn itemised(&self) -> Option<Dimension> {
        None
    }

    /// The value of the [`Policy::itemised`] dimension that stands for a range in an example.
    fn plainest_item(&self, items: &RangeInclusive<u32>) -> u32 {
        *items.start()
    }

    /// Describes ascending ranges of the [`Policy::itemised`] dimension in words.
    fn describe_items(&self, _ranges: &[RangeInclusive<u32>]) -> String {
        String::new()
    }

    /// The verdict on a pair. `allowed` is the result of [`Policy::allowed`], perhaps narrowed to
    /// some requests.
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

/// The policy distinguishes too many pairs of parties to list them.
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
    /// Whether all, some or none of the requests in `asked` are allowed.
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
