//! The identity of a source in a service-intentions entry, and how import ids write it.

use std::fmt;

use anyhow::{Result, bail};
use palisade_model::{Json, text_of};
use percent_encoding::percent_decode_str;

use crate::placement::DEFAULT;
use crate::{Placement, Tenancy};

/// Tells one source of an entry from the others. After [`Self::within`], a namespace or partition that
/// Consul would fill in is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceId {
    pub name: String,
    pub namespace: String,
    pub partition: String,
    pub peer: String,
    pub sameness_group: String,
}

impl SourceId {
    /// The keys of a source that say who it is.
    pub const KEYS: [&str; 5] = ["Name", "Namespace", "Partition", "Peer", "SamenessGroup"];

    pub fn of(source: &Json, tenancy: &Tenancy) -> Self {
        let text = |key| text_of(source, key).to_owned();
        let written = Self {
            name: text("Name"),
            namespace: text("Namespace"),
            partition: text("Partition"),
            peer: text("Peer"),
            sameness_group: text("SamenessGroup"),
        };
        written.within(tenancy)
    }

    pub fn within(mut self, tenancy: &Tenancy) -> Self {
        if self.namespace == self.implied_namespace(tenancy) {
            self.namespace.clear();
        }
        if self.partition == tenancy.partition {
            self.partition.clear();
        }
        self
    }

    /// The namespace that Consul gives this source, if it names none, in an entry of `tenancy`.
    pub fn implied_namespace<'a>(&self, tenancy: &'a Tenancy) -> &'a str {
        if self.is_remote() || tenancy.namespace == "*" { DEFAULT } else { &tenancy.namespace }
    }

    /// The namespace that it is in.
    pub fn namespace_in<'a>(&'a self, tenancy: &'a Tenancy) -> &'a str {
        if self.namespace.is_empty() { self.implied_namespace(tenancy) } else { &self.namespace }
    }

    /// Without a `default` namespace or partition, if the server would refuse one.
    pub fn sendable(&self, placement: &Placement) -> Self {
        Self {
            namespace: placement.sendable_namespace(&self.namespace).to_owned(),
            partition: placement.sendable_partition(&self.partition).to_owned(),
            ..self.clone()
        }
    }

    pub fn is_remote(&self) -> bool {
        !self.peer.is_empty() || !self.sameness_group.is_empty()
    }

    /// Adds the keys that name this source to `grant`.
    pub fn with(&self, mut grant: Json) -> Json {
        let Self { name, namespace, partition, peer, sameness_group } = self;
        let set = Self::KEYS.into_iter().zip([name, namespace, partition, peer, sameness_group]);
        if let Json::Object(members) = &mut grant {
            let set = set.filter(|(_, value)| !value.is_empty());
            members.extend(set.map(|(key, value)| (key.to_owned(), value.as_str().into())));
        }
        grant
    }

    /// Reads `[[<partition>/]<namespace>/]<name>`, perhaps after `peer:<peer>/` or
    /// `sameness-group:<group>/`.
    pub fn parse(text: &str) -> Result<Self> {
        let mut id = Self::default();
        let mut parts: Vec<&str> = text.split('/').collect();
        let unescape = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let origin = match parts.as_slice() {
            [first, _, ..] => first.split_once(':'),
            _ => None,
        };
        match origin {
            Some(("peer", peer)) => id.peer = unescape(peer),
            Some(("sameness-group", group)) => id.sameness_group = unescape(group),
            _ => parts.insert(0, ""),
        }
        for part in [&mut id.name, &mut id.namespace, &mut id.partition] {
            if parts.len() > 1 {
                *part = parts.pop().map(unescape).unwrap_or_default();
            }
        }
        if parts.len() > 1 || id.name.is_empty() {
            bail!("{text:?} is not a service; write `<name>` or `<partition>/<namespace>/<name>`");
        }
        Ok(id)
    }
}

impl fmt::Display for SourceId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let escape = |part: &str| part.replace('%', "%25").replace('/', "%2F").replace(':', "%3A");
        for (label, origin) in [("peer", &self.peer), ("sameness-group", &self.sameness_group)] {
            if !origin.is_empty() {
                write!(out, "{label}:{}/", escape(origin))?;
            }
        }
        let parts = [&self.partition, &self.namespace, &self.name];
        let parts = parts.iter().skip_while(|part| part.is_empty()).map(|part| escape(part));
        out.write_str(&parts.collect::<Vec<_>>().join("/"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_survive_a_round_trip() {
        for text in [
            "web",
            "*",
            "shop/web",
            "eu/shop/web",
            "eu//web",
            "peer:us/web",
            "sameness-group:g/shop/a%3Ab%2Fc",
        ] {
            assert_eq!(SourceId::parse(text).unwrap().to_string(), text);
        }
        assert_eq!(SourceId::parse("peer:us/shop/web").unwrap().peer, "us");
        for text in ["", "shop/", "a/b/c/d"] {
            assert!(SourceId::parse(text).is_err(), "{text}");
        }
    }
}
