//! Questions about all names at once.
//!
//! The labels of a holder's rules divide all names into regions, and every name in a region gets
//! the same decision. So one example from each region answers for all names, even those that are
//! not in use yet.

use std::collections::BTreeSet;

use palisade_access::glob_matches;
use palisade_rules::{Label, Merged, Resource, Right, Rules, Scope};

use super::holding::Holding;
use super::implied::SIDECAR_SUFFIX;
use super::{Decision, Estate, Holder};

/// One question, with its answer.
pub struct Found {
    pub right: Right,
    /// `None` stands for any datacenter that no rule names.
    pub datacenter: Option<String>,
    pub decision: Decision,
}

/// The labels of one resource among some holdings.
pub(super) struct Labels<'a> {
    policies: Vec<&'a Rules>,
    scopes: BTreeSet<Scope>,
    resource: Resource,
}

impl<'a> Labels<'a> {
    pub fn of(holdings: impl IntoIterator<Item = &'a Holding>, resource: Resource) -> Self {
        let sources = holdings.into_iter().flat_map(|it| &it.sources);
        let policies: Vec<_> = sources.map(|it| it.rules.as_ref()).collect();
        let inner = policies.iter().flat_map(|it| it.inner_scopes()).cloned();
        Self { scopes: inner.chain([Scope::default()]).collect(), policies, resource }
    }

    pub fn under(&self, prefix: &str) -> BTreeSet<&'a Label> {
        let in_scope =
            |scope| Merged { policies: &self.policies, scope }.labels_under(self.resource, prefix);
        self.scopes.iter().flat_map(in_scope).collect()
    }

    /// A name that starts with `prefix`, and that no narrower label covers whatever follows it.
    pub fn fresh_name(&self, prefix: &str) -> String {
        let followers =
            self.under(prefix).into_iter().filter_map(|it| it.name.strip_prefix(prefix));
        let followers: BTreeSet<_> = followers.filter_map(|rest| rest.chars().next()).collect();
        if !followers.contains(&'e') {
            return format!("{prefix}example");
        }
        let mut letters = ('a'..='z').chain('0'..='9').chain('\u{c0}'..=char::MAX);
        let letter = letters.find(|it| !followers.contains(it)).unwrap_or_default();
        format!("{prefix}{letter}-example")
    }
}

impl Estate {
    /// The decision in each datacenter that the holder's rights tell apart, the most open first.
    pub fn decide_everywhere(&self, holder: &Holder, right: &Right) -> Vec<Found> {
        let holding = self.holding(holder, &right.name);
        let decide = |datacenter: Option<String>| Found {
            decision: self.decide_on(holder, holding.as_ref(), right, datacenter.as_deref()),
            right: right.clone(),
            datacenter,
        };
        let mut found: Vec<_> =
            self.datacenters(holder, &holding).into_iter().map(decide).collect();
        found.sort_by_key(|it| it.decision.outcome());
        found
    }

    /// The datacenters that the holdings name, and `None` for all others.
    pub(super) fn datacenters<'a>(
        &self,
        holder: &Holder,
        holdings: impl IntoIterator<Item = &'a Holding>,
    ) -> BTreeSet<Option<String>> {
        if let Some(home) = self.home(holder) {
            return [Some(home.to_owned())].into();
        }
        let sources = holdings.into_iter().flat_map(|it| &it.sources);
        sources.flat_map(|it| &it.datacenters).cloned().map(Some).chain([None]).collect()
    }
}

/// A name from each region that `glob` reaches. `identity` is the pattern of the names that a login
/// can take.
pub(super) fn sample_names(
    labels: &Labels,
    glob: &str,
    identity: Option<&str>,
) -> BTreeSet<String> {
    let Some((head, rest)) = glob.split_once('*') else { return [glob.to_owned()].into() };
    let mut heads = BTreeSet::from([head]);
    let rest = rest.replace('*', "");
    let mut tails = vec![rest.clone()];
    if let Some((identity_head, identity_rest)) = identity.and_then(|it| it.split_once('*')) {
        heads.insert(identity_head);
        let identity_rest = identity_rest.replace('*', "");
        tails.push(format!("{rest}{identity_rest}"));
        tails.push(format!("{rest}{identity_rest}{SIDECAR_SUFFIX}"));
        tails.push(format!("{identity_rest}{rest}"));
    }
    let mut names = BTreeSet::new();
    for label in labels.under(head) {
        if label.is_prefix {
            heads.insert(&label.name);
        } else {
            names.insert(label.name.clone());
        }
    }
    for head in heads {
        let start = labels.fresh_name(head);
        names.extend(tails.iter().map(|tail| format!("{start}{tail}")));
    }
    names.retain(|name| glob_matches(glob, name));
    names
}
