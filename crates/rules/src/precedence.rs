//! Which rule decides a right, among all the policies of one token.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use crate::right::{Access, Right, WILDCARD};
use crate::rule::{Grant, Label, Level, Resource, Rules, Scope, Target};

/// The rules of several policies within one scope, in the order in which Consul merges them.
#[derive(Clone, Copy)]
pub struct Merged<'a, 'r> {
    pub policies: &'a [&'r Rules],
    pub scope: &'a Scope,
}

/// One rule of one policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cited<'r> {
    /// An index into [`Merged::policies`].
    pub policy: usize,
    pub target: &'r Target,
    pub grant: Grant,
}

#[derive(Debug)]
pub struct Ruling<'r> {
    pub allows: bool,
    pub decisive: Cited<'r>,
    /// The other rules that cover the name, the most specific first.
    pub outranked: Vec<Cited<'r>>,
}

impl<'r> Merged<'_, 'r> {
    /// `None` if no rule decides, which leaves the right to the default policy.
    pub fn ruling(self, right: &Right) -> Option<Ruling<'r>> {
        let labels = self.deciding_labels(right);
        let candidates: Vec<_> = if right.resource.has_names() {
            labels.into_iter().map(|label| self.rules_at(right.resource, Some(label))).collect()
        } else if matches!(right.resource, Resource::Mesh | Resource::Peering) {
            vec![self.rules_at(right.resource, None), self.rules_at(Resource::Operator, None)]
        } else {
            vec![self.rules_at(right.resource, None)]
        };
        let decisive = candidates.iter().find_map(|rules| prevailing(rules))?;
        let outranked = candidates.into_iter().flatten().filter(|it| *it != decisive).collect();
        Some(Ruling { allows: decisive.gives(right), decisive, outranked })
    }

    /// The labels of a resource that start with `prefix`.
    pub fn labels_under(self, resource: Resource, prefix: &str) -> BTreeSet<&'r Label> {
        let first = self.target(resource.labelled_by(), Some(Label::exact(prefix)));
        let mut labels = BTreeSet::new();
        for policy in self.policies {
            let following = policy.grants.range(&first..).map(|(target, _)| target);
            let under = following.map_while(|it| label_like(it, &first));
            labels.extend(under.take_while(|label| label.name.starts_with(prefix)));
        }
        labels
    }

    /// The labels that bear on a right, in order: the first decides. For a right on many names at
    /// once, such as `write-prefix`, a label below it that gives another answer comes first.
    fn deciding_labels(self, right: &Right) -> Vec<&'r Label> {
        let is_wildcard = right.resource == Resource::Intentions && right.name == WILDCARD;
        let name = if is_wildcard { "" } else { &right.name };
        let mut labels = self.labels_over(right.resource, name);
        if !is_wildcard && right.access != Access::WritePrefix {
            return labels;
        }
        labels.retain(|label| label.is_prefix);
        // Reading the wildcard needs read on any one name. The other rights need write on all
        // names.
        let is_exception = |label: &&Label| {
            let rule = prevailing(&self.rules_at(right.resource, Some(label)));
            rule.is_some_and(|it| it.gives(right) == (right.access == Access::Read))
        };
        if let Some(exception) =
            self.labels_under(right.resource, name).into_iter().find(is_exception)
        {
            labels.retain(|label| *label != exception);
            labels.insert(0, exception);
        }
        labels
    }

    /// The labels that cover a name: the exact one, then the prefixes from the longest.
    fn labels_over(self, resource: Resource, name: &str) -> Vec<&'r Label> {
        let mut labels = Vec::new();
        for policy in self.policies {
            let mut limit = self.target(resource.labelled_by(), Some(Label::prefix(name)));
            let mut found = policy.grants.range(..=&limit).next_back();
            while let Some((target, _)) = found
                && let Some(label) = label_like(target, &limit)
            {
                if label.covers(name) {
                    labels.push(label);
                }
                if name.starts_with(&label.name) {
                    found = policy.grants.range(..target).next_back();
                } else {
                    // Skip ahead to the prefix that this label shares with the name. No label in
                    // between can cover the name.
                    let shared = name.chars().zip(label.name.chars()).take_while(|(a, b)| a == b);
                    let name = shared.map(|(letter, _)| letter).collect();
                    limit.label = Some(Label { name, is_prefix: true });
                    found = policy.grants.range(..=&limit).next_back();
                }
            }
        }
        labels.sort_by_key(|label| (label.is_prefix, Reverse(label.name.len())));
        labels.dedup();
        labels
    }

    /// The rules for one label that take part in its merge.
    fn rules_at(self, resource: Resource, label: Option<&Label>) -> Vec<Cited<'r>> {
        let target = self.target(resource, label.cloned());
        let mut rules = Vec::new();
        for (policy, held) in self.policies.iter().enumerate() {
            if let Some((target, &grant)) = held.grants.get_key_value(&target) {
                rules.push(Cited { policy, target, grant });
            }
        }
        // A level in capitals never wins a merge, so it counts only in the first policy to have the
        // label.
        if label.is_none() {
            rules.retain(|it| !it.grant.has_capitals);
        } else if resource == Resource::Intentions {
            let services = self.rules_at(Resource::Service, label);
            let first = services.first().map(|it| it.policy);
            rules.retain(|it| !it.grant.has_capitals || Some(it.policy) == first);
            if rules.is_empty() {
                return services;
            }
        }
        rules
    }

    fn target(self, resource: Resource, label: Option<Label>) -> Target {
        Target { scope: self.scope.clone(), resource, label }
    }
}

/// The label of `target`, if it has the same scope and resource as `model`.
fn label_like<'r>(target: &'r Target, model: &Target) -> Option<&'r Label> {
    let is_like = target.resource == model.resource && target.scope == model.scope;
    if is_like { target.label.as_ref() } else { None }
}

fn prevailing<'r>(rules: &[Cited<'r>]) -> Option<Cited<'r>> {
    let merge = |earlier: Cited<'r>, later: Cited<'r>| {
        if later.grant.prevails_over(earlier.grant) { later } else { earlier }
    };
    rules.iter().copied().reduce(merge)
}

impl Cited<'_> {
    /// Whether it is a service rule that decides on intentions without naming them.
    pub fn implies(&self, right: &Right) -> bool {
        right.resource == Resource::Intentions && self.target.resource == Resource::Service
    }

    fn gives(&self, right: &Right) -> bool {
        let Grant { level, has_capitals } = self.grant;
        if self.implies(right) {
            return right.access == Access::Read && level != Level::Deny && !has_capitals;
        }
        level.gives(right.access)
    }
}

impl fmt::Display for Cited<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.target.rule(self.grant))
    }
}

impl Rules {
    /// The namespace and partition blocks that hold rules.
    pub fn inner_scopes(&self) -> BTreeSet<&Scope> {
        let scopes = self.grants.keys().rev().map(|target| &target.scope);
        scopes.take_while(|scope| **scope != Scope::default()).collect()
    }

    /// The parts of the text that Palisade does not evaluate, one line each.
    pub fn opaque(&self) -> impl Iterator<Item = &str> {
        self.opaque.iter().map(|(_, line)| line.as_str())
    }

    /// The targets whose level differs in `other`, or that only one of the two has.
    pub fn differing_targets<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Target> {
        let only_in = |one: &'a Self, another: &'a Self| {
            one.iter().filter(|(target, grant)| another.grants.get(target) != Some(grant))
        };
        only_in(self, other).chain(only_in(other, self)).map(|(target, _)| target)
    }
}
