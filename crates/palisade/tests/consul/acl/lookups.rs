use palisade_testkit::{Consul, assert_includes, example};
use serde_json::json;

use super::add_auth_method;

#[test]
fn data_sources_give_what_upstream_gives() {
    let consul = Consul::start();
    add_auth_method(&consul);
    let links = json!([{"Name": "global-management"}]);
    let identities = json!([{"ServiceName": "web", "Datacenters": ["dc1"]}]);
    consul.put(
        "/v1/acl/role",
        &json!({"Name": "web", "Policies": links, "ServiceIdentities": identities}),
    );
    consul.put(
        "/v1/acl/token/00000000-0000-0000-0000-000000000002",
        &json!({"Roles": [{"Name": "web"}], "ServiceIdentities": identities}),
    );
    let lookups =
        [("policy", "management"), ("role", "web"), ("token", "anonymous"), ("auth_method", "k8s")];
    let hcl = lookups.map(|(kind, _)| example(&format!("data-sources/consul_acl_{kind}"))).concat();
    let project = consul.project();
    let read = || {
        lookups.map(|(kind, name)| project.attributes(&format!("data.consul_acl_{kind}.{name}")))
    };
    project.config(&hcl).apply();
    let ours = read();
    assert_includes(
        &ours[1],
        &json!({"policies": [{"id": "00000000-0000-0000-0000-000000000001", "name": "global-management"}]}),
    );

    // Upstream looks a policy up through an endpoint that the oldest server lacks.
    let comparable = lookups[1..]
        .iter()
        .map(|(kind, _)| example(&format!("data-sources/consul_acl_{kind}")))
        .collect::<String>();
    project.use_upstream().config(&comparable).apply();
    for (ours, (kind, name)) in ours.iter().zip(lookups).skip(1) {
        assert_eq!(*ours, project.attributes(&format!("data.consul_acl_{kind}.{name}")));
    }
    assert!(ours[0]["rules"].as_str().unwrap().contains("acl = \"write\""));
    project
        .use_palisade()
        .config(&hcl.replace("\"web\"", "\"nobody\""))
        .plan_fails()
        .assert_says("There is no role \"nobody\"");
}

#[test]
fn lists_leave_out_built_in_objects() {
    let consul = Consul::start();
    add_auth_method(&consul);
    let project = consul.project();
    let examples = ["token_policy_attachment", "token_role_attachment", "binding_rule"];
    project
        .config(&examples.map(|kind| example(&format!("resources/consul_acl_{kind}"))).concat())
        .apply();
    let kinds = [
        "policy",
        "role",
        "token",
        "auth_method",
        "binding_rule",
        "token_policy_attachment",
        "token_role_attachment",
        "role_policy_attachment",
    ];
    let queries = kinds.map(|kind| format!("list \"consul_acl_{kind}\" \"all\" {{\n provider = consul\n include_resource = true\n}}\n"));
    let run = project.write("all.tfquery.hcl", &queries.concat()).run(&["query"]).expect_success();
    for expected in [
        "dns",
        "oncall",
        "pager",
        "name=k8s",
        "k8s:${serviceaccount.name}",
        "000000000002:dns",
        ":oncall",
    ] {
        run.assert_says(expected);
    }
    run.assert_never_says("Anonymous Token")
        .assert_never_says("id=00000000-0000-0000-0000-000000000001");
}
