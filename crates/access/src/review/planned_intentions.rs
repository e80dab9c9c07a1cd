//! The intentions that each resource type stands for.

use palisade_consul::mesh::entry::{ConfigEntry, INTENTIONS, Tenancy, canonical};
use palisade_consul::mesh::intentions::{
    Grant, Intention, Jwt, ServiceIntention, SourceId, SourceIntentions,
};
use palisade_consul::mesh::reach::{Effect, Rule, Service};
use palisade_consul::mesh::typed::{ServiceIntentions, TypedEntry};
use palisade_model::{Attribute, Model, Value};
use palisade_plugin::Resource;

pub const UNKNOWN: &str = "(known after apply)";

/// What one resource says, before or after the plan.
#[derive(Default)]
pub struct Claim {
    pub rules: Vec<Rule>,
    /// The destination at which it leaves no other source.
    pub owns: Option<Service>,
}

pub fn holds_intentions(type_name: &str) -> bool {
    [
        ServiceIntention::NAME,
        SourceIntentions::NAME,
        Intention::NAME,
        ServiceIntentions::NAME,
        ConfigEntry::NAME,
    ]
    .contains(&type_name)
}

/// `home` gives the namespace and partition that a resource leaves out.
pub fn claim(type_name: &str, object: &Value, home: &Service) -> Claim {
    if object.is_null() {
        return Claim::default();
    }
    let single = |name: &Value, grant: &Value| {
        let destination =
            Service::beside(SourceId { name: text(name), ..id(object, "destination_") }, home);
        rule(id(object, "source_"), &destination, grant, &Value::Null)
    };
    match type_name {
        ServiceIntention::NAME | Intention::NAME => {
            Claim { rules: vec![single(object.get("destination_name"), object)], owns: None }
        }
        SourceIntentions::NAME => {
            let allow = Grant { action: "allow".into(), ..Grant::default() }.to_value();
            Claim {
                rules: items(object.get("destinations"))
                    .iter()
                    .map(|it| single(it, &allow))
                    .collect(),
                owns: None,
            }
        }
        ServiceIntentions::NAME => whole_entry(object, object, home),
        _ if [INTENTIONS, UNKNOWN].contains(&text(object.get("kind")).as_str()) => {
            whole_entry(object, &as_blocks(object), home)
        }
        _ => Claim::default(),
    }
}

fn whole_entry(object: &Value, contents: &Value, home: &Service) -> Claim {
    let destination = Service::beside(id(object, ""), home);
    let sources = items(contents.get("sources")).iter();
    let rules = sources.map(|it| rule(id(it, ""), &destination, it, contents.get("jwt"))).collect();
    let shares = object.get("unmanaged_sources").as_str() == Some("keep");
    Claim { rules, owns: (!shares).then_some(destination) }
}

/// A `config_json` as the typed resource would hold it; unknown if it cannot be read.
fn as_blocks(object: &Value) -> Value {
    let generic = ConfigEntry::from_value(object.clone());
    let entry = generic.entry().ok().filter(|_| object.get("config_json").is_known());
    let entry = entry.map(|it| canonical(INTENTIONS, &Tenancy::new(&generic.scope), &it));
    entry
        .and_then(|it| ServiceIntentions::from_api(&it).ok())
        .map_or(Value::Unknown, |it| it.to_value())
}

fn rule(source: SourceId, destination: &Service, grant: &Value, token: &Value) -> Rule {
    let source = Service::beside(source, destination);
    let is_known =
        [grant.get("action"), grant.get("permissions"), token].iter().all(|it| it.is_known())
            && !is_unknown(&source)
            && !is_unknown(destination);
    let token = Option::<Jwt>::from_value(token.clone());
    let effect = if is_known {
        Effect::of(Grant::from_value(grant.clone()), token.as_ref())
    } else {
        Effect::Unknown
    };
    Rule { source, destination: destination.clone(), effect, description: String::new() }
}

pub fn is_unknown(service: &Service) -> bool {
    let SourceId { name, namespace, partition, peer, sameness_group } = service.id();
    [name, namespace, partition, peer, sameness_group].iter().any(|part| *part == UNKNOWN)
}

fn id(object: &Value, prefix: &str) -> SourceId {
    if *object == Value::Unknown {
        return SourceId { name: UNKNOWN.into(), ..SourceId::default() };
    }
    let part = |name: &str| text(object.get(&format!("{prefix}{name}")));
    SourceId {
        name: part("name"),
        namespace: part("namespace"),
        partition: part("partition"),
        peer: part("peer"),
        sameness_group: part("sameness_group"),
    }
}

fn text(value: &Value) -> String {
    if value.is_known() { value.as_str().unwrap_or_default() } else { UNKNOWN }.to_owned()
}

/// An unknown list counts as one unknown item.
fn items(list: &Value) -> &[Value] {
    if *list == Value::Unknown { std::slice::from_ref(list) } else { list.items() }
}
