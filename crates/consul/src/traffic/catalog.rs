//! The upstreams that sidecars declare.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use palisade_access::listed;
use palisade_access::traffic::{Call, Platform, Source, SourceKind};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::names::{Names, Peer, RELAY_KINDS, service_name};
use crate::catalog::Registry;
use crate::refusal::is_filtered;
use crate::{Consul, Target, parallel};

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Instance {
    service_name: String,
    service_kind: String,
    namespace: String,
    partition: String,
    service_proxy: Option<Proxy>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Proxy {
    destination_service_name: String,
    mode: String,
    upstreams: Option<Vec<Upstream>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Upstream {
    destination_type: String,
    destination_name: String,
    destination_namespace: String,
    destination_partition: String,
    destination_peer: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Peering {
    name: String,
    peer_server_name: String,
    remote: Remote,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Remote {
    datacenter: String,
}

/// Reads the declared upstreams, and the names of services and peers, in the client's own
/// namespace.
pub fn read_catalog(consul: &Consul) -> Result<(Source, Names)> {
    let list = consul.direct(consul.get("/v1/catalog/services"), Target::default())?.send()?;
    let services: Vec<_> = list.json::<BTreeMap<String, IgnoredAny>>()?.into_keys().collect();
    let registry = Registry { consul, target: Target::default() };
    let answers = parallel::map(&services, |name| registry.instances::<Instance>(name))?;

    let name = format!("the catalog of {}", consul.datacenter("")?);
    let mut source = Source::new(Platform::Consul, SourceKind::Declared, name);
    source.cut = is_filtered(&list) || answers.iter().any(|it| it.is_filtered);
    if source.cut {
        source.notes.push("The token may not read every service and node.".into());
    }
    let mut names = Names {
        services: services.into_iter().collect(),
        relays: BTreeSet::new(),
        peers: peers(consul),
    };
    let (mut calls, mut undeclared) = (BTreeSet::new(), BTreeSet::new());
    for instance in answers.iter().flat_map(|it| &it.visible) {
        let Instance { service_name: own_name, service_kind, namespace, partition, .. } = instance;
        if RELAY_KINDS.contains(&service_kind.as_str()) {
            names.relays.insert(own_name.clone());
        }
        let Some(proxy) = &instance.service_proxy else { continue };
        let caller = service_name(&proxy.destination_service_name, namespace, partition, "");
        let Some(caller) = caller else { continue };
        if proxy.mode == "transparent" {
            undeclared.insert(caller.clone());
        }
        for upstream in proxy.upstreams.iter().flatten() {
            if upstream.destination_type == "prepared_query" {
                undeclared.insert(caller.clone());
            } else if let Some(callee) = upstream.callee(instance) {
                calls.insert(Call::between(&caller, callee));
            }
        }
    }
    if !undeclared.is_empty() {
        source.notes.push(format!(
            "Transparent proxies and prepared queries do not declare whom they call: {}.",
            listed(undeclared.iter())
        ));
    }
    source.calls = calls.into_iter().collect();
    Ok((source, names))
}

impl Upstream {
    fn callee(&self, caller: &Instance) -> Option<String> {
        let [namespace, partition] = [
            (&self.destination_namespace, &caller.namespace),
            (&self.destination_partition, &caller.partition),
        ]
        .map(|(own, callers)| if own.is_empty() { callers } else { own });
        service_name(&self.destination_name, namespace, partition, &self.destination_peer)
    }
}

/// Empty if the server has no peering, or the token may not read it. Peers are then named by their
/// trust domains.
fn peers(consul: &Consul) -> Vec<Peer> {
    let peerings = consul.get("/v1/peerings").fetch::<Vec<Peering>>().unwrap_or_default();
    let peer = |it: Peering| Peer {
        name: it.name,
        server_name: it.peer_server_name,
        datacenter: it.remote.datacenter,
    };
    peerings.into_iter().map(peer).collect()
}
