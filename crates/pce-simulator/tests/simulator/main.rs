#![allow(clippy::unwrap_used)]

mod answers;
mod policy;
mod python;
mod refusals;

use palisade_pce_simulator::{Pce, Reply, User};
use serde_json::{Value, json};

fn call(pce: &Pce, method: &str, target: &str, body: Value) -> Reply {
    pce.call(User::Terraform, method, target, body)
}

fn get(pce: &Pce, target: &str) -> Reply {
    call(pce, "GET", target, Value::Null)
}

fn create(pce: &Pce, collection: &str, body: Value) -> String {
    let reply = call(pce, "POST", collection, body);
    assert_eq!(reply.status, 201, "{}", reply.body);
    reply.body["href"].as_str().unwrap().to_owned()
}

fn label(pce: &Pce, key: &str, value: &str) -> String {
    create(pce, "labels", json!({"key": key, "value": value}))
}

fn rule(providers: Value, service: Value) -> Value {
    json!({
        "enabled": true, "providers": [providers], "consumers": [{"actors": "ams"}], "ingress_services": [service],
        "resolve_labels_as": {"providers": ["workloads"], "consumers": ["workloads"]},
    })
}
