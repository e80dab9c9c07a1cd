//! Taking over from the real hashicorp/consul 2.23.0, and handing back.
//!
//! Each folder in `states` holds a configuration and the state that upstream wrote for it on Consul
//! 1.10.9. Their secrets are throw-away. The state in `palisade-0.1.0` is by that release, on 1.16.4.

mod mended;

use std::fs;

use palisade_testkit::{
    Action, Cli, Consul, Project, Provider, assert_schema_superset, repository,
};
use serde_json::Value;

/// Upstream never sent this entry's `path_prefix`, so putting that right is a real change.
const WIDENED: &str = "consul_config_entry_service_intentions.shop";

fn stored(name: &str, file: &str) -> String {
    let folder = repository().join("crates/palisade/tests/consul/drop_in/states");
    fs::read_to_string(folder.join(name).join(file)).unwrap()
}

#[test]
fn the_schema_is_a_superset_of_upstreams() {
    let project = Project::new(Provider::CONSUL);
    assert_schema_superset(&project.schema(), &project.use_upstream().schema());
}

#[test]
fn stored_states_plan_no_change_of_value_without_a_working_server() {
    let names = [
        "acl",
        "auth-methods",
        "catalog-operator",
        "intentions-kv",
        "mesh-json",
        "mesh-typed",
        "query-splitter",
    ];
    for (name, cli) in names.into_iter().zip(Cli::BOTH.into_iter().cycle()) {
        let server = palisade_testkit::Server::start(|_| palisade_testkit::Reply::empty(400));
        let project = Project::new(Provider::CONSUL).cli(cli).env("CONSUL_HTTP_ADDR", server.url());
        let state = stored(name, "terraform.tfstate");
        project.config(&stored(name, "main.tf")).write("terraform.tfstate", &state);
        // Data sources are read even without a refresh.
        let managed =
            project.addresses().into_iter().filter(|address| !address.starts_with("data."));
        let targets: Vec<_> = managed.map(|address| format!("-target={address}")).collect();
        let arguments = ["plan", "-refresh=false", "-out=plan"]
            .into_iter()
            .chain(targets.iter().map(String::as_str));
        project.run(&arguments.collect::<Vec<_>>()).expect_success();

        let plan: Value = project.run(&["show", "-json", "plan"]).stdout.parse().unwrap();
        let changes = plan["resource_changes"].as_array().unwrap();
        assert_eq!(changes.len(), targets.len());
        for change in changes {
            let (address, change) = (&change["address"], &change["change"]);
            assert_eq!(change["before"], change["after"], "{name}: {address}");
            assert!(
                change["actions"].as_array().unwrap().len() == 1,
                "{name}: {address} is replaced"
            );
        }
    }
}

#[test]
fn a_state_of_the_first_release_plans_nothing() {
    let server = palisade_testkit::Server::start(|_| palisade_testkit::Reply::empty(400));
    let project = Project::new(Provider::CONSUL).env("CONSUL_HTTP_ADDR", server.url());
    let [config, state] = ["main.tf", "terraform.tfstate"].map(|it| stored("palisade-0.1.0", it));
    project.config(&config).write("terraform.tfstate", &state);
    assert_eq!(project.addresses().len(), 8);
    project.run(&["plan", "-refresh=false", "-detailed-exitcode"]).expect_success();
}

/// Returns the project, applied by upstream and then by Palisade.
fn switch(consul: &Consul, name: &str, changes: &[(&str, Action)]) -> Project {
    let project = consul.project();
    project.use_upstream().config(&stored(name, "main.tf")).apply();
    project.use_palisade().apply().assert_changes(changes);
    project.assert_no_changes();
    project
}

#[test]
fn switching_and_switching_back_plan_nothing() {
    for name in ["acl", "intentions-kv"] {
        let consul = Consul::start();
        let project = switch(&consul, name, &[]);
        project.use_upstream().assert_no_changes();
        project.destroy();
    }
}

#[test]
fn upstreams_false_diffs_end_with_the_switch() {
    let consul = Consul::modern();
    switch(&consul, "mesh-json", &[]).use_upstream().destroy();
}

#[test]
fn a_grant_that_upstream_widened_is_narrowed() {
    let consul = Consul::modern();
    let project = switch(&consul, "mesh-typed", &[(WIDENED, Action::Update)]);
    let entry = consul.get("/v1/config/service-intentions/shop");
    assert_eq!(entry["Sources"][0]["Permissions"][0]["HTTP"]["PathPrefix"], "/api");
    project.use_upstream().destroy();
}
