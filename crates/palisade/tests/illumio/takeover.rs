//! Configurations and states of illumio/illumio-core 1.1.6.
//!
//! The states are made here, from its schema and the habits of its SDK; that provider is not run.

use std::sync::LazyLock;

use palisade_testkit::{Project, Provider, assert_schema_superset};
use serde_json::{Value, json};

use crate::lab::{Lab, edit, resource};

static UPSTREAM: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("upstream_schema.json")).unwrap());

/// Rewrites the project's state as upstream would hold it, and requires an empty plan.
#[track_caller]
pub fn assert_takes_over(project: &Project) {
    project.set_state(&as_upstream(project.state())).assert_no_changes();
}

fn as_upstream(mut state: Value) -> Value {
    for resource in state["resources"].as_array_mut().unwrap() {
        let schema = &UPSTREAM["resource_schemas"][resource["type"].as_str().unwrap()];
        for instance in
            resource["instances"].as_array_mut().unwrap().iter_mut().filter(|_| !schema.is_null())
        {
            instance["attributes"] = narrow(&schema["block"], &instance["attributes"]);
            instance
                .as_object_mut()
                .unwrap()
                .retain(|key, _| !key.starts_with("identity") && key != "private");
        }
    }
    state
}

/// Only upstream's attributes, with zero values for those that are unset.
fn narrow(block: &Value, object: &Value) -> Value {
    let entries = |section: &str| block[section].as_object().into_iter().flatten();
    let attributes = entries("attributes").map(|(name, attribute)| {
        let zero = match attribute["type"].as_str().or(attribute["type"][0].as_str()) {
            Some("string") => json!(""),
            Some("bool") => json!(false),
            Some("number") => json!(0),
            Some("map") => json!({}),
            _ => json!([]),
        };
        (name, if object[name].is_null() { zero } else { object[name].clone() })
    });
    let blocks = entries("block_types").map(|(name, nested)| {
        (
            name,
            object[name]
                .as_array()
                .into_iter()
                .flatten()
                .map(|item| narrow(&nested["block"], item))
                .collect(),
        )
    });
    attributes.chain(blocks).collect()
}

#[test]
fn the_schema_is_a_superset_of_upstreams() {
    assert_schema_superset(&Project::new(Provider::ILLUMIO).schema(), &UPSTREAM);
}

#[test]
fn a_virtual_service_of_schema_version_1_is_upgraded() {
    let lab = Lab::new();
    let network = "/orgs/1/networks/04ac9819-e438-42b3-b892-2968e32ca255";
    let address = format!("ip = \"10.0.0.9\"\nnetwork {{\nhref = \"{network}\"\n}}");
    lab.project
        .config(&edit(&resource("virtual_service"), "fqdn = \"orders.example.com\"", &address))
        .apply();
    let mut state = as_upstream(lab.project.state());
    let instance = &mut state["resources"][1]["instances"][0];
    instance["schema_version"] = 1.into();
    instance["attributes"]["service_addresses"] =
        json!([{"ip": "10.0.0.9", "network_href": network, "fqdn": "", "port": ""}]);
    lab.project.set_state(&state).run(&["plan", "-refresh=false"]).assert_says("No changes");
}

#[test]
fn ranges_that_upstream_normalised_and_merged_plan_nothing() {
    let lab = Lab::new();
    let hcl = resource("ip_list");
    lab.project.config(&hcl).apply();
    lab.project.config(&edit(
        &hcl,
        "\"10.1.0.0/16\"",
        "\"10.1.0.1/16\"\n}\nip_ranges {\nfrom_ip = \"10.1.0.2/16\"",
    ));
    assert_takes_over(&lab.project);
}

#[test]
fn a_state_without_revisions_can_adopt_the_provisioning_resource() {
    let lab = Lab::new();
    lab.project.config(&resource("security_rule")).apply();
    lab.project.set_state(&as_upstream(lab.project.state()));
    let lab = lab.provisioning();
    std::fs::remove_file(lab.project.dir().join("hrefs.csv")).unwrap();
    lab.project.config(&resource("provisioning")).apply();
    assert!(lab.active("security_rule.web_to_db").is_some());
}
