//! `hrefs.csv` and `palisade provision`.

use std::env::consts::EXE_SUFFIX;

use palisade_pce_simulator::Profile::V21_5;
use palisade_testkit::{Run, tools};
use serde_json::{Value, json};

use crate::lab::{Lab, resource};
use crate::provisioning::{on_two_pces, open_rule};

#[test]
fn the_file_keeps_upstreams_form_and_only_its_drafts_are_provisioned() {
    let lab = Lab::on(V21_5);
    let theirs = lab.colleague("POST", "sec_policy/draft/ip_lists", json!({"name": "theirs"}));
    lab.project.config(&(resource("security_rule") + &resource("firewall_settings"))).apply();
    let line = format!("rule_sets,{}", lab.href("rule_set.shop"));
    assert_eq!(lab.project.read("hrefs.csv").lines().filter(|it| *it == line).count(), 2);

    let dry_run = lab.project.palisade(&["provision", "--dry-run", "--json"]).expect_success();
    assert_eq!(
        serde_json::from_str::<Value>(&dry_run.stdout).unwrap()["provisioned"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_eq!(lab.versions(), 0);

    lab.project.palisade(&["provision"]).expect_success().assert_says("/orgs/1/sec_policy/2");
    assert_eq!(
        (lab.pending(), &lab.get("sec_policy")[0]["commit_message"]),
        (vec![theirs], &json!("Provisioned by terraform"))
    );
    lab.project.palisade(&["provision"]).expect_failure().assert_says("there is no hrefs.csv");
}

#[test]
fn under_upstreams_name_it_reads_upstreams_file() {
    let lab = Lab::new();
    let [ours, theirs] = ["ours", "theirs"]
        .map(|name| lab.colleague("POST", "sec_policy/draft/ip_lists", json!({"name": name})));
    let program = lab.project.home().join(format!("provision{EXE_SUFFIX}"));
    #[cfg(unix)]
    std::os::unix::fs::symlink(tools::palisade(), &program).unwrap();
    #[cfg(not(unix))]
    std::fs::copy(tools::palisade(), &program).unwrap();
    // The second time nothing of ours is pending, and an empty subset would take theirs along.
    for words in ["Provisioned 1 object", "Nothing to provision"] {
        lab.project.write("hrefs.csv", &format!("ip_lists,{ours}\r\n"));
        Run::from(lab.project.program(&program).output().unwrap())
            .expect_success()
            .assert_says(words);
        assert_eq!(lab.pending(), [theirs.as_str()]);
    }
}

#[test]
fn someone_elses_rule_stops_it_and_the_file_stays() {
    let lab = Lab::new();
    lab.project.config(&resource("security_rule")).apply();
    let theirs =
        lab.colleague("POST", &format!("{}/sec_rules", lab.href("rule_set.shop")), open_rule());
    let before = lab.project.read("hrefs.csv");
    lab.project.palisade(&["provision"]).expect_failure().assert_says(&theirs);
    assert_eq!((lab.versions(), lab.project.read("hrefs.csv")), (0, before));
}

#[test]
fn each_pce_takes_its_own_lines() {
    let (mut lab, other) = (Lab::new(), Lab::new());
    lab.project.config(&on_two_pces(&other)).apply();
    lab.project.palisade(&["provision"]).expect_success().assert_says("another PCE");
    assert_eq!((lab.versions(), other.versions()), (1, 0));
    lab.project.set_env("ILLUMIO_PCE_HOST", other.server.url());
    lab.project.palisade(&["provision"]).expect_success();
    assert_eq!((other.versions(), lab.project.dir().join("hrefs.csv").exists()), (1, false));
}

#[test]
fn a_draft_past_the_end_of_the_pending_list_is_still_found() {
    let lab = Lab::new();
    (0..500).for_each(|n| {
        _ = lab.colleague(
            "POST",
            "sec_policy/draft/ip_lists",
            json!({"name": format!("theirs-{n}")}),
        )
    });
    lab.project.config(&resource("service")).apply();
    lab.project.palisade(&["provision"]).expect_success();
    assert!(lab.active("service.postgres").is_some());
}

#[test]
fn a_label_that_the_active_policy_holds_is_explained() {
    let lab = Lab::new();
    lab.project.config(&resource("label_group")).apply();
    lab.project.palisade(&["provision"]).expect_success();
    lab.project
        .run(&["destroy", "-auto-approve"])
        .expect_failure()
        .assert_says("palisade provision");
    lab.project.palisade(&["provision"]).expect_success();
    lab.project.destroy();
}

#[test]
fn a_group_stays_ours_when_a_later_run_deletes_its_subgroup() {
    let lab = Lab::new();
    let parent = |members: &str| {
        format!(
            "resource \"illumio-core_label_group\" \"all\" {{\nname = \"all\"\nkey = \"role\"\n{members}\n}}\n"
        )
    };
    let holding = parent("sub_groups { href = illumio-core_label_group.frontend.href }");
    lab.project.config(&(resource("label_group") + &holding)).apply();
    lab.project.config(&parent("")).apply();
    lab.project.palisade(&["provision"]).expect_success();
    assert_eq!((lab.pending(), lab.count("sec_policy/active/label_groups")), (vec![], 1));
}
