//! Every data source, through its example.

use palisade_pce_simulator::Profile::{V21_5, V22_5, V25_2};
use palisade_testkit::example;
use serde_json::{Value, json};

use crate::lab::{Lab, resource};

/// Each example has one output.
fn assert_output(name: &str, expected: &Value) {
    let oldest = if name.starts_with("label_type") { V22_5 } else { V21_5 };
    for lab in [oldest, V25_2].map(Lab::on) {
        lab.pce.pair("web-1.example.com", &json!({}));
        lab.project.config(&example(&format!("data-sources/illumio-core_{name}"))).apply();
        let state = lab.project.state();
        assert_eq!(
            &state["outputs"].as_object().unwrap().values().next().unwrap()["value"],
            expected
        );
    }
}

macro_rules! outputs {
    ($($name:ident: $expected:tt,)*) => {$(
        #[test]
        fn $name() {
            assert_output(stringify!($name), &json!($expected));
        }
    )*};
}

outputs! {
    container_cluster: false,
    container_clusters: ["Production Kubernetes"],
    container_cluster_workload_profile: "shop",
    container_cluster_workload_profiles: [true],
    enforcement_boundary: ["ams"],
    enforcement_boundaries: "6",
    firewall_settings: "Quarantine",
    ip_list: ["vpn.example.com"],
    ip_lists: ["0.0.0.0/0", "::/0"],
    label: "role:web",
    labels: ["web"],
    label_group: ["web"],
    label_groups: ["frontend"],
    label_type: "BU",
    label_types: ["bu"],
    organization_settings: "JSON",
    pairing_profile: "3600",
    pairing_profiles: ["selective"],
    rule_set: ["prod", "shop"],
    rule_sets: {"application": "shop", "rules": 1},
    security_rule: "ams",
    security_rules: [true],
    service: "5432",
    services: "-1",
    service_binding: 6432,
    service_bindings: ["db-1"],
    syslog_destination: "siem.example.com",
    syslog_destinations: ["SIEM"],
    traffic_collector_settings: "broadcast",
    traffic_collector_settings_list: ["drop"],
    ven: "active",
    vens: ["web-1.example.com"],
    virtual_service: "orders.example.com",
    virtual_services: 5432,
    vulnerability: 75,
    vulnerabilities: ["Heartbleed"],
    vulnerability_report: 1,
    vulnerability_reports: ["Weekly scan"],
    workload: "10.2.0.5",
    workloads: ["db-1.example.com"],
    workload_interfaces: ["eth0"],
    workload_settings: [900],
}

#[test]
fn container_cluster_service_backends() {
    let lab = Lab::new();
    lab.project.config(&resource("container_cluster")).apply();
    lab.pce.report_service_backend(
        &lab.href("container_cluster.main"),
        "cart",
        "/orgs/1/sec_policy/draft/virtual_services/1",
    );
    lab.project
        .config(&example("data-sources/illumio-core_container_cluster_service_backends"))
        .apply();
    let items = &lab
        .project
        .attributes("data.illumio-core_container_cluster_service_backends.main")["items"];
    assert_eq!(
        (lab.project.output("services"), &items[0]["virtual_service"][0]["name"]),
        (json!(["cart"]), &json!("cart"))
    );
}

#[test]
fn every_filter_is_one_that_the_pce_knows() {
    let lab = Lab::new();
    let schema = lab.project.schema();
    let mut hcl = String::new();
    let lists = schema["data_source_schemas"].as_object().unwrap().iter();
    for (name, source) in
        lists.filter(|(_, source)| source["block"]["attributes"]["items"].is_object())
    {
        let attributes = source["block"]["attributes"].as_object().unwrap();
        if attributes.values().any(|attribute| attribute["required"] == true) {
            continue;
        }
        hcl += &format!("data \"{name}\" \"all\" {{\n");
        for (filter, _) in attributes.iter().filter(|(_, attribute)| attribute["computed"] != true)
        {
            let value = match filter.as_str() {
                "match_type" => "exact",
                "pversion" => "active",
                "labels" | "container_clusters" => "[]",
                "max_results" => "9",
                _ => "true",
            };
            hcl += &format!("{filter} = \"{value}\"\n");
        }
        hcl += "}\n";
    }
    lab.project.config(&hcl).plan();
    let calls = lab.calls("GET", "/workloads");
    assert_eq!(calls[0].parameter("last_heartbeat_on[gte]"), Some("true"));
    assert_eq!(calls[0].parameter("agent.active_pce_fqdn"), Some("true"));
}

#[test]
fn a_missing_object_is_an_error_that_names_it() {
    let lab = Lab::new();
    lab.project.config("data \"illumio-core_label\" \"gone\" {\nhref = \"/orgs/1/labels/999\"\n}");
    lab.project.plan_fails().assert_says("no label at /orgs/1/labels/999");
}

#[test]
fn terraform_query_lists_rules_across_rule_sets() {
    let lab = Lab::new();
    lab.project.config(&resource("security_rule")).apply();
    let list = |kind: &str| {
        format!("list \"illumio-core_{kind}\" \"all\" {{\nprovider = illumio-core\n}}\n")
    };
    lab.project.write("all.tfquery.hcl", &(list("security_rule") + &list("label")));
    let query = lab.project.run(&["query"]).expect_success();
    query.assert_says(&lab.href("security_rule.web_to_db")).assert_says("role:web");
}
