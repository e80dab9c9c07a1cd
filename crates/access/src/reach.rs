//! Answers to "can this one reach that one?", and to "who can?".

use std::fmt::{Display, Write};

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::{Class, Outcome, Verdict};
use palisade_output::{counted, plain_line};

/// An entry names at most this many members of a class.
const MAX_MEMBERS: usize = 1000;

/// What `reach` prints, whatever the system.
pub struct Answer {
    pub outcome: Outcome,
    /// The outcome in the system's own word.
    pub word: &'static str,
    /// What was asked.
    pub subject: String,
    pub lines: Vec<String>,
    /// A JSON object, to which [`Answer::into_json`] adds the notes.
    pub json: Json,
    /// What could not be read, or looks like a mistake.
    pub notes: Vec<String>,
}

/// One line of the answer to a question about many parties.
#[derive(Serialize)]
pub struct Entry {
    #[serde(serialize_with = "serialize_outcome")]
    pub outcome: Outcome,
    pub source: String,
    pub destination: String,
    pub reason: String,
    /// The members of an end that stands for several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sources: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    destinations: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Denials {
    /// Denied paths are only counted, unless there are no others.
    Counted,
    Listed,
}

impl Entry {
    pub fn new(source: String, destination: String, verdict: Verdict) -> Self {
        let mut reason = verdict.reason.text;
        if verdict.outcome == Outcome::Unknown
            && let Some(doubt) = verdict.allowed.doubts().first()
        {
            _ = write!(reason, "; it depends on whether {doubt}");
        }
        Self {
            outcome: verdict.outcome,
            source,
            destination,
            reason,
            sources: Vec::new(),
            destinations: Vec::new(),
        }
    }

    pub fn between<Party: Display>(
        source: &Class<Party>,
        destination: &Class<Party>,
        verdict: Verdict,
    ) -> Self {
        let members = |class: &Class<Party>| match class.members.as_slice() {
            [_] => Vec::new(),
            several => several.iter().take(MAX_MEMBERS).map(ToString::to_string).collect(),
        };
        let (sources, destinations) = (members(source), members(destination));
        Self { sources, destinations, ..Self::new(source.name(), destination.name(), verdict) }
    }
}

impl Answer {
    /// The answer to a question about many parties. Its outcome is that of the most open entry.
    pub fn listing(
        source: &str,
        destination: &str,
        mut entries: Vec<Entry>,
        denials: Denials,
    ) -> Self {
        entries.sort_by_key(|entry| entry.outcome);
        let outcome = entries.first().map_or(Outcome::Denied, |entry| entry.outcome);
        let not_denied = entries.partition_point(|entry| entry.outcome != Outcome::Denied);
        let denied = entries.len() - not_denied;
        let hides_denials = denials == Denials::Counted && not_denied > 0 && denied > 0;
        if hides_denials {
            entries.truncate(not_denied);
        }
        let line = |Entry { outcome, source, destination, reason, .. }: &Entry| {
            format!("  {:7} {source} => {destination}: {reason}", outcome.key())
        };
        let mut lines: Vec<_> = entries.iter().map(line).collect();
        if hides_denials {
            lines.push(format!("  {} denied; --all lists them.", counted(denied, "other path")));
        }
        let json = json!({
            "source": source, "destination": destination, "outcome": outcome.key(),
            "paths": entries, "denied": denied,
        });
        let word = match outcome {
            Outcome::Allowed => "Allowed",
            Outcome::Partial | Outcome::Unknown => "It depends",
            Outcome::Denied => "Denied",
        };
        let subject = format!("{source} => {destination}");
        Self { outcome, word, subject, lines, json, notes: Vec::new() }
    }

    /// `paint` gives the first word its colour.
    pub fn text(&self, paint: impl Fn(&str) -> String) -> String {
        let mut out = format!("{}: {}\n", paint(self.word), plain_line(&self.subject));
        for line in &self.lines {
            _ = writeln!(out, "{}", plain_line(line));
        }
        for note in &self.notes {
            _ = writeln!(out, "Note: {}", plain_line(note));
        }
        out
    }

    pub fn into_json(mut self) -> Json {
        if let Json::Object(members) = &mut self.json {
            members.insert("notes".into(), self.notes.into());
        }
        self.json
    }
}

impl Outcome {
    /// Its name in the JSON of `reach`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Partial | Self::Unknown => "depends",
            Self::Denied => "denied",
        }
    }
}

fn serialize_outcome<S: serde::Serializer>(outcome: &Outcome, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(outcome.key())
}
