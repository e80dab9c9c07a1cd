use palisade_testkit::server::send;
use palisade_testkit::{Action, Consul, Lifecycle, Reply, Request, assert_includes, example};
use serde_json::json;

use super::{SECRET, token_of};

const ADDRESS: &str = "consul_acl_bootstrap.cluster";

#[test]
fn a_chosen_secret_becomes_the_only_management_token() {
    let consul = Consul::options().without_bootstrap().start();
    let project = consul.project().env("TF_VAR_management_secret", SECRET);
    let management = json!({"Policies": [{"Name": "global-management"}]});
    let lifecycle = Lifecycle::new(&project, ADDRESS, |_| token_of(&consul, SECRET));
    lifecycle
        .create(&example("resources/consul_acl_bootstrap"), &management)
        .check(|it| assert_eq!(it["secret_id"], ""))
        .destroy_keeping_object();
    let tokens = send(
        consul.url(),
        &Request::new("GET", "/v1/acl/tokens").with_header("X-Consul-Token", SECRET),
    );
    assert_eq!(super::count(&tokens.unwrap().body_json()), 2);

    let project = project.env("CONSUL_HTTP_TOKEN", SECRET);
    Lifecycle::new(&project, ADDRESS, |_| token_of(&consul, SECRET))
        .create(&example("resources/consul_acl_bootstrap"), &management)
        .import_by_id();
}

#[test]
fn a_generated_secret_is_stored_and_a_wiped_cluster_is_bootstrapped_again() {
    let mut consul = Consul::options().without_bootstrap().start();
    let project = consul.project();
    project.config("resource \"consul_acl_bootstrap\" \"cluster\" {}").apply();
    project.assert_no_changes();
    consul.restart();
    project.apply().assert_changes(&[(ADDRESS, Action::Create)]);
    let attributes = project.attributes(ADDRESS);
    assert_includes(
        &token_of(&consul, attributes["secret_id"].as_str().unwrap()).unwrap(),
        &json!({"AccessorID": attributes["id"]}),
    );
    project.forget(ADDRESS).apply_fails().assert_says("bootstrapped before");
}

#[test]
fn a_failure_half_way_keeps_the_servers_secret() {
    let consul = Consul::options().without_bootstrap().start();
    let (project, relay) = consul.relayed_project();
    // As a server before 1.15 does, whichever this one is.
    relay.script(|request, backend| {
        request
            .is("PUT", "/v1/acl/bootstrap")
            .then(|| backend.send(&Request::new("PUT", &request.path)))
    });
    relay.script(|request, _| {
        request.is("PUT", "/v1/acl/token").then(|| Reply::text(400, "stopped"))
    });
    let project = project.env("TF_VAR_management_secret", SECRET);
    project.config(&example("resources/consul_acl_bootstrap")).apply_fails();
    assert!(
        token_of(&consul, project.attributes(ADDRESS)["secret_id"].as_str().unwrap()).is_some()
    );
}

#[test]
fn agent_token_lifecycle() {
    let consul = Consul::start();
    let (project, hcl) = (consul.project(), example("resources/consul_agent_token"));
    // A request without a token is made with the agent's default one.
    let default_token = |_: &_| {
        let token =
            send(consul.url(), &Request::new("GET", "/v1/acl/token/self")).unwrap().body_json();
        Some(token)
            .filter(|it| it["Description"].as_str().is_some_and(|text| text != "Anonymous Token"))
    };
    consul.put("/v1/acl/token", &json!({"SecretID": SECRET, "Description": "chosen"}));
    let write_only = hcl.replace(
        "accessor_id = consul_acl_token.dns.id",
        &format!("token_wo = \"{SECRET}\"\n token_wo_version = 1"),
    );
    let lifecycle = Lifecycle::new(&project, "consul_agent_token.default", default_token)
        .create(&hcl, &json!({"Description": "DNS queries"}));
    let import_id =
        format!("default:{}", project.attributes("consul_acl_token.dns")["id"].as_str().unwrap());
    lifecycle.import(&import_id).update(&write_only, &json!({"Description": "chosen"})).destroy();
}
