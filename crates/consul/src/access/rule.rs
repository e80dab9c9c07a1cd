//! One intention, with both ends spelled out.

use std::fmt;

use palisade_access::Requests;
use palisade_model::Choice;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Service, http};
use crate::mesh::intentions::{Grant, precedence};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Allow,
    Deny,
}

#[derive(Clone)]
pub(super) struct Rule {
    pub source: Service,
    pub destination: Service,
    pub effect: Effect,
    pub description: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Effect {
    Plain(Action),
    Http(Vec<Clause>),
    /// Not known until apply. It holds a doubt that stands for "the request is allowed".
    Unknown(Requests),
}

/// One L7 permission.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Clause {
    pub action: Action,
    pub matches: Requests,
    /// The requests that carry the JWT which it asks for.
    pub token: Requests,
    pub words: String,
}

impl Action {
    /// Consul takes anything but `allow` as a deny.
    pub(crate) fn parse(text: &str) -> Self {
        if text.eq_ignore_ascii_case("allow") { Self::Allow } else { Self::Deny }
    }

    pub(super) fn word(self) -> &'static str {
        if self == Self::Allow { "allow" } else { "deny" }
    }
}

impl Effect {
    pub fn of(grant: &Grant) -> Self {
        if grant.permissions.is_empty() {
            return Self::Plain(Action::parse(grant.action.word()));
        }
        Self::Http(grant.permissions.iter().map(http::clause).collect())
    }

    pub fn unknown(source: &Service, destination: &Service) -> Self {
        let statement = format!("{source} => {destination} turns out to allow it after apply");
        Self::Unknown(Requests::doubt(statement))
    }

    /// The requests for which the intention does the opposite of the default policy. A sidecar is
    /// configured with only these, and a JWT requirement narrows them. So if the default is allow,
    /// a JWT narrows a deny.
    pub fn exceptions(&self, default: Action) -> Requests {
        match self {
            Self::Plain(action) => Requests::when(*action != default),
            Self::Unknown(allows) if default == Action::Deny => allows.clone(),
            Self::Unknown(allows) => allows.complement(),
            Self::Http(clauses) => {
                let taken = |it: &Clause| {
                    (it.matches.clone(), Requests::when(it.action != default).and(&it.token))
                };
                Requests::taken_by_first_match(&clauses.iter().map(taken).collect::<Vec<_>>())
            }
        }
    }

    pub fn word(&self) -> &'static str {
        match self {
            Self::Plain(action) => action.word(),
            Self::Http(_) => "L7",
            Self::Unknown(_) => "unknown",
        }
    }

    pub fn clauses(&self) -> &[Clause] {
        match self {
            Self::Http(clauses) => clauses,
            _ => &[],
        }
    }
}

impl Rule {
    pub fn precedence(&self) -> i64 {
        let (source, destination) = (self.source.id(), self.destination.id());
        precedence((&source.namespace, &source.name), (&destination.namespace, &destination.name))
    }

    /// Whether this very intention, and not just an equal one, is one of `rules`.
    pub fn is_among(&self, rules: &[&Self]) -> bool {
        rules.iter().any(|it| std::ptr::eq(*it, self))
    }

    /// The key under which a review records which resources changed this intention.
    pub fn key(&self) -> String {
        format!("{} => {}", self.source, self.destination.folded())
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} => {} ({})", self.source, self.destination, self.effect.word())
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let permissions: Vec<_> = self.effect.clauses().iter().map(|it| &it.words).collect();
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("source", &self.source)?;
        map.serialize_entry("destination", &self.destination)?;
        map.serialize_entry("action", self.effect.word())?;
        map.serialize_entry("permissions", &permissions)?;
        map.serialize_entry("precedence", &self.precedence())?;
        map.serialize_entry("description", &self.description)?;
        map.end()
    }
}
