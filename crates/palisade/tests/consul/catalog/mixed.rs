//! The catalog together with the other types that live in one datacenter.

use palisade_testkit::{Consul, Fault, example};
use serde_json::json;

#[test]
fn upstream_and_palisade_take_each_other_s_state() {
    let consul = Consul::start();
    let project = consul.project();
    let types =
        ["keys", "key_prefix", "node", "agent_service", "catalog_entry", "autopilot_config"];
    // Upstream cannot write checks or prepared queries to these servers, and it never plans empty
    // with "90s" or without a service's id.
    let service = "resource \"consul_service\" \"a\" {\n name = \"a\"\n node = consul_node.db.name\n port = 80\n}\n";
    let config = types
        .map(|name| example(&format!("resources/consul_{name}")))
        .concat()
        .replace("90s", "1m30s")
        .replace("port = 25", "port = 25\n id = \"smtp\"")
        + service;
    project.config(&config).use_upstream().apply();
    project.use_palisade().assert_no_changes();

    let changed =
        ["\"3\"", "\"20\"", "\"true\""].iter().fold(config, |it, value| it.replace(value, "\"7\""));
    project
        .config(
            &changed.replace("= 80", "= 81").replace("= 500", "= 600").replace("= 9100", "= 9101"),
        )
        .apply();
    project.use_upstream().assert_no_changes();
    project.destroy();
    project.use_palisade().apply();
    project.use_upstream().assert_no_changes();
}

#[test]
fn imports_generate_a_configuration_that_plans_empty() {
    let consul = Consul::start();
    let imports = [
        ("keys", "config/web/replicas"),
        ("key_prefix", "config/db/"),
        ("service", "db-1/postgres-1"),
        ("agent_service", "exporter"),
        ("catalog_entry", "mail-1"),
        ("prepared_query", "postgres-primary"),
        ("autopilot_config", "dc1"),
        ("certificate_authority", "consul-ca"),
    ];
    consul
        .project()
        .config(&imports.map(|(name, _)| example(&format!("resources/consul_{name}"))).concat())
        .apply();
    let blocks =
        imports.map(|(name, id)| format!("import {{\n to = consul_{name}.a\n id = {id:?}\n}}\n"));
    let project = consul.project();
    project.config(&("provider \"consul\" {}\n".to_owned() + &blocks.concat()));
    let plan = project.run(&["plan", "-generate-config-out=generated.tf"]).expect_success();
    plan.assert_says("8 to import, 0 to add, 0 to change, 0 to destroy");
}

#[test]
fn another_datacenter_is_managed_while_requests_fail() {
    let consul = Consul::start();
    let secondary = consul.secondary("dc2");
    let (project, relay) = consul.relayed_project();
    let types =
        ["keys", "key_prefix", "service", "catalog_entry", "prepared_query", "autopilot_config"];
    let config = types.map(|name| example(&format!("resources/consul_{name}"))).concat();
    let config = config.replace("\" {\n", "\" {\n  datacenter = \"dc2\"\n");
    let held = |consul: &Consul| {
        let count = |path| consul.find(path).and_then(|list| Some(list.as_array()?.len()));
        ["/v1/kv/?keys", "/v1/catalog/service/postgres", "/v1/catalog/service/smtp", "/v1/query"]
            .map(|path| count(path).unwrap_or(0))
    };
    relay.inject(1, 0.25, &Fault::PASSING[1..]);
    project.config(&config).apply();
    assert_eq!((held(&consul), held(&secondary)), ([0; 4], [4, 1, 1, 1]));
    assert_eq!(
        secondary.get("/v1/operator/autopilot/configuration")["MaxTrailingLogs"],
        json!(500)
    );
    let import = project.plan_import("consul_service.postgres", "db-1/postgres-1?dc=dc2");
    import.assert_says("1 to import, 0 to add, 0 to change, 0 to destroy");

    project.destroy();
    // The example's single key has no `delete = true`.
    assert_eq!(held(&secondary), [1, 0, 0, 0]);
    assert!(relay.injected().len() > 5);
}
