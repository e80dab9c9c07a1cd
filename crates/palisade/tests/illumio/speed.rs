//! How many requests a run takes. Times are for `cargo xtask bench illumio`.

use palisade_pce_simulator::Fault;
use palisade_testkit::Action;
use serde_json::{Value, json};

use crate::lab::Lab;
use crate::provisioning::open_rule;

fn workloads(count: usize, extra: &str) -> String {
    format!(
        "resource \"illumio-core_unmanaged_workload\" \"host\" {{\ncount = {count}\nname = \"host-${{count.index}}\"\n{extra}\n}}\n"
    )
}

#[test]
fn a_refresh_reads_collections_and_still_sees_drift() {
    let lab = Lab::new();
    (0..520).for_each(|n| {
        _ = lab.colleague("POST", "labels", json!({"key": "loc", "value": format!("site-{n}")}))
    });
    let policy = r#"
        resource "illumio-core_label" "role" {
          count = 40
          key   = "role"
          value = "role-${count.index}"
        }
        resource "illumio-core_rule_set" "app" {
          count = 20
          name  = "app-${count.index}"
          scopes {}
        }
        resource "illumio-core_security_rule" "rule" {
          count         = 40
          rule_set_href = illumio-core_rule_set.app[count.index % 20].href
          enabled       = true
          consumers { actors = "ams" }
          providers {
            label { href = illumio-core_label.role[count.index].href }
          }
          ingress_services { proto = 6 }
          resolve_labels_as {
            consumers = ["workloads"]
            providers = ["workloads"]
          }
        }"#;
    lab.project.config(&(workloads(40, "") + policy)).apply();
    lab.colleague("PUT", &lab.href("security_rule.rule[7]"), open_rule());
    lab.colleague("DELETE", &lab.href("unmanaged_workload.host[3]"), Value::Null);
    lab.pce.take_calls();
    lab.project.plan().assert_changes(&[
        ("illumio-core_security_rule.rule[7]", Action::Update),
        ("illumio-core_unmanaged_workload.host[3]", Action::Create),
    ]);
    let requests: Vec<_> = lab.pce.take_calls().into_iter().map(|(call, _)| call.path).collect();
    assert!(requests.len() <= 40, "{requests:#?}");
}

#[test]
fn workloads_created_together_share_requests_and_fail_alone() {
    let lab = Lab::new();
    lab.colleague(
        "POST",
        "workloads",
        json!({"name": "theirs", "external_data_set": "cmdb", "external_data_reference": "17"}),
    );
    let hcl = workloads(40, "external_data_set = \"cmdb\"\nexternal_data_reference = count.index");
    lab.project
        .config(&hcl)
        .apply_fails()
        .assert_says("external_reference_not_unique")
        .assert_says("host[17]");
    assert_eq!(lab.project.addresses().len(), 39);
    for index in (0..40).filter(|index| *index != 17) {
        let state =
            lab.project.attributes(&format!("illumio-core_unmanaged_workload.host[{index}]"));
        let stored = lab.get(state["href"].as_str().unwrap());
        assert_eq!(
            (&stored["name"], &stored["created_at"]),
            (&json!(format!("host-{index}")), &state["created_at"])
        );
    }
    let calls = lab.pce.take_calls();
    assert!(calls.iter().any(|(call, _)| call.path.ends_with("bulk_create")));
    assert!(calls.iter().all(|(_, status)| *status != 429));
}

#[test]
fn a_bulk_create_whose_answer_is_lost_makes_no_duplicates() {
    let lab = Lab::new();
    lab.pce.fail_next("PUT", "bulk_create", Fault::LoseAnswer);
    lab.project.config(&workloads(30, "")).apply();
    assert!(lab.pce.take_calls().iter().any(|(_, status)| *status == 502));
    assert_eq!((lab.count("workloads"), lab.project.addresses().len()), (30, 30));
}
