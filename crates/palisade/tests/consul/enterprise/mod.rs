//! The Enterprise and peering types, against scripted answers.

mod script;

use palisade_testkit::{Action, Consul, Fault, Lifecycle, Reply, assert_includes, example};
use script::{AREA, Enterprise, LICENSE};
use serde_json::json;

#[test]
fn admin_partition_lifecycle() {
    let (consul, path) = (Enterprise::start(), "/v1/partition/retail");
    let (project, config) = (consul.project(), example("resources/consul_admin_partition"));
    consul.relay.fail_next(1, "PUT", "/v1/partition", Fault::ResetAfter);
    Lifecycle::new(&project, "consul_admin_partition.retail", |_| consul.find(path))
        .create(&config, &json!({"Description": "Shops and tills", "DisableGossip": null}))
        .import("retail")
        .update(&config.replace(" and tills", ""), &json!({"Description": "Shops"}))
        .outside_change(|_| consul.change(path, "DisableGossip", json!(true)))
        .outside_delete(|_| consul.remove(path))
        .destroy();
}

#[test]
fn namespace_lifecycle() {
    let (consul, path) = (Enterprise::start(), "/v1/namespace/billing");
    let (project, config) = (consul.project(), example("resources/consul_namespace"));
    let created = json!({"ACLs": {"PolicyDefaults": [{"Name": "service-discovery"}]}, "Meta": {"team": "finance"}});
    let updated =
        json!({"ACLs": {"PolicyDefaults": null, "RoleDefaults": [{"Name": "service-discovery"}]}});
    Lifecycle::new(&project, "consul_namespace.billing", |_| consul.find(path))
        .create(&config, &created)
        .import("billing")
        .update(&config.replace("policy_defaults", "role_defaults"), &updated)
        .outside_change(|_| consul.change(path, "Meta", json!({})))
        .outside_delete(|_| consul.remove(path))
        .destroy();
}

#[test]
fn a_namespace_leaves_the_state_only_when_it_is_deleted() {
    let (consul, path) = (Enterprise::start(), "/v1/namespace/billing");
    let project = consul.project();
    project.config(&example("resources/consul_namespace")).apply();
    consul
        .project()
        .config(&example("resources/consul_namespace"))
        .apply_fails()
        .assert_says("import {");
    consul.change(path, "DeletedAt", json!("2026-01-02T03:04:05Z"));
    project.plan().assert_changes(&[("consul_namespace.billing", Action::Create)]);
    consul.relay.script(|request, _| {
        request.is("GET", path).then(|| Reply::text(403, "Permission denied"))
    });
    project.plan_fails().assert_says("Permission denied");
}

#[test]
fn namespace_attachment_lifecycles() {
    let (consul, path) = (Enterprise::start(), "/v1/namespace/default");
    for (kind, label, list, name) in [
        ("policy", "discovery", "PolicyDefaults", "service-discovery"),
        ("role", "observer", "RoleDefaults", "observer"),
    ] {
        let namespace =
            json!({"Name": "default", "Newer": 1, "ACLs": {list: [{"ID": "1", "Name": "theirs"}]}});
        consul.put(path, namespace.clone());
        let (project, resource) = (consul.project(), format!("consul_namespace_{kind}_attachment"));
        Lifecycle::new(&project, &format!("{resource}.{label}"), |_| {
            consul.find(path)?["ACLs"][list].get(1).cloned()
        })
        .create(&example(&format!("resources/{resource}")), &json!({"Name": name}))
        .import(&format!("default:{name}"))
        .outside_delete(|_| consul.put(path, namespace.clone()))
        .destroy();
        assert_eq!(consul.find(path), Some(namespace));
    }
}

#[test]
fn sixteen_attachments_at_once_all_survive() {
    let (consul, path) = (Enterprise::start(), "/v1/namespace/default");
    consul.put(path, json!({"Name": "default"}));
    consul.relay.set_latency(std::time::Duration::from_millis(5));
    let project = consul.project();
    let attach = |kind| {
        format!(
            "resource \"consul_namespace_{kind}_attachment\" \"a\" {{\n count = 16\n namespace = \"default\"\n {kind} = \"n${{count.index}}\"\n}}\n"
        )
    };
    let counts = || {
        ["PolicyDefaults", "RoleDefaults"]
            .map(|list| consul.find(path).unwrap()["ACLs"][list].as_array().map_or(0, Vec::len))
    };
    project.config(&["policy", "role"].map(attach).concat());
    project.run(&["apply", "-auto-approve", "-parallelism=32"]).expect_success();
    assert_eq!(counts(), [16, 16]);
    project.destroy();
    assert_eq!(counts(), [0, 0]);
}

#[test]
fn network_area_lifecycle() {
    let consul = Enterprise::start();
    let (project, config) = (consul.project(), example("resources/consul_network_area"));
    consul.relay.fail_next(1, "POST", "/v1/operator/area", Fault::ResetAfter);
    Lifecycle::new(&project, "consul_network_area.dc2", |_| consul.find(AREA))
        .create(
            &config,
            &json!({"PeerDatacenter": "dc2", "RetryJoin": ["192.0.2.2"], "UseTLS": true}),
        )
        .import("dc2")
        .update(&config.replace("true", "false"), &json!({"UseTLS": false}))
        .import_by_id()
        .outside_change(|_| consul.change(AREA, "UseTLS", json!(true)))
        .outside_delete(|_| consul.remove(AREA))
        .destroy();
}

#[test]
fn license_lifecycle() {
    let consul = Enterprise::start();
    let (project, config) =
        (consul.project().env("TF_VAR_license", "abc"), example("resources/consul_license"));
    let state = json!({"id": "id-3", "valid": true, "expiration_time": "2027-01-02 23:59:59.999 +0000 UTC"});
    Lifecycle::new(&project, "consul_license.this", |_| consul.find(LICENSE))
        .create(&config, &json!({"License": {"license_id": "id-3"}}))
        .check(|actual| assert_includes(actual, &state))
        .check(|_| {
            let import = project.plan_import("consul_license.this", "license");
            import.assert_says("1 to import, 0 to add, 1 to change, 0 to destroy");
        })
        .update(
            &config.replace("var.license", "\"abcd\""),
            &json!({"License": {"license_id": "id-4"}}),
        )
        .outside_change(|_| consul.change(LICENSE, "License", json!({"license_id": "other"})))
        .outside_delete(|_| consul.remove(LICENSE))
        .destroy();
}

#[test]
fn peering_lifecycle() {
    let (consul, path) = (Enterprise::start(), "/v1/peering/eu");
    let (project, config) = (
        consul.project().env("TF_VAR_peering_token", "otter"),
        example("resources/consul_peering"),
    );
    Lifecycle::new(&project, "consul_peering.eu", |_| consul.find(path))
        .create(&config, &json!({"Meta": {"region": "eu-west"}}))
        .check(|state| {
            assert_includes(
                state,
                &json!({"id": "eu", "state": "ACTIVE", "peer_ca_pems": ["a certificate"]}),
            )
        })
        .import("eu")
        .replace(&config.replace("eu-west", "eu-north"), &json!({"Meta": {"region": "eu-north"}}))
        .outside_change(|_| consul.change(path, "Meta", json!({})))
        .outside_delete(|_| consul.remove(path))
        .destroy();
}

#[test]
fn peering_token_lifecycle() {
    let (consul, path) = (Enterprise::start(), "/v1/peering/us");
    let (project, config) = (consul.project(), example("resources/consul_peering_token"));
    Lifecycle::new(&project, "consul_peering_token.us", |_| consul.find(path))
        .create(&config, &json!({"Meta": {"region": "us-east"}}))
        .check(|state| assert_eq!(state["peering_token"], "otter"))
        .import("us")
        .replace(&config.replace("us-east", "us-west"), &json!({"Meta": {"region": "us-west"}}))
        .outside_change(|_| consul.change(path, "Meta", json!({})))
        .outside_delete(|_| consul.remove(path))
        .destroy();
}

#[test]
fn v2_exported_services_lifecycle() {
    let (consul, path) = (Enterprise::start(), "/api/multicluster/v2/exportedservices/billing");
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
    .outside_change(|_| consul.change(path, "data", json!({})))
    .outside_delete(|_| consul.remove(path))
    .destroy();
}

#[test]
fn data_sources_and_queries_read_the_scripted_objects() {
    let consul = Enterprise::start();
    consul.put("/v1/peering/eu", script::peering("eu", &json!({"a": "b"})));
    consul.put("/v1/operator/segment", json!(["", "alpha"]));
    consul.put(
        "/v1/operator/area/a/members",
        json!([{"ID": "1", "Name": "s.dc2", "Addr": "192.0.2.2", "Port": 8300, "RTT": 5}]),
    );
    let project = consul.project().env("TF_VAR_area_id", "a");
    let types = ["peering", "peerings", "network_segments", "network_area_members"];
    project
        .config(&types.map(|name| example(&format!("data-sources/consul_{name}"))).concat())
        .apply();
    for (address, expected) in [
        (
            "peering.eu",
            json!({"id": "462c45e8-018e-f19d-85eb-1fc1bcc2ef12", "meta": {"a": "b"}, "deleted_at": ""}),
        ),
        (
            "peerings.all",
            json!({"peers": [{"name": "eu", "peer_server_addresses": ["192.0.2.2:8503"]}]}),
        ),
        ("network_segments.all", json!({"id": "consul-segments-dc1", "segments": ["", "alpha"]})),
        (
            "network_area_members.dc2",
            json!({"members": [{"id": "1", "address": "192.0.2.2", "rtt": 5}]}),
        ),
    ] {
        assert_includes(&project.attributes(&format!("data.consul_{address}")), &expected);
    }

    consul.remove("/v1/operator/area/a/members");
    consul.put(AREA, json!({"ID": "an-area", "PeerDatacenter": "dc9"}));
    consul.put(
        "/v1/namespace/billing",
        json!({"Name": "billing", "ACLs": {"RoleDefaults": [{"Name": "observer"}]}}),
    );
    consul.put("/v1/partition/retail", json!({"Name": "retail"}));
    let list = |name| format!("list \"consul_{name}\" \"all\" {{\n  provider = consul\n}}\n");
    let types =
        ["peering", "namespace", "namespace_role_attachment", "admin_partition", "network_area"];
    project.write("all.tfquery.hcl", &types.map(list).concat());
    let query = project.config("provider \"consul\" {}").run(&["query"]).expect_success();
    for name in ["=eu", "billing", "observer", "retail", "an-area"] {
        query.assert_says(name);
    }
}

#[test]
fn the_community_edition_refuses_them_clearly() {
    let consul = Consul::start();
    let project = consul.project();
    let config = ["namespace", "admin_partition", "network_area", "peering_token"]
        .map(|name| example(&format!("resources/consul_{name}")));
    let apply = project.config(&config.concat()).apply_fails();
    assert_eq!(apply.text().matches("needs Consul Enterprise").count(), 3, "{apply}");
    apply.assert_says("needs Consul 1.13");
    assert_eq!(project.addresses(), [""; 0]);
}
