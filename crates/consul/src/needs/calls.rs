//! The rights that each call of Consul's API takes. They explain a refusal that does not name the
//! missing right.

use palisade_http::Call;
use palisade_model::{Json, Value};
use palisade_rules::{Label, Level, Need, Resource};
use percent_encoding::percent_decode_str;

use super::entries::{self, member};

/// If the call does not hold the name that Consul checks, the need covers every name.
pub(crate) fn of_call(call: Call) -> Vec<Need> {
    let path = percent_decode_str(call.path).decode_utf8_lossy();
    let path = path.split_once("/v1/").map_or("", |(_, rest)| rest);
    let parts: Vec<_> = path.splitn(3, '/').collect();
    let body: Value = serde_json::from_slice::<Json>(call.body).unwrap_or_default().into();
    let parameter = |name: &str| call.query.iter().find(|it| it.0 == name).map(|it| it.1.as_str());
    let level = if call.is_write { Level::Write } else { Level::Read };
    let only = |resource| vec![need(level, resource, None)];

    let needs = match parts.as_slice() {
        ["acl", "bootstrap" | "login" | "logout"] => Vec::new(),
        ["acl", ..] => only(Resource::Acl),
        ["kv", ..] => {
            let name = path.strip_prefix("kv/").unwrap_or_default();
            let is_prefix = parameter("recurse").or(parameter("keys")).is_some();
            let level = if is_prefix { level.max(Level::List) } else { level };
            vec![Need::new(level, Resource::Key, Some(Label { name: name.into(), is_prefix }))]
        }
        ["txn"] => body.items().iter().filter_map(of_operation).collect(),
        ["config"] => {
            let kind = text(&body, "Kind").unwrap_or_default();
            let targets = entries::targets(kind, &body).into_iter();
            let reads = targets.map(|it| need(Level::Read, Resource::Service, it.as_str()));
            of_entry(level, kind, text(&body, "Name")).into_iter().chain(reads).collect()
        }
        ["config", kind, name @ ..] => Vec::from_iter(of_entry(level, kind, name.first().copied())),
        ["connect", "intentions", "check"] => {
            vec![need(level, Resource::Service, parameter("destination").map(last_part))]
        }
        ["connect", "intentions", ..] => {
            let named = parameter("destination").or(parameter("name")).map(last_part);
            vec![need(level, Resource::Intentions, text(&body, "DestinationName").or(named))]
        }
        ["connect", "ca", ..] => vec![need(Level::Write, Resource::Operator, None)],
        ["catalog", "register"] => {
            let node_level = match member(&body, "SkipNodeUpdate") {
                Value::Bool(true) => Level::Read,
                _ => Level::Write,
            };
            let service = text(member(&body, "Service"), "Service");
            let service = service.map(|name| need(level, Resource::Service, Some(name)));
            service
                .into_iter()
                .chain([need(node_level, Resource::Node, text(&body, "Node"))])
                .collect()
        }
        ["catalog", "deregister"] => vec![need(level, Resource::Node, text(&body, "Node"))],
        ["catalog" | "health", "service", name] => vec![need(level, Resource::Service, Some(name))],
        ["catalog" | "health", "node" | "node-services", name] => {
            vec![need(level, Resource::Node, Some(name))]
        }
        ["catalog", "services"] => only(Resource::Service),
        ["catalog", "nodes"] | ["agent", "members"] => only(Resource::Node),
        // The provider gives an agent's service its name as its id.
        ["agent", "service", rest] => {
            let id = rest.strip_prefix("deregister/").unwrap_or(rest);
            vec![need(level, Resource::Service, text(&body, "Name").or(Some(id)))]
        }
        ["agent", ..] => only(Resource::Agent),
        ["query", ..] => vec![need(level, Resource::Query, text(&body, "Name"))],
        ["peering" | "peerings", ..] => only(Resource::Peering),
        ["operator", "keyring"] => only(Resource::Keyring),
        ["operator" | "namespace" | "namespaces" | "partition" | "partitions", ..] => {
            only(Resource::Operator)
        }
        _ => Vec::new(),
    };
    let [partition, namespace] = ["partition", "ns"].map(|it| parameter(it).unwrap_or_default());
    needs.into_iter().map(|it| it.within(partition, namespace)).collect()
}

fn of_entry(level: Level, kind: &str, name: Option<&str>) -> Option<Need> {
    Some(need(level, entries::guard(kind, level)?, name))
}

/// One operation of a transaction.
fn of_operation(operation: &Value) -> Option<Need> {
    let pair = member(operation, "KV");
    if let Some(key) = text(pair, "Key") {
        let verb = text(pair, "Verb")?;
        let level = if verb.starts_with("get") { Level::Read } else { Level::Write };
        let label = Label { name: key.into(), is_prefix: verb.ends_with("tree") };
        let need = Need::new(level, Resource::Key, Some(label));
        let [partition, namespace] =
            ["Partition", "Namespace"].map(|it| text(pair, it).unwrap_or_default());
        return Some(need.within(partition, namespace));
    }
    match text(member(member(operation, "Node"), "Node"), "Node") {
        Some(node) => Some(need(Level::Read, Resource::Node, Some(node))),
        None => Some(need(Level::Read, Resource::Service, None)),
    }
}

fn need(level: Level, resource: Resource, name: Option<&str>) -> Need {
    let label = match name {
        Some("*") | None => Label::prefix(""),
        Some(name) => Label::exact(name),
    };
    Need::new(level, resource, resource.has_names().then_some(label))
}

fn text<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    member(object, key).as_str()
}

/// A service may be written with its namespace.
fn last_part(service: &str) -> &str {
    service.rsplit('/').next().unwrap_or(service)
}
