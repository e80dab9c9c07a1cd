//! Network areas and segments, the licence, and the v2 resource API.

use palisade_testkit::{Consul, Fault, Lifecycle, assert_includes, example};
use serde_json::{Value, json};

const AREAS: &str = "/v1/operator/area";

#[test]
fn network_area_lifecycle() {
    let consul = Consul::enterprise(&[]);
    let (project, relay) = consul.relayed_project();
    let config = example("resources/consul_network_area");
    let path = |state: &Value| format!("{AREAS}/{}", state["id"].as_str().unwrap());
    relay.fail_next(1, "POST", AREAS, Fault::ResetAfter);
    Lifecycle::new(&project, "consul_network_area.dc2", |_| consul.get(AREAS).get(0).cloned())
        .create(
            &config,
            &json!({"PeerDatacenter": "dc2", "RetryJoin": ["192.0.2.2"], "UseTLS": true}),
        )
        .import("dc2")
        .update(&config.replace("true", "false"), &json!({"UseTLS": false}))
        .import_by_id()
        .outside_change(|state| consul.put(&path(state), &json!({"UseTLS": true})))
        .outside_delete(|state| consul.delete(&path(state)))
        .destroy();
}

#[test]
fn license_lifecycle() {
    let (consul, path) = (Consul::enterprise(&[]), "/v1/operator/license");
    let (project, config) =
        (consul.project().env("TF_VAR_license", "abc"), example("resources/consul_license"));
    let state = json!({"id": "id-abc", "valid": true, "expiration_time": "2027-01-02 23:59:59.999 +0000 UTC"});
    let installed = || consul.find(path).filter(|it| it["License"]["license_id"] != "id-built-in");
    Lifecycle::new(&project, "consul_license.this", |_| installed())
        .create(&config, &json!({"License": {"license_id": "id-abc"}}))
        .check(|actual| assert_includes(actual, &state))
        .check(|_| {
            let import = project.plan_import("consul_license.this", "license");
            import.assert_says("1 to import, 0 to add, 1 to change, 0 to destroy");
        })
        .update(
            &config.replace("var.license", "\"abcd\""),
            &json!({"License": {"license_id": "id-abcd"}}),
        )
        .outside_change(|_| consul.request("PUT", path, "other"))
        .destroy();
}

#[test]
fn v2_exported_services_lifecycle() {
    let (consul, path) = (Consul::enterprise(&[]), "/api/multicluster/v2/exportedservices/billing");
    let (project, config) =
        (consul.project(), example("resources/consul_config_entry_v2_exported_services"));
    let lookup = example("data-sources/consul_config_entry_v2_exported_services");
    Lifecycle::new(&project, "consul_config_entry_v2_exported_services.billing", |_| {
        consul.find(path)
    })
    .create(&config, &json!({"data": {"services": ["invoices"], "consumers": [{"peer": "eu"}]}}))
    .import("default/ExportedServices/billing")
    .check(|_| {
        let reader = consul.project();
        reader.config(&lookup).apply();
        let found = reader.attributes("data.consul_config_entry_v2_exported_services.billing");
        assert_includes(
            &found,
            &json!({"id": "01HQ", "services": ["invoices"], "peer_consumers": ["eu"]}),
        );
    })
    .update(
        &config.replace("peer_", "sameness_group_"),
        &json!({"data": {"consumers": [{"samenessGroup": "eu"}]}}),
    )
    .outside_change(|_| consul.put(path, &json!({"data": {}})))
    .outside_delete(|_| consul.request("DELETE", path, ""))
    .destroy();
}

#[test]
fn data_sources_and_queries_read_enterprises_objects() {
    let consul = Consul::enterprise(&[]);
    let area = consul.post(AREAS, &json!({"PeerDatacenter": "dc9", "RetryJoin": ["192.0.2.2"]}));
    let area = area["ID"].as_str().unwrap();
    let project = consul.project().env("TF_VAR_area_id", area);
    let types = ["network_segments", "network_area_members"];
    project
        .config(&types.map(|name| example(&format!("data-sources/consul_{name}"))).concat())
        .apply();
    assert_includes(
        &project.attributes("data.consul_network_segments.all"),
        &json!({"id": "consul-segments-dc1", "segments": ["", "alpha"]}),
    );
    assert_includes(
        &project.attributes("data.consul_network_area_members.dc2"),
        &json!({"members": [{"id": "1", "address": "192.0.2.2", "rtt": 5}]}),
    );

    let billing = json!({"Name": "billing", "ACLs": {"RoleDefaults": [{"Name": "observer"}]}});
    consul.put("/v1/namespace", &billing);
    consul.put("/v1/partition", &json!({"Name": "retail"}));
    let list = |name| format!("list \"consul_{name}\" \"all\" {{\n  provider = consul\n}}\n");
    let types = ["namespace", "namespace_role_attachment", "admin_partition", "network_area"];
    project.write("all.tfquery.hcl", &types.map(list).concat());
    let query = project.config("provider \"consul\" {}").run(&["query"]).expect_success();
    for name in ["billing", "observer", "retail", area] {
        query.assert_says(name);
    }
}
