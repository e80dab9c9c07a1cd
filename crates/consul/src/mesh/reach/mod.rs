//! Whether one service may call another, and why. Only `live` and `check` do I/O.

mod check;
mod http;
mod live;
mod rule;

use std::collections::BTreeMap;

use serde::Serialize;

pub(super) use check::IntentionCheck;
pub use http::{HttpRequest, describe};
pub use rule::{Effect, Rule, Service};

/// Intentions, and what happens where none applies.
#[derive(Clone, Default)]
pub struct Mesh {
    /// `None` if Consul did not say.
    pub allows_by_default: Option<bool>,
    /// Consul said that the token may not read all intentions.
    pub is_partial: bool,
    /// By destination in lower case, as Consul looks them up, then by source.
    rules: BTreeMap<Service, BTreeMap<Service, Rule>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Allowed,
    Denied,
    /// Some requests are allowed and others are not.
    Depends,
    /// It rests on a default policy or on a planned value that is not known.
    Unknown,
}

#[derive(Serialize)]
pub struct Verdict<'a> {
    pub outcome: Outcome,
    /// The intention that decides; `None` where the default policy does.
    pub intention: Option<&'a Rule>,
    /// Which of its permissions decides, from 1. `None` if none is sure to.
    pub permission: Option<usize>,
    /// The intentions that also match, and lose.
    pub shadowed: Vec<&'a Rule>,
}

impl Outcome {
    fn of(allows: Option<bool>) -> Self {
        allows.map_or(Self::Unknown, |allows| if allows { Self::Allowed } else { Self::Denied })
    }
}

impl Mesh {
    pub fn verdict(
        &self,
        source: &Service,
        destination: &Service,
        request: &HttpRequest,
    ) -> Verdict<'_> {
        let mut matching = self.matching(source, destination).into_iter();
        let intention = matching.next();
        let default = Outcome::of(self.allows_by_default);
        let (outcome, permission) = match intention.map(|rule| &rule.effect) {
            None => (default, None),
            Some(Effect::Allow) => (Outcome::Allowed, None),
            Some(Effect::Deny) => (Outcome::Denied, None),
            Some(Effect::Unknown) => (Outcome::Unknown, None),
            Some(Effect::Http(permissions)) => http::decide(permissions, request, default),
        };
        Verdict { outcome, intention, permission, shadowed: matching.collect() }
    }

    /// Strongest first: an exact destination outranks an exact source.
    fn matching(&self, source: &Service, destination: &Service) -> Vec<&Rule> {
        let sources = source.patterns();
        let at_destination = self.groups_covering(destination);
        at_destination.flat_map(|rules| sources.iter().filter_map(|it| rules.get(it))).collect()
    }

    /// Every intention that has a say at this destination.
    pub fn covering(&self, destination: &Service) -> impl Iterator<Item = &Rule> {
        self.groups_covering(destination).flat_map(BTreeMap::values)
    }

    fn groups_covering(
        &self,
        destination: &Service,
    ) -> impl Iterator<Item = &BTreeMap<Service, Rule>> {
        destination.folded().patterns().into_iter().filter_map(|it| self.rules.get(&it))
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.values().flat_map(BTreeMap::values)
    }

    pub fn get(&self, source: &Service, destination: &Service) -> Option<&Rule> {
        self.rules.get(&destination.folded())?.get(source)
    }

    pub fn insert(&mut self, rule: Rule) {
        self.rules.entry(rule.destination.folded()).or_default().insert(rule.source.clone(), rule);
    }

    pub fn remove(&mut self, source: &Service, destination: &Service) -> Option<Rule> {
        self.rules.get_mut(&destination.folded())?.remove(source)
    }

    /// Removes the intentions that name exactly this destination.
    pub fn clear(&mut self, destination: &Service) -> Vec<Rule> {
        self.rules.remove(&destination.folded()).unwrap_or_default().into_values().collect()
    }
}
