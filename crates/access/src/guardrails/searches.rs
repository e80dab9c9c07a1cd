//! Finds requests that break a guardrail. Many pairs have the same set of requests, so the result
//! of each search is cached.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::Certainty;
use crate::{Example, Requests, TooComplex};

pub(super) struct Searches {
    /// Every request that can be made.
    possible: Requests,
    ordinary: Vec<Requests>,
    known: RefCell<HashMap<Requests, Option<Rc<Witness>>>>,
}

/// A request that is, or may be, in a set.
pub(super) struct Witness {
    pub certainty: Certainty,
    /// `None` if the search ran past its budget.
    pub example: Option<Example>,
    pub depends_on: Vec<String>,
}

/// A request that breaks a guardrail, and whether it is the plan that makes it do so.
pub(super) struct Violation {
    pub witness: Rc<Witness>,
    pub is_new: bool,
}

impl Searches {
    pub fn new(possible: Requests, ordinary: Vec<Requests>) -> Self {
        Self { possible, ordinary, known: RefCell::default() }
    }

    /// A request in the set. `None` if the set is proved empty.
    pub fn witness(&self, set: &Requests) -> Option<Rc<Witness>> {
        if *set == Requests::none() {
            return None;
        }
        let search = || {
            let witness = self.search(set).unwrap_or_else(|TooComplex| {
                let doubt = "the rules let it happen, which was too complex to work out".into();
                Some(Witness {
                    certainty: Certainty::Unsure,
                    example: None,
                    depends_on: vec![doubt],
                })
            });
            witness.map(Rc::new)
        };
        self.known.borrow_mut().entry(set.clone()).or_insert_with(search).clone()
    }

    /// Up to two violations: one among the requests that the plan makes break a guardrail, and one
    /// among those that already did.
    pub fn violations(&self, now: &Requests, before: Option<&Requests>) -> Vec<Violation> {
        let old = |witness| Violation { witness, is_new: false };
        let Some(before) = before.filter(|it| *it != now) else {
            return Vec::from_iter(self.witness(now).map(old));
        };
        let mut violations = Vec::new();
        let added = now.without(before);
        if let Some(mut witness) = self.witness(&added) {
            // Prefer a request that certainly breaks it now, even if it may have done so before.
            if witness.certainty == Certainty::Unsure
                && let Some(sure) = self.sure_witness(&now.surely().and(&added.possibly()))
            {
                witness = sure;
            }
            violations.push(Violation { witness, is_new: true });
        }
        let kept = now.and(before);
        let kept = if violations.is_empty() { self.witness(now) } else { self.sure_witness(&kept) };
        violations.extend(kept.map(old));
        violations
    }

    pub fn sure_witness(&self, set: &Requests) -> Option<Rc<Witness>> {
        self.witness(set).filter(|it| it.certainty == Certainty::Sure)
    }

    fn search(&self, set: &Requests) -> Result<Option<Witness>, TooComplex> {
        let set = set.and(&self.possible);
        let Some(example) = set.plainest_example(&self.ordinary)? else { return Ok(None) };
        let sure = |it| {
            Some(Witness { certainty: Certainty::Sure, example: Some(it), depends_on: Vec::new() })
        };
        if set.doubts().is_empty() {
            return Ok(sure(example));
        }
        if let Some(example) = set.surely().plainest_example(&self.ordinary)? {
            return Ok(sure(example));
        }
        // `surely` misses a request that is in the set whichever way a doubt turns out. So fix the
        // example's values, and see whether any doubt still matters.
        let mut rest = set.clone();
        for (dimension, value) in example.values() {
            rest = rest.given(dimension, value)?;
        }
        if rest.complement().is_empty()? {
            return Ok(sure(example));
        }
        let mut depends_on: Vec<_> = example.suppositions().map(String::from).collect();
        if depends_on.is_empty() {
            depends_on.extend(rest.doubts().into_iter().map(String::from));
        }
        Ok(Some(Witness { certainty: Certainty::Unsure, example: Some(example), depends_on }))
    }
}
