use palisade_testkit::consul::real_version;
use palisade_testkit::{Action, Consul, Lifecycle, Project, Provider, example};
use serde_json::json;

use super::path;

#[test]
fn policy_lifecycle() {
    let consul = Consul::start();
    let (project, hcl) = (consul.project(), example("resources/consul_acl_policy"));
    let renamed = hcl
        .replace("name        = \"web\"", "name = \"www\"")
        .replace("datacenters = [\"dc1\"]", "");
    Lifecycle::new(&project, "consul_acl_policy.web", |it| consul.find(&path("policy", it)))
        .create(&hcl, &json!({"Name": "web", "Datacenters": ["dc1"]}))
        .import("web")
        .import_by_id()
        .check(|_| {
            drop(project.config(&hcl.replace("{ policy", "{ # why\n policy")).assert_no_changes())
        })
        .update(&renamed, &json!({"Name": "www"}))
        .outside_change(|it| {
            consul.put(&path("policy", it), &json!({"Name": "www", "Rules": "acl = \"write\""}))
        })
        .outside_delete(|it| consul.delete(&path("policy", it)))
        .destroy();
}

#[test]
fn rules_are_checked_without_a_server() {
    let project = Project::new(Provider::CONSUL);
    let validate = |rules: &str| {
        let hcl = format!(
            "resource \"consul_acl_policy\" \"p\" {{\n name = \"p\"\n rules = {rules:?}\n}}"
        );
        project.config(&hcl).run(&["validate"])
    };
    validate("key \"a\" { policy = \"wrte\" }")
        .expect_failure()
        .assert_says("Did you mean \"write\"?");
    validate("\nservce \"a\" { policy = \"deny\" }").expect_success().assert_says(
        "line 2: Consul has no `servce` rule here, and ignores it. Did you mean `service`?",
    );
}

#[test]
fn a_name_in_use_is_not_taken_over() {
    let consul = Consul::start();
    consul.put("/v1/acl/policy", &json!({"Name": "web"}));
    consul
        .project()
        .config(&example("resources/consul_acl_policy"))
        .apply_fails()
        .assert_says("import it");
}

#[test]
fn role_lifecycle() {
    let consul = Consul::start();
    let (project, hcl) = (consul.project(), example("resources/consul_acl_role"));
    let by_id = hcl.replace("dns.name", "dns.id");
    let emptied = hcl.replace("[consul_acl_policy.dns.name]", "[]");
    let identities = json!([{"ServiceName": "web", "Datacenters": ["dc1"]}]);
    Lifecycle::new(&project, "consul_acl_role.web", |it| consul.find(&path("role", it)))
        .create(&hcl, &json!({"Policies": [{"Name": "dns"}], "ServiceIdentities": identities}))
        .import("web")
        .check(|_| drop(project.config(&by_id).assert_no_changes()))
        .import_by_identity()
        .outside_change(|it| {
            consul.put(
                &path("role", it),
                &json!({"Name": "web", "Policies": [{"Name": "global-management"}]}),
            )
        })
        .outside_delete(|it| consul.delete(&path("role", it)))
        .update(&emptied, &json!({"ServiceIdentities": identities}))
        .check(|it| assert_eq!(super::count(&consul.get(&path("role", it))["Policies"]), 0))
        .destroy();
}

#[test]
fn identities_that_consul_sorts_and_merges_plan_empty() {
    let consul = Consul::start();
    let mut blocks = String::new();
    for (name, datacenters) in [("web", "[\"dc2\", \"dc1\"]"), ("api", "[]"), ("web", "[\"dc3\"]")]
    {
        blocks += &format!(
            "service_identities {{\n service_name = \"{name}\"\n datacenters = {datacenters}\n}}\n"
        );
    }
    for name in ["b", "a", "b"].into_iter().filter(|_| real_version() >= (1, 8)) {
        blocks +=
            &format!("node_identities {{\n node_name = \"{name}\"\n datacenter = \"dc1\"\n}}\n");
    }
    let project = consul.project();
    project.config(&format!(
        "resource \"consul_acl_role\" \"r\" {{\n name = \"r\"\n{blocks}}}\nresource \"consul_acl_token\" \"t\" {{\n{blocks}}}"
    ));
    project.apply().assert_changes(&[
        ("consul_acl_role.r", Action::Create),
        ("consul_acl_token.t", Action::Create),
    ]);
    project.assert_no_changes();
}
