use palisade_testkit::Consul;
use serde_json::json;

use super::*;

#[test]
fn a_token_is_found_by_accessor_then_secret_then_description() {
    let consul = Consul::start();
    let project = consul.project();
    consul.put("/v1/acl/token", &json!({"AccessorID": OTHER, "SecretID": WEB, "Description": "a"}));
    for (fields, expected) in [
        (format!("accessor_id: {OTHER}, description: b"), "b"),
        (format!("secret_id: {WEB}, description: c"), "c"),
        ("description: c, service_identities: [{name: web}]".into(), "c"),
    ] {
        converge(&project, &format!("tokens: [{{{fields}}}]"))
            .assert_says("0 to create, 1 to update");
        assert_eq!(token_of(&consul, WEB).unwrap()["Description"], expected);
    }
    consul.put("/v1/acl/token", &json!({"Description": "c"}));
    refused(&project, "tokens: [{description: c}]")
        .assert_says("several tokens have this description");
}

#[test]
fn a_new_secret_gets_a_new_accessor() {
    let consul = Consul::start();
    let project = consul.project();
    let with = |secret| {
        format!(
            "tokens: [{{description: web, secret_id: {secret}, service_identities: [{{name: web}}]}}]"
        )
    };
    converge(&project, &with(WEB));
    let accessor = token_of(&consul, WEB).unwrap()["AccessorID"].clone();

    let reuse = format!("tokens: [{{accessor_id: {accessor}, secret_id: {OTHER}}}]");
    refused(&project, &reuse).assert_says("has another secret").assert_never_says(OTHER);

    converge(&project, &with(OTHER)).assert_says("1 to replace");
    assert_eq!(token_of(&consul, WEB), None);
    assert_ne!(token_of(&consul, OTHER).unwrap()["AccessorID"], accessor);
}

#[test]
fn revoking_a_secret_leaves_its_successor_alone() {
    let consul = Consul::start();
    consul.put("/v1/acl/token", &json!({"SecretID": OTHER, "Description": "web"}));
    consul.put("/v1/acl/token", &json!({"SecretID": WEB, "Description": "web"}));
    converge(
        &consul.project(),
        &format!("tokens: [{{description: web, secret_id: {WEB}, state: absent}}]"),
    );
    assert!(token_of(&consul, WEB).is_none() && token_of(&consul, OTHER).is_some());
}

#[test]
fn expiry_is_set_once() {
    let consul = Consul::start();
    let project = consul.project();
    let yaml =
        format!("tokens: [{{secret_id: {WEB}, expiration_ttl: 1h, local: true, description: a}}]");
    converge(&project, &yaml);
    let expiry = token_of(&consul, WEB).unwrap()["ExpirationTime"].clone();
    converge(&project, &yaml.replace("description: a", "description: b"));
    assert!(expiry.is_string() && token_of(&consul, WEB).unwrap()["ExpirationTime"] == expiry);
    refused(&project, &yaml.replace("true", "false")).assert_says("cannot change `local`");
}

#[test]
fn a_reader_can_plan_and_a_missing_secret_stops_the_run() {
    let consul = Consul::start();
    consul.put("/v1/acl/token", &json!({"SecretID": WEB}));
    let project = consul.project().env("CONSUL_HTTP_TOKEN", &consul.token_with("acl = \"read\""));
    acl(project.write("acl.yaml", "tokens: [{secret_id: {env: WEB}}]"), "plan")
        .expect_failure()
        .assert_says("acl.yaml:1: error: cannot read `secret_id` from the variable WEB");
    acl(&project.env("WEB", WEB), "plan --detailed-exitcode").expect_success();
}
