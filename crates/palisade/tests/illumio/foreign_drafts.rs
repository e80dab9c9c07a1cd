//! Someone else's draft is never provisioned.

use palisade_pce_simulator::{Assumptions, User};
use serde_json::{Value, json};

use crate::lab::{Lab, edit, resource};
use crate::provisioning::{applied, open_rule, stateless};

#[test]
fn someone_elses_rule_in_our_rule_set_stops_the_run() {
    let (lab, hcl) = applied();
    let theirs =
        lab.colleague("POST", &format!("{}/sec_rules", lab.href("rule_set.shop")), open_rule());
    lab.project.assert_no_changes();
    lab.project
        .config(&stateless(&hcl))
        .apply_fails()
        .assert_says(&theirs)
        .assert_says(&User::Colleague.href());
    assert_eq!(lab.versions(), 1);

    lab.colleague("DELETE", &theirs, Value::Null);
    lab.project.apply();
    assert_eq!(lab.active("security_rule.web_to_db").unwrap()["stateless"], true);
}

#[test]
fn someone_elses_edit_survives_our_write_unprovisioned() {
    let lab = Lab::new().provisioning();
    lab.colleague("PUT", "sec_policy/draft/firewall_settings", json!({"static_policy_scopes": []}));
    let listed = "resource \"illumio-core_provisioning\" \"policy\" {\nobjects = [illumio-core_firewall_settings.this.revision]\n}";
    lab.project
        .config(&(resource("firewall_settings") + listed))
        .apply_fails()
        .assert_says("not known to be Terraform's");
    assert_eq!(lab.versions(), 0);
}

#[test]
fn someone_elses_draft_that_ours_needs_stops_the_run() {
    for (is_new, edits_are_needed) in [(true, false), (false, true), (false, false)] {
        let lab = Lab::new().provisioning();
        lab.pce.assume(Assumptions {
            edited_referents_are_dependencies: edits_are_needed,
            ..Default::default()
        });
        let theirs = lab.colleague(
            "POST",
            "sec_policy/draft/services",
            json!({"name": "theirs", "service_ports": [{"proto": 6}]}),
        );
        if !is_new {
            lab.colleague("POST", "sec_policy", json!({}));
            lab.colleague("PUT", &theirs, json!({"description": "edited"}));
        }
        lab.project.config(&edit(
            &resource("provisioning"),
            "illumio-core_service.postgres.href",
            &format!("{theirs:?}"),
        ));
        if is_new || edits_are_needed {
            lab.project
                .apply_fails()
                .assert_says(&format!("{theirs} \"theirs\""))
                .assert_says(&User::Colleague.href());
        } else {
            lab.project.apply();
        }
        assert!(lab.pending().contains(&theirs));
    }
}

#[test]
fn a_binding_does_not_provision_someone_elses_service() {
    let lab = Lab::new();
    let theirs = lab.colleague(
        "POST",
        "sec_policy/draft/services",
        json!({"name": "theirs", "service_ports": [{"proto": 6}]}),
    );
    lab.project.config(&edit(
        &resource("service_binding"),
        "illumio-core_service.postgres.href",
        &format!("{theirs:?}"),
    ));
    lab.project.apply_fails().assert_says(&theirs);
    assert_eq!(lab.versions(), 0);
}

fn office(ranges: &str, rest: &str) -> String {
    format!(
        "resource \"illumio-core_ip_list\" \"office\" {{\nname = \"office\"\nip_ranges {{ from_ip = \"{ranges}\" }}\n{rest}\n}}\n\
         resource \"illumio-core_provisioning\" \"policy\" {{ objects = [illumio-core_ip_list.office.revision] }}"
    )
}

#[test]
fn a_hand_edit_of_an_ignored_key_is_not_provisioned() {
    let lab = Lab::new().provisioning();
    let ignoring = "lifecycle { ignore_changes = [ip_ranges] }";
    lab.project.config(&office("10.0.0.0/8", ignoring)).apply();
    lab.colleague(
        "PUT",
        &lab.href("ip_list.office"),
        json!({"ip_ranges": [{"from_ip": "0.0.0.0/0"}]}),
    );
    lab.project.plan().assert_says("A draft is not active");
    lab.project
        .config(&office("10.0.0.0/8", &format!("description = \"new\"\n{ignoring}")))
        .apply_fails();
    assert_eq!(lab.active("ip_list.office").unwrap()["ip_ranges"][0]["from_ip"], "10.0.0.0/8");
}

#[test]
fn a_deletion_by_hand_is_not_provisioned_when_the_object_is_released() {
    let lab = Lab::new().provisioning();
    lab.project.config(&office("10.0.0.0/8", "")).apply();
    let href = lab.href("ip_list.office");
    lab.colleague("DELETE", &href, Value::Null);
    lab.project.forget("illumio-core_ip_list.office");
    lab.project
        .config("resource \"illumio-core_provisioning\" \"policy\" { objects = [] }")
        .run(&["apply", "-auto-approve"]);
    assert_eq!(lab.pending(), [href]);
}

#[test]
fn an_edit_that_is_pending_at_import_is_not_provisioned() {
    let lab = Lab::new().provisioning();
    let list = |range: &str| json!({"name": "office", "ip_ranges": [{"from_ip": range}]});
    let href = lab.colleague("POST", "sec_policy/draft/ip_lists", list("10.0.0.0/8"));
    lab.colleague("POST", "sec_policy", json!({}));
    lab.colleague("PUT", &href, list("0.0.0.0/0"));
    lab.project.config(&office("0.0.0.0/0", "")).import("illumio-core_ip_list.office", &href);
    lab.project.apply_fails().assert_says(&href);
    assert_eq!(lab.active("ip_list.office").unwrap()["ip_ranges"][0]["from_ip"], "10.0.0.0/8");
}
