//! From the names that Envoy uses to those that intentions use.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;

use crate::mesh::intentions::SourceId;

/// The kinds of gateway that only pass on the calls of others. They are also their usual names.
pub(super) const RELAY_KINDS: [&str; 2] = ["mesh-gateway", "terminating-gateway"];

/// What the catalog adds to the names in logs and metrics. Without a catalog, the default assumes
/// the usual gateway names.
pub struct Names {
    pub(super) services: BTreeSet<String>,
    /// The gateways that pass on others' calls, and so are no callers.
    pub(super) relays: BTreeSet<String>,
    pub(super) peers: Vec<Peer>,
}

pub(super) struct Peer {
    pub name: String,
    /// The name in the peer's server certificates, which ends in its trust domain. Only the side
    /// that dialled knows it.
    pub server_name: String,
    pub datacenter: String,
}

/// A service, as its certificate names it.
pub(super) struct Identity<'a> {
    trust_domain: &'a str,
    partition: &'a str,
    namespace: &'a str,
    datacenter: &'a str,
    service: &'a str,
}

impl Default for Names {
    fn default() -> Self {
        let relays = RELAY_KINDS.map(String::from).into();
        Self { services: BTreeSet::new(), relays, peers: Vec::new() }
    }
}

impl<'a> Identity<'a> {
    /// `None` for anything but a service, such as a mesh gateway.
    pub fn parse(uri: &'a str) -> Option<Self> {
        let (trust_domain, path) = uri.strip_prefix("spiffe://")?.split_once('/')?;
        let (partition, path) = match path.strip_prefix("ap/") {
            Some(rest) => rest.split_once('/')?,
            None => ("", path),
        };
        let (namespace, path) = path.strip_prefix("ns/")?.split_once("/dc/")?;
        let (datacenter, service) = path.split_once("/svc/")?;
        Some(Self { trust_domain, partition, namespace, datacenter, service })
    }
}

impl Names {
    /// The caller and the callee. A peer that cannot be named goes by its trust domain.
    pub(super) fn of_identities(
        &self,
        caller: &Identity,
        callee: &Identity,
    ) -> Option<[String; 2]> {
        let name = |it: &Identity, peer: &str| {
            let service = percent_decode_str(it.service).decode_utf8_lossy();
            service_name(&service, it.namespace, it.partition, peer)
        };
        let is_local = caller.trust_domain.eq_ignore_ascii_case(callee.trust_domain);
        let peer = if is_local { "" } else { self.peer_of(caller).unwrap_or(caller.trust_domain) };
        Some([name(caller, peer)?, name(callee, "")?])
    }

    fn peer_of(&self, caller: &Identity) -> Option<&str> {
        let suffix = format!(".{}", caller.trust_domain);
        if let Some(peer) = self.peers.iter().find(|it| it.server_name.ends_with(&suffix)) {
            return Some(&peer.name);
        }
        let is_there = |it: &&Peer| it.server_name.is_empty() && it.datacenter == caller.datacenter;
        match self.peers.iter().filter(is_there).collect::<Vec<_>>().as_slice() {
            [only] => Some(&only.name),
            _ => None,
        }
    }

    /// The service behind a cluster such as `v2.api.default.dc1.internal.<trust domain>`.
    pub(super) fn of_cluster(&self, cluster: &str) -> Option<String> {
        let parts: Vec<_> = cluster.rsplit('~').next()?.split('.').collect();
        let (front, namespace, partition, peer) = match parts.as_slice() {
            [front @ .., namespace, _, "internal", _, "consul"] => (front, namespace, "", ""),
            [front @ .., namespace, partition, _, "internal-v1", _, "consul"] => {
                (front, namespace, *partition, "")
            }
            [front @ .., namespace, peer, "external", _, "consul"] => (front, namespace, "", *peer),
            _ => return None,
        };
        service_name(self.without_subset(&front.join(".")), namespace, partition, peer)
    }

    /// Strips the subset from a name such as `v2.api`. A service's own name may hold dots too, so
    /// the longest ending that is a known service wins.
    pub(super) fn without_subset<'a>(&self, name: &'a str) -> &'a str {
        let mut endings = [0].into_iter().chain(name.match_indices('.').map(|(at, _)| at + 1));
        let known = endings.find_map(|at| name.get(at..).filter(|it| self.services.contains(*it)));
        known.or(name.rsplit('.').next()).unwrap_or(name)
    }
}

/// A service's name as `reach` takes it. `None` if it is not the name of one service.
pub(super) fn service_name(
    name: &str,
    namespace: &str,
    partition: &str,
    peer: &str,
) -> Option<String> {
    let unless_default = |part: &str| if part == "default" { String::new() } else { part.into() };
    let id = SourceId {
        name: name.into(),
        namespace: unless_default(namespace),
        partition: if peer.is_empty() { unless_default(partition) } else { String::new() },
        peer: peer.into(),
        sameness_group: String::new(),
    };
    let text = id.to_string();
    (!name.is_empty() && !text.contains('*') && text.trim() == text).then_some(text)
}
