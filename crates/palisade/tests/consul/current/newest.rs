//! What came after Consul 1.16, which only the simulator has.

use std::fs;

use palisade_testkit::server::Certificates;
use palisade_testkit::{Consul, assert_includes};
use palisade_testkit::{example, repository};
use serde_json::json;

use super::entry;

#[test]
fn templated_policies_settle_and_are_exported_with_their_variables() {
    let consul = Consul::newest();
    let project = consul.project();
    let templated = r#"templated_policies {
        template_name = "builtin/service"
        template_variables { name = "till-7" }
      }"#;
    project
        .config(&format!(
            r#"resource "consul_acl_token" "till" {{
                 {templated}
               }}
               resource "consul_acl_role" "till" {{
                 name = "till"
                 {templated}
               }}"#
        ))
        .apply();
    project.assert_no_changes();
    let held = json!({"TemplatedPolicies": [{"TemplateVariables": {"name": "till-7"}}]});
    assert_includes(&consul.get("/v1/acl/role/name/till"), &held);

    project.palisade(&["acl", "export", "acl"]).expect_success();
    assert!(project.read("acl/roles.yaml").contains("till-7"));
    project.palisade(&["acl", "plan", "acl"]).expect_success().assert_says("No changes");
}

#[test]
fn later_keys_and_kinds_apply_without_a_warning_and_are_exported() {
    let consul = Consul::enterprise(&[]);
    let project = consul.project();
    let listener =
        json!({"Name": "web", "Port": 80, "Protocol": "http", "MaxRequestHeadersKB": 96});
    let entries = [
        ("service-defaults", json!({"MaxRequestHeadersKB": 96})),
        ("api-gateway", json!({"Listeners": [listener]})),
        (
            "control-plane-request-limit",
            json!({"Mode": "enforcing", "ReadRate": 5, "WriteRate": 2}),
        ),
        ("sameness-group", json!({"Members": [{"Peer": "west"}]})),
    ];
    let config: String = entries.iter().map(|(kind, body)| entry(kind, "shop", body)).collect();
    project.config(&config).apply().assert_never_says("has no key");
    project.assert_no_changes();
    let reader = consul.project();
    reader
        .palisade(&["export", "consul", "--out", ".", "--type", "consul_config_entry"])
        .expect_success();
    reader.plan().assert_says("4 to import, 0 to add, 0 to change");
    for (kind, body) in entries {
        assert_includes(&consul.get(&format!("/v1/config/{kind}/shop")), &body);
    }
}

#[test]
fn the_example_of_every_kind_applies_and_settles() {
    let consul = Consul::enterprise(&[]);
    let (project, certificates) = (consul.project(), Certificates::for_names(&["shop.test"]));
    project.config(&example("resources/consul_config_entry"));
    project.write("shop.pem", &certificates.server).write("shop.key", &certificates.server_key);
    let more = repository().join("examples/resources/consul_config_entry/more");
    for file in fs::read_dir(more).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), project.dir().join(file.file_name())).unwrap();
    }
    project.apply().assert_never_says("Palisade does not know");
    project.assert_no_changes();
}
