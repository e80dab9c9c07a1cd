//! The model of a mesh, without a server.

mod changes;
mod envoy;
mod questions;

use std::collections::BTreeSet;

use palisade_access::Outcome;
use palisade_access::reach::Denials;
use palisade_model::{Json, Model};
use serde_json::json;

use super::entries::Kind;
use super::rule::Effect;
use super::*;
use crate::mesh::intentions::{Grant, Jwt, SourceId};

/// Config entries as Consul 1.16.4 would hold them.
pub(super) fn mesh(default: Action, entries: &[Json]) -> Mesh {
    let mut mesh = Mesh {
        default_policy: Some(default),
        release: Release::parse("1.16.4").unwrap(),
        ..Mesh::default()
    };
    for entry in entries {
        let place = service(entry["Name"].as_str().unwrap());
        if let Some(kind) = Kind::ALL.into_iter().find(|it| entry["Kind"] == it.name()) {
            mesh.entries.set(kind.of(&place), Some(kind.of(&place).read(entry)));
            continue;
        }
        mesh.entry(&place).token =
            entry.get("JWT").and_then(|it| http::carrying(&Jwt::from_api(it).unwrap()));
        for source in entry["Sources"].as_array().unwrap() {
            let text = |key: &str| source[key].as_str().unwrap_or_default().to_owned();
            let id = SourceId {
                name: text("Name"),
                peer: text("Peer"),
                sameness_group: text("SamenessGroup"),
                ..SourceId::default()
            };
            let effect = Effect::of(&Grant::from_api(source).unwrap());
            mesh.insert(Rule {
                source: Service::new(id),
                destination: place.clone(),
                effect,
                description: String::new(),
            });
        }
    }
    mesh
}

pub(super) fn service(text: &str) -> Service {
    Service::new(SourceId::parse(text).unwrap())
}

/// Each intention is written as `source destination action`.
pub(super) fn intentions(lines: &[&str]) -> Vec<Json> {
    let entry = |line: &&str| {
        let [source, destination, action] = line.split(' ').collect::<Vec<_>>().try_into().unwrap();
        let SourceId { name, peer, sameness_group, .. } = SourceId::parse(source).unwrap();
        json!({"Name": destination, "Sources": [{"Name": name, "Peer": peer, "SamenessGroup": sameness_group, "Action": action}]})
    };
    lines.iter().map(entry).collect()
}

/// The permissions of `web => db`. Each is an action and its `HTTP` block.
pub(super) fn permitting(permissions: &[(&str, Json)]) -> Json {
    let permissions: Vec<_> =
        permissions.iter().map(|(action, http)| json!({"Action": action, "HTTP": http})).collect();
    json!({"Name": "db", "Sources": [{"Name": "web", "Permissions": permissions}]})
}

pub(super) fn defaults(settings: Json) -> Json {
    let mut entry = json!({"Kind": "service-defaults", "Name": "db"});
    entry.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    entry
}

fn with_jwt(mut entry: Json) -> Json {
    entry["JWT"] = json!({"Providers": [{"Name": "okta"}]});
    entry
}

fn question(source: &str, destination: &str, request: HttpRequest) -> Question {
    let [source, destination] =
        [source, destination].map(|it| End::parse(it, &service("*")).unwrap());
    Question { source, destination, request, default_policy: None, denials: Denials::Counted }
}

fn outcome(mesh: &Mesh, source: &str, destination: &str) -> Outcome {
    question(source, destination, HttpRequest::default()).judge(mesh).answer.outcome
}

fn empty_catalog() -> Catalog {
    Catalog { datacenter: "dc1".into(), namespaces: BTreeSet::new(), services: BTreeSet::new() }
}
