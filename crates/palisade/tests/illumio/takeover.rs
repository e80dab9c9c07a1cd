//! Configurations and states of illumio/illumio-core 1.1.6.
//!
//! `upstream/README.md` says how the states were recorded.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use palisade_testkit::{Project, Provider, assert_schema_superset, repository};
use serde_json::{Value, json};

use crate::lab::{Lab, edit, resource};

static UPSTREAM: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("upstream/schema.json")).unwrap());
const ESTATE: &str = include_str!("upstream/estate.tf");

fn recording(file: &str) -> PathBuf {
    repository().join("crates/palisade/tests/illumio/upstream").join(file)
}

/// A project with upstream's state, and a PCE that holds what upstream left there.
fn taken_over() -> Lab {
    let read = |file| serde_json::from_slice(&fs::read(recording(file)).unwrap()).unwrap();
    let lab = Lab::new();
    lab.pce.restore(&read("pce.json"));
    lab.project.config(ESTATE).set_state(&read("state.json"));
    lab
}

#[test]
fn the_schema_is_a_superset_of_upstreams() {
    assert_schema_superset(&Project::new(Provider::ILLUMIO).schema(), &UPSTREAM);
}

#[test]
fn upstreams_state_of_every_resource_plans_nothing() {
    let lab = taken_over();
    let state = lab.project.state();
    let resources = state["resources"].as_array().unwrap();
    let types: BTreeSet<_> = resources.iter().filter_map(|it| it["type"].as_str()).collect();
    let all = UPSTREAM["resource_schemas"].as_object().unwrap().keys().map(String::as_str);
    assert_eq!(types, all.collect());
    lab.project.assert_no_changes();
}

#[test]
fn upstreams_drafts_are_provisioned_once_the_resource_is_added() {
    let lab = taken_over().provisioning();
    let drafts: Vec<_> = lab
        .project
        .addresses()
        .into_iter()
        .filter(|address| lab.project.attributes(address)["update_type"].is_string())
        .collect();
    let policy =
        format!("\"illumio-core_provisioning\" \"all\" {{ depends_on = [{}] }}", drafts.join(","));
    lab.project.config(&format!("{ESTATE}resource {policy}")).apply();
    assert_eq!(lab.pending(), [""; 0]);
    assert!(lab.active("security_rule.web_to_db").is_some());
}

#[test]
fn a_virtual_service_of_schema_version_1_is_upgraded() {
    let lab = Lab::new();
    let network = lab.get("networks")[0]["href"].take();
    let address = format!("ip = \"10.0.0.9\"\nnetwork {{\nhref = {network}\n}}");
    lab.project
        .config(&edit(&resource("virtual_service"), "fqdn = \"orders.example.com\"", &address))
        .apply();
    let mut state = lab.project.state();
    let instance = &mut state["resources"][1]["instances"][0];
    instance["schema_version"] = 1.into();
    instance["attributes"]["service_addresses"] =
        json!([{"ip": "10.0.0.9", "network_href": network, "fqdn": "", "port": ""}]);
    lab.project.set_state(&state).run(&["plan", "-refresh=false"]).assert_says("No changes");
}

/// With `PALISADE_WRITE_RECORDING=1`, it also rewrites the recording.
#[test]
#[ignore = "needs illumio/illumio-core 1.1.6 in PALISADE_TEST_ILLUMIO_UPSTREAM"]
fn upstream_takes_its_state_back() {
    let upstream = std::env::var("PALISADE_TEST_ILLUMIO_UPSTREAM").unwrap();
    let use_upstream =
        |lab: &Lab| _ = lab.project.use_binary(Provider::ILLUMIO, Path::new(&upstream));
    let lab = Lab::new();
    lab.pce.pair("web-1.example.com", &json!({}));
    use_upstream(&lab);
    lab.project.config(ESTATE);
    lab.project.import("illumio-core_managed_workload.web", &first(&lab, "workloads"));
    lab.project.import("illumio-core_ven.web", &first(&lab, "vens"));
    // Upstream cannot bind to a draft.
    let target = "-target=illumio-core_virtual_service.orders";
    lab.project.run(&["apply", "-auto-approve", target]).expect_success();
    lab.colleague("POST", "sec_policy", json!({}));
    lab.project.apply();
    if std::env::var_os("PALISADE_WRITE_RECORDING").is_some() {
        for (file, json) in [("state.json", lab.project.state()), ("pce.json", lab.pce.snapshot())]
        {
            fs::write(recording(file), format!("{json}\n")).unwrap();
        }
    }

    let edited = ESTATE.replace("first", "second");
    let its_own_changes = lab.project.plan().changes().len();
    lab.project.use_binary(Provider::ILLUMIO, &palisade_testkit::tools::palisade());
    lab.project.assert_no_changes();
    lab.project.config(&edited).apply();
    use_upstream(&lab);
    let plan = lab.project.plan();
    assert_eq!(plan.changes().len(), its_own_changes, "{plan}");
    lab.project.config(ESTATE).apply();
}

fn first(lab: &Lab, collection: &str) -> String {
    lab.get(collection)[0]["href"].as_str().unwrap().to_owned()
}
