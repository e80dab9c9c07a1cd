mod attachments;
mod auth_methods;
mod bootstrap;
mod faults;
mod federation;
mod login;
mod lookups;
mod others;
mod ownership;
mod policies_and_roles;
mod rule_verdicts;
mod secrets;
mod takeover;
mod tokens;

use palisade_testkit::server::{Certificates, send};
use palisade_testkit::{Consul, Request};
use serde_json::{Value, json};

const SECRET: &str = "11111111-1111-4111-8111-111111111111";
const OTHER_SECRET: &str = "22222222-2222-4222-8222-222222222222";
const JWT: &str = "eyJhbGciOiAiUlMyNTYifQ.eyJzdWIiOiAidGhyb3dhd2F5In0.dGhyb3dhd2F5";

/// The API path of the object whose state is `attributes`.
fn path(kind: &str, attributes: &Value) -> String {
    format!("/v1/acl/{kind}/{}", attributes["id"].as_str().unwrap())
}

fn token_of(consul: &Consul, secret: &str) -> Option<Value> {
    let request = Request::new("GET", "/v1/acl/token/self").with_header("X-Consul-Token", secret);
    Some(send(consul.url(), &request).unwrap())
        .filter(|reply| reply.status == 200)
        .map(|reply| reply.body_json())
}

fn count(list: &Value) -> usize {
    list.as_array().map_or(0, Vec::len)
}

/// Those that Consul does not bring along, which differ between versions.
fn own_policies(consul: &Consul) -> Vec<Value> {
    let mut policies = consul.get("/v1/acl/policies").as_array().unwrap().clone();
    policies.retain(|it| !it["ID"].as_str().unwrap().starts_with("00000000-"));
    policies
}

/// The settings of an auth method that every version takes, and that calls its host only at a login.
fn kubernetes_settings() -> Value {
    json!({"Host": "https://127.0.0.1:6443", "CACert": Certificates::generate().ca, "ServiceAccountJWT": JWT})
}

pub fn add_auth_method(consul: &Consul) {
    consul.put(
        "/v1/acl/auth-method",
        &json!({"Name": "k8s", "Type": "kubernetes", "Config": kubernetes_settings()}),
    );
}
