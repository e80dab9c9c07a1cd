//! The names under which resources [hold](palisade_plugin::Resource::holds) objects.

use crate::{Consul, Scope, Target, Tenancy};

/// The end of an object's name, such as ` in the namespace "a"`. A place always gives the same
/// text, however it was written. Without a server to ask, the text follows the configuration.
pub fn place(consul: Option<&Consul>, target: Target) -> String {
    let written = Scope { namespace: target.namespace.into(), partition: target.partition.into() };
    let shortest = consul.and_then(|consul| consul.shortest_scope(&written).ok());
    let scope = shortest.unwrap_or_else(|| Tenancy::new(&written).scope());
    let parts = [
        ("namespace", scope.namespace.as_str()),
        ("partition", scope.partition.as_str()),
        ("datacenter", target.datacenter),
    ];
    let named = parts.into_iter().filter(|(_, name)| !name.is_empty());
    named.map(|(part, name)| format!(" in the {part} {name:?}")).collect()
}

/// [`place`], for a type whose state names its datacenter even if its configuration does not.
pub fn local_place(consul: Option<&Consul>, target: Target) -> String {
    match consul.and_then(|consul| consul.datacenter(target.datacenter).ok()) {
        Some(datacenter) => place(consul, Target { datacenter: &datacenter, ..target }),
        None => place(consul, target),
    }
}

/// A name such as `the policy "web"` for each of `names` that is not empty. It is in lower case,
/// because Consul ignores the case of names.
pub fn named(noun: &str, names: &[&str], place: &str) -> Vec<String> {
    let known = names.iter().filter(|name| !name.is_empty());
    known.map(|name| format!("the {noun} {:?}{place}", name.to_lowercase())).collect()
}
