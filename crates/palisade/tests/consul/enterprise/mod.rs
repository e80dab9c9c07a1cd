//! Consul Enterprise, simulated. No real Enterprise server has confirmed these.

mod operator;
mod tenancy;
mod tenants;

use palisade_testkit::{Consul, example};
use serde_json::Value;

/// Rewrites one field of an object behind Terraform's back.
fn change(consul: &Consul, path: &str, field: &str, value: Value) {
    let mut object = consul.get(path);
    object[field] = value;
    consul.put(path, &object);
}

#[test]
fn a_server_that_lacks_a_feature_refuses_it_clearly() {
    let mut options = Consul::options();
    if palisade_testkit::consul::real_version() >= (1, 13) {
        options = options.config(&serde_json::json!({"peering": {"enabled": false}}));
    }
    let consul = options.start();
    let project = consul.project();
    let config = ["namespace", "admin_partition", "network_area", "peering_token"]
        .map(|name| example(&format!("resources/consul_{name}")));
    let apply = project.config(&config.concat()).apply_fails();
    assert_eq!(apply.text().matches("needs Consul Enterprise").count(), 3, "{apply}");
    apply.assert_says("needs Consul 1.13");
    assert_eq!(project.addresses(), [""; 0]);
}
