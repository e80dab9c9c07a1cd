//! What Consul refuses because of how entries depend on each other.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::store::View;
use super::values::{has, items, members, text};

const CHAIN_KINDS: [&str; 3] = ["service-router", "service-splitter", "service-resolver"];

/// Checks `store` just after an entry of this kind and name was written or deleted.
pub(super) fn check(store: View, kind: &str, name: &str) -> Result<()> {
    check_exports(store)?;
    match kind {
        "service-intentions" => {
            let entry = store.get(kind, name);
            for provider in required_providers(entry) {
                ensure!(
                    !store.get("jwt-provider", provider).is_null(),
                    "1 error occurred:\n\t* Referenced JWT Provider does not exist. Provider Name: {provider}\n\n"
                );
            }
            check_intentions(store, entry)
        }
        "jwt-provider" if store.get(kind, name).is_null() => {
            for entry in store.list("service-intentions") {
                ensure!(
                    required_providers(entry).all(|provider| provider != name),
                    "cannot delete jwt provider config entry referenced by an intention. Provider name: {name}, intention name: {}",
                    text(entry, "Name")
                );
            }
            Ok(())
        }
        "ingress-gateway" => check_listeners(store, store.get(kind, name)),
        _ => {
            for entry in CHAIN_KINDS.iter().flat_map(|kind| store.list(kind)) {
                Chain { store, name: text(entry, "Name") }.check()?;
            }
            for entry in store.list("ingress-gateway") {
                check_listeners(store, entry)?;
            }
            store.list("service-intentions").try_for_each(|entry| check_intentions(store, entry))
        }
    }
}

/// The other services to which a router, splitter or resolver sends traffic.
pub(super) fn named_services(entry: &Value) -> impl Iterator<Item = &str> {
    let routes = items(entry, "Routes").iter().map(|route| &route["Destination"]);
    let failovers = members(entry, "Failover").map(|(_, failover)| failover);
    let targets = routes.chain(items(entry, "Splits")).chain([&entry["Redirect"]]).chain(failovers);
    targets.filter_map(|target| target["Service"].as_str())
}

/// The mesh entry has to allow permissive mode only when a write turns it on.
pub(super) fn check_mutual_tls(store: View, before: &Value, after: &Value) -> Result<()> {
    let is_permissive = |entry: &Value| entry["MutualTLSMode"] == "permissive";
    ensure!(
        is_permissive(before)
            || !is_permissive(after)
            || has(store.get("mesh", "mesh"), "AllowEnablingPermissiveMutualTLS"),
        "cannot set MutualTLSMode=permissive because AllowEnablingPermissiveMutualTLS=false in the mesh config entry"
    );
    Ok(())
}

fn check_exports(store: View) -> Result<()> {
    for service in store.list("exported-services").flat_map(|entry| items(entry, "Services")) {
        let name = text(service, "Name");
        let has_peer = items(service, "Consumers").iter().any(|consumer| has(consumer, "Peer"));
        let mut failovers = members(store.get("service-resolver", name), "Failover");
        ensure!(
            !has_peer || !failovers.any(|(_, failover)| has(failover, "Datacenters")),
            "peer exported service {name:?} contains cross-datacenter failover"
        );
    }
    Ok(())
}

fn required_providers(entry: &Value) -> impl Iterator<Item = &str> {
    let sources = items(entry, "Sources").iter();
    let owners = sources.flat_map(|source| items(source, "Permissions")).chain([entry]);
    owners.flat_map(|owner| items(&owner["JWT"], "Providers")).map(|it| text(it, "Name"))
}

fn check_intentions(store: View, entry: &Value) -> Result<()> {
    let name = text(entry, "Name");
    let protocol = protocol(store, name);
    ensure!(
        is_layer_7(protocol)
            || !items(entry, "Sources").iter().any(|source| has(source, "Permissions")),
        "service {name:?} has protocol {protocol:?}, which is incompatible with L7 intentions permissions"
    );
    Ok(())
}

fn check_listeners(store: View, gateway: &Value) -> Result<()> {
    for listener in items(gateway, "Listeners") {
        for service in items(listener, "Services") {
            let (name, wanted) = (text(service, "Name"), text(listener, "Protocol"));
            let protocol = protocol(store, name);
            ensure!(
                name == "*" || protocol == wanted,
                "service {name:?} has protocol {protocol:?}, which does not match defined listener protocol {wanted:?}"
            );
        }
    }
    Ok(())
}

fn protocol<'a>(store: View<'a>, service: &str) -> &'a str {
    let own = text(store.get("service-defaults", service), "Protocol");
    let global = text(&store.get("proxy-defaults", "global")["Config"], "protocol");
    [own, global].into_iter().find(|protocol| !protocol.is_empty()).unwrap_or("tcp")
}

fn is_layer_7(protocol: &str) -> bool {
    matches!(protocol, "http" | "http2" | "grpc")
}

/// Every path that traffic to one service can take.
struct Chain<'a> {
    store: View<'a>,
    name: &'a str,
}

impl<'a> Chain<'a> {
    fn check(&self) -> Result<()> {
        let router = self.store.get("service-router", self.name);
        for route in items(router, "Routes") {
            self.follow(self.name, &route["Destination"], &[])?;
        }
        self.follow(self.name, &Value::Null, &[])?;

        let (name, protocol) = (self.name, protocol(self.store, self.name));
        let is_plain = router.is_null() && self.store.get("service-splitter", name).is_null();
        ensure!(
            is_plain || is_layer_7(protocol),
            "discovery chain {name:?} uses a protocol {protocol:?} that does not permit advanced routing or splitting behavior"
        );
        Ok(())
    }

    /// Follows a route's or split's `target`, having come through the splitters in `path`.
    fn follow(&self, from: &'a str, target: &'a Value, path: &[&'a str]) -> Result<()> {
        let (service, subset) =
            (target["Service"].as_str().unwrap_or(from), text(target, "ServiceSubset"));
        let splitter = self.store.get("service-splitter", service);
        if splitter.is_null() || !subset.is_empty() || path.last() == Some(&service) {
            let resolver = self.resolve(service, subset, &[])?;
            return members(resolver, "Failover").try_for_each(|(_, failover)| {
                let service = failover["Service"].as_str().unwrap_or(text(resolver, "Name"));
                self.resolve(service, text(failover, "ServiceSubset"), &[]).map(drop)
            });
        }
        ensure!(!path.contains(&service), "detected circular reference: [{}]", path.join(" -> "));
        let path = [path, &[service]].concat();
        items(splitter, "Splits").iter().try_for_each(|split| self.follow(service, split, &path))
    }

    /// Follows redirects, and returns the resolver at their end.
    fn resolve(&self, service: &'a str, subset: &str, path: &[&'a str]) -> Result<&'a Value> {
        let (name, first) = (self.name, protocol(self.store, self.name));
        let protocol = protocol(self.store, service);
        ensure!(
            protocol == first,
            "discovery chain {name:?} uses inconsistent protocols; service {service:?} has {protocol:?} which is not {first:?}"
        );
        ensure!(
            !path.contains(&service),
            "detected circular resolver redirect: [{}]",
            path.join(" -> ")
        );
        let resolver = self.store.get("service-resolver", service);
        let redirect = &resolver["Redirect"];
        if let Some(next) = redirect["Service"].as_str().filter(|next| *next != service) {
            return self.resolve(
                next,
                text(redirect, "ServiceSubset"),
                &[path, &[service]].concat(),
            );
        }
        ensure!(
            subset.is_empty() || has(&resolver["Subsets"], subset),
            "service {service:?} does not have a subset named {subset:?}"
        );
        Ok(resolver)
    }
}
