//! What the catalog's data sources read.

use palisade_testkit::{Consul, assert_includes, example, wait_until};
use serde_json::{Value, json};

use super::register;

/// Upstream is the reference for what a data source holds.
#[test]
fn data_sources_agree_with_upstream() {
    let consul = Consul::start();
    for (id, tags, status) in
        [("b", ["v14", "primary"], "passing"), ("a", ["v14", "replica"], "critical")]
    {
        let service = json!({"ID": id, "Service": "postgres", "Port": 5432, "Tags": tags, "Meta": {"a": "b"}});
        let check = json!({"Name": id, "ServiceID": id, "Status": status});
        register(
            &consul,
            &json!({"Node": "db-1", "Address": "192.0.2.10", "NodeMeta": {"external-node": "true"}, "Service": service, "Check": check}),
        );
    }
    wait_until("the server has synced itself", || {
        consul.get("/v1/catalog/nodes")[1]["Meta"].is_object()
    });
    let types = [
        "nodes",
        "catalog_nodes",
        "service",
        "catalog_service",
        "services",
        "catalog_services",
        "service_health",
        "datacenters",
    ];
    let project = consul.project();
    project.config(&types.map(|name| example(&format!("data-sources/consul_{name}"))).concat());
    project.use_upstream().apply();
    let theirs: Vec<_> = project
        .addresses()
        .into_iter()
        .map(|address| (project.attributes(&address), address))
        .collect();
    project.use_palisade().apply();
    for (mut expected, address) in theirs {
        // Upstream's order is random.
        if let Some(Value::Array(names)) = expected.get_mut("names") {
            names.sort_by_key(Value::to_string);
        }
        // Unset arguments are the configuration's to spell.
        expected.as_object_mut().unwrap().retain(|name, value| {
            !(value.is_null()
                || value == ""
                || ["node_meta", "query_options"].contains(&name.as_str()))
        });
        assert_includes(&project.attributes(&address), &expected);
    }
}

#[test]
fn data_sources_filter() {
    let consul = Consul::start();
    for (name, tag) in [("web", "public"), ("db", "private")] {
        register(
            &consul,
            &json!({"Node": "a", "Address": "192.0.2.1", "Service": {"Service": name, "Tags": [tag]}}),
        );
    }
    let project = consul.project();
    project.config(
        r#"data "consul_services" "public" { filter = "\"public\" in ServiceTags" }
        data "consul_service" "none" {
          name   = "db"
          filter = "\"public\" in ServiceTags"
        }"#,
    );
    project.apply();
    assert_eq!(project.attributes("data.consul_services.public")["names"], json!(["web"]));
    assert_eq!(project.attributes("data.consul_service.none")["service"], json!([]));

    let waiting =
        "data \"consul_service_health\" \"a\" {\n name = \"absent\"\n wait_for = \"300ms\"\n}";
    project.config(waiting).plan_fails().assert_says("No healthy instance");
}
