//! A run removes only what its plan showed, and never lifts a deny on the way.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use palisade_pce_simulator::{Fault, User};
use palisade_testkit::Server;
use serde_json::{Value, json};

use crate::lab::{Lab, edit, resource};
use crate::provisioning::{applied, open_rule};

#[test]
fn a_rule_set_that_holds_someone_elses_rule_is_not_destroyed() {
    let (lab, _) = applied();
    let rules = format!("{}/sec_rules", lab.href("rule_set.shop"));
    let theirs = lab.colleague("POST", &rules, open_rule());
    lab.colleague("POST", "sec_policy", json!({}));
    lab.project.run(&["destroy", "-auto-approve"]).expect_failure().assert_says(&theirs);
    assert!(lab.get(&theirs)["update_type"].is_null());
    lab.colleague("DELETE", &theirs, Value::Null);
    lab.project.destroy();
    assert_eq!(lab.count("sec_policy/active/rule_sets"), 0);
}

#[test]
fn a_replacement_never_lifts_a_deny() {
    let mut lab = Lab::new().provisioning();
    let hcl = resource("deny_rule")
        + &resource("enforcement_boundary")
        + r#"resource "illumio-core_provisioning" "policy" {
               depends_on = [illumio-core_deny_rule.telnet, illumio-core_enforcement_boundary.rdp]
             }"#;
    let (was_whole, was_lifted) = (AtomicBool::new(false), Arc::new(AtomicBool::new(false)));
    let (pce, flag, turn) = (lab.pce.clone(), was_lifted.clone(), Mutex::new(()));
    let watcher = Server::start(move |request| {
        let (_turn, reply) = (turn.lock().unwrap(), pce.handle(&request));
        let get = |target| pce.call(User::Viewer, "GET", target, Value::Null).body;
        let is_whole = !get("sec_policy/active/rule_sets")[0]["deny_rules"][0].is_null()
            && !get("sec_policy/active/enforcement_boundaries")[0].is_null();
        if was_whole.fetch_or(is_whole, Ordering::Relaxed) && !is_whole {
            flag.store(true, Ordering::Relaxed);
        }
        reply
    });
    lab.project.set_env("ILLUMIO_PCE_HOST", watcher.url());
    lab.project.config(&hcl).apply();

    let renamed =
        edit(&edit(&hcl, "No RDP", "Never RDP"), "name = \"baseline\"", "name = \"base\"");
    for hcl in [&hcl, &renamed] {
        let rule_set = "-replace=illumio-core_rule_set.baseline";
        let boundary = "-replace=illumio-core_enforcement_boundary.rdp";
        lab.project
            .config(hcl)
            .run(&["apply", "-auto-approve", rule_set, boundary])
            .expect_success();
        let counts = ["rule_sets", "enforcement_boundaries"]
            .map(|collection| lab.count(&format!("sec_policy/active/{collection}")));
        assert_eq!((counts, lab.pending()), ([1, 1], vec![]));
    }
    lab.project.assert_no_changes();
    let swapped = edit(&hcl, "rdp", "other");
    lab.project.config(&swapped).plan_fails().assert_says("neither would block");
    assert!(!was_lifted.load(Ordering::Relaxed));
}

#[test]
fn a_workload_that_changed_since_the_plan_is_not_deleted() {
    let lab = Lab::new();
    lab.project
        .config("resource \"illumio-core_unmanaged_workload\" \"it\" { name = \"it\" }")
        .apply();
    lab.project.run(&["plan", "-destroy", "-out=saved"]).expect_success();
    let workload = lab.href("unmanaged_workload.it");
    let quarantine = json!({"href": lab.get("labels?value=Quarantine")[0]["href"]});
    lab.colleague("PUT", &workload, json!({"labels": [quarantine]}));
    lab.project.run(&["apply", "saved"]).expect_failure().assert_says("Plan again");
    assert!(lab.find(&workload).is_some());
}

#[test]
fn renaming_pairing_keys_revokes_none() {
    let (lab, hcl) = (Lab::new(), resource("pairing_keys"));
    lab.project.config(&hcl).apply();
    let renamed = edit(&hcl, "pairing_keys\" \"web", "pairing_keys\" \"renamed");
    lab.project.config(&renamed).plan_fails().assert_says("`moved`");
    assert_eq!(lab.pce.pairing_keys(&lab.href("pairing_profile.web")).len(), 2);
}

#[test]
fn a_lost_create_is_found_without_a_creation_time() {
    let mut lab = Lab::new();
    let target = json!({"proto": 17, "dst_port": 137, "dst_ip": "0.0.0.0/0"});
    let twin = json!({"transmission": "broadcast", "action": "drop", "target": target});
    let theirs = lab.colleague("POST", "settings/traffic_collector", twin);
    let pce = lab.pce.clone();
    let undated = Server::start(move |request| {
        let mut reply = pce.handle(&request);
        reply.body = String::from_utf8_lossy(&reply.body).replace("created_at", "unused").into();
        reply
    });
    lab.project.set_env("ILLUMIO_PCE_HOST", undated.url());
    lab.pce.fail_next("POST", "traffic_collector", Fault::LoseAnswer);
    lab.project.config(&resource("traffic_collector_settings")).apply();
    assert_ne!(lab.href("traffic_collector_settings.netbios"), theirs);
    assert_eq!(lab.count("settings/traffic_collector"), 2);
}
