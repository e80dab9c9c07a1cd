//! The parties of a mesh.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::names;
use crate::mesh::intentions::SourceId;

/// No service can have this name, since only a wildcard may hold a star.
const OUTSIDER: &str = "* (without mTLS)";

/// A service, or a wildcard. As a party, a wildcard stands for the services that no intention names.
/// The default namespace and partition are empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Service(Arc<SourceId>);

/// Where a caller is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Origin {
    Partition(String),
    Peer(String),
    Group(String),
}

impl Service {
    pub(super) fn new(mut id: SourceId) -> Self {
        for part in [&mut id.namespace, &mut id.partition] {
            if part == "default" {
                part.clear();
            }
        }
        Self(Arc::new(id))
    }

    pub(super) fn at(partition: &str, namespace: &str, name: &str) -> Self {
        let (partition, namespace, name) = (partition.into(), namespace.into(), name.into());
        Self::new(SourceId { name, namespace, partition, ..SourceId::default() })
    }

    /// `id`, with its missing namespace and partition taken from `home`, as Consul does for a
    /// source in the entry of `home`.
    pub(super) fn beside(mut id: SourceId, home: &Self) -> Self {
        if !id.is_remote() {
            if id.namespace.is_empty() && home.0.namespace != "*" {
                id.namespace.clone_from(&home.0.namespace);
            }
            if id.partition.is_empty() {
                id.partition.clone_from(&home.0.partition);
            }
        }
        Self::new(id)
    }

    /// Whoever connects without a certificate of the mesh.
    pub(super) fn outsider() -> Self {
        Self::at("", "", OUTSIDER)
    }

    pub(super) fn is_outsider(&self) -> bool {
        self.0.name == OUTSIDER
    }

    pub(super) fn id(&self) -> &SourceId {
        &self.0
    }

    pub(super) fn is_wildcard(&self) -> bool {
        self.0.name == "*"
    }

    /// How many of its namespace and name are wildcards.
    pub(super) fn wildcards(&self) -> usize {
        usize::from(self.0.namespace == "*") + usize::from(self.is_wildcard())
    }

    pub(super) fn renamed(&self, name: &str) -> Self {
        Self(Arc::new(SourceId { name: name.into(), ..self.id().clone() }))
    }

    /// The names by which an intention can match this service: its own, then the wildcards, most
    /// exact first.
    pub(super) fn patterns(&self) -> Vec<Self> {
        let mut patterns = vec![self.clone()];
        if !self.is_wildcard() {
            patterns.push(self.renamed("*"));
        }
        if self.0.namespace != "*" {
            let id = SourceId { name: "*".into(), namespace: "*".into(), ..self.id().clone() };
            patterns.push(Self(Arc::new(id)));
        }
        patterns
    }

    /// With its name in lower case, for use as a destination. Consul ignores the case of those.
    pub(super) fn folded(&self) -> Self {
        if self.0.name.chars().any(char::is_uppercase) {
            return self.renamed(&self.0.name.to_lowercase());
        }
        self.clone()
    }

    pub(super) fn origin(&self) -> Origin {
        Origin::of(&self.0.partition, &self.0.peer, &self.0.sameness_group)
    }

    /// The service of this name and namespace somewhere else.
    pub(super) fn moved_to(&self, origin: &Origin) -> Self {
        let (name, namespace) = (self.0.name.clone(), self.0.namespace.clone());
        let mut id = SourceId { name, namespace, ..SourceId::default() };
        match origin {
            Origin::Partition(name) => id.partition.clone_from(name),
            Origin::Peer(name) => id.peer.clone_from(name),
            Origin::Group(name) => id.sameness_group.clone_from(name),
        }
        Self::new(id)
    }

    /// Whether its name matches other names when it is read as a regular expression.
    pub(super) fn is_loose(&self) -> bool {
        names::is_loose(&self.0.name) && !self.is_outsider()
    }

    /// Whether its name, read as a regular expression, matches the other's.
    pub(super) fn resembles(&self, other: &Self) -> bool {
        names::resembles(&self.0.name, &other.0.name)
    }
}

impl Origin {
    pub fn of(partition: &str, peer: &str, group: &str) -> Self {
        match (peer, group) {
            ("", "") if partition == "default" => Self::Partition(String::new()),
            ("", "") => Self::Partition(partition.into()),
            ("", group) => Self::Group(group.into()),
            (peer, _) => Self::Peer(peer.into()),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Partition(name) if name.is_empty() => out.write_str("the default partition"),
            Self::Partition(name) => write!(out, "the partition {name}"),
            Self::Peer(name) => write!(out, "the peer {name}"),
            Self::Group(name) => write!(out, "the sameness group {name}"),
        }
    }
}

impl fmt::Display for Service {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl Serialize for Service {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}
