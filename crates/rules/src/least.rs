//! The fewest and weakest rules that give some rights.

use std::collections::BTreeMap;

use crate::precedence::Merged;
use crate::right::{Access, Right};
use crate::rule::{Grant, Label, Level, Resource, Rules, Scope, Target};

/// A level that is wanted for a name, or for all that start with it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub target: Target,
    pub level: Level,
}

impl Need {
    pub fn new(level: Level, resource: Resource, label: Option<Label>) -> Self {
        Self { target: Target { scope: Scope::default(), resource, label }, level }
    }

    /// Puts it in the blocks that Consul Enterprise wants for it. An empty name means no block.
    pub fn within(mut self, partition: &str, namespace: &str) -> Self {
        use Resource::{Acl, Event, Intentions, Key, Keyring, Operator, Query, Service, Session};
        let label = |name: &str| match name {
            "" | "default" => None,
            "*" => Some(Label::prefix("")),
            name => Some(Label::exact(name)),
        };
        if !matches!(self.target.resource, Operator | Keyring | Event | Query) {
            self.target.scope.partition = label(partition);
        }
        if matches!(self.target.resource, Acl | Key | Service | Intentions | Session) {
            self.target.scope.namespace = label(namespace);
        }
        self
    }
}

impl From<&Right> for Need {
    fn from(right: &Right) -> Self {
        Self::new(right.access.level(), right.resource, right.label())
    }
}

impl Rules {
    /// The smallest rules that meet `needs` under a default of deny. Removing any one would leave a
    /// need unmet.
    pub fn least(needs: impl IntoIterator<Item = Need>) -> Self {
        // Sort so that broad rules are added first: `operator`, which `mesh` and `peering` fall
        // back on, and a prefix before the names that it covers.
        let mut wanted = BTreeMap::<_, Wanted>::new();
        for Need { mut target, level } in needs {
            let is_intentions = target.resource == Resource::Intentions;
            target.resource = target.resource.labelled_by();
            let label = target.label.as_ref().map(|it| (it.name.clone(), !it.is_prefix));
            let place = (target.resource != Resource::Operator, label, target);
            let slot = wanted
                .entry(place)
                .or_insert(Wanted { policy: Level::Read, writes_intentions: false });
            if is_intentions {
                slot.writes_intentions |= level == Level::Write;
            } else {
                slot.policy = slot.policy.max(level);
            }
        }
        let mut rules = Self::default();
        for ((_, _, target), wanted) in wanted {
            rules.provide(target, wanted);
        }
        rules
    }

    /// Adds a rule for `target`, unless the rules so far already give what is wanted. A narrower
    /// rule hides a wider one, so it also repeats what the wider one gives.
    fn provide(&mut self, target: Target, wanted: Wanted) {
        let name = target.label.as_ref().map_or("", |it| &it.name);
        // Ask about `*x` in place of `*`, which would be read as the wildcard.
        let name = if name == "*" { "*x" } else { name };
        let has = |access, resource| {
            let merged = Merged { policies: &[self], scope: &target.scope };
            merged.ruling(&Right::new(access, resource, name)).is_some_and(|it| it.allows)
        };
        let accesses = target.resource.accesses().iter();
        let held = accesses.filter(|it| has(**it, target.resource)).map(|it| it.level()).max();
        let holds_intentions =
            target.resource == Resource::Service && has(Access::Write, Resource::Intentions);
        if held >= Some(wanted.policy) && (holds_intentions || !wanted.writes_intentions) {
            return;
        }
        let grant = |level| Grant { level, has_capitals: false };
        if holds_intentions || wanted.writes_intentions {
            self.add(
                Target { resource: Resource::Intentions, ..target.clone() },
                grant(Level::Write),
            );
        }
        self.add(target, grant(held.map_or(wanted.policy, |it| it.max(wanted.policy))));
    }
}

/// What one rule has to give. Reading a service gives reading its intentions.
#[derive(Clone, Copy)]
struct Wanted {
    policy: Level,
    writes_intentions: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn least(rights: &[&str]) -> String {
        let need = |words: &&str| {
            let words: Vec<_> = words.split(' ').collect();
            Need::from(&Right::parse(words[0], words[1], words.get(2).copied()).unwrap())
        };
        Rules::least(rights.iter().map(need)).to_string().replace('"', "'")
    }

    #[test]
    fn no_rule_is_spare_and_none_hides_another() {
        for (rights, expected) in [
            (&["read key a", "write key a"][..], "key 'a' { policy = 'write' }\n"),
            (&["write key a/b", "write-prefix key a/"], "key_prefix 'a/' { policy = 'write' }\n"),
            (&["write key a", "write-prefix key a"], "key_prefix 'a' { policy = 'write' }\n"),
            (&["write mesh", "read peering", "write operator"], "operator = 'write'\n"),
            (&["write mesh", "read operator"], "mesh = 'write'\noperator = 'read'\n"),
            (&["read intention db"], "service 'db' { policy = 'read' }\n"),
            (
                &["write service web", "write intention *", "write intention db"],
                "service 'web' { policy = 'write' intentions = 'write' }\n\
                 service_prefix '' { policy = 'read' intentions = 'write' }\n",
            ),
        ] {
            assert_eq!(least(rights), expected);
        }
    }
}
