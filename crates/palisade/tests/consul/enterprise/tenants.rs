//! Namespaces and partitions themselves.

use palisade_testkit::{Action, Consul, Fault, Lifecycle, Reply, example};
use serde_json::json;

use super::change;

#[test]
fn admin_partition_lifecycle() {
    let (consul, path) = (Consul::enterprise(&[]), "/v1/partition/retail");
    let (project, relay) = consul.relayed_project();
    let config = example("resources/consul_admin_partition");
    relay.fail_next(1, "PUT", "/v1/partition", Fault::ResetAfter);
    Lifecycle::new(&project, "consul_admin_partition.retail", |_| consul.find(path))
        .create(&config, &json!({"Description": "Shops and tills", "DisableGossip": null}))
        .import("retail")
        .update(&config.replace(" and tills", ""), &json!({"Description": "Shops"}))
        .outside_change(|_| change(&consul, path, "DisableGossip", json!(true)))
        .outside_delete(|_| consul.delete(path))
        .destroy();
}

#[test]
fn namespace_lifecycle() {
    let (consul, path) = (Consul::enterprise(&[]), "/v1/namespace/billing");
    let (project, config) = (consul.project(), example("resources/consul_namespace"));
    let created = json!({"ACLs": {"PolicyDefaults": [{"Name": "service-discovery"}]}, "Meta": {"team": "finance"}});
    let updated =
        json!({"ACLs": {"PolicyDefaults": null, "RoleDefaults": [{"Name": "service-discovery"}]}});
    Lifecycle::new(&project, "consul_namespace.billing", |_| consul.find(path))
        .create(&config, &created)
        .import("billing")
        .update(&config.replace("policy_defaults", "role_defaults"), &updated)
        .outside_change(|_| change(&consul, path, "Meta", json!({})))
        .outside_delete(|_| consul.delete(path))
        .destroy();
}

#[test]
fn a_namespace_leaves_the_state_only_when_it_is_deleted() {
    let (consul, path) = (Consul::enterprise(&[]), "/v1/namespace/billing");
    let (project, relay) = consul.relayed_project();
    let config = example("resources/consul_namespace");
    project.config(&config).apply();
    consul.project().config(&config).apply_fails().assert_says("import {");
    change(&consul, path, "DeletedAt", json!("2026-01-02T03:04:05Z"));
    project.plan().assert_changes(&[("consul_namespace.billing", Action::Create)]);
    relay.script(|request, _| {
        request.is("GET", path).then(|| Reply::text(403, "Permission denied"))
    });
    project.plan_fails().assert_says("Permission denied");
}

#[test]
fn namespace_attachment_lifecycles() {
    let (consul, path) = (Consul::enterprise(&[]), "/v1/namespace/default");
    for (kind, label, list, name) in [
        ("policy", "discovery", "PolicyDefaults", "service-discovery"),
        ("role", "observer", "RoleDefaults", "observer"),
    ] {
        let theirs =
            json!({"Name": "default", "Newer": 1, "ACLs": {list: [{"ID": "1", "Name": "theirs"}]}});
        let namespace = consul.put(path, &theirs);
        let (project, resource) = (consul.project(), format!("consul_namespace_{kind}_attachment"));
        Lifecycle::new(&project, &format!("{resource}.{label}"), |_| {
            consul.find(path)?["ACLs"][list].get(1).cloned()
        })
        .create(&example(&format!("resources/{resource}")), &json!({"Name": name}))
        .import(&format!("default:{name}"))
        .outside_delete(|_| consul.put(path, &theirs))
        .destroy();
        assert_eq!(consul.find(path), Some(namespace));
    }
}

#[test]
fn sixteen_attachments_at_once_all_survive() {
    let (consul, path) = (Consul::enterprise(&[]), "/v1/namespace/default");
    let (project, relay) = consul.relayed_project();
    relay.set_latency(std::time::Duration::from_millis(5));
    let attach = |kind| {
        format!(
            "resource \"consul_namespace_{kind}_attachment\" \"a\" {{\n count = 16\n namespace = \"default\"\n {kind} = \"n${{count.index}}\"\n}}\n"
        )
    };
    let counts = || {
        ["PolicyDefaults", "RoleDefaults"]
            .map(|list| consul.get(path)["ACLs"][list].as_array().map_or(0, Vec::len))
    };
    project.config(&["policy", "role"].map(attach).concat());
    project.run(&["apply", "-auto-approve", "-parallelism=32"]).expect_success();
    assert_eq!(counts(), [16, 16]);
    project.destroy();
    assert_eq!(counts(), [0, 0]);
}
