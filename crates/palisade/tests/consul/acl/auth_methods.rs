use palisade_testkit::{Consul, Lifecycle, example};
use serde_json::json;

use super::{JWT, add_auth_method, kubernetes_settings, path};

const ADDRESS: &str = "consul_acl_auth_method.k8s";
const PATH: &str = "/v1/acl/auth-method/k8s";

fn method(arguments: &str) -> String {
    format!(
        "resource \"consul_acl_auth_method\" \"k8s\" {{\n name = \"k8s\"\n type = \"kubernetes\"\n{arguments}\n}}"
    )
}

#[test]
fn lifecycle_with_a_write_only_secret() {
    let consul = Consul::start();
    let settings = kubernetes_settings();
    let project = consul
        .project()
        .env("TF_VAR_cluster_ca", settings["CACert"].as_str().unwrap())
        .env("TF_VAR_reviewer_jwt", JWT);
    let hcl = example("resources/consul_acl_auth_method");
    Lifecycle::new(&project, ADDRESS, |_| consul.find(PATH))
        .create(&hcl, &json!({"Config": settings}))
        .update(
            &hcl.replace("6443", "443"),
            &json!({"Config": {"Host": "https://127.0.0.1:443", "ServiceAccountJWT": JWT}}),
        )
        .outside_change(|_| consul.put(PATH, &json!({"Name": "k8s", "Config": settings})))
        .check(|_| assert!(!project.state().to_string().contains(JWT)))
        .outside_delete(|_| consul.delete(PATH))
        .destroy();
}

#[test]
fn both_forms_of_settings_import_and_follow_edits() {
    let consul = Consul::start();
    let (project, settings) = (consul.project(), kubernetes_settings());
    let by_hand =
        format!("config_json = <<JSON\n{settings:#}\nJSON").replace("\n  \"", "\n     \"");
    let as_map = method(&format!("config = {settings}"));
    Lifecycle::new(&project, ADDRESS, |_| consul.find(PATH))
        .create(&method(&by_hand), &json!({"Config": settings}))
        .import("k8s")
        .update(&as_map.replace("6443", "1"), &json!({"Config": {"Host": "https://127.0.0.1:1"}}))
        .update(&as_map.replace("6443", "2"), &json!({"Config": {"Host": "https://127.0.0.1:2"}}))
        .import_by_id()
        .outside_change(|_| consul.put(PATH, &json!({"Name": "k8s", "Config": settings})));
    project.forget(ADDRESS).apply_fails().assert_says("import it");
}

#[test]
fn binding_rule_lifecycle() {
    let consul = Consul::start();
    add_auth_method(&consul);
    let (project, hcl) = (consul.project(), example("resources/consul_acl_binding_rule"));
    Lifecycle::new(&project, "consul_acl_binding_rule.pods", |it| consul.find(&path("binding-rule", it)))
        .create(&hcl, &json!({"BindName": "${serviceaccount.name}", "Selector": "serviceaccount.namespace == default"}))
        .import("Each pod may act as its service")
        .import_by_id()
        .update(&hcl.replace("$${serviceaccount.name}", "web"), &json!({"BindName": "web"}))
        .import("k8s:web")
        .outside_change(|it| consul.put(&path("binding-rule", it), &json!({"BindType": "service", "BindName": "admin", "AuthMethod": "k8s"})))
        .outside_delete(|it| consul.delete(&path("binding-rule", it)))
        .destroy();
}

#[test]
fn a_setting_that_becomes_write_only_leaves_the_state() {
    let consul = Consul::start();
    let (project, mut settings) = (consul.project(), kubernetes_settings());
    project.config(&method(&format!("config_json = jsonencode({settings})"))).apply();
    settings.as_object_mut().unwrap().remove("ServiceAccountJWT");
    let hidden = json!({"ServiceAccountJWT": JWT});
    let split =
        format!("config_json = jsonencode({settings})\nconfig_json_wo = jsonencode({hidden})");
    project.config(&method(&split)).apply();
    project.assert_no_changes();
    project.run(&["apply", "-refresh-only", "-auto-approve"]).expect_success();
    assert!(!project.state().to_string().contains(JWT));
    assert_eq!(consul.get(PATH)["Config"]["ServiceAccountJWT"], JWT);
}
