//! Sorts all values of one dimension by which tests they pass.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::ops::RangeInclusive;

use super::dimension::{Kind, Test};
use super::pattern::{Matcher, State};
use super::search::Budget;
use super::{Dimension, Pattern, TooComplex, Value};

/// The values that pass the same tests.
pub(super) struct Cell {
    /// The most readable of them, for use in an example.
    pub value: Value,
    /// The indexes of the tests that they pass, in ascending order.
    pub passes: Vec<usize>,
}

/// The cells into which `tests` divide a dimension, with the most readable example first.
pub(super) fn cells(
    dimension: &Dimension,
    tests: &[&Test],
    budget: &mut Budget,
) -> Result<Vec<Cell>, TooComplex> {
    let values: Vec<_> = match dimension.kind() {
        Kind::Text { values } => return text_cells(values, tests, budget),
        Kind::Number { last } => {
            pieces(*last, tests).iter().map(|it| Value::Number(*it.start())).collect()
        }
        Kind::Flag | Kind::Doubt | Kind::Unread => vec![Value::Flag(false), Value::Flag(true)],
    };
    let mut cells = Vec::new();
    for value in values {
        budget.spend(tests.len())?;
        let mut passes = Vec::new();
        for (place, test) in tests.iter().enumerate() {
            if test.holds_for(&value)? {
                passes.push(place);
            }
        }
        cells.push(Cell { value, passes });
    }
    Ok(cells)
}

/// Splits the numbers from 0 to `last` at the bounds of every tested range.
pub(super) fn pieces(last: u32, tests: &[&Test]) -> Vec<RangeInclusive<u32>> {
    let mut starts = BTreeSet::from([0]);
    for test in tests {
        if let Test::Within(numbers) = test {
            starts.insert(*numbers.start());
            starts.extend(numbers.end().checked_add(1));
        }
    }
    starts.retain(|start| *start <= last);
    let ends = starts.iter().skip(1).map(|next| next - 1).chain([last]);
    starts.iter().zip(ends).map(|(start, end)| *start..=end).collect()
}

/// The states of all automata after some text: the one for the dimension's valid values, and one
/// for each test that the text has not failed yet.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Position {
    of_values: State,
    of_tests: Vec<(usize, State)>,
}

/// Finds the cells of a text dimension. It runs all the automata side by side over every text,
/// shortest first, until no new combination of states appears.
fn text_cells(
    values: &Pattern,
    tests: &[&Test],
    budget: &mut Budget,
) -> Result<Vec<Cell>, TooComplex> {
    let mut values = Matcher::of_pattern(values)?;
    let mut matchers = Vec::new();
    let mut start = Position { of_values: values.start()?, of_tests: Vec::new() };
    for test in tests {
        let Test::Text { text, end } = test else { return Err(TooComplex) };
        let mut matcher = Matcher::new(text, *end)?;
        start.of_tests.push((matchers.len(), matcher.start()?));
        matchers.push(matcher);
    }
    let alphabet = alphabet(matchers.iter().chain([&values]));

    let (mut cells, mut outcomes) = (Vec::<Cell>::new(), HashSet::new());
    let mut seen = HashSet::from([start.clone()]);
    let mut queue = VecDeque::from([(start, Vec::new())]);
    while let Some((position, text)) = queue.pop_front() {
        if values.is_match(position.of_values)? {
            let mut passes = Vec::new();
            for &(place, state) in &position.of_tests {
                if matchers[place].is_match(state)? {
                    passes.push(place);
                }
            }
            let value = || Value::Text(String::from_utf8_lossy(&text).into_owned());
            if outcomes.insert(passes.clone()) {
                cells.push(Cell { value: value(), passes });
            } else if let Some(first) = cells.first_mut()
                && first.passes == passes
                && first.value == Value::Text(String::new())
            {
                // The empty text makes a poor example.
                first.value = value();
            }
        }
        for &byte in &alphabet {
            let of_values = values.step(position.of_values, byte)?;
            if of_values == State::Refused {
                continue;
            }
            budget.spend(1 + position.of_tests.len())?;
            let mut next = Position { of_values, of_tests: Vec::new() };
            for &(place, state) in &position.of_tests {
                match matchers[place].step(state, byte)? {
                    State::Refused => {}
                    state => next.of_tests.push((place, state)),
                }
            }
            if !seen.contains(&next) {
                budget.spend(text.len())?;
                seen.insert(next.clone());
                queue.push_back((next, [text.as_slice(), &[byte]].concat()));
            }
        }
    }
    Ok(cells)
}

/// One byte for each run of bytes that all the automata treat alike, the most readable first.
fn alphabet<'a>(matchers: impl Iterator<Item = &'a Matcher<'a>>) -> Vec<u8> {
    let mut boundaries = [false; 257];
    for matcher in matchers {
        matcher.mark_boundaries(&mut boundaries);
    }
    let oddness = |byte: &u8| match byte {
        b'a'..=b'z' => (0, *byte),
        b'0'..=b'9' => (1, *byte),
        b'A'..=b'Z' => (2, *byte),
        b'/' | b'-' | b'_' => (3, *byte),
        b'!'..=b'~' => (4, *byte),
        _ => (5, *byte),
    };
    let bytes: Vec<u8> = (0..=u8::MAX).collect();
    let runs = bytes.chunk_by(|_, next| !boundaries[usize::from(*next)]);
    let mut alphabet: Vec<_> =
        runs.filter_map(|run| run.iter().copied().min_by_key(oddness)).collect();
    alphabet.sort_by_key(oddness);
    alphabet
}
