//! The rights that each kind of config entry takes.

use palisade_model::Value;
use palisade_rules::{Level, Resource};

/// The ACL resource that Consul checks for this kind and level. If that resource has names, the
/// entry's name is checked.
pub(super) fn guard(kind: &str, level: Level) -> Option<Resource> {
    let is_read = level == Level::Read;
    match kind {
        "service-intentions" => Some(Resource::Intentions),
        "service-defaults" | "service-resolver" | "service-router" | "service-splitter" => {
            Some(Resource::Service)
        }
        "ingress-gateway" | "terminating-gateway" | "api-gateway" if is_read => {
            Some(Resource::Service)
        }
        "proxy-defaults" | "mesh" | "sameness-group" if is_read => None,
        "control-plane-request-limit" | "rate-limit" => Some(Resource::Operator),
        _ => Some(Resource::Mesh),
    }
}

/// The services to which an entry sends traffic, which its writer must be able to read. `entry` is
/// Consul's JSON, or the arguments of a typed resource.
pub(super) fn targets<'a>(kind: &str, entry: &'a Value) -> Vec<&'a Value> {
    if !["service-resolver", "service-router", "service-splitter"].contains(&kind) {
        return Vec::new();
    }
    if *entry == Value::Unknown {
        return vec![entry];
    }
    let mut places = each(entry, "splits");
    places.extend(each(entry, "routes").into_iter().flat_map(|it| each(it, "destination")));
    places.extend(each(entry, "redirect"));
    let failovers = match member(entry, "failover") {
        Value::Map(by_subset) => by_subset.values().collect(),
        _ => each(entry, "failover"),
    };
    for failover in failovers {
        match each(failover, "targets") {
            targets if targets.is_empty() => places.push(failover),
            targets => places.extend(targets.into_iter().filter(|it| member(it, "peer").is_zero())),
        }
    }
    places.into_iter().map(|it| member(it, "service")).filter(|it| !it.is_zero()).collect()
}

/// The blocks under a key, be it a list of them or a single one.
fn each<'a>(object: &'a Value, key: &str) -> Vec<&'a Value> {
    match member(object, key) {
        Value::Null => Vec::new(),
        Value::List(items) => items.iter().collect(),
        single => vec![single],
    }
}

/// Consul takes keys in any case. Whatever is inside an unknown value is unknown.
pub(super) fn member<'a>(object: &'a Value, key: &str) -> &'a Value {
    match object {
        Value::Map(members) => {
            let found = members.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
            found.map_or(&Value::Null, |(_, value)| value)
        }
        Value::Unknown => object,
        _ => &Value::Null,
    }
}
