//! Rules by meaning: which level holds for which target.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

/// A set of rules, free of order, layout and comments. `Display` writes it as a policy's text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rules {
    pub(crate) grants: BTreeMap<Target, Grant>,
    /// Parts that mean nothing to us but may to a newer or Enterprise server, so they count in a
    /// comparison.
    pub(crate) opaque: BTreeSet<(Scope, String)>,
}

impl Rules {
    /// Every target with the level that holds for it.
    pub fn iter(&self) -> impl Iterator<Item = (&Target, &Grant)> {
        self.grants.iter()
    }

    /// Adds a rule the way Consul merges policies. Returns the earlier grant for the same target.
    pub fn add(&mut self, target: Target, grant: Grant) -> Option<Grant> {
        match self.grants.entry(target) {
            Entry::Vacant(entry) => {
                entry.insert(grant);
                None
            }
            Entry::Occupied(mut entry) => {
                let earlier = *entry.get();
                if grant.prevails_over(earlier) {
                    entry.insert(grant);
                }
                Some(earlier)
            }
        }
    }

    /// What these rules mean on a legacy token, where every labelled rule is a prefix rule.
    pub fn into_prefix_rules(self) -> Self {
        let mut rules = Self { opaque: self.opaque, ..Self::default() };
        for (mut target, grant) in self.grants {
            if let Some(label) = &mut target.label {
                label.is_prefix = true;
            }
            rules.add(target, grant);
        }
        rules
    }

    /// Whether any rule is inside a namespace or partition, which the community edition skips.
    pub fn needs_enterprise(&self) -> bool {
        self.grants.keys().any(|target| target.scope != Scope::default())
    }
}

/// What a rule is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// The enclosing partition and namespace blocks.
    pub scope: Scope,
    /// The kind of thing.
    pub resource: Resource,
    /// Which of them; `None` for resources such as `operator`, of which there is one.
    pub label: Option<Label>,
}

/// The Enterprise blocks around a rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    /// The label of a `partition` or `partition_prefix` block.
    pub partition: Option<Label>,
    /// The label of a `namespace` or `namespace_prefix` block.
    pub namespace: Option<Label>,
}

/// A name, or every name that starts with it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    /// The name or prefix.
    pub name: String,
    /// Whether the rule has the `_prefix` form.
    pub is_prefix: bool,
}

/// The kinds of things that rules are about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    /// The `policy` of a namespace or partition block itself.
    Scope,
    Acl,
    Keyring,
    Mesh,
    Operator,
    Peering,
    Agent,
    Event,
    Key,
    Node,
    Query,
    Service,
    /// The `intentions` of a service rule, which merge apart from its `policy`.
    Intentions,
    Session,
}

impl Resource {
    /// Resources written as `name = "level"`.
    pub const SINGLE: [Self; 5] =
        [Self::Acl, Self::Keyring, Self::Mesh, Self::Operator, Self::Peering];
    /// Resources written as `name "label" { … }` or `name_prefix "label" { … }`.
    pub const LABELLED: [Self; 7] = [
        Self::Agent,
        Self::Event,
        Self::Key,
        Self::Node,
        Self::Query,
        Self::Service,
        Self::Session,
    ];

    /// The word for it in a rule.
    pub fn name(self) -> &'static str {
        match self {
            Self::Scope => "policy",
            Self::Acl => "acl",
            Self::Keyring => "keyring",
            Self::Mesh => "mesh",
            Self::Operator => "operator",
            Self::Peering => "peering",
            Self::Agent => "agent",
            Self::Event => "event",
            Self::Key => "key",
            Self::Node => "node",
            Self::Query => "query",
            Self::Service => "service",
            Self::Intentions => "intentions",
            Self::Session => "session",
        }
    }

    /// The levels that a rule for it can have.
    pub fn levels(self) -> &'static [Level] {
        match self {
            Self::Key => &[Level::Read, Level::List, Level::Write, Level::Deny],
            _ => &[Level::Read, Level::Write, Level::Deny],
        }
    }
}

/// Access levels, from the one that yields in a merge to the one that prevails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Read,
    List,
    Write,
    Deny,
}

impl Level {
    /// The word for it in a rule.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::List => "list",
            Self::Write => "write",
            Self::Deny => "deny",
        }
    }
}

/// A level as it was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grant {
    /// The level.
    pub level: Level,
    /// Whether it is written with capitals. Consul honours `DENY` when it is the only rule, but
    /// lets any lower-case level replace it in a merge.
    pub has_capitals: bool,
}

impl Grant {
    pub(crate) fn prevails_over(self, earlier: Self) -> bool {
        !self.has_capitals && (earlier.has_capitals || self.level > earlier.level)
    }
}
