//! `palisade acl`, against real Consul.

mod ansible;
mod apply;
mod check;
mod export;
mod legacy;
mod needs;
mod oracle;
mod others;
mod recovery;
mod rights;
mod runbook;
mod teams;
mod tokens;

use palisade_testkit::server::send;
use palisade_testkit::{Consul, Project, Request, Run};
use serde_json::Value;

const WEB: &str = "11111111-1111-4111-8111-111111111111";
const REPLICATION: &str = "22222222-2222-4222-8222-222222222222";
const OTHER: &str = "33333333-3333-4333-8333-333333333333";

/// Runs `palisade acl COMMAND…` on `acl.yaml`.
fn acl(project: &Project, command: &str) -> Run {
    let arguments: Vec<_> =
        ["acl"].into_iter().chain(command.split(' ')).chain(["acl.yaml"]).collect();
    project.palisade(&arguments)
}

/// Applies `yaml`, after which the plan is empty.
#[track_caller]
fn converge(project: &Project, yaml: &str) -> Run {
    let run = acl(project.write("acl.yaml", yaml), "apply --auto-approve").expect_success();
    acl(project, "plan --detailed-exitcode").expect_success();
    run
}

#[track_caller]
fn refused(project: &Project, yaml: &str) -> Run {
    acl(project.write("acl.yaml", yaml), "apply --auto-approve").expect_failure()
}

fn status(url: &str, secret: &str, target: &str) -> u16 {
    send(url, &Request::new("GET", target).with_header("X-Consul-Token", secret)).unwrap().status
}

/// A key that may be read and does not exist gives 404.
fn can_read(consul: &Consul, secret: &str, key: &str) -> bool {
    status(consul.url(), secret, &format!("/v1/kv/{key}")) == 404
}

fn token_of(consul: &Consul, secret: &str) -> Option<Value> {
    let request = Request::new("GET", "/v1/acl/token/self").with_header("X-Consul-Token", secret);
    Some(send(consul.url(), &request).unwrap())
        .filter(|reply| reply.status == 200)
        .map(|reply| reply.body_json())
}

/// The sorted values of one field of a list such as `policies`.
fn listed(consul: &Consul, list: &str, field: &str) -> Vec<String> {
    let items = consul.get(&format!("/v1/acl/{list}"));
    let mut values: Vec<_> =
        items.as_array().unwrap().iter().map(|it| it[field].as_str().unwrap().to_owned()).collect();
    // Only later servers have this policy.
    values.retain(|name| name != "builtin/global-read-only");
    values.sort();
    values
}

/// An auth method that every version takes, and that calls its host only at a login.
fn auth_method() -> String {
    let certificate = palisade_testkit::server::Certificates::generate().ca;
    format!(
        "auth_methods:
- name: k8s
  type: kubernetes
  config: {{host: 'https://127.0.0.1:1', ca_cert: {certificate:?}, service_account_jwt: {JWT}}}
binding_rules:
- {{name: pods, auth_method: k8s, bind_type: service, bind_name: '${{serviceaccount.name}}'}}
"
    )
}

const JWT: &str = "eyJhbGciOiAiUlMyNTYifQ.eyJzdWIiOiAidGhyb3dhd2F5In0.dGhyb3dhd2F5";
