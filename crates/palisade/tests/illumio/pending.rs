//! No draft that Terraform wrote stays pending unnoticed.

use palisade_pce_simulator::Fault;
use palisade_testkit::{Action, Cli};
use serde_json::{Value, json};

use crate::lab::{Lab, edit, resource, without};
use crate::provisioning::DEPENDENCY;

const POLICY: &str = "illumio-core_provisioning.policy";

fn applied(cli: Cli) -> (Lab, String) {
    let (lab, hcl) = (Lab::new().provisioning(), resource("provisioning"));
    let lab = Lab { project: lab.project.cli(cli), ..lab };
    lab.project.config(&hcl).apply();
    (lab, hcl)
}

fn without_the_rule(hcl: &str) -> String {
    let rest = "depends_on = [illumio-core_rule_set.shop, illumio-core_service.postgres]";
    edit(&without(hcl, "security_rule.web_to_db"), DEPENDENCY, rest)
}

fn active_rules(lab: &Lab) -> usize {
    lab.active("rule_set.shop").unwrap()["rules"].as_array().unwrap().len()
}

#[test]
fn a_dependency_is_enough_for_edits_swaps_and_removals() {
    for cli in Cli::BOTH {
        let (lab, hcl) = applied(cli);
        let hcl = hcl.replace("5432", "5433");
        lab.project.config(&hcl).apply();
        assert_eq!(lab.active("service.postgres").unwrap()["service_ports"][0]["port"], 5433);
        lab.project.config(&edit(&hcl, "web_to_db", "renamed")).apply();
        assert_eq!((lab.versions(), active_rules(&lab)), (3, 1));
        lab.project.config(&without_the_rule(&hcl)).apply();
        assert_eq!((lab.versions(), active_rules(&lab), lab.pending()), (4, 0, vec![]));
        lab.project.assert_no_changes();
    }
}

#[test]
fn a_draft_that_nothing_waits_for_is_provisioned_or_named() {
    let (lab, hcl) = applied(Cli::Terraform);
    let late = format!("name = \"office\"\ndepends_on = [{POLICY}]");
    let office = edit(&resource("ip_list"), "name = \"office\"", &late);
    lab.project
        .config(&(hcl.clone() + &office))
        .plan_fails()
        .assert_says("\"office\" would stay a draft");

    // Now the provisioning resource runs, though too early.
    lab.project.config(&(edit(&hcl, "5432", "5433") + &office)).apply();
    assert!(lab.active("ip_list.office").is_some());
}

#[test]
fn a_run_that_skipped_the_provisioning_resource_is_made_up_for() {
    let (lab, hcl) = applied(Cli::Terraform);
    let only = |address: &str| {
        let target = format!("-target=illumio-core_{address}");
        lab.project.run(&["apply", "-auto-approve", &target]).expect_success();
        assert_eq!(lab.pending().len(), 1);
    };
    let hcl = hcl.replace("5432", "5433");
    lab.project.config(&hcl);
    only("service.postgres");
    lab.project.apply().assert_says("left the service \"PostgreSQL\" pending");
    assert_eq!(lab.pending(), [""; 0]);

    lab.project.config(&without_the_rule(&hcl));
    only("security_rule.web_to_db");
    lab.pce.fail_next("POST", "dependencies", Fault::Refuse(406));
    lab.project.apply_fails();
    lab.project.apply().assert_changes(&[
        (POLICY, Action::Update),
        ("illumio-core_rule_set.shop", Action::Update),
    ]);
    assert_eq!((active_rules(&lab), lab.pending()), (0, vec![]));
}

#[test]
fn without_a_provisioning_resource_the_plan_is_not_empty() {
    let lab = Lab::new().provisioning();
    lab.project.config(&resource("ip_list")).apply();
    let plan = lab.project.plan();
    plan.assert_changes(&[("illumio-core_ip_list.office", Action::Update)]);
    plan.assert_says("illumio-core_provisioning");
    lab.colleague("POST", "sec_policy", json!({}));
    lab.project.assert_no_changes();
}

#[test]
fn without_a_provisioning_resource_the_rule_set_names_a_removed_rule() {
    let (lab, hcl) = applied(Cli::Terraform);
    let rule = lab.href("security_rule.web_to_db");
    lab.project.config(&without(&hcl, "provisioning.policy")).apply();
    lab.project.config(&without(&without_the_rule(&hcl), "provisioning.policy")).apply();
    let plan = lab.project.plan();
    plan.assert_changes(&[("illumio-core_rule_set.shop", Action::Update)]).assert_says(&rule);
    lab.project.config(&without_the_rule(&hcl)).apply();
    assert_eq!((active_rules(&lab), lab.pending()), (0, vec![]));
    lab.project.assert_no_changes();
}

#[test]
fn someone_elses_removal_of_a_rule_that_was_ours_is_left_alone() {
    let (lab, hcl) = applied(Cli::Terraform);
    let rule = lab.href("security_rule.web_to_db");
    lab.project.forget("illumio-core_security_rule.web_to_db");
    lab.colleague("DELETE", &rule, Value::Null);
    lab.project.config(&without_the_rule(&hcl)).assert_no_changes();
}

#[test]
fn a_rename_without_a_moved_block_removes_nothing() {
    let (lab, hcl) = (Lab::new().provisioning(), resource("enforcement_boundary"));
    lab.project.config(&hcl).apply();
    lab.project.config(&edit(&hcl, "\"rdp\"", "\"renamed\"")).plan_fails().assert_says("`moved`");
}
