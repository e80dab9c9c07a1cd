//! Small inputs on which hashicorp/consul 2.23.0 fails, crashes or never settles.

use palisade_testkit::{Action, Consul, assert_includes};
use serde_json::json;

const PUBLIC_KEY: &str = "-----BEGIN PUBLIC KEY-----\n\
    MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAErVw/kcU0OEXiLyo+ynXoGQUjHksd\n\
    euDk1JhLJ7HA8Gj8FZmkrOH6sDpXQd+HLmVaBK5vziYeFRz1BZ5QatyHlA==\n\
    -----END PUBLIC KEY-----\n";

#[test]
fn the_least_of_each_type_applies_settles_and_shows_drift() {
    let consul = Consul::start();
    for number in 0..12 {
        let service = json!({"Service": format!("worker-{number}")});
        consul.put(
            "/v1/catalog/register",
            &json!({"Node": "n", "Address": "192.0.2.7", "Service": service}),
        );
    }
    let project = consul.project();
    project.config(include_str!("mended.tf")).apply();
    project.assert_no_changes();
    let splits = json!({"Splits": [{"Weight": 66.67}, {"Weight": 33.33}]});
    assert_includes(&consul.get("/v1/config/service-splitter/ledger"), &splits);

    consul.delete("/v1/kv/open");
    project.write("terraform.tfvars", "is_block = false").apply().assert_changes(&[
        ("consul_key_prefix.shop", Action::Update),
        ("consul_keys.empty", Action::Create),
    ]);
    assert_eq!(consul.get("/v1/kv/?keys"), json!(["open", "shop/currency"]));
    project.assert_no_changes();
}

#[test]
fn intentions_made_one_by_one_import_whatever_the_order_of_their_sources() {
    let consul = Consul::modern();
    for (source, action) in [("till", "allow"), ("*", "deny")] {
        for destination in ["ledger", "stock"] {
            let path =
                format!("/v1/connect/intentions/exact?source={source}&destination={destination}");
            consul.put(&path, &json!({"SourceType": "consul", "Action": action}));
        }
    }
    let project = consul.project();
    project.config(
        r#"resource "consul_config_entry" "it" {
          kind = "service-intentions"
          name = "ledger"
          config_json = jsonencode({ Sources = [{ Name = "*", Action = "deny" }, { Name = "till", Action = "allow" }] })
        }
        resource "consul_config_entry_service_intentions" "it" {
          name = "stock"
          sources {
            name   = "*"
            action = "deny"
          }
          sources {
            name   = "till"
            action = "allow"
          }
        }"#,
    );
    project.import("consul_config_entry.it", "service-intentions/ledger");
    project.import("consul_config_entry_service_intentions.it", "stock");
    project.assert_no_changes();
}

#[test]
#[ignore = "needs a real Consul 1.8 or later"]
fn a_real_jwt_auth_method_settles_and_imports_in_any_layout() {
    let consul = Consul::start();
    let settings = format!(
        "{{\n  \"JWTValidationPubKeys\": [{}],\n\"BoundIssuer\" : \"builds\" }}",
        json!(PUBLIC_KEY)
    );
    let hcl = format!(
        "resource \"consul_acl_auth_method\" \"it\" {{\nname = \"builds\"\ntype = \"jwt\"\n\
         max_token_ttl = \"10m\"\nconfig_json = {}\n}}",
        json!(settings)
    );
    let (first, second) = (consul.project(), consul.project());
    first.config(&hcl).apply();
    first.assert_no_changes();
    second.config(&hcl).import("consul_acl_auth_method.it", "builds");
    second.assert_no_changes();
}
