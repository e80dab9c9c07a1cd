//! Files of several teams, on one cluster.

use serde_json::json;

use super::*;

fn team(name: &str, secret: &str, more: &str) -> String {
    format!(
        "policies: [{{name: {name}, rules: [{{key_prefix: {name}/, policy: write}}]}}]
tokens: [{{description: ci, secret_id: {secret}, policies: [{name}], {more}}}]\n"
    )
}

#[test]
fn a_description_alone_neither_revokes_a_token_nor_takes_it_over() {
    let consul = Consul::start();
    let project = consul.project();
    converge(&project, &team("north", WEB, ""));
    let accessor = token_of(&consul, WEB).unwrap()["AccessorID"].as_str().unwrap().to_owned();
    refused(&project, &team("south", OTHER, "")).assert_says(&format!("replaces: {accessor}"));
    for yaml in [
        "tokens: [{description: ci, state: absent}]",
        "tokens: [{description: ci, policies: [global-management]}]",
        "consul_acl: [{name: ci, state: absent}]",
    ] {
        refused(&project, yaml).assert_says("only its description");
    }
    converge(&project, &team("south", OTHER, "replaces: []"));
    assert!(can_read(&consul, WEB, "north/a") && can_read(&consul, OTHER, "south/a"));

    converge(&project, &team("south", REPLICATION, "")).assert_says("1 to replace");
    assert!(can_read(&consul, WEB, "north/a") && token_of(&consul, OTHER).is_none());
    converge(&project, &team("east", OTHER, &format!("replaces: {accessor}")));
    assert!(token_of(&consul, WEB).is_none() && can_read(&consul, REPLICATION, "south/a"));
}

#[test]
fn old_secrets_can_stay_valid_until_a_later_apply() {
    let consul = Consul::start();
    let project = consul.project();
    let are_valid = || [WEB, OTHER, REPLICATION].map(|it| can_read(&consul, it, "north/a"));
    converge(&project, &team("north", WEB, ""));
    converge(&project, &team("north", OTHER, "keep_old_secret: true")).assert_says("stays valid");
    converge(&project, &team("north", REPLICATION, "keep_old_secret: true"));
    acl(&project, "apply --auto-approve --prune").expect_success();
    assert_eq!(are_valid(), [true, true, true]);
    converge(&project, &team("north", REPLICATION, "")).assert_says("2 to delete");
    assert_eq!(are_valid(), [false, false, true]);
}

#[test]
fn pruning_keeps_within_its_scope() {
    let consul = Consul::start();
    let project = consul.project();
    for name in ["north-old", "north-leased", "south-old"] {
        consul.put("/v1/acl/policy", &json!({"Name": name}));
    }
    let (vault, nomad) = ("Vault deploy token 1700000000000000000", "_nomad_si [c] [a] [web]");
    consul.put(
        "/v1/acl/token",
        &json!({"Description": vault, "Policies": [{"Name": "north-leased"}]}),
    );
    for description in [nomad, "north stray", "south stray"] {
        consul.put("/v1/acl/token", &json!({"Description": description}));
    }
    let prune = |scope: &str| {
        let yaml = format!("policies: [{{name: north}}]\nprune_scope: {scope}");
        acl(project.write("acl.yaml", &yaml), "apply --auto-approve --prune")
    };
    for faulty in ["", "{only: }", "{except_made_by: [valt]}"] {
        prune(faulty).expect_failure().assert_says("acl.yaml:2");
    }
    prune("{only: ['North*']}").expect_success().assert_says("2 to delete");
    assert_eq!(
        listed(&consul, "policies", "Name"),
        ["global-management", "north", "north-leased", "south-old"]
    );
    prune("{kinds: [tokens], except_made_by: [vault, nomad]}")
        .expect_success()
        .assert_says("1 to delete");
    let left = listed(&consul, "tokens", "Description");
    assert!(left.contains(&vault.into()) && left.contains(&nomad.into()), "{left:?}");
    assert!(!left.iter().any(|it| it.ends_with("stray")), "{left:?}");
}
