//! Creates whose outcome a run never learns.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use palisade_testkit::{Relay, Reply, Request};
use serde_json::json;

use super::*;

/// From a collection's first write on, which `lands` or not, all its requests get a 502.
fn outage(relay: &Relay, lands: bool) {
    let down = Mutex::new(HashSet::new());
    relay.script(move |request, backend| {
        let mut down = down.lock().unwrap();
        let is_lookup = |area: &&String| request.method == "GET" && request.path.starts_with(*area);
        if down.iter().any(|area| is_lookup(&area)) && !request.path.ends_with("/self") {
            return Some(Reply::text(502, "bad gateway"));
        }
        if !request.text().contains("TEXT") && !request.text().contains(r#""Verb":"set""#) {
            return None;
        }
        if lands {
            backend.send(request);
        }
        down.insert(request.path.clone());
        Some(Reply::text(502, "bad gateway"))
    });
}

fn is_delete(request: &Request) -> bool {
    let is_of_lock = request.path.starts_with("/v1/acl/role/");
    (request.method == "DELETE" && !is_of_lock)
        || request.path.contains("deregister")
        || request.text().contains(r#""Verb":"delete"#)
}

#[test]
fn the_next_run_keeps_what_an_outage_hid() {
    let consul = start();
    let (project, relay) = consul.relayed_project();
    let project = project.env("PALISADE_RETRY_TIMEOUT", "1s");
    outage(&relay, true);
    project.config(ESTATE).apply_fails();
    let landed = held(&consul);
    assert_eq!(landed.len(), RESOURCES);

    relay.heal();
    project
        .run(&["apply", "-auto-approve", "-refresh=false"])
        .expect_failure()
        .assert_says("without `-refresh=false`");
    relay.take_requests();
    project.config(&ESTATE.replace("TEXT", "edited")).apply();
    assert_eq!(held(&consul), landed);
    let deletes = relay.requests().into_iter().filter(is_delete);
    assert_eq!(Vec::from_iter(deletes.map(|it| it.line() + &it.text())), [""; 0]);
    project.assert_no_changes();
    project.destroy();
    assert_eq!(held(&consul), [""; 0]);
}

#[test]
fn another_teams_later_objects_are_not_taken() {
    let consul = start();
    let (project, relay) = consul.relayed_project();
    let project = project.env("PALISADE_RETRY_TIMEOUT", "1s");
    outage(&relay, false);
    project.config(ESTATE).apply_fails();
    assert_eq!(project.addresses().len(), RESOURCES);

    relay.heal();
    consul.project().config(&ESTATE.replace("TEXT", "theirs")).apply();
    let theirs = held(&consul);
    project.destroy();
    assert_eq!(held(&consul), theirs);
}

#[test]
fn an_earlier_equal_policy_is_not_taken() {
    let consul = Consul::start();
    consul.put("/v1/acl/policy", &json!({"Name": "a", "Rules": "acl = \"read\""}));
    let (project, relay) = consul.relayed_project();
    relay.fail_next(1, "PUT", "/v1/acl/policy", palisade_testkit::Fault::Unavailable);
    let hcl =
        "resource \"consul_acl_policy\" \"a\" {\nname = \"a\"\nrules = \"acl = \\\"read\\\"\"\n}";
    project.config(hcl).apply_fails().assert_says("exists already");
}

/// `SIGHUP` kills Terraform itself, so the provider takes back what it then creates.
#[cfg(unix)]
#[test]
fn a_signal_during_a_create_leaves_one_token() {
    let consul = Consul::start();
    for signal in ["TERM", "HUP"] {
        let (project, relay) = consul.relayed_project();
        let ((landed, has_landed), is_slow) = (mpsc::channel(), Arc::new(AtomicBool::new(true)));
        relay.script(move |request, backend| {
            if !request.is("PUT", "/v1/acl/token") || !is_slow.swap(false, Ordering::Relaxed) {
                return None;
            }
            let reply = backend.send(request);
            landed.send(()).unwrap();
            std::thread::sleep(Duration::from_millis(700));
            Some(reply)
        });
        project.config(&format!(
            "resource \"consul_acl_token\" \"it\" {{ description = \"{signal}\" }}"
        ));
        let running = project.spawn(&["apply", "-auto-approve", "-lock=false"]);
        has_landed.recv_timeout(Duration::from_secs(60)).unwrap();
        running.signal(signal);
        running.wait();
        project.apply();
        let count = || {
            consul
                .get("/v1/acl/tokens")
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["Description"] == signal)
                .count()
        };
        palisade_testkit::wait_until("one token is left", || count() == 1);
    }
}
