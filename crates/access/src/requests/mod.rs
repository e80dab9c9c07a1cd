//! Sets of requests: HTTP requests, connections on ports, or whatever else a policy decides on.
//!
//! A request has one value in each [`Dimension`], and a set is a formula over tests of those values.
//! Building a set is cheap. Only asking for an example, which also tells whether the set is empty,
//! costs anything, and that has a budget.

mod cells;
mod dimension;
mod pattern;
mod search;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

pub use dimension::{Dimension, Text, Value};
use dimension::{Kind, Test};
pub use pattern::Pattern;
pub use search::{Example, TooComplex};

#[derive(Clone, Debug)]
pub struct Requests(Arc<Hashed>);

#[derive(Debug)]
struct Hashed {
    hash: u64,
    formula: Formula,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Formula {
    Constant(bool),
    Passing(Dimension, Test),
    Not(Requests),
    And(Vec<Requests>),
    Or(Vec<Requests>),
}

/// Which extreme of a set to take: with every doubt against it, or with every doubt in its favour.
#[derive(Clone, Copy, PartialEq)]
enum Bound {
    Least,
    Most,
}

impl Requests {
    pub fn all() -> Self {
        static ALL: LazyLock<Requests> = LazyLock::new(|| Requests::new(Formula::Constant(true)));
        ALL.clone()
    }

    pub fn none() -> Self {
        static NONE: LazyLock<Requests> = LazyLock::new(|| Requests::new(Formula::Constant(false)));
        NONE.clone()
    }

    /// All requests if `condition` holds, and otherwise none.
    pub fn when(condition: bool) -> Self {
        if condition { Self::all() } else { Self::none() }
    }

    pub fn union_of(sets: impl IntoIterator<Item = Self>) -> Self {
        Self::join(sets, &Self::none(), Formula::Or)
    }

    pub fn intersection_of(sets: impl IntoIterator<Item = Self>) -> Self {
        Self::join(sets, &Self::all(), Formula::And)
    }

    pub fn or(&self, other: &Self) -> Self {
        Self::union_of([self.clone(), other.clone()])
    }

    pub fn and(&self, other: &Self) -> Self {
        Self::intersection_of([self.clone(), other.clone()])
    }

    pub fn without(&self, other: &Self) -> Self {
        if self == other { Self::none() } else { self.and(&other.complement()) }
    }

    pub fn complement(&self) -> Self {
        match self.formula() {
            Formula::Constant(holds) => Self::when(!holds),
            Formula::Not(inner) => inner.clone(),
            _ => Self::new(Formula::Not(self.clone())),
        }
    }

    /// An if-then-else on sets: `inside` for the requests in this set, and `outside` for the
    /// others.
    pub fn choose(&self, inside: &Self, outside: &Self) -> Self {
        if inside == outside { inside.clone() } else { self.and(inside).or(&outside.without(self)) }
    }

    /// The requests that an ordered list of rules takes, where the first rule that matches decides.
    /// Each rule is a pair: the requests that it matches, and those that it takes.
    pub fn taken_by_first_match(rules: &[(Self, Self)]) -> Self {
        match rules {
            [] => Self::none(),
            [(matches, takes)] => matches.and(takes),
            // Halving keeps the formula shallow, however long the list is.
            _ => {
                let (earlier, later) = rules.split_at(rules.len() / 2);
                let matched = Self::union_of(earlier.iter().map(|(matches, _)| matches.clone()));
                let left_to_later = Self::taken_by_first_match(later).without(&matched);
                Self::taken_by_first_match(earlier).or(&left_to_later)
            }
        }
    }

    /// What is in the set however its doubts turn out.
    pub fn surely(&self) -> Self {
        self.bound(Bound::Least)
    }

    /// What is in the set if its doubts turn out in its favour.
    pub fn possibly(&self) -> Self {
        self.bound(Bound::Most)
    }

    /// The set as far as the estate was read: what could not be read is taken to be absent.
    pub fn as_read(&self) -> Self {
        self.decide(&mut |dimension, _| (*dimension.kind() == Kind::Unread).then_some(false))
    }

    /// The set with this dimension fixed to `value`. The result no longer tests the dimension.
    pub fn given(&self, dimension: &Dimension, value: &Value) -> Result<Self, TooComplex> {
        let mut failure = None;
        let rest = self.decide(&mut |tested, test| {
            if tested != dimension {
                return None;
            }
            test.holds_for(value).map_err(|error| failure = Some(error)).ok()
        });
        failure.map_or(Ok(rest), Err)
    }

    /// The names of the doubts that it mentions.
    pub fn doubts(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        self.visit(&mut |dimension, _| {
            if dimension.is_doubt() {
                names.insert(dimension.name());
            }
        });
        names
    }

    /// The dimensions that it tests.
    pub fn dimensions(&self) -> BTreeSet<&Dimension> {
        let mut dimensions = BTreeSet::new();
        self.visit(&mut |dimension, _| _ = dimensions.insert(dimension));
        dimensions
    }

    fn new(formula: Formula) -> Self {
        let mut hasher = DefaultHasher::new();
        formula.hash(&mut hasher);
        Self(Arc::new(Hashed { hash: hasher.finish(), formula }))
    }

    fn formula(&self) -> &Formula {
        &self.0.formula
    }

    fn join(
        sets: impl IntoIterator<Item = Self>,
        neutral: &Self,
        combine: fn(Vec<Self>) -> Formula,
    ) -> Self {
        let mut parts = Vec::new();
        for set in sets {
            match set.formula() {
                Formula::Constant(_) if set == *neutral => {}
                Formula::Constant(_) => return set,
                _ if parts.last() == Some(&set) => {}
                _ => parts.push(set),
            }
        }
        if parts.len() > 1 {
            return Self::new(combine(parts));
        }
        parts.pop().unwrap_or_else(|| neutral.clone())
    }

    /// Replaces each test with true or false, where `answer` gives one.
    fn decide(&self, answer: &mut impl FnMut(&Dimension, &Test) -> Option<bool>) -> Self {
        match self.formula() {
            Formula::Constant(_) => self.clone(),
            Formula::Passing(dimension, test) => {
                answer(dimension, test).map_or_else(|| self.clone(), Self::when)
            }
            Formula::Not(inner) => inner.decide(answer).complement(),
            Formula::And(parts) => Self::intersection_of(parts.iter().map(|it| it.decide(answer))),
            Formula::Or(parts) => Self::union_of(parts.iter().map(|it| it.decide(answer))),
        }
    }

    fn bound(&self, bound: Bound) -> Self {
        let opposite = if bound == Bound::Most { Bound::Least } else { Bound::Most };
        match self.formula() {
            Formula::Passing(dimension, _) if dimension.is_doubt() => {
                Self::when(bound == Bound::Most)
            }
            Formula::Constant(_) | Formula::Passing(..) => self.clone(),
            Formula::Not(inner) => inner.bound(opposite).complement(),
            Formula::And(parts) => Self::intersection_of(parts.iter().map(|it| it.bound(bound))),
            Formula::Or(parts) => Self::union_of(parts.iter().map(|it| it.bound(bound))),
        }
    }

    fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Dimension, &'a Test)) {
        match self.formula() {
            Formula::Constant(_) => {}
            Formula::Passing(dimension, test) => visitor(dimension, test),
            Formula::Not(inner) => inner.visit(visitor),
            Formula::And(parts) | Formula::Or(parts) => {
                for part in parts {
                    part.visit(visitor);
                }
            }
        }
    }
}

impl Dimension {
    /// Splits a numeric dimension into ranges, within each of which all of `sets` treat every
    /// number alike.
    pub fn pieces<'a>(
        &self,
        sets: impl IntoIterator<Item = &'a Requests>,
    ) -> Vec<RangeInclusive<u32>> {
        match self.kind() {
            Kind::Number { last } => cells::pieces(*last, &self.tests_in(sets)),
            _ => Vec::new(),
        }
    }

    /// One value for each way in which `sets` can treat this dimension.
    pub fn representatives(&self, sets: &[Requests]) -> Result<Vec<Value>, TooComplex> {
        let cells = cells::cells(self, &self.tests_in(sets), &mut search::Budget::full())?;
        Ok(cells.into_iter().map(|cell| cell.value).collect())
    }

    fn tests_in<'a>(&self, sets: impl IntoIterator<Item = &'a Requests>) -> Vec<&'a Test> {
        let mut tests = Vec::new();
        for set in sets {
            set.visit(&mut |dimension, test| {
                if dimension == self {
                    tests.push(test);
                }
            });
        }
        tests
    }
}

/// Compares formulas. Two different formulas may still describe the same set.
impl PartialEq for Requests {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.0.hash == other.0.hash && self.0.formula == other.0.formula)
    }
}

impl Eq for Requests {}

impl Hash for Requests {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0.hash);
    }
}
