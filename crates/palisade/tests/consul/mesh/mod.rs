mod enterprise;
mod entries;
mod legacy;
mod ordering;
mod ownership;
mod per_source;
#[cfg(unix)]
mod teams;
mod typed;
mod whole_entry;

use palisade_testkit::Consul;
use serde_json::{Value, json};

fn allow(source: &str, destination: &str) -> String {
    format!(
        r#"resource "consul_service_intention" "{source}" {{
             source_name      = "{source}"
             destination_name = "{destination}"
             action           = "allow"
           }}
        "#
    )
}

fn entry(label: &str, kind: &str, name: &str, body: &str) -> String {
    format!(
        r#"resource "consul_config_entry" "{label}" {{
             kind        = "{kind}"
             name        = "{name}"
             config_json = jsonencode({body})
           }}
        "#
    )
}

/// `source:action` of every intention to a destination, sorted. It works on any Consul.
fn grants(consul: &Consul, destination: &str) -> Vec<String> {
    let all = consul.get("/v1/connect/intentions");
    let to_it = all.as_array().unwrap().iter().filter(|it| it["DestinationName"] == destination);
    let text = |it: &Value| {
        format!("{}:{}", it["SourceName"].as_str().unwrap(), it["Action"].as_str().unwrap_or("l7"))
    };
    let mut grants: Vec<_> = to_it.map(text).collect();
    grants.sort();
    grants
}

fn exact(source: &str, destination: &str) -> String {
    format!("/v1/connect/intentions/exact?source={source}&destination={destination}")
}

fn grant_outside(consul: &Consul, source: &str, destination: &str, action: &str) {
    consul.put(&exact(source, destination), &json!({"Action": action}));
}

/// Rewrites an entry behind Terraform's back.
fn edit_entry(consul: &Consul, path: &str, edit: impl FnOnce(&mut Value)) {
    let mut entry = consul.get(path);
    edit(&mut entry);
    consul.put("/v1/config", &entry);
}
