//! Every object lands in the namespace that was written for it, or else in the real default.

use palisade_testkit::Consul;
use serde_json::json;

/// One of each kind of object, named `name`, with `place` as its tenancy arguments.
fn objects(name: &str, place: &str) -> String {
    format!(
        r#"resource "consul_keys" "{name}" {{
             {place}
             key {{
               path   = "{name}"
               value  = "1"
               delete = true
             }}
           }}
           resource "consul_key_prefix" "{name}" {{
             {place}
             path_prefix = "shared/"
             subkeys     = {{ {name} = "1" }}
           }}
           resource "consul_acl_role" "{name}" {{
             {place}
             name = "{name}"
           }}
           resource "consul_config_entry" "{name}" {{
             {place}
             count       = 5
             kind        = "service-defaults"
             name        = "shared-${{count.index}}"
             config_json = jsonencode({{ Meta = {{ owner = "{name}" }} }})
           }}
        "#
    )
}

/// Whose objects a namespace holds.
fn owners(consul: &Consul, namespace: &str) -> Vec<String> {
    let list = |path: &str| consul.find(&format!("/v1/{path}ns={namespace}")).unwrap_or(json!([]));
    let lists = [
        (list("kv/?recurse&"), "/Key"),
        (list("acl/roles?"), "/Name"),
        (list("config/service-defaults?"), "/Meta/owner"),
    ];
    let mut names = Vec::new();
    for (list, pointer) in lists {
        let held = list.as_array().unwrap().iter().map(|it| it.pointer(pointer).unwrap());
        names.extend(held.map(|it| it.as_str().unwrap().replace("shared/", "")));
    }
    names
}

/// Each intention as `[PEER:]NAMESPACE/NAME => NAMESPACE/NAME ACTION`.
fn grants(consul: &Consul) -> Vec<String> {
    let all = consul.get("/v1/connect/intentions?ns=*");
    let mut grants = Vec::new();
    for intention in all.as_array().unwrap() {
        let [peer, from_ns, from, to_ns, to, action] =
            ["SourcePeer", "SourceNS", "SourceName", "DestinationNS", "DestinationName", "Action"]
                .map(|field| intention[field].as_str().unwrap_or_default());
        let grant = format!("{peer}:{from_ns}/{from} => {to_ns}/{to} {action}");
        grants.push(grant.trim_start_matches(':').to_owned());
    }
    grants.sort();
    grants
}

#[test]
fn an_omitted_namespace_is_the_tokens_and_a_written_one_is_kept() {
    let consul = Consul::enterprise(&["billing", "shop"]);
    let project = consul.project().env("CONSUL_HTTP_TOKEN", &consul.token_in("billing"));
    let config = objects("omitted", "")
        + &objects("plain", "namespace = \"default\"")
        + &objects("named", "namespace = \"shop\"\npartition = \"default\"");
    project.config(&config).apply();
    for (namespace, owner) in [("billing", "omitted"), ("default", "plain"), ("shop", "named")] {
        assert_eq!(owners(&consul, namespace), [owner; 8], "in {namespace}");
    }
    project.assert_no_changes();
    project.destroy();
    for namespace in ["billing", "default", "shop"] {
        assert_eq!(owners(&consul, namespace), [""; 0], "in {namespace}");
    }
}

#[test]
fn the_providers_namespace_outranks_the_environments() {
    let consul = Consul::enterprise(&["billing", "shop"]);
    let project = consul.project().env("CONSUL_NAMESPACE", "billing");
    project.config(&objects("first", "")).apply();
    assert_eq!(owners(&consul, "billing"), ["first"; 8]);
    let second = consul.project().env("CONSUL_NAMESPACE", "billing");
    second
        .config(&(objects("second", "") + "provider \"consul\" { namespace = \"shop\" }"))
        .apply();
    assert_eq!(owners(&consul, "shop"), ["second"; 8]);
}

#[test]
fn every_source_keeps_its_namespace_and_a_destroy_leaves_no_grant() {
    let consul = Consul::enterprise(&["billing"]);
    let project = consul.project().env("CONSUL_HTTP_TOKEN", &consul.token_in("billing"));
    project.config(include_str!("sources.tf")).apply();
    assert_eq!(
        grants(&consul),
        [
            "*/* => */* deny",
            "billing/till => billing/ledger allow",
            "billing/till => billing/old allow",
            "billing/till => billing/stock allow",
            "default/audit => */* allow",
            "default/till => billing/ledger deny",
            "default/till => billing/stock deny",
            "north:billing/till => billing/ledger allow",
            "north:billing/till => billing/stock allow",
            "north:default/till => billing/ledger allow",
            "north:default/till => billing/stock allow",
        ]
    );
    project.assert_no_changes();
    project.destroy();
    assert_eq!(grants(&consul), [""; 0]);
}

#[test]
fn an_export_meant_for_a_secondary_is_refused_and_not_written_in_the_primary() {
    let primary = Consul::current();
    let secondary = primary.secondary("dc2");
    let exports = json!({"Services": [{"Name": "ledger", "Consumers": [{"Peer": "west"}]}]});
    let config = crate::current::entry("exported-services", "default", &exports);
    let project = secondary.project();
    project.config(&config).apply_fails().assert_says("primary");
    assert_eq!(primary.get("/v1/config/exported-services"), json!([]));
    project.config(&(config + "provider \"consul\" { datacenter = \"dc1\" }")).apply();
    assert!(primary.find("/v1/config/exported-services/default").is_some());
}
