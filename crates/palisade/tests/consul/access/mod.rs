//! `reach`, `review`, `export` and `map` for Consul.

mod export;
mod map;
mod reach;
mod review;
mod traffic;
mod verify;

use std::collections::BTreeMap;

use fastrand::Rng;
use palisade_testkit::{Consul, Run};
use serde_json::{Value, json};

/// Text that means something in HCL, Markdown, DOT, Mermaid or HTML.
const HOSTILE: &str = "é$${a}${b}%{c}\"|`<script>\\";

/// The last has no intention of its own.
const SERVICES: [&str; 4] = ["api", "db", "web", "stranger"];

/// Actions by source and destination.
type Intentions = BTreeMap<(&'static str, &'static str), &'static str>;

fn random_intentions(random: &mut Rng, count: usize) -> Intentions {
    let names = ["api", "db", "web", "*"];
    let one = |_| {
        ((names[random.usize(..4)], names[random.usize(..4)]), ["allow", "deny"][random.usize(..2)])
    };
    (0..count).map(one).collect()
}

/// Whether Envoy may judge the pair otherwise than Consul's own check does, so that it depends.
fn may_be_disputed(intentions: &Intentions, source: &str, destination: &str) -> bool {
    let action = |from: &str, to: &str| {
        intentions.iter().find(|(pair, _)| **pair == (from, to)).map(|it| it.1)
    };
    let rivals = action(source, "*").zip(action("*", destination));
    action(source, destination).is_none() && rivals.is_some_and(|(one, other)| one != other)
}

fn start_with_default(policy: &str) -> Consul {
    Consul::options().config(&json!({"acl": {"default_policy": policy}})).start()
}

/// Through the API that every version has.
fn create(consul: &Consul, source: &str, destination: &str, action: &str) -> String {
    let body = json!({"SourceName": source, "DestinationName": destination, "Action": action, "SourceType": "consul"});
    consul.post("/v1/connect/intentions", &body)["ID"].as_str().unwrap().into()
}

fn put_sources(consul: &Consul, destination: &str, sources: Value) {
    consul.put(
        "/v1/config",
        &json!({"Kind": "service-intentions", "Name": destination, "Sources": sources}),
    );
}

/// Consul's own verdict on every pair of [`SERVICES`].
fn verdicts(consul: &Consul) -> BTreeMap<(&'static str, &'static str), bool> {
    let pairs =
        SERVICES.into_iter().flat_map(|source| SERVICES.map(|destination| (source, destination)));
    let check = |(source, destination)| {
        consul
            .get(&format!("/v1/connect/intentions/check?source={source}&destination={destination}"))
            ["Allowed"]
            == true
    };
    pairs.map(|pair| (pair, check(pair))).collect()
}

/// A shop with wildcards, a shadowed intention and L7 rules.
fn shop() -> Consul {
    let consul = Consul::modern();
    consul
        .put("/v1/config", &json!({"Kind": "service-defaults", "Name": "api", "Protocol": "http"}));
    let permissions = json!([
        {"Action": "deny", "HTTP": {"PathPrefix": "/v1/admin"}},
        {"Action": "allow", "HTTP": {"PathPrefix": "/v1", "Methods": ["GET"]}},
        {"Action": "allow", "HTTP": {"Header": [{"Name": "x-key", "Exact": "hush-hush"}]}},
    ]);
    put_sources(&consul, "api", json!([{"Name": "web", "Permissions": permissions}]));
    put_sources(
        &consul,
        "db",
        json!([{"Name": "api", "Action": "allow", "Description": "orders"}, {"Name": "*", "Action": "deny"}]),
    );
    put_sources(&consul, "*", json!([{"Name": "metrics", "Action": "allow"}]));
    consul
}

#[track_caller]
fn json_of(run: &Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("not JSON: {run:?}"))
}
