//! What to export of Consul. Several types can manage one object, so one view of each is chosen.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use palisade_access::counted;
use palisade_consul::mesh::entry::{ConfigEntry, INTENTIONS};
use palisade_consul::mesh::intentions::{ServiceIntention, SourceIntentions};
use palisade_consul::{Consul, ConsulProvider};
use palisade_model::{Attribute, Json, Value};
use palisade_plugin::{Definition, Listed, Resource};

use super::{Estate, Filter, list};

const PROVIDER: (&str, &str) = ("consul", "hashicorp/consul");
const KV: [&str; 2] = ["consul_key_prefix", "consul_keys"];
/// Second views of an object, and cluster-wide settings: exported only when asked for by type.
const ON_REQUEST: [&str; 8] = [
    "consul_config_entry_",
    "consul_intention",
    "consul_source_intentions",
    "_attachment",
    "consul_catalog_entry",
    "consul_agent_service",
    "consul_certificate_authority",
    "consul_autopilot_config",
];
/// A word in a type's name, and its file. The first that fits counts.
const AREAS: [(&str, &str); 8] = [
    ("_acl_", "acl"),
    ("intention", "intentions"),
    ("config_entry", "config_entries"),
    ("_key", "kv"),
    ("peering", "peering"),
    ("_node", "catalog"),
    ("_service", "catalog"),
    ("_query", "catalog"),
];

pub struct Options {
    pub kv: bool,
    /// Plain allows become one `consul_source_intentions` per caller.
    pub by_source: bool,
}

/// `progress` is told each type before it is read.
pub fn read(
    consul: &Consul,
    filter: &Filter,
    options: &Options,
    progress: &dyn Fn(&str),
) -> Result<Estate> {
    let provider = Definition::of::<ConsulProvider>();
    let kinds = filter.choose(&provider, |name| match name {
        _ if KV.contains(&name) => options.kv,
        _ => !ON_REQUEST.iter().any(|it| name.contains(it)),
    })?;
    let datacenter = Value::from(consul.datacenter("")?);
    let mut estate = Estate::new(PROVIDER);
    for kind in kinds {
        progress(kind.name);
        let area =
            AREAS.iter().find(|(word, _)| kind.name.contains(word)).map_or("cluster", |it| it.1);
        let found = list(kind, consul).and_then(|mut objects| {
            match kind.name {
                ConfigEntry::NAME => {
                    objects.retain(|it| it.object.get("kind").as_str() != Some(INTENTIONS))
                }
                "consul_acl_token" => drop_own_token(consul, &mut objects, &mut estate.notes)?,
                "consul_node" => drop_agents_own(consul, &mut objects, "name", &mut estate.notes)?,
                "consul_service" => {
                    drop_agents_own(consul, &mut objects, "node", &mut estate.notes)?
                }
                ServiceIntention::NAME if options.by_source => {
                    let callers = take_plain_allows(&mut objects);
                    if let Some(kind) = provider.types.resources.get(SourceIntentions::NAME) {
                        estate.add(kind, area, Ok(callers), filter);
                    }
                }
                _ => {}
            }
            let at_home =
                objects.iter_mut().filter(|it| *it.object.get("datacenter") == datacenter);
            at_home.for_each(|it| it.object.set("datacenter", Value::Null));
            Ok(objects)
        });
        // A cluster without the feature has no such objects, so nothing is missed.
        if !found.as_ref().is_err_and(palisade_consul::is_missing_feature) {
            estate.add(kind, area, found, filter);
        }
    }
    Ok(estate)
}

/// A destroy that took the token in use would lock Terraform out halfway.
fn drop_own_token(
    consul: &Consul,
    tokens: &mut Vec<Listed>,
    notes: &mut Vec<String>,
) -> Result<()> {
    if consul.token.is_empty() {
        return Ok(());
    }
    let own: Json = consul.get("/v1/acl/token/self").fetch()?;
    let is_own =
        |it: &mut Listed| it.object.get("accessor_id").as_str() == own["AccessorID"].as_str();
    if tokens.extract_if(.., is_own).count() > 0 {
        notes.push("Left out the token that this export ran with.".into());
    }
    Ok(())
}

/// An agent keeps its node and services in the catalog itself, and would undo Terraform's changes.
fn drop_agents_own(
    consul: &Consul,
    objects: &mut Vec<Listed>,
    node_field: &str,
    notes: &mut Vec<String>,
) -> Result<()> {
    let request = consul.get("/v1/health/state/any").query("filter", "CheckID == serfHealth");
    let checks: Vec<Json> = request.fetch()?;
    let agents: BTreeSet<_> = checks.iter().map(|check| check["Node"].as_str()).collect();
    let dropped =
        objects.extract_if(.., |it| agents.contains(&it.object.get(node_field).as_str())).count();
    if dropped > 0 {
        let noun = if node_field == "node" { "service" } else { "node" };
        notes.push(format!("Left out {} that agents register themselves.", counted(dropped, noun)));
    }
    Ok(())
}

/// A `consul_source_intentions` has one description and imports all of its caller's allows, so a
/// caller whose allows differ in theirs keeps single intentions.
fn take_plain_allows(intentions: &mut Vec<Listed>) -> Vec<Listed> {
    let model = |it: &Listed| ServiceIntention::from_value(it.object.clone());
    let caller = |it: &ServiceIntention| (it.caller.id(), it.place.display(""));
    let mut descriptions: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for allow in intentions.iter().map(model).filter(|it| it.grant.action == "allow") {
        descriptions.entry(caller(&allow)).or_default().insert(allow.grant.description);
    }
    let is_uniform = |it: ServiceIntention| {
        it.grant.action == "allow"
            && descriptions.get(&caller(&it)).is_some_and(|all| all.len() == 1)
    };
    let allows =
        intentions.extract_if(.., |it| is_uniform(model(it))).map(|it| model(&it)).collect();
    let listed = |it: SourceIntentions| Listed {
        import_id: it.import_id(),
        display_name: it.display_name(),
        object: it.to_value(),
    };
    SourceIntentions::all_among(allows).into_iter().map(listed).collect()
}
