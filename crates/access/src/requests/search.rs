//! Finds a request in a set, or proves that there is none.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use super::cells::cells;
use super::dimension::Test;
use super::{Dimension, Formula, Requests, Value};

/// A step is one automaton reading one byte, or one test being answered.
const MAX_STEPS: usize = 10_000_000;
const MAX_DIMENSIONS: usize = 256;

/// The search has run past its budget. The set may be empty or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooComplex;

/// One request. In a dimension that it does not name, any value will do.
#[derive(Clone, Debug, Default)]
pub struct Example(BTreeMap<Dimension, Chosen>);

#[derive(Clone, Debug)]
struct Chosen {
    value: Value,
    passes_a_test: bool,
}

impl Requests {
    /// A short request in the set, or `None` if it is empty. The example also gives each doubt a
    /// value.
    pub fn example(&self) -> Result<Option<Example>, TooComplex> {
        Search { budget: Budget::full(), empty: HashSet::new() }.find(self, 0)
    }

    /// An example from the first of `ordinary` that has one, or else any.
    pub fn plainest_example(&self, ordinary: &[Self]) -> Result<Option<Example>, TooComplex> {
        let Some(any) = self.example()? else { return Ok(None) };
        Ok(ordinary.iter().find_map(|it| it.and(self).example().ok()?).or(Some(any)))
    }

    pub fn is_empty(&self) -> Result<bool, TooComplex> {
        Ok(self.example()?.is_none())
    }
}

impl Example {
    pub fn get(&self, dimension: &Dimension) -> Option<&Value> {
        Some(&self.0.get(dimension)?.value)
    }

    pub fn values(&self) -> impl Iterator<Item = (&Dimension, &Value)> {
        let of_request = self.0.iter().filter(|(dimension, _)| !dimension.is_doubt());
        of_request.map(|(dimension, chosen)| (dimension, &chosen.value))
    }

    /// Whether its value in this dimension was chosen to pass a test, and so may repeat a rule's
    /// text.
    pub fn quotes_a_rule(&self, dimension: &Dimension) -> bool {
        self.0.get(dimension).is_some_and(|it| it.passes_a_test)
    }

    /// The doubts that this example assumes to be true.
    pub fn suppositions(&self) -> impl Iterator<Item = &str> {
        let raised = self.0.iter().filter(|(_, chosen)| chosen.value == Value::Flag(true));
        raised.filter(|(dimension, _)| dimension.is_doubt()).map(|(dimension, _)| dimension.name())
    }

    pub fn set(&mut self, dimension: &Dimension, value: Value) {
        self.0.insert(dimension.clone(), Chosen { value, passes_a_test: false });
    }
}

struct Search {
    budget: Budget,
    /// The formulas that have been found empty.
    empty: HashSet<Requests>,
}

pub(super) struct Budget(usize);

impl Search {
    /// Fixes the first dimension to one value from each of its cells in turn, and searches the rest
    /// of the formula.
    fn find(&mut self, set: &Requests, depth: usize) -> Result<Option<Example>, TooComplex> {
        if let Formula::Constant(holds) = set.formula() {
            return Ok(holds.then(Example::default));
        }
        if self.empty.contains(set) {
            return Ok(None);
        }
        if depth == MAX_DIMENSIONS {
            return Err(TooComplex);
        }
        let (mut first, mut size) = (None, 0);
        let (mut tests, mut places) = (Vec::new(), HashMap::<&Test, usize>::new());
        set.visit(&mut |dimension, test| {
            size += 1;
            if *first.get_or_insert(dimension) == dimension {
                places.entry(test).or_insert_with(|| {
                    tests.push(test);
                    tests.len() - 1
                });
            }
        });
        let Some(first) = first else { return Err(TooComplex) };
        for cell in cells(first, &tests, &mut self.budget)? {
            self.budget.spend(size)?;
            let passed: Vec<_> = cell.passes.iter().map(|place| tests[*place]).collect();
            let rest = set.decide(&mut |dimension, test| {
                (dimension == first).then(|| passed.contains(&test))
            });
            self.budget.spend(size * (passed.len() / 8))?;
            if let Some(mut example) = self.find(&rest, depth + 1)? {
                let chosen = Chosen { value: cell.value, passes_a_test: !passed.is_empty() };
                example.0.insert(first.clone(), chosen);
                return Ok(Some(example));
            }
        }
        self.empty.insert(set.clone());
        Ok(None)
    }
}

impl Budget {
    pub(super) fn full() -> Self {
        Self(MAX_STEPS)
    }

    pub(super) fn spend(&mut self, steps: usize) -> Result<(), TooComplex> {
        self.0 = self.0.checked_sub(steps).ok_or(TooComplex)?;
        Ok(())
    }
}

impl fmt::Display for TooComplex {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("the rules are too complex to compare within the budget")
    }
}

impl std::error::Error for TooComplex {}
