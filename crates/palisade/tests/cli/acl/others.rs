//! Other writers during an apply, and runs that are stopped.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use palisade_testkit::{Consul, Reply};
use serde_json::json;

use super::*;

#[test]
fn two_applies_at_once_make_each_token_and_rule_once() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    relay.set_latency(Duration::from_millis(100));
    project.write("acl.yaml", &(auth_method() + "tokens: [{description: a}, {description: b}]"));
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| acl(&project, "apply --auto-approve").expect_success());
        }
    });
    assert_eq!(
        listed(&consul, "tokens", "Description").iter().filter(|it| it.len() == 1).count(),
        2
    );
    assert_eq!(listed(&consul, "binding-rules", "ID").len(), 1);
    assert_eq!(listed(&consul, "roles", "Name"), [""; 0]);
}

#[test]
fn a_lock_left_by_a_dead_run_expires() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    relay.script(|request, _| {
        request.is("DELETE", "/v1/acl/role/").then(|| Reply::text(400, "not now"))
    });
    converge(&project, "policies: [{name: first}]");
    assert!(listed(&consul, "roles", "Name")[0].starts_with("palisade-lock-"));
    project.palisade(&["acl", "export"]).assert_never_says("palisade-lock");

    relay.heal();
    converge(&project, "policies: [{name: second}]");
    assert_eq!(listed(&consul, "roles", "Name"), [""; 0]);
}

#[test]
fn an_object_that_changes_during_an_apply_is_left_alone() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    converge(&project, "roles: [{name: r, policies: [global-management]}]");
    let role = consul.get("/v1/acl/role/name/r");
    let (path, is_due) =
        (format!("/v1/acl/role/{}", role["ID"].as_str().unwrap()), AtomicBool::new(true));
    relay.script(move |request, backend| {
        if request.is("PUT", "/v1/acl/policy") && is_due.swap(false, Ordering::Relaxed) {
            let mut revoke = request.clone().with_body(json!({"Name": "r"}).to_string());
            revoke.path.clone_from(&path);
            backend.send(&revoke);
        }
        None
    });
    let yaml = "policies: [{name: p}]\nroles: [{name: r, description: new, policies: [global-management]}]";
    refused(&project, yaml).assert_says("someone changed it since the plan");
    assert!(consul.get("/v1/acl/role/name/r")["Policies"].is_null());
}

#[test]
fn prune_and_export_pass_over_a_namespaces_own_policy() {
    let consul = Consul::enterprise(&[]);
    let project = consul.project();
    let policies = || consul.get("/v1/acl/policies").to_string();
    consul.put("/v1/acl/policy", &json!({"Name": "stray"}));
    acl(project.write("acl.yaml", "policies: [{name: p}]"), "apply --auto-approve --prune")
        .expect_success();
    assert!(policies().contains("namespace-management") && !policies().contains("stray"));
    project.palisade(&["acl", "export"]).expect_success().assert_never_says("namespace-management");
}

#[cfg(target_os = "linux")]
#[test]
fn lost_output_is_a_failure_and_a_name_cannot_drive_the_terminal() {
    let consul = Consul::start();
    consul.put("/v1/acl/token", &json!({"Description": "a\u{1b}[2J\u{9b}b"}));
    let project = consul.project();
    let plan =
        acl(project.write("acl.yaml", "policies: [{name: p}]"), "plan --prune").expect_success();
    assert!(plan.text().contains("[2J") && !plan.text().contains(['\u{1b}', '\u{9b}']));

    let status = |stdout: Stdio| {
        let mut command = project.program(&palisade_testkit::tools::palisade());
        command
            .args(["acl", "schema"])
            .stdout(stdout)
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .code()
    };
    assert_eq!(status(std::fs::File::create("/dev/full").unwrap().into()), Some(1));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(status(writer.into()), Some(141));
}
