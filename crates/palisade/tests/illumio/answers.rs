//! Answers that are not the PCE's, answers that never come, and changes since the plan.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;

use palisade_testkit::{Relay, Reply};
use serde_json::json;

use crate::lab::{Lab, edit, resource};

fn relayed() -> (Lab, Relay) {
    let mut lab = Lab::new();
    let relay = Relay::start(lab.server.url());
    lab.project.set_env("ILLUMIO_PCE_HOST", relay.url());
    (lab, relay)
}

#[test]
fn no_page_passes_for_a_write_or_for_an_absence() {
    let (lab, relay) = relayed();
    lab.project.config(&resource("ip_list")).apply();
    let href = lab.href("ip_list.office");
    let turn = AtomicUsize::new(0);
    relay.script(move |request, _| {
        let pages =
            [Reply::empty(404), Reply::text(200, "<html>Back soon</html>"), Reply::empty(204)];
        let is_hit = request.path.contains("/ip_lists/");
        is_hit.then(|| pages.into_iter().nth(turn.fetch_add(1, Ordering::Relaxed) % 5)).flatten()
    });
    lab.project.config(&edit(&resource("ip_list"), "Head office", "HQ")).apply();
    assert!(lab.get(&href).to_string().contains("HQ"));
    lab.project.destroy();
    assert_eq!(lab.find(&href), None);
}

#[cfg(unix)]
#[test]
fn the_next_run_finds_a_rule_that_a_stopped_run_created() {
    let (lab, relay) = relayed();
    let ((landed, has_landed), is_down) = (mpsc::channel(), AtomicBool::new(false));
    relay.script(move |request, backend| {
        if request.method == "POST" && request.path.ends_with("/sec_rules") {
            backend.send(request);
            is_down.store(true, Ordering::Relaxed);
            landed.send(()).unwrap();
        }
        is_down.load(Ordering::Relaxed).then(|| Reply::text(502, "bad gateway"))
    });
    let running = lab.project.config(&resource("security_rule")).spawn(&["apply", "-auto-approve"]);
    has_landed.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
    running.signal("TERM");
    running.wait().expect_failure().assert_says("the next run looks for it");

    relay.heal();
    let rules = || lab.get(&lab.href("rule_set.shop"))["rules"].take();
    let created = rules();
    lab.project.apply();
    assert_eq!(rules(), created);
    lab.project.palisade(&["provision"]).expect_success();
    assert_eq!(lab.pending(), [""; 0]);
}

#[test]
fn a_saved_plan_undoes_no_later_change() {
    let lab = Lab::new();
    lab.project.config(&resource("ip_list")).apply();
    lab.project.config(&edit(&resource("ip_list"), "Head office", "HQ"));
    lab.project.run(&["plan", "-out=saved"]).expect_success();
    let href = lab.href("ip_list.office");
    lab.colleague("PUT", &href, json!({"ip_ranges": [{"from_ip": "192.0.2.7"}]}));
    let changed = lab.get(&href);
    lab.project.run(&["apply", "saved"]).expect_failure().assert_says("`ip_ranges` since the plan");
    lab.project.run(&["destroy", "-refresh=false", "-auto-approve"]).expect_failure();
    assert_eq!(lab.get(&href), changed);
}

#[cfg(unix)]
#[test]
fn the_next_run_finds_a_report_whose_answer_was_lost() {
    let (lab, relay) = relayed();
    let hcl = resource("vulnerability_report");
    let (landed, has_landed) = mpsc::channel();
    relay.script(move |request, backend| {
        (request.method == "PUT" && request.path.contains("/vulnerability_reports/")).then(|| {
            backend.send(request);
            _ = landed.send(());
            Reply::text(502, "bad gateway")
        })
    });
    let running = lab.project.config(&hcl).spawn(&["apply", "-auto-approve"]);
    has_landed.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
    running.signal("TERM");
    running.wait().expect_failure();
    relay.heal();
    lab.project.apply();
    lab.project.assert_no_changes();
}
