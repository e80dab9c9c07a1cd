//! Consul's intentions as a policy, and what each resource does to it. Only `live`, `review` and
//! `check` do I/O.

mod check;
mod classes;
mod contribution;
mod documents;
mod entries;
mod findings;
mod guardrails;
mod http;
mod live;
mod map;
mod names;
mod planned;
mod reach;
mod release;
mod review;
mod rule;
mod service;
#[cfg(test)]
mod tests;
mod traffic;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use palisade_access::Requests;

pub(crate) use check::IntentionCheck;
use entries::Entries;
pub use guardrails::{Directory, Mark, Member, Scene};
pub use http::{HttpRequest, PathTest, with_methods};
pub use live::Catalog;
pub use map::draw;
pub(crate) use planned::is_modelled;
pub use reach::{End, Question};
use release::Release;
pub use review::ConsulSystem;
pub(crate) use review::UNNAMED_CLUSTER;
pub use rule::Action;
use rule::Rule;
pub use service::Service;
pub use traffic::{Detail, PathMatch, SuggestedIntention, Wishes};

use crate::mesh::intentions::is_placeholder;

/// Intentions, and all else that decides a call.
#[derive(Clone, Default)]
pub struct Mesh {
    /// `None` if it could not be read for certain.
    pub default_policy: Option<Action>,
    release: Release,
    /// By destination in lower case, as Consul looks them up.
    destinations: BTreeMap<Service, DestinationRules>,
    /// The sameness groups that a source names.
    groups: BTreeSet<String>,
    entries: Entries,
    /// In a review, the entries on the other side of the plan.
    counterpart: Option<Arc<Entries>>,
    /// If set, the default policy admits a caller from another peer or partition only if the callee
    /// is exported there.
    heeds_exports: bool,
    /// There may be intentions that were not read.
    is_partial: bool,
}

/// One service-intentions entry.
#[derive(Clone, Default)]
struct DestinationRules {
    /// By source. `None` where there is known to be no intention.
    rules: BTreeMap<Service, Option<Arc<Rule>>>,
    /// The sources whose names Envoy may take for patterns.
    loose_sources: BTreeSet<Service>,
    /// The requests that carry the JWT which the whole entry asks for, if it asks for one.
    token: Option<Requests>,
    /// `token` is known, even if the mesh was only partly read.
    is_token_known: bool,
    /// `rules` is complete, even if the mesh was only partly read.
    is_whole: bool,
}

impl Mesh {
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.destinations.values().flat_map(DestinationRules::rules)
    }

    fn entry(&mut self, destination: &Service) -> &mut DestinationRules {
        self.destinations.entry(destination.folded()).or_default()
    }

    fn insert(&mut self, rule: Rule) {
        if is_placeholder(&rule.source.id().name) {
            return;
        }
        let source = rule.source.clone();
        if !source.id().sameness_group.is_empty() {
            self.groups.insert(source.id().sameness_group.clone());
        }
        let entry = self.entry(&rule.destination);
        if source.is_loose() {
            entry.loose_sources.insert(source.clone());
        }
        entry.rules.insert(source, Some(Arc::new(rule)));
    }

    fn remove(&mut self, source: &Service, destination: &Service) -> Option<Arc<Rule>> {
        self.entry(destination).rules.insert(source.clone(), None)?
    }

    /// Empties the entry of exactly this destination, and returns the intentions that it had.
    fn clear(&mut self, destination: &Service) -> Vec<Arc<Rule>> {
        let empty = DestinationRules { is_whole: true, ..DestinationRules::default() };
        std::mem::replace(self.entry(destination), empty).rules.into_values().flatten().collect()
    }
}

impl DestinationRules {
    fn set_token(&mut self, token: Option<Requests>) {
        (self.token, self.is_token_known) = (token, true);
    }

    fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.values().filter_map(Option::as_deref)
    }

    fn rule(&self, source: &Service) -> Option<&Rule> {
        self.rules.get(source)?.as_deref()
    }
}
