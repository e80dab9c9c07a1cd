//! What one resource contributes to a mesh, before or after a plan.

use palisade_access::Requests;
use palisade_access::review::Written;
use palisade_model::{Attribute, Model, Value};
use palisade_plugin::Resource;

use super::documents::Document;
use super::entries::{Entry, EntryId, Kind};
use super::rule::{Effect, Rule};
use super::{Mesh, Service, http};
use crate::mesh::entry::INTENTIONS;
use crate::mesh::intentions::GrantAction;
use crate::mesh::intentions::{
    Grant, Intention, Jwt, ServiceIntention, SourceId, SourceIntentions,
};
use crate::mesh::managed::whole::{Unmanaged, UnmanagedSources};
use crate::mesh::typed::{ServiceIntentions, TypedEntry};
use crate::values::planned_items;

pub(super) const UNKNOWN: &str = "(known after apply)";

/// The intentions and the config entry that one resource declares.
#[derive(Default)]
pub(super) struct Contribution {
    pub rules: Vec<Rule>,
    /// Set if the resource manages a whole service-intentions entry.
    pub whole: Option<WholeEntry>,
    pub entry: Option<(EntryId, Entry)>,
}

pub(super) struct WholeEntry {
    pub destination: Service,
    pub token: Option<Requests>,
    pub unmanaged: Unmanaged,
}

impl Contribution {
    pub fn of(written: &Written, object: &Value, home: &Service) -> Self {
        let single = |name: &Value, grant: &Value| {
            let destination =
                Service::beside(SourceId { name: text(name), ..id(object, "destination_") }, home);
            rule(id(object, "source_"), &destination, grant)
        };
        let rules = match written.resource.type_name.as_str() {
            _ if object.is_null() => Vec::new(),
            ServiceIntention::NAME | Intention::NAME => {
                vec![single(object.get("destination_name"), object)]
            }
            SourceIntentions::NAME => {
                let allow = Grant { action: GrantAction::Allow, ..Grant::default() }.to_value();
                planned_items(object.get("destinations"))
                    .iter()
                    .map(|it| single(it, &allow))
                    .collect()
            }
            ServiceIntentions::NAME => return Self::of_whole_entry(object, object, home),
            _ => {
                return Document::of(written, object)
                    .map(|it| Self::of_document(object, &it, home))
                    .unwrap_or_default();
            }
        };
        Self { rules, ..Self::default() }
    }

    /// An entry whose content is unknown contributes nothing. The review has already reported it as
    /// unknown.
    fn of_document(object: &Value, document: &Document, home: &Service) -> Self {
        if document.kind == INTENTIONS {
            let blocks = if document.unknown_keys.is_empty() {
                ServiceIntentions::from_api(&document.json).ok()
            } else {
                None
            };
            return Self::of_whole_entry(
                object,
                &blocks.map_or(Value::Unknown, |it| it.to_value()),
                home,
            );
        }
        let Some(kind) = Kind::ALL.into_iter().find(|it| it.name() == document.kind) else {
            return Self::default();
        };
        let id = kind.of(&Service::beside(id(object, ""), home));
        Self { entry: Some((id.clone(), id.read(&document.json))), ..Self::default() }
    }

    fn of_whole_entry(object: &Value, contents: &Value, home: &Service) -> Self {
        let destination = Service::beside(id(object, ""), home);
        let rules = planned_items(contents.get("sources"))
            .iter()
            .map(|it| rule(id(it, ""), &destination, it))
            .collect();
        let token = match contents.get("jwt") {
            jwt if jwt.is_known() => {
                Option::<Jwt>::from_value(jwt.clone()).as_ref().and_then(http::carrying)
            }
            _ => Some(Requests::doubt(format!(
                "it carries the JWT that {destination} asks for after apply"
            ))),
        };
        let unmanaged = match object.get("unmanaged_sources") {
            Value::Unknown => Unmanaged::Remove,
            _ => UnmanagedSources::from_value(object.clone()).policy(),
        };
        Self { rules, whole: Some(WholeEntry { destination, token, unmanaged }), entry: None }
    }

    /// The services whose intentions or defaults it declares.
    pub fn places(&self) -> impl Iterator<Item = &Service> {
        let of_rules = self.rules.iter().map(|it| &it.destination);
        let of_entry = self.entry.iter().map(|(id, _)| id.place());
        of_rules.chain(self.whole.iter().map(|it| &it.destination)).chain(of_entry)
    }

    pub fn write_to(&self, mesh: &mut Mesh) {
        for rule in self.rules.iter().filter(|it| !it.has_unknown_end()) {
            mesh.insert(rule.clone());
        }
        if let Some(whole) = self.whole.as_ref().filter(|it| !is_unknown(&it.destination)) {
            let entry = mesh.entry(&whole.destination);
            // Unless the resource leaves other teams' sources alone, its refreshed state holds all
            // sources of the entry.
            entry.is_whole |= whole.unmanaged != Unmanaged::Keep;
            if whole.token.is_some() || !entry.is_token_known {
                entry.set_token(whole.token.clone());
            }
        }
        if let Some((id, entry)) = &self.entry {
            mesh.entries.set(id.clone(), Some(entry.clone()));
        }
    }
}

impl Rule {
    pub fn has_unknown_end(&self) -> bool {
        is_unknown(&self.source) || is_unknown(&self.destination)
    }
}

fn rule(source: SourceId, destination: &Service, grant: &Value) -> Rule {
    let source = Service::beside(source, destination);
    let effect = if grant.get("action").is_known() && grant.get("permissions").is_known() {
        Effect::of(&Grant::from_value(grant.clone()))
    } else {
        Effect::unknown(&source, destination)
    };
    Rule { source, destination: destination.clone(), effect, description: String::new() }
}

pub(super) fn is_unknown(service: &Service) -> bool {
    let SourceId { name, namespace, partition, peer, sameness_group } = service.id();
    [name, namespace, partition, peer, sameness_group].iter().any(|part| *part == UNKNOWN)
}

pub(super) fn id(object: &Value, prefix: &str) -> SourceId {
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

pub(super) fn text(value: &Value) -> String {
    if value.is_known() { value.as_str().unwrap_or_default() } else { UNKNOWN }.to_owned()
}
