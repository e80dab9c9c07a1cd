//! The binary as a module of real ansible-core, whose controller runs only on Unix.

#![cfg(unix)]

use std::fs;

use palisade_testkit::tools::python_environment;
use palisade_testkit::{Consul, Project, Run, repository};
use serde_json::json;

use super::*;

fn playbook(project: &Project, path: &str, flags: &[&str]) -> Run {
    let programs = python_environment("ansible-core", "2.19.15").unwrap();
    let library = project.dir().join("library");
    if fs::create_dir(&library).is_ok() {
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_palisade"), library.join("palisade"))
            .unwrap();
    }
    let mut command = project.program(&programs.join("ansible-playbook"));
    command
        .env("ANSIBLE_LIBRARY", library)
        .env("LC_ALL", "C.UTF-8")
        .env("ANSIBLE_REMOTE_TMP", project.home());
    Run::from(command.arg(path).args(flags).output().unwrap()).expect_success()
}

#[test]
fn the_example_playbook_checks_applies_and_settles() {
    let consul = Consul::start();
    let project = consul.project().env("WEB_TOKEN", WEB).env("REPLICATION_TOKEN", REPLICATION);
    let path = repository().join("examples/ansible/playbook.yml");
    let run = |flags| playbook(&project, path.to_str().unwrap(), flags);

    run(&["--check", "--diff"])
        .assert_says("changed=2")
        .assert_says("+ key_prefix \"billing/\" { policy = \"read\" }");
    assert_eq!(listed(&consul, "policies", "Name"), ["global-management"]);
    run(&["--diff", "-vvv"]).assert_says("changed=2").assert_never_says(WEB);
    assert!(can_read(&consul, WEB, "web/port"));
    run(&[]).assert_says("ok=2 changed=0");
}

/// Inputs on which other Ansible modules for Consul fail, or report the wrong thing.
#[test]
fn changed_and_failed_are_right() {
    let consul = Consul::start();
    consul
        .put("/v1/acl/policy", &json!({"Name": "unparsable", "Rules": "future \"x\" { a = [1] }"}));
    let objects = json!({
        "policies": [{"name": "p", "valid_datacenters": ["dc2"]}],
        "roles": [{"name": "r", "policies": [{"name": "p"}]}],
        "tokens": [
            {"description": "no accessor", "roles": [], "policies": [{"name": "p"}]},
            {"secret_id": WEB, "local": "yes"},
        ],
        "consul_acl": [{"name": "Foo access", "token": OTHER, "rules": [{"query_prefix": "", "policy": "read"}]}],
    });
    let task = |arguments, expectation: &str| json!({"palisade": arguments, "register": "result", "ignore_errors": true, "name": expectation});
    let steps = [
        (objects.clone(), "result is changed and result is not failed"),
        (objects, "result is not changed and result is not failed"),
        (
            json!({"token": REPLICATION, "tokens": [{"secret_id": WEB, "state": "absent"}]}),
            "result is failed and result is not changed",
        ),
        (
            json!({"policies": [{"name": "q", "rules": [{"key": 7, "policy": "read"}]}]}),
            "result is failed and 'in quotes' in result.msg",
        ),
        (json!({"prnue": true}), "result is failed and 'prune' in result.msg"),
    ];
    let tasks: Vec<_> = steps
        .into_iter()
        .flat_map(|(arguments, that)| [task(arguments, that), json!({"assert": {"that": that}})])
        .collect();
    let project = consul.project();
    project.write(
        "play.yml",
        &json!([{"hosts": "localhost", "gather_facts": false, "tasks": tasks}]).to_string(),
    );
    playbook(&project, "play.yml", &["--diff", "-v"])
        .assert_never_says(WEB)
        .assert_never_says(OTHER)
        .assert_never_says(REPLICATION);

    assert_eq!(listed(&consul, "tokens", "Description").len(), 5);
    assert!(token_of(&consul, WEB).is_some());
}
