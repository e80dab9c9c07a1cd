//! Other teams and other processes at the same objects.

use palisade_testkit::{Consul, Project};
use serde_json::json;

use super::{add_auth_method, count, path};

const OBJECTS: &str = r#"
    resource "consul_acl_policy" "it" {
      name        = "it"
      description = "TEXT"
      rules       = "operator = \"read\""
    }
    resource "consul_acl_role" "it" {
      name        = "it"
      description = "TEXT"
      service_identities { service_name = "web" }
    }
    resource "consul_acl_token" "it" {
      description = "TEXT"
      policies    = ["global-management"]
    }
    resource "consul_acl_binding_rule" "it" {
      auth_method = "k8s"
      description = "TEXT"
      bind_type   = "service"
      bind_name   = "web"
    }"#;

#[test]
fn a_saved_plan_undoes_no_later_change() {
    let consul = Consul::start();
    add_auth_method(&consul);
    let project = consul.project();
    project.config(OBJECTS).apply();
    project.config(&OBJECTS.replace("TEXT", "new"));
    project.run(&["plan", "-out=update"]).expect_success();

    let changes = [
        ("policy", "Rules", json!("operator = \"deny\"")),
        ("role", "ServiceIdentities", json!([])),
        ("token", "Policies", json!([])),
        ("binding-rule", "Selector", json!("serviceaccount.name==web")),
    ];
    let changed = changes.map(|(kind, key, value)| {
        let address = format!("consul_acl_{}.it", kind.replace('-', "_"));
        let path = path(kind, &project.attributes(&address));
        let mut object = consul.get(&path);
        object[key] = value;
        consul.put(&path, &object);
        (consul.get(&path), path)
    });
    let apply = project.run(&["apply", "update"]).expect_failure();
    assert_eq!(apply.text().matches("Plan again").count(), 4);
    for (object, path) in changed {
        assert_eq!(consul.get(&path), object);
    }
    project.run(&["destroy", "-refresh=false", "-auto-approve"]).expect_failure();
    assert!(project.addresses().contains(&"consul_acl_policy.it".to_owned()));
}

#[test]
fn attachments_from_several_processes_all_hold() {
    let consul = Consul::start();
    let token = consul.put("/v1/acl/token", &json!({}))["AccessorID"].take();
    let teams = ["north", "south", "east"].map(|team| {
        for number in 0..4 {
            consul.put("/v1/acl/policy", &json!({"Name": format!("{team}-{number}")}));
        }
        let (project, relay) = consul.relayed_project();
        relay.set_latency(std::time::Duration::from_millis(100));
        project.config(&format!(
            "resource \"consul_acl_token_policy_attachment\" \"it\" {{\n\
             count = 4\ntoken_id = {token}\npolicy = \"{team}-${{count.index}}\"\n}}"
        ));
        (project, relay)
    });
    let apply = |(project, _): &(Project, _)| project.spawn(&["apply", "-auto-approve"]);
    for running in teams.each_ref().map(apply) {
        running.wait().expect_success();
    }
    assert_eq!(
        count(&consul.get(&format!("/v1/acl/token/{}", token.as_str().unwrap()))["Policies"]),
        12
    );
    assert_eq!(count(&consul.get("/v1/acl/roles")), 0);
}
