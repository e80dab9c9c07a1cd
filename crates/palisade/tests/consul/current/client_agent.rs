//! A client agent wraps the server's errors, among them those that say an object is gone.

use palisade_testkit::{Action, Consul};
use serde_json::{Value, json};

const CONFIG: &str = r#"
resource "consul_intention" "a" {
  source_name      = "till"
  destination_name = "ledger"
  action           = "allow"
}
resource "consul_service_intention" "a" {
  source_name      = "till"
  destination_name = "stock"
  action           = "allow"
}
resource "consul_config_entry" "a" {
  kind = "service-defaults"
  name = "till"
}
resource "consul_prepared_query" "a" {
  name    = "till"
  service = "till"
}
resource "consul_acl_policy" "a" {
  name  = "till"
  rules = "operator = \"read\""
}
resource "consul_acl_role" "a" { name = "till" }
resource "consul_acl_token" "a" {}
resource "consul_peering_token" "a" { peer_name = "west" }
resource "consul_key_prefix" "a" {
  path_prefix = "till/"
  subkeys     = { a = "1" }
}
resource "consul_node" "a" {
  name    = "till"
  address = "192.0.2.1"
}
"#;

#[test]
fn what_is_deleted_outside_is_created_again_and_destroyed_as_absent() {
    let consul = Consul::options().current().through_client().start();
    let project = consul.project();
    project.config(CONFIG).apply();
    project.assert_no_changes();
    let delete_all = || {
        let id =
            |name: &str| -> Value { project.attributes(&format!("consul_{name}.a"))["id"].take() };
        let by_id = [
            ("query", "prepared_query"),
            ("acl/policy", "acl_policy"),
            ("acl/role", "acl_role"),
            ("acl/token", "acl_token"),
            ("connect/intentions", "intention"),
        ];
        for (path, name) in by_id {
            consul.delete(&format!("/v1/{path}/{}", id(name).as_str().unwrap()));
        }
        for path in [
            "config/service-intentions/stock",
            "config/service-defaults/till",
            "peering/west",
            "kv/till/a",
        ] {
            consul.delete(&format!("/v1/{path}"));
        }
        consul.put("/v1/catalog/deregister", &json!({"Node": "till"}));
        palisade_testkit::wait_until("the peering is gone", || {
            consul.find("/v1/peering/west").is_none()
        });
    };
    delete_all();
    let apply = project.apply();
    let actions: Vec<_> = apply.changes().into_iter().map(|(_, action)| action).collect();
    assert_eq!(actions, [Action::Create; 10], "{apply}");
    delete_all();
    project.run(&["destroy", "-auto-approve", "-refresh=false"]).expect_success();
    assert_eq!(project.addresses(), [""; 0]);
}
