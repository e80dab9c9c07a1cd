//! The rights that each type of the provider needs. A test checks that every type has a row here.

use palisade_access::plan::Mode;
use palisade_model::{Json, Value};
use palisade_rules::Level::{Read, Write};
use palisade_rules::Resource::{
    Acl, Agent, Intentions, Keyring, Mesh, Node, Operator, Peering, Query, Service,
};
use palisade_rules::{Level, Resource};

use super::ledger::{Act, FILTERED, Ledger, Side};
use super::{entries, keys};
use crate::values::planned_items;

const ANY_AGENT: &str = "the plan does not name the agent's node; `agent \"NODE\"` is enough.";

type Row = fn(&mut Ledger, Side);

/// Adds the needs of the ledger's resource or data source. Returns false if its type is not known.
pub(super) fn enter(ledger: &mut Ledger) -> bool {
    let Some(row) = row(ledger.usage.mode, &ledger.usage.type_name) else { return false };
    for side in ledger.sides() {
        row(ledger, side);
    }
    true
}

pub(super) fn row(mode: Mode, type_name: &str) -> Option<Row> {
    let name = type_name.strip_prefix("consul_")?;
    if mode == Mode::Managed { resource(name) } else { lookup(mode, name) }
}

fn resource(name: &str) -> Option<Row> {
    Some(match name {
        "acl_policy"
        | "acl_role"
        | "acl_token"
        | "acl_auth_method"
        | "acl_binding_rule"
        | "acl_role_policy_attachment"
        | "acl_token_policy_attachment"
        | "acl_token_role_attachment" => |ledger, side| ledger.whole(side, side.level(), Acl),
        "acl_bootstrap" => |_, _| {},
        "agent_token" => agent_token,
        "keys" => keys::keys,
        "key_prefix" => keys::prefix,
        "node" => |ledger, side| ledger.named(side, side.level(), Node, side.object.get("name")),
        "service" => |ledger, side| {
            ledger.named(side, Read, Node, side.object.get("node"));
            ledger.named(side, side.level(), Service, side.object.get("name"));
        },
        "agent_service" => {
            |ledger, side| ledger.named(side, side.level(), Service, side.object.get("name"))
        }
        "catalog_entry" => catalog_entry,
        "prepared_query" => |ledger, side| {
            let name = side.object.get("name");
            // A query without a name is open to whoever knows its id, unless it is a template.
            if name.as_str() != Some("") || !side.object.get("template").is_zero() {
                ledger.named(side, side.level(), Query, name);
            }
        },
        "intention" | "service_intention" => |ledger, side| {
            ledger.named(side, side.level(), Intentions, side.object.get("destination_name"));
        },
        "source_intentions" => source_intentions,
        "config_entry" => config_entry,
        "config_entry_service_defaults"
        | "config_entry_service_intentions"
        | "config_entry_service_resolver"
        | "config_entry_service_router"
        | "config_entry_service_splitter" => |ledger, side| {
            let kind =
                ledger.usage.type_name.trim_start_matches("consul_config_entry_").replace('_', "-");
            entry(ledger, side, &kind, side.object);
        },
        "config_entry_v2_exported_services" => {
            |ledger, side| ledger.whole(side, side.level(), Mesh)
        }
        "peering" | "peering_token" => |ledger, side| ledger.whole(side, side.level(), Peering),
        // Destroying it leaves the settings as they are.
        "autopilot_config" => |ledger, side| {
            ledger.whole(side, if side.act == Act::Write { Write } else { Read }, Operator);
        },
        // The configuration may hold keys, so reading it takes as much as writing it.
        "certificate_authority" => |ledger, side| ledger.whole(side, Write, Operator),
        "license" => |ledger, side| {
            if side.act != Act::Read {
                ledger.whole(side, Write, Operator);
            }
        },
        "admin_partition"
        | "namespace"
        | "namespace_policy_attachment"
        | "namespace_role_attachment"
        | "network_area" => |ledger, side| ledger.whole(side, side.level(), Operator),
        _ => return None,
    })
}

fn lookup(mode: Mode, name: &str) -> Option<Row> {
    Some(match name {
        "acl_token" if mode == Mode::Ephemeral => |ledger, side| ledger.whole(side, Write, Acl),
        "acl_token_secret_id" => |ledger, side| ledger.whole(side, Write, Acl),
        "acl_policy" | "acl_role" | "acl_token" | "acl_auth_method" => {
            |ledger, side| ledger.whole(side, Read, Acl)
        }
        "keys" => keys::keys_lookup,
        "key_prefix" => keys::prefix_lookup,
        "datacenters" => |_, _| {},
        "nodes" | "catalog_nodes" => |ledger, side| everything_visible(ledger, side, Node),
        "services" | "catalog_services" => |ledger, side| everything_visible(ledger, side, Service),
        "service" | "catalog_service" | "service_health" => |ledger, side| {
            ledger.named(side, Read, Service, side.object.get("name"));
            everything_visible(ledger, side, Node);
        },
        "agent_config" | "agent_self" => |ledger, side| own_agent(ledger, side, Read),
        "client_config" => |ledger, side| {
            ledger.whole(side, Read, Keyring);
            ledger.whole(side, Read, Node);
            own_agent(ledger, side, Read);
        },
        "config_entry" => config_entry,
        "config_entry_v2_exported_services" => |ledger, side| ledger.whole(side, Read, Mesh),
        "intention_check" => |ledger, side| {
            let destination = side.object.get("destination");
            // It may be written with its namespace and partition.
            let name = destination.as_str().and_then(|it| it.rsplit('/').next()).map(Value::from);
            ledger.named(side, Read, Intentions, name.as_ref().unwrap_or(destination));
        },
        "peering" | "peerings" => |ledger, side| ledger.whole(side, Read, Peering),
        "autopilot_health" | "network_area_members" | "network_segments" => {
            |ledger, side| ledger.whole(side, Read, Operator)
        }
        _ => return None,
    })
}

fn everything_visible(ledger: &mut Ledger, side: Side, resource: Resource) {
    ledger.note(FILTERED);
    ledger.whole(side, Read, resource);
}

fn own_agent(ledger: &mut Ledger, side: Side, level: Level) {
    ledger.note(ANY_AGENT);
    ledger.whole(side, level, Agent);
}

/// It is never read, and destroying it leaves a replication token in place.
fn agent_token(ledger: &mut Ledger, side: Side) {
    let is_replication = side.object.get("type").as_str() == Some("replication");
    if side.act == Act::Write || (side.act == Act::Delete && !is_replication) {
        own_agent(ledger, side, Write);
    }
    if side.act == Act::Write && !side.object.get("accessor_id").is_zero() {
        ledger.whole(side, Write, Acl);
    }
}

/// Deregistering a service needs only write access to its node.
fn catalog_entry(ledger: &mut Ledger, side: Side) {
    ledger.named(side, side.level(), Node, side.object.get("node"));
    for service in planned_items(side.object.get("service")) {
        let level = if side.act == Act::Write { Write } else { Read };
        ledger.named(side, level, Service, service.get("name"));
    }
}

/// An update that only adds and removes destinations leaves the others alone.
fn source_intentions(ledger: &mut Ledger, side: Side) {
    let usage = ledger.usage;
    let other = if side.act == Act::Write { &usage.before } else { &usage.after };
    let rewrites_all = usage.before.get("description") != usage.after.get("description");
    for destination in planned_items(side.object.get("destinations")) {
        let is_shared = other.get("destinations").items().contains(destination);
        let is_forgotten = usage.after.get("forget").items().contains(destination);
        let is_written = match side.act {
            Act::Write => usage.is_created || rewrites_all || !is_shared,
            Act::Read => usage.is_updated && !is_shared && !is_forgotten,
            Act::Delete => true,
        };
        ledger.named(side, if is_written { Write } else { Read }, Intentions, destination);
    }
}

fn config_entry(ledger: &mut Ledger, side: Side) {
    let content = match side.object.get("config_json") {
        Value::String(text) => serde_json::from_str::<Json>(text).unwrap_or_default().into(),
        open => open.clone(),
    };
    match side.object.get("kind").as_str() {
        Some(kind) => entry(ledger, side, kind, &content),
        None => {
            ledger.note("its kind is not in the plan, so it gets what any kind needs.");
            for kind in ["service-intentions", "service-router", "mesh", "rate-limit"] {
                entry(ledger, side, kind, &content);
            }
        }
    }
}

fn entry(ledger: &mut Ledger, side: Side, kind: &str, content: &Value) {
    for level in [Read, side.level()] {
        match entries::guard(kind, level) {
            Some(resource) if resource.has_names() => {
                ledger.named(side, level, resource, side.object.get("name"))
            }
            Some(resource) => ledger.whole(side, level, resource),
            None => {}
        }
    }
    if side.act == Act::Write {
        for target in entries::targets(kind, content) {
            ledger.named(side, Read, Service, target);
        }
    }
}
