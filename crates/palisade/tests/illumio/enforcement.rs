//! A host is never in full enforcement without the rules that the same run gives it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use palisade_pce_simulator::User;
use palisade_testkit::Server;
use serde_json::{Value, json};

use crate::lab::{Lab, edit, resource, without};
use crate::provisioning::DEPENDENCY;

const AFTER_POLICY: &str = "depends_on = [illumio-core_provisioning.policy]";

fn host(mode: &str, rest: &str) -> String {
    format!(
        r#"
        import {{
          to = illumio-core_managed_workload.db
          id = "db-1"
        }}
        resource "illumio-core_managed_workload" "db" {{
          enforcement_mode  = "{mode}"
          unpair_on_destroy = false
          labels {{ href = illumio-core_label.db.href }}
          {rest}
        }}"#
    )
}

#[test]
fn a_kept_host_goes_up_after_its_rules_and_comes_down_before_them() {
    let mut lab = Lab::new().provisioning();
    let (workload, _) = lab.pce.pair("db-1", &json!({"enforcement_mode": "selective"}));
    let was_cut_off = Arc::new(AtomicBool::new(false));
    let (pce, href, flag) = (lab.pce.clone(), workload.clone(), was_cut_off.clone());
    let turn = std::sync::Mutex::new(());
    let watcher = Server::start(move |request| {
        let (_turn, reply) = (turn.lock().unwrap(), pce.handle(&request));
        let get = |target| pce.call(User::Viewer, "GET", target, Value::Null).body;
        let has_rule = !get("sec_policy/active/rule_sets")[0]["rules"][0].is_null();
        flag.fetch_or(get(&href)["enforcement_mode"] == "full" && !has_rule, Ordering::Relaxed);
        reply
    });
    lab.project.set_env("ILLUMIO_PCE_HOST", watcher.url());
    let policy = resource("provisioning");

    lab.project.config(&(policy.clone() + &host("full", AFTER_POLICY))).apply();
    assert_eq!(lab.get(&workload)["enforcement_mode"], "full");

    let no_rule = edit(&without(&policy, "security_rule.web_to_db"), DEPENDENCY, "");
    lab.project
        .config(&(no_rule + &host("selective", AFTER_POLICY)))
        .plan_fails()
        .assert_says("change the policy in the next");

    // A label that is not Terraform's stays.
    let theirs = json!({"href": lab.get("labels?value=Quarantine")[0]["href"]});
    let labels = json!([{"href": lab.href("label.db")}, theirs]);
    lab.colleague("PUT", &workload, json!({"labels": labels}));
    lab.project.config(&(policy + &host("full", AFTER_POLICY)));
    lab.project.run(&["plan", "-destroy", "-out=saved"]).expect_success();
    lab.project.write("plan.json", &lab.project.run(&["show", "-json", "saved"]).stdout);
    lab.project.palisade(&["review", "plan.json"]).assert_says("loses the labels");
    lab.project.destroy().assert_says("goes back to the mode");
    let left = lab.get(&workload);
    assert_eq!((&left["enforcement_mode"], lab.count("vens")), (&json!("selective"), 1));
    assert_eq!((&left["labels"][0]["href"], lab.count("labels")), (&theirs["href"], 1));
    assert!(!was_cut_off.load(Ordering::Relaxed));
}

#[test]
fn a_host_that_does_not_wait_for_its_rules_is_not_enforced() {
    for (lab, policy) in
        [(Lab::new().provisioning(), "provisioning"), (Lab::new(), "security_rule")]
    {
        let (workload, _) = lab.pce.pair("db-1", &json!({}));
        lab.project
            .config(&(resource(policy) + &host("full", "")))
            .apply_fails()
            .assert_says("depends_on = [illumio-core_provisioning.NAME]");
        assert_eq!(lab.get(&workload)["enforcement_mode"], "visibility_only");
    }
}

#[test]
fn a_kept_host_is_left_as_it_is_while_its_policy_stays() {
    let lab = Lab::new().provisioning();
    let (workload, _) = lab.pce.pair("db-1", &json!({}));
    lab.project.config(&(resource("provisioning") + &host("full", AFTER_POLICY))).apply();
    let before = lab.get(&workload);
    lab.project.config(&resource("provisioning")).apply();
    assert_eq!(lab.get(&workload), before);
}
