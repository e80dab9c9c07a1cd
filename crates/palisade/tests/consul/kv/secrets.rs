//! Values that must stay out of plans, state and logs.

use palisade_testkit::{Action, Cli, Consul, Reply, example};
use serde_json::{Value, json};

use super::{set, tree};

#[test]
fn write_only_values_stay_out_of_state_and_logs() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    let project = project.cli(Cli::Tofu).env("TF_LOG_PROVIDER", "TRACE");
    let config = |secrets: &str, version: u8| {
        format!(
            r#"resource "consul_key_prefix" "db" {{
              path_prefix        = "db/"
              subkeys            = {{ host = "h" }}
              subkeys_wo         = jsondecode(file("{secrets}"))
              subkeys_wo_version = {version}
            }}"#
        )
    };
    project
        .write("1.json", r#"{"a": "otter-1"}"#)
        .write("2.json", r#"{"a": "otter-2", "b": "otter-3"}"#);
    let apply = |expected: Value| {
        project.apply().assert_never_says("otter");
        assert!(!project.state().to_string().contains("otter"));
        assert_eq!(tree(&consul, "db/").unwrap(), expected);
    };
    project.config(&config("1.json", 1));
    apply(json!({"db/host": "h", "db/a": "otter-1"}));

    // A write that lands and is reported as failed must not leave its secret for a refresh to find.
    relay.script(|request, backend| {
        request
            .is("PUT", "/v1/txn")
            .then(|| backend.send(request))
            .map(|_| Reply::text(400, "refused"))
    });
    project.config(&config("2.json", 2)).apply_fails();
    relay.heal();
    set(&consul, "db/a", "stale");
    let both = json!({"db/host": "h", "db/a": "otter-2", "db/b": "otter-3"});
    apply(both.clone());
    project.assert_no_changes();

    consul.delete("/v1/kv/db/b");
    apply(both);
    project.config(&config("1.json", 2));
    apply(json!({"db/host": "h", "db/a": "otter-2"}));
}

#[test]
fn an_ephemeral_value_feeds_a_write_only_one() {
    let consul = Consul::start();
    set(&consul, "config/db/password", "otter");
    let project = consul.project();
    project.config(&example("ephemeral-resources/consul_keys")).apply().assert_never_says("otter");
    assert_eq!(tree(&consul, "config/web/").unwrap(), json!({"config/web/db-password": "otter"}));
    assert!(!project.state().to_string().contains("otter"));
    project.assert_no_changes();
    project.destroy().assert_changes(&[("consul_keys.web", Action::Delete)]);
    assert_eq!(tree(&consul, "config/web/"), None);
}

#[test]
fn a_plain_value_stays_out_of_the_log() {
    let consul = Consul::start();
    let project = consul.project().env("TF_LOG", "DEBUG").env("TF_VAR_password", "plum-otter");
    project.config(
        r#"variable "password" { sensitive = true }
        resource "consul_keys" "db" {
          key {
            path  = "db/password"
            value = var.password
          }
        }"#,
    );
    project.apply().assert_says("[DEBUG]").assert_never_says("plum-otter");
}

#[test]
fn a_write_only_value_that_comes_back_is_still_not_stored() {
    let consul = Consul::start();
    let project = consul.project();
    let prefix =
        "path_prefix = \"app/\"\nsubkeys = { open = \"1\" }\nsubkeys_wo = { key = \"TOPSECRET\" }";
    project.config(&format!("resource \"consul_key_prefix\" \"app\" {{\n{prefix}\n}}")).apply();
    consul.delete("/v1/kv/app/key");
    project.run(&["apply", "-refresh-only", "-auto-approve"]).expect_success();
    consul.request("PUT", "/v1/kv/app/key", "TOPSECRET");
    project.assert_no_changes().assert_never_says("TOPSECRET");
}
