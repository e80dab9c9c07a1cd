//! `illumio-core_provisioning`.

use palisade_pce_simulator::Fault;
use palisade_pce_simulator::Profile::{Saas, V21_5};
use palisade_testkit::{Action, Cli};
use serde_json::{Value, json};

use crate::lab::{Lab, edit, resource, without};

const POLICY: &str = "illumio-core_provisioning.policy";
const RULE: &str = "illumio-core_security_rule.web_to_db.revision,";

pub const DEPENDENCY: &str = "depends_on = [illumio-core_security_rule.web_to_db]";

/// The example, with a list of revisions in place of `depends_on`.
fn listing_revisions() -> String {
    let others = "illumio-core_service.postgres.revision,\nillumio-core_rule_set.shop.revision,";
    resource("provisioning").replace(DEPENDENCY, &format!("objects = [\n{others}\n{RULE}\n]"))
}

pub fn applied() -> (Lab, String) {
    let (lab, hcl) = (Lab::new().provisioning(), listing_revisions());
    lab.project.config(&hcl).apply();
    (lab, hcl)
}

pub fn stateless(hcl: &str) -> String {
    edit(hcl, "enabled = true", "enabled = true\nstateless = true")
}

pub fn open_rule() -> Value {
    json!({
        "enabled": true, "providers": [{"actors": "ams"}], "consumers": [{"actors": "ams"}], "ingress_services": [{"proto": 6}],
        "resolve_labels_as": {"providers": ["workloads"], "consumers": ["workloads"]},
    })
}

#[test]
fn one_apply_makes_everything_active_and_one_destroy_leaves_nothing() {
    let binding = without(&resource("service_binding"), "service.postgres");
    let hcl = edit(
        &listing_revisions(),
        RULE,
        &format!("{RULE}\nillumio-core_virtual_service.orders.revision,"),
    ) + &binding;
    for (profile, cli) in [(V21_5, Cli::Terraform), (Saas, Cli::Tofu)] {
        let lab = Lab::on(profile).provisioning();
        let lab = Lab { project: lab.project.cli(cli), ..lab };
        let estate = [
            "labels",
            "workloads",
            "service_bindings",
            "sec_policy/active/services",
            "sec_policy/active/rule_sets",
            "sec_policy/active/virtual_services",
        ];
        let before = estate.map(|collection| lab.count(collection));
        let theirs = lab.colleague("POST", "sec_policy/draft/ip_lists", json!({"name": "theirs"}));

        lab.project.config(&hcl).apply();
        assert!(lab.active("security_rule.web_to_db").is_some());
        assert_eq!((lab.count("service_bindings"), lab.pending()), (1, vec![theirs.clone()]));
        assert!(!lab.project.dir().join("hrefs.csv").exists());
        lab.project.assert_no_changes();

        lab.project.destroy();
        assert_eq!(
            (estate.map(|collection| lab.count(collection)), lab.pending()),
            (before, vec![theirs])
        );
    }
}

#[test]
fn each_apply_that_changes_policy_makes_one_version() {
    let (lab, hcl) = applied();
    assert_eq!(lab.get("sec_policy")[0]["commit_message"], "Let the shop reach its database");
    assert_eq!(lab.project.attributes(POLICY)["version"], "/orgs/1/sec_policy/2");

    let edited = edit(&stateless(&hcl), "port = 5432", "port = 5433");
    lab.project.config(&edited).apply();
    assert_eq!((lab.versions(), lab.pending()), (2, vec![]));
    assert_eq!(lab.active("security_rule.web_to_db").unwrap()["stateless"], true);

    // With nothing pending, nothing is posted.
    lab.project
        .config(&edit(&edited, "Let the shop", "May the shop"))
        .apply()
        .assert_changes(&[(POLICY, Action::Update)]);
    assert_eq!(
        lab.calls("POST", "sec_policy")
            .iter()
            .filter(|call| call.path.ends_with("sec_policy"))
            .count(),
        2
    );
}

#[test]
fn swapping_a_rule_leaves_no_gap() {
    let (lab, hcl) = applied();
    lab.project.config(&edit(&hcl, "web_to_db", "renamed")).apply();
    assert_eq!((lab.versions(), lab.pending()), (2, vec![]));
    assert_eq!(lab.active("rule_set.shop").unwrap()["rules"].as_array().unwrap().len(), 1);
}

#[test]
fn a_rule_and_its_labels_go_in_one_apply() {
    let (lab, hcl) = applied();
    let rest = ["security_rule.web_to_db", "label.web", "label.db", "service.postgres"]
        .iter()
        .fold(hcl, |hcl, gone| without(&hcl, gone));
    lab.project
        .config(&edit(&edit(&rest, RULE, ""), "illumio-core_service.postgres.revision,", ""))
        .apply();
    assert_eq!((lab.count("labels?key=role"), lab.pending()), (0, vec![]));
    assert_eq!(lab.active("rule_set.shop").unwrap()["rules"], json!([]));
}

#[test]
fn a_failed_provisioning_is_planned_again() {
    let (lab, hcl) = applied();
    lab.pce.fail_next("POST", "dependencies", Fault::Refuse(406));
    lab.project.config(&edit(&without(&hcl, "security_rule.web_to_db"), RULE, "")).apply_fails();
    lab.project.apply().assert_changes(&[
        (POLICY, Action::Update),
        ("illumio-core_rule_set.shop", Action::Update),
    ]);
    assert_eq!(lab.active("rule_set.shop").unwrap()["rules"], json!([]));
}

#[test]
fn an_active_policy_that_has_moved_away_from_our_draft_is_drift() {
    let (lab, _) = applied();
    let service = lab.href("service.postgres");
    lab.colleague("PUT", &service, json!({"service_ports": [{"proto": -1}]}));
    lab.colleague("POST", "sec_policy", json!({}));
    lab.colleague("PUT", &service, json!({"service_ports": [{"proto": 6, "port": 5432}]}));
    assert_eq!(lab.project.apply().action(POLICY), Some(Action::Update));
    assert_eq!(lab.active("service.postgres").unwrap()["service_ports"][0]["port"], 5432);
}

#[test]
fn deleting_a_subgroup_provisions_the_group_that_held_it() {
    let lab = Lab::new().provisioning();
    lab.project.config(&resource("label_group")).apply();
    let members = json!({"name": "all", "key": "role", "sub_groups": [{"href": lab.href("label_group.frontend")}]});
    lab.colleague("POST", "sec_policy/draft/label_groups", members);
    lab.colleague("POST", "sec_policy", json!({}));
    lab.project.destroy();
    assert_eq!((lab.pending(), lab.count("sec_policy/active/label_groups")), (vec![], 1));
}

/// The same service on `lab`'s PCE and on `other`'s, where it gets the same href.
pub fn on_two_pces(other: &Lab) -> String {
    let alias = format!(
        "provider \"illumio-core\" {{\nalias = \"other\"\npce_host = {:?}\n}}\n",
        other.server.url()
    );
    alias
        + &resource("service")
        + &edit(
            &resource("service"),
            "\"postgres\" {",
            "\"other\" {\nprovider = illumio-core.other",
        )
}

#[test]
fn two_pces_do_not_mix() {
    let (lab, other) = (Lab::new().provisioning(), Lab::new());
    let listing = |name: &str, provider: &str, service: &str| {
        format!(
            "resource \"illumio-core_provisioning\" \"{name}\" {{\nprovider = {provider}\nobjects = [illumio-core_service.{service}.revision]\n}}\n"
        )
    };
    let first = on_two_pces(&other) + &listing("first", "illumio-core", "postgres");
    lab.project.config(&first).apply();
    assert_eq!((lab.pending(), other.pending()), (vec![], vec![lab.href("service.postgres")]));

    lab.project
        .config(&(first.clone() + &listing("second", "illumio-core.other", "postgres")))
        .apply_fails()
        .assert_says("another PCE");
    lab.project.config(&(first + &listing("second", "illumio-core.other", "other"))).apply();
    assert_eq!((lab.versions(), other.versions(), other.pending()), (1, 1, vec![]));
}

#[test]
fn the_resource_needs_its_mode() {
    Lab::new()
        .project
        .config(&resource("provisioning"))
        .plan_fails()
        .assert_says("provisioning = \"resource\"");
}

#[test]
fn a_rule_stays_in_the_state_while_it_is_in_force() {
    let (lab, _) = applied();
    let rule = lab.href("security_rule.web_to_db").replace("/draft/", "/active/");
    lab.pce.fail_next("POST", "dependencies", Fault::Refuse(406));
    lab.project.run(&["destroy", "-auto-approve"]).expect_failure();
    assert!(lab.find(&rule).is_some());
    lab.project.run(&["apply", "-refresh-only", "-auto-approve"]).expect_success();
    assert!(lab.active("security_rule.web_to_db").is_some());
    lab.project.destroy();
    assert_eq!((lab.find(&rule), lab.pending()), (None, vec![]));
}
