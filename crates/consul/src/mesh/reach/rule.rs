//! One intention, with both ends spelled out.

use std::fmt;
use std::str::FromStr;

use palisade_model::{Json, Model};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::mesh::intentions::{Grant, Jwt, Permission, SourceId, precedence};

/// A service, or a pattern for several. The default namespace and partition are empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Service(SourceId);

#[derive(Clone)]
pub struct Rule {
    pub source: Service,
    pub destination: Service,
    pub effect: Effect,
    pub description: String,
}

#[derive(Clone)]
pub enum Effect {
    Allow,
    Deny,
    Http(Vec<Permission>),
    /// Planned, and not known until apply.
    Unknown,
}

impl Service {
    pub fn new(mut id: SourceId) -> Self {
        for part in [&mut id.namespace, &mut id.partition] {
            if part == "default" {
                part.clear();
            }
        }
        Self(id)
    }

    /// `id`, with what it leaves out taken from `home`.
    pub fn beside(mut id: SourceId, home: &Self) -> Self {
        if id.namespace.is_empty() {
            id.namespace.clone_from(&home.0.namespace);
        }
        if id.partition.is_empty() && !id.is_remote() {
            id.partition.clone_from(&home.0.partition);
        }
        Self::new(id)
    }

    pub fn id(&self) -> &SourceId {
        &self.0
    }

    pub fn is_wildcard(&self) -> bool {
        self.0.name == "*"
    }

    /// What an intention can say to mean this service, most exact first.
    pub fn patterns(&self) -> Vec<Self> {
        let any_name = SourceId { name: "*".into(), ..self.0.clone() };
        let any_namespace = SourceId { namespace: "*".into(), ..any_name.clone() };
        let mut patterns = vec![self.clone(), Self(any_name), Self(any_namespace)];
        patterns.dedup();
        patterns
    }

    /// As a destination, whose name ignores case.
    pub fn folded(&self) -> Self {
        Self(SourceId { name: self.0.name.to_lowercase(), ..self.0.clone() })
    }
}

impl FromStr for Service {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        SourceId::parse(text).map(Self::new)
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

impl Effect {
    /// `token` is what the whole entry requires of every request.
    pub fn of(grant: Grant, token: Option<&Jwt>) -> Self {
        let any_request =
            |action: &str| Permission { action: action.into(), ..Permission::default() };
        let mut permissions = match (grant.action.to_lowercase().as_str(), token) {
            ("allow", None) => return Self::Allow,
            ("allow", Some(_)) => vec![any_request("allow"), any_request("deny")],
            _ if grant.permissions.is_empty() => return Self::Deny,
            _ => grant.permissions,
        };
        for permission in permissions.iter_mut().filter(|it| it.action == "allow") {
            permission.jwt = permission.jwt.take().or(token.cloned());
        }
        Self::Http(permissions)
    }

    pub fn word(&self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny => "deny",
            Self::Http(_) => "L7",
            Self::Unknown => "unknown",
        }
    }

    pub fn permissions(&self) -> &[Permission] {
        match self {
            Self::Http(permissions) => permissions,
            _ => &[],
        }
    }
}

impl PartialEq for Effect {
    fn eq(&self, other: &Self) -> bool {
        let bodies =
            |effect: &Self| effect.permissions().iter().map(Model::to_api).collect::<Json>();
        self.word() == other.word() && bodies(self) == bodies(other)
    }
}

impl Rule {
    pub fn precedence(&self) -> i64 {
        let (source, destination) = (&self.source.0, &self.destination.0);
        precedence((&source.namespace, &source.name), (&destination.namespace, &destination.name))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} => {} ({})", self.source, self.destination, self.effect.word())
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let permissions: Vec<_> = self.effect.permissions().iter().map(super::describe).collect();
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
