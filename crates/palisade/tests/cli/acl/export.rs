use palisade_testkit::Consul;
use serde_json::json;

use super::*;

/// Objects with every field, and with text that YAML, Jinja or our own checks could trip over.
fn populate(consul: &Consul) {
    converge(&consul.project(), &auth_method());
    let texts = [
        "no",
        "007",
        "{{ x }}\n",
        " a\n\tb\n",
        "a\r\nb",
        "\n# x\n\n",
        "é: \"\\ \u{85}\u{2028}😀",
        "- a\n---\nb",
    ];
    for (index, text) in texts.iter().enumerate() {
        let rules = format!(
            "\n  key_prefix {} {{ policy = \"read\" }}  \n\nfuture \"x\" {{ }}",
            palisade_rules::quote(text)
        );
        consul.put("/v1/acl/policy", &json!({"Name": format!("p{index}"), "Description": text, "Rules": rules, "Datacenters": ["dc1"]}));
    }
    let identities = json!([{"ServiceName": "web", "Datacenters": ["dc1"]}]);
    consul.put(
        "/v1/acl/role",
        &json!({"Name": "true", "Policies": [{"Name": "p0"}], "ServiceIdentities": identities}),
    );
    consul.put(
        "/v1/acl/token",
        &json!({"SecretID": WEB, "Roles": [{"Name": "true"}], "ExpirationTTL": "1h"}),
    );
    consul.put(
        "/v1/acl/token",
        &json!({"SecretID": OTHER, "Local": true, "Policies": [{"Name": "p1"}]}),
    );
    consul.put(
        "/v1/acl/token/00000000-0000-0000-0000-000000000002",
        &json!({"Policies": [{"Name": "p2"}]}),
    );
}

#[test]
fn an_export_plans_empty_and_holds_no_secret() {
    let consul = Consul::start();
    populate(&consul);
    let project = consul.project();
    let export = project.palisade(&["acl", "export"]).expect_success();
    project.write("acl.yaml", &export.assert_never_says(WEB).assert_never_says(JWT).stdout);
    acl(&project, "check").expect_success();
    acl(&project, "plan --prune --detailed-exitcode")
        .expect_success()
        .assert_never_says("Left alone");
    acl(&project, "export").expect_failure().assert_says("--force");
}

#[test]
fn an_export_with_secrets_rebuilds_the_cluster() {
    let mut consul = Consul::start();
    populate(&consul);
    let project = consul.project();
    project
        .palisade(&["acl", "export", "--secrets", "out"])
        .expect_success()
        .assert_never_says(WEB);
    assert!(!project.read("out/tokens.yaml").contains(WEB));
    #[cfg(unix)]
    for entry in std::fs::read_dir(project.dir().join("out/secrets")).unwrap() {
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&entry.unwrap().metadata().unwrap()) & 0o777,
            0o600
        );
    }
    let before = listed(&consul, "policies", "Hash");

    consul.restart();
    project.palisade(&["acl", "apply", "--auto-approve", "out"]).expect_success();
    assert_eq!(listed(&consul, "policies", "Hash"), before);
    assert!(can_read(&consul, WEB, "no") && can_read(&consul, OTHER, "007"));
    assert_eq!(consul.get("/v1/acl/auth-method/k8s")["Config"]["ServiceAccountJWT"], JWT);
    project.palisade(&["acl", "plan", "--detailed-exitcode", "out"]).expect_success();
}

#[test]
fn hidden_secrets_are_an_error() {
    let consul = Consul::start();
    let project = consul.project().env("CONSUL_HTTP_TOKEN", &consul.token_with("acl = \"read\""));
    project
        .palisade(&["acl", "export", "--secrets", "out"])
        .expect_failure()
        .assert_says("acl = \"write\"");
    assert!(!project.dir().join("out").exists());
}
