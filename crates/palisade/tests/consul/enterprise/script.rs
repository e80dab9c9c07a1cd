//! Scripted answers for what only Consul Enterprise or a later Consul has.
//!
//! They follow Consul's API documentation and its client's types. No real server confirmed them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use palisade_testkit::{Consul, Project, Relay, Reply, Request};
use serde_json::{Value, json};

pub const AREA: &str = "/v1/operator/area/8f246b77-f3e1-ff88-5b48-8ec93abf3e05";
pub const LICENSE: &str = "/v1/operator/license";

type Objects = BTreeMap<String, Value>;

/// A real Consul, behind a relay that keeps the scripted objects by their paths.
pub struct Enterprise {
    pub relay: Relay,
    consul: Consul,
    objects: Arc<Mutex<Objects>>,
}

impl Enterprise {
    pub fn start() -> Self {
        let consul = Consul::modern();
        let (relay, objects) = (Relay::start(consul.url()), Arc::<Mutex<Objects>>::default());
        let shared = objects.clone();
        relay.script(move |request, _| {
            let reply = answer(&mut shared.lock().unwrap(), request)?;
            Some(reply.with_header("X-Consul-Default-Acl-Policy", "deny"))
        });
        Self { relay, consul, objects }
    }

    pub fn project(&self) -> Project {
        self.consul.project().env("CONSUL_HTTP_ADDR", self.relay.url())
    }

    pub fn find(&self, path: &str) -> Option<Value> {
        self.objects.lock().unwrap().get(path).cloned()
    }

    pub fn put(&self, path: &str, object: Value) {
        self.objects.lock().unwrap().insert(path.into(), object);
    }

    pub fn change(&self, path: &str, field: &str, value: Value) {
        self.objects.lock().unwrap().get_mut(path).unwrap()[field] = value;
    }

    pub fn remove(&self, path: &str) {
        self.objects.lock().unwrap().remove(path).unwrap();
    }
}

fn answer(objects: &mut Objects, request: &Request) -> Option<Reply> {
    let scripted = [
        "namespace",
        "partition",
        "peering",
        "operator/area",
        "operator/license",
        "operator/segment",
    ];
    let (path, mut body) = (request.path.as_str(), request.json());
    if !path.starts_with("/api/")
        && !scripted.iter().any(|name| path.starts_with(&format!("/v1/{name}")))
    {
        return None;
    }
    let ok = |body: &Value| Reply::json(200, body);
    let is_area = path.starts_with("/v1/operator/area");
    Some(match (request.method.as_str(), path) {
        ("GET", "/v1/namespaces" | "/v1/partitions" | "/v1/peerings" | "/v1/operator/area") => {
            let prefix = format!("{}/", path.trim_end_matches('s'));
            ok(&objects
                .iter()
                .filter(|(path, _)| path.starts_with(&prefix))
                .map(|(_, it)| it.clone())
                .collect())
        }
        ("GET", _) => match objects.get(path) {
            Some(area) if path == AREA => ok(&json!([area])),
            Some(object) => ok(object),
            None if is_area => ok(&json!([])),
            None => Reply::text(404, "not found"),
        },
        ("DELETE", _) => {
            objects.remove(path);
            Reply::empty(200)
        }
        ("POST", "/v1/operator/area") if objects.contains_key(AREA) => {
            Reply::text(500, "area already exists")
        }
        ("POST" | "PUT", _) if is_area => {
            body["ID"] = json!(AREA.rsplit('/').next());
            objects.insert(AREA.into(), body.clone());
            ok(&json!({"ID": body["ID"]}))
        }
        ("POST", "/v1/peering/establish") if body["PeeringToken"] != "otter" => {
            Reply::text(400, "bad token")
        }
        ("POST", "/v1/peering/establish" | "/v1/peering/token") => {
            let name = body["PeerName"].as_str()?;
            objects.insert(format!("/v1/peering/{name}"), peering(name, &body["Meta"]));
            ok(&if path.ends_with("token") { json!({"PeeringToken": "otter"}) } else { json!({}) })
        }
        ("PUT", LICENSE) => ok(store(objects, path, license(&request.text()))),
        ("PUT", "/v1/namespace" | "/v1/partition") => {
            let path = format!("{path}/{}", body["Name"].as_str()?);
            if objects.contains_key(&path) {
                return Some(Reply::text(500, "already exists"));
            }
            ok(store(objects, &path, body))
        }
        ("PUT", _) if path.starts_with("/api/") => {
            ok(store(objects, path, resource(request, &body["data"])))
        }
        ("PUT", _) if objects.contains_key(path) => ok(store(objects, path, body)),
        _ => Reply::text(404, "not found"),
    })
}

fn store<'a>(objects: &'a mut Objects, path: &str, object: Value) -> &'a Value {
    objects.insert(path.into(), object);
    &objects[path]
}

pub fn peering(name: &str, meta: &Value) -> Value {
    json!({
        "ID": "462c45e8-018e-f19d-85eb-1fc1bcc2ef12", "Name": name, "State": "ACTIVE", "Meta": meta,
        "PeerID": "e83a315c-027e-bcb1-7c0c-a46650904a05", "PeerServerName": "server.dc2.peering",
        "PeerServerAddresses": ["192.0.2.2:8503"], "PeerCAPems": ["a certificate"],
    })
}

fn license(text: &str) -> Value {
    let license = json!({
        "license_id": format!("id-{}", text.len()), "customer_id": "c", "installation_id": "*",
        "issue_time": "2026-01-02T03:04:05Z", "start_time": "2026-01-02T00:00:00Z",
        "expiration_time": "2027-01-02T23:59:59.999Z", "product": "consul", "features": ["Namespaces"],
    });
    json!({"Valid": true, "License": license, "Warnings": []})
}

/// The resource API takes snake_case and answers in camelCase.
fn resource(request: &Request, data: &Value) -> Value {
    let data = data.to_string().replace("sameness_group", "samenessGroup");
    let tenancy = json!({"partition": request.param("partition"), "namespace": request.param("ns").unwrap_or("default".into())});
    json!({
        "id": {
            "uid": "01HQ", "name": request.path.rsplit('/').next(), "tenancy": tenancy,
            "type": {"group": "multicluster", "groupVersion": "v2", "kind": "ExportedServices"},
        },
        "data": serde_json::from_str::<Value>(&data).unwrap(),
    })
}
