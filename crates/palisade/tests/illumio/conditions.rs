//! What narrows a rule, and what else a real PCE holds, survives an export and an update.

use palisade_testkit::{Project, Provider, assert_includes};
use serde_json::json;

use crate::lab::{Lab, edit, resource};

const GROUPS: &str = "consuming_security_principals";

fn accountants(lab: &Lab) -> String {
    let group = json!({"sid": "S-1-5-21-1-2-3-4100", "name": "accountants"});
    lab.colleague("POST", "security_principals", group)
}

fn rule_with(arguments: &str) -> String {
    edit(&resource("security_rule"), "enabled = true", &format!("enabled = true\n{arguments}"))
}

/// The export's project, whose plan imports everything and changes nothing.
#[track_caller]
fn exported(lab: &Lab) -> Project {
    let mut project = Project::new(Provider::ILLUMIO);
    for (name, value) in lab.pce.variables(lab.server.url()) {
        project.set_env(name, &value);
    }
    std::fs::remove_file(project.dir().join("required_providers.tf")).unwrap();
    project.palisade(&["export", "illumio", "--out", "."]).expect_success();
    project.plan().assert_says("to import, 0 to add, 0 to change, 0 to destroy");
    project
}

#[test]
fn user_groups_are_written_exported_and_lifted() {
    let lab = Lab::new();
    let group = accountants(&lab);
    lab.project.config(&rule_with(&format!("{GROUPS} {{ href = {group:?} }}"))).apply();
    let rule = lab.href("security_rule.web_to_db");
    assert_eq!(lab.get(&rule)[GROUPS][0]["href"], group);
    assert!(exported(&lab).read("rules.tf").contains(&group));

    lab.project.palisade(&["provision"]).expect_success();
    lab.project.config(&resource("security_rule")).run(&["plan", "-out=saved"]).expect_success();
    lab.project.write("plan.json", &lab.project.run(&["show", "-json", "saved"]).stdout);
    lab.project.palisade(&["review", "plan.json"]).assert_says(GROUPS);
    lab.project.apply();
    assert_eq!(lab.get(&rule)[GROUPS], json!([]));
}

#[test]
fn conditions_that_were_set_elsewhere_are_never_dropped() {
    let lab = Lab::new();
    lab.project.config(&resource("security_rule")).apply();
    let rule = lab.href("security_rule.web_to_db");
    let conditions = json!({
        GROUPS: [{"href": accountants(&lab)}],
        "egress_services": [{"href": lab.href("service.postgres")}],
        "all_ips_except_for_in_consumers": true,
    });
    lab.pce.patch(&rule, &conditions);
    lab.project.config(&rule_with("stateless = true")).apply().assert_says("stays limited");
    assert_includes(&lab.get(&rule), &conditions);

    let rules = exported(&lab).read("rules.tf");
    assert!(conditions.as_object().unwrap().keys().all(|key| rules.contains(key)), "{rules}");

    let other = "resource \"illumio-core_rule_set\" \"other\" {\nname = \"other\"\nscopes {}\n}";
    let moved = edit(&rule_with(""), "rule_set.shop.href", "rule_set.other.href") + other;
    lab.project.config(&moved).plan_fails().assert_says("would lose");
}

#[test]
fn a_deny_rules_egress_services_are_set_kept_and_cleared() {
    let lab = Lab::new();
    let all = lab.get("sec_policy/draft/services")[0]["href"].take();
    for (argument, expected) in [
        (format!("egress_services = [{all}]"), json!([{"href": all}])),
        ("description = \"other\"".into(), json!([{"href": all}])),
        ("egress_services = []".into(), json!([])),
    ] {
        lab.project.config(&edit(&resource("deny_rule"), "override = true", &argument)).apply();
        assert_eq!(lab.get(&lab.href("deny_rule.telnet"))["egress_services"], expected);
    }
}

#[test]
fn what_could_not_be_written_can_still_be_exported() {
    let lab = Lab::new();
    lab.colleague("POST", "container_clusters", json!({"name": "orchard"}));
    lab.colleague("POST", "sec_policy/draft/ip_lists", json!({"name": "empty"}));
    assert!(exported(&lab).read("containers.tf").contains("Default Profile"));
}

#[test]
fn a_null_member_of_a_map_reads_as_empty_text() {
    let lab = Lab::new();
    let (workload, ven) = lab.pce.pair("web-1.example.com", &json!({}));
    lab.pce.patch(&workload, &json!({"ven": {"href": ven, "name": null}}));
    let lookup = format!("data \"illumio-core_workload\" \"web\" {{ href = {workload:?} }}");
    lab.project.config(&(resource("managed_workload") + &lookup)).apply();
    for address in ["illumio-core_managed_workload.web", "data.illumio-core_workload.web"] {
        assert_eq!(lab.project.attributes(address)["ven"]["name"], "");
    }
}

#[test]
fn ranges_are_planned_as_the_pce_stores_them_even_beside_an_unknown_one() {
    let lab = Lab::new();
    let hcl = r#"
        resource "terraform_data" "later" { input = "10.0.0.9/8" }
        resource "illumio-core_ip_list" "it" {
          name = "it"
          ip_ranges { from_ip = "10.0.0.1/8" }
          ip_ranges { from_ip = "10.0.0.2/8" }
          ip_ranges { from_ip = "192.0.2.1/32" }
          ip_ranges { from_ip = terraform_data.later.output }
        }"#;
    lab.project.config(hcl).apply();
    let ranges = json!([{"from_ip": "10.0.0.0/8"}, {"from_ip": "192.0.2.1"}]);
    assert_includes(&lab.project.attributes("illumio-core_ip_list.it")["ip_ranges"], &ranges);
    lab.project.assert_no_changes();
}
