use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use palisade_testkit::consul::MANAGEMENT_TOKEN;
use palisade_testkit::{Consul, Fault, Reply, Run, assert_includes, repository};
use serde_json::{Value, json};

use super::*;

#[test]
fn the_example_applies_and_a_rerun_only_reads_lists() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    let project = project.env("WEB_TOKEN", WEB).env("REPLICATION_TOKEN", REPLICATION);
    let example = std::fs::read_to_string(repository().join("examples/acl/acl.yaml")).unwrap();
    assert_eq!(acl(project.write("acl.yaml", &example), "plan --detailed-exitcode").code, Some(2));

    converge(&project, &example)
        .assert_says("[7/7] created token \"replication\"")
        .assert_never_says(WEB);
    assert!(can_read(&consul, WEB, "web/port") && !can_read(&consul, WEB, "web/private/key"));

    relay.take_requests();
    acl(&project, "apply").expect_success().assert_says("No changes. Left alone: 1 object");
    let is_list = |request: &Request| {
        request.method == "GET"
            && (request.path.matches('/').count() == 3 || request.path.ends_with("/self"))
    };
    assert!(relay.requests().iter().all(is_list), "{:?}", relay.requests());
}

#[test]
fn the_plan_goes_rule_by_rule_and_by_meaning() {
    let consul = Consul::start();
    let rules = "{\"key\": {\"a\": {\"policy\": \"read\"}}, \"operator\": \"read\"}";
    consul.put("/v1/acl/policy", &json!({"Name": "p", "Rules": rules}));
    let project = consul.project();
    let yaml = "policies:\n- name: p\n  rules: [{operator: read}, {key: a, policy: read}]";
    acl(project.write("acl.yaml", yaml), "plan --detailed-exitcode").expect_success();

    project.write("acl.yaml", &yaml.replace("policy: read", "policy: deny"));
    let expected = "~ policy \"p\"\n    - key \"a\" { policy = \"read\" }\n    + key \"a\" { policy = \"deny\" }\n\n";
    assert!(acl(&project, "plan").stdout.starts_with(expected));
    let plan: Value = serde_json::from_str(&acl(&project, "plan --json").stdout).unwrap();
    assert_includes(
        &plan,
        &json!({"changed": true, "changes": [{"action": "update", "kind": "policy", "name": "p"}]}),
    );
}

#[test]
fn files_mean_what_was_typed() {
    let consul = Consul::start();
    let yaml = "\u{feff}x-read: &read {policy: read}\r\npolicies:\r\n- name: 007\r\n  valid_datacenters: [dc2, dc1]\r\n  rules:\r\n\
         \x20 - {key: no, <<: *read}\r\n  - {key: 007, <<: *read}\r\n  - {key: 1.10, <<: *read}\r\n  - {key: 'a\"b${', <<: *read}\r\n\
         ---\r\nroles: [{name: r, policies: [{name: 007}], service_identities: [{name: b}, {name: a}, {name: b}]}]\r\n\
         tokens: [{secret_id: {file: web.token}, roles: [R], policies: []}]\r\n";
    converge(consul.project().write("web.token", &format!("\u{feff}{WEB}\r\n")), yaml);
    for (key, expected) in [
        ("no", true),
        ("007", true),
        ("1.10", true),
        ("a%22b%24%7B", true),
        ("7", false),
        ("false", false),
    ] {
        assert_eq!(can_read(&consul, WEB, key), expected, "{key}");
    }
    assert_eq!(listed(&consul, "policies", "Name"), ["007", "global-management"]);
}

#[test]
fn apply_asks_first() {
    let consul = Consul::start();
    let project = consul.project();
    acl(project.write("acl.yaml", "policies: [{name: p}]"), "apply")
        .expect_failure()
        .assert_says("--auto-approve");
    for (answer, policies) in [("no\n", 1), ("yes\r\n", 2)] {
        let mut command = project.program(Path::new(env!("CARGO_BIN_EXE_palisade")));
        command
            .args(["acl", "apply", "acl.yaml"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(answer.as_bytes()).unwrap();
        assert_eq!(Run::from(child.wait_with_output().unwrap()).succeeded(), policies == 2);
        assert_eq!(listed(&consul, "policies", "Name").len(), policies);
    }
}

#[test]
fn consuls_own_flags_work() {
    let consul = Consul::start();
    let project =
        consul.project().env("CONSUL_HTTP_ADDR", "unix:///nowhere").env("CONSUL_HTTP_TOKEN", OTHER);
    project
        .write("acl.yaml", "policies: [{name: p}]")
        .write("token", &format!("{MANAGEMENT_TOKEN}\n"));
    acl(&project, &format!("plan -http-addr={} -token-file token", consul.url()))
        .expect_success()
        .assert_says("1 to create");
}

#[test]
fn auth_methods_and_binding_rules_follow_the_files() {
    let consul = Consul::start();
    let (project, yaml) = (consul.project(), auth_method());
    converge(&project, &yaml).assert_never_says(JWT);
    assert_includes(
        &consul.get("/v1/acl/auth-method/k8s"),
        &json!({"Config": {"ServiceAccountJWT": JWT}}),
    );

    let moved = yaml
        .replace("127.0.0.1:1", "127.0.0.1:2")
        .replace(&format!(", service_account_jwt: {JWT}"), "");
    converge(&project, &moved.replace("name: pods,", "name: pods, description: all,"))
        .assert_says("0 to create, 2 to update");
    let config = json!({"Host": "https://127.0.0.1:2", "ServiceAccountJWT": JWT});
    assert_includes(&consul.get("/v1/acl/auth-method/k8s")["Config"], &config);
    assert_eq!(listed(&consul, "binding-rules", "Description"), ["pods: all"]);

    converge(
        &project,
        "auth_methods: [{name: k8s, state: absent}]\nbinding_rules: [{name: pods, auth_method: k8s, state: absent}]",
    );
    assert_eq!(consul.find("/v1/acl/auth-method/k8s"), None);
}

fn many_objects() -> String {
    let policies =
        (0..30).map(|n| format!("- {{name: p{n}, rules: [{{key: k{n}, policy: read}}]}}\n"));
    let tokens = (0..30).map(|n| format!("- {{description: t{n}, policies: [p{n}]}}\n"));
    format!(
        "policies:\n{}tokens:\n{}{}",
        policies.collect::<String>(),
        tokens.collect::<String>(),
        auth_method()
    )
}

#[test]
fn passing_faults_leave_no_duplicate() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    let built_in = listed(&consul, "policies", "Description").len();
    relay.inject(3, 0.1, &Fault::PASSING);
    for path in ["policy", "token", "auth-method", "binding-rule"] {
        relay.fail_next(1, "PUT", &format!("/v1/acl/{path}"), Fault::ResetAfter);
    }
    converge(&project, &many_objects());
    let counts = ["policies", "tokens", "binding-rules"]
        .map(|list| listed(&consul, list, "Description").len());
    assert_eq!(counts, [30 + built_in, 32, 1]);
}

#[test]
fn an_interrupted_run_is_finished_by_the_next() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    relay.script(|request, backend| {
        let is_last = request.method == "PUT" && request.json()["Description"] == "t9";
        is_last.then(|| backend.send(request)).map(|_| Reply::text(400, "stopped"))
    });
    let yaml = many_objects();
    refused(&project, &yaml).assert_says("cannot create token \"t9\"");
    relay.heal();
    converge(&project, &yaml);
    assert_eq!(listed(&consul, "tokens", "Description").len(), 32);
}

#[test]
fn prune_spares_what_must_stay() {
    let consul = Consul::start();
    let caller = consul.token_with("acl = \"write\"");
    consul.put("/v1/acl/policy", &json!({"Name": "linked"}));
    consul.put(
        "/v1/acl/policy",
        &json!({"Name": "stray", "Rules": "key_prefx \"\" { policy = \"read\" }"}),
    );
    consul.put("/v1/acl/role", &json!({"Name": "stray"}));
    let login = consul.put("/v1/acl/token", &json!({"Description": "login"}))["AccessorID"].clone();
    consul.put("/v1/acl/token", &json!({"Description": "stray"}));
    let (project, relay) = consul.relayed_project();
    let project = project.env("CONSUL_HTTP_TOKEN", &caller);
    converge(&project, &auth_method());
    // The oldest Consul under test can only log in through a live Kubernetes.
    relay.script(move |request, backend| {
        let mark = |tokens: &mut Value| {
            tokens
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .filter(|it| it["AccessorID"] == login)
                .for_each(|it| it["AuthMethod"] = json!("k8s"));
        };
        request.is("GET", "/v1/acl/tokens").then(|| backend.send(request).edit_json(mark))
    });
    let yaml = format!(
        "tokens: [{{secret_id: {MANAGEMENT_TOKEN}, description: root, policies: [global-management, linked]}}]"
    );
    converge(&project, &yaml).assert_says("Left alone: 8 objects");

    acl(&project, "apply --auto-approve --prune").expect_success().assert_says("4 to delete");
    assert_eq!(listed(&consul, "tokens", "Description"), ["", "Anonymous Token", "login", "root"]);
    assert_eq!(listed(&consul, "policies", "Name")[..2], ["global-management", "linked"]);
    assert_eq!(listed(&consul, "auth-methods", "Name"), ["k8s"]);
    acl(&project, "plan --prune --detailed-exitcode").expect_success();

    acl(project.write("tokens.yaml", ""), "plan --prune tokens.yaml")
        .expect_failure()
        .assert_says("a file is empty");
}

#[test]
fn prune_spares_what_the_anonymous_token_links_to() {
    let consul = Consul::start();
    for name in ["discovery", "stray"] {
        consul.put("/v1/acl/policy", &json!({"Name": name}));
    }
    let anonymous = "/v1/acl/token/00000000-0000-0000-0000-000000000002";
    consul.put(anonymous, &json!({"Policies": [{"Name": "discovery"}]}));
    let project = consul.project();
    acl(project.write("acl.yaml", "policies: [{name: p}]"), "apply --auto-approve --prune")
        .expect_success();
    assert_eq!(listed(&consul, "policies", "Name"), ["discovery", "global-management", "p"]);
}
