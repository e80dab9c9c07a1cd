//! Tests of a text as automata, which read it a byte at a time.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

use super::{Text, TooComplex};

const MAX_AUTOMATON_BYTES: usize = 2 << 20;

/// A regular expression, in the syntax of the `regex` crate, that must match a whole text.
#[derive(Clone, Debug)]
pub struct Pattern(Arc<(String, OnceLock<Option<DFA>>)>);

impl Pattern {
    /// `None` if it is not a regular expression.
    pub fn parse(expression: &str) -> Option<Self> {
        syntax::parse(expression).ok()?;
        Some(Self::fixed(expression))
    }

    /// For an expression that Palisade wrote itself. If it is invalid, every search that uses it
    /// fails.
    pub fn fixed(expression: &str) -> Self {
        Self(Arc::new((expression.to_owned(), OnceLock::new())))
    }

    /// An expression that matches just this text.
    pub fn escape(text: &str) -> String {
        let mut expression = String::with_capacity(text.len());
        for letter in text.chars() {
            if "\\.+*?()|[]{}^$#&-~".contains(letter) {
                expression.push('\\');
            }
            expression.push(letter);
        }
        expression
    }

    pub fn matches(&self, text: &str) -> Result<bool, TooComplex> {
        Matcher::of_pattern(self)?.accepts(text.as_bytes())
    }

    fn expression(&self) -> &str {
        &self.0.0
    }

    fn automaton(&self) -> Result<&DFA, TooComplex> {
        // Clearing a full cache would invalidate the states that a search holds, so give up
        // instead.
        let config = DFA::config()
            .match_kind(MatchKind::All)
            .cache_capacity(MAX_AUTOMATON_BYTES)
            .minimum_cache_clear_count(Some(0));
        let build = || {
            let limit = thompson::Config::new().nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
            let whole = format!(r"(?:{})\z", self.expression());
            DFA::builder().configure(config).thompson(limit).build(&whole).ok()
        };
        self.0.1.get_or_init(build).as_ref().ok_or(TooComplex)
    }
}

pub(super) struct Matcher<'a> {
    machine: Machine<'a>,
    end: Option<u8>,
}

enum Machine<'a> {
    Exactly(&'a [u8]),
    Prefix(&'a [u8]),
    Automaton(&'a DFA, Box<Cache>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum State {
    /// This many bytes of a literal have been matched.
    At(usize),
    In(LazyStateID),
    /// The text passes, whatever follows.
    Accepted,
    Refused,
}

impl<'a> Matcher<'a> {
    pub fn new(text: &'a Text, end: Option<u8>) -> Result<Self, TooComplex> {
        let machine = match text {
            Text::Exactly(literal) => Machine::Exactly(literal.as_bytes()),
            Text::Prefix(literal) => Machine::Prefix(literal.as_bytes()),
            Text::Matching(pattern) => Self::of_pattern(pattern)?.machine,
        };
        Ok(Self { machine, end })
    }

    pub fn of_pattern(pattern: &'a Pattern) -> Result<Self, TooComplex> {
        let automaton = pattern.automaton()?;
        let machine = Machine::Automaton(automaton, Box::new(automaton.create_cache()));
        Ok(Self { machine, end: None })
    }

    pub fn start(&mut self) -> Result<State, TooComplex> {
        let Machine::Automaton(automaton, cache) = &mut self.machine else {
            return Ok(State::At(0));
        };
        let anchored = start::Config::new().anchored(Anchored::Yes);
        automaton.start_state(cache, &anchored).map(State::In).map_err(|_| TooComplex)
    }

    pub fn step(&mut self, state: State, byte: u8) -> Result<State, TooComplex> {
        if self.end == Some(byte) {
            return Ok(if self.is_match(state)? { State::Accepted } else { State::Refused });
        }
        Ok(match (&mut self.machine, state) {
            (_, State::Accepted) => State::Accepted,
            (Machine::Prefix(literal), State::At(read)) if read == literal.len() => State::Accepted,
            (Machine::Exactly(literal) | Machine::Prefix(literal), State::At(read))
                if literal.get(read) == Some(&byte) =>
            {
                State::At(read + 1)
            }
            (Machine::Automaton(automaton, cache), State::In(id)) => {
                let next = automaton.next_state(cache, id, byte).map_err(|_| TooComplex)?;
                if next.is_dead() { State::Refused } else { State::In(next) }
            }
            _ => State::Refused,
        })
    }

    /// Whether a text that ends in this state passes.
    pub fn is_match(&mut self, state: State) -> Result<bool, TooComplex> {
        Ok(match (&mut self.machine, state) {
            (Machine::Exactly(literal) | Machine::Prefix(literal), State::At(read)) => {
                read == literal.len()
            }
            (Machine::Automaton(automaton, cache), State::In(id)) => {
                automaton.next_eoi_state(cache, id).map_err(|_| TooComplex)?.is_match()
            }
            _ => state == State::Accepted,
        })
    }

    pub fn accepts(mut self, text: &[u8]) -> Result<bool, TooComplex> {
        let mut state = self.start()?;
        for byte in text {
            state = self.step(state, *byte)?;
        }
        self.is_match(state)
    }

    /// Marks each byte that this matcher may treat differently from the byte before it.
    pub fn mark_boundaries(&self, boundaries: &mut [bool; 257]) {
        let mut single_out = |byte: &u8| boundaries[usize::from(*byte)..][..2].fill(true);
        if let Some(end) = &self.end {
            single_out(end);
        }
        match &self.machine {
            Machine::Exactly(literal) | Machine::Prefix(literal) => {
                for byte in *literal {
                    single_out(byte);
                }
            }
            Machine::Automaton(automaton, _) => {
                let classes = automaton.byte_classes();
                for byte in 1..=u8::MAX {
                    boundaries[usize::from(byte)] |= classes.get(byte) != classes.get(byte - 1);
                }
            }
        }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.expression() == other.expression()
    }
}

impl Eq for Pattern {}

impl Ord for Pattern {
    fn cmp(&self, other: &Self) -> Ordering {
        self.expression().cmp(other.expression())
    }
}

impl PartialOrd for Pattern {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.expression().hash(hasher);
    }
}
