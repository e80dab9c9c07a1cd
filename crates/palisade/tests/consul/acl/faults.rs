//! Bad tokens, lost answers and the cost of a plan.

use palisade_testkit::{Consul, Fault, example};
use serde_json::{Value, json};

use super::{SECRET, add_auth_method, count, own_policies};

fn many(count: usize) -> String {
    format!(
        r#"resource "consul_acl_policy" "p" {{
             count = {count}
             name  = "p${{count.index}}"
             rules = "key \"k${{count.index}}\" {{ policy = \"read\" }}"
           }}
           resource "consul_acl_token" "t" {{
             count    = {count}
             policies = [consul_acl_policy.p[count.index].name]
           }}
        "#
    )
}

#[test]
fn an_unknown_token_drops_nothing_from_the_state() {
    let consul = Consul::start();
    let project = consul.project();
    project.config(&(many(10) + &example("resources/consul_acl_token_policy_attachment"))).apply();
    let project = project.env("CONSUL_HTTP_TOKEN", SECRET);
    project
        .run(&["apply", "-refresh-only", "-auto-approve"])
        .expect_failure()
        .assert_says("does not know the token in use");
    project.run(&["destroy", "-refresh=false", "-auto-approve"]).expect_failure();
    assert_eq!(project.addresses().len(), 22);
}

#[test]
fn passing_faults_leave_no_orphan_and_no_duplicate() {
    let consul = Consul::start();
    add_auth_method(&consul);
    let (project, relay) = consul.relayed_project();
    relay.inject(7, 0.1, &Fault::PASSING);
    for kind in ["policy", "role", "token", "binding-rule"] {
        relay.fail_next(2, "PUT", &format!("/v1/acl/{kind}"), Fault::ResetAfter);
    }
    let more = r#"
        resource "consul_acl_role" "r" {
          count = 10
          name  = "r${count.index}"
          lifecycle { ignore_changes = [policies] }
        }
        resource "consul_acl_role_policy_attachment" "a" {
          count   = 20
          role_id = consul_acl_role.r[count.index % 2].id
          policy  = consul_acl_policy.p[count.index].name
        }
        resource "consul_acl_binding_rule" "b" {
          count       = 10
          auth_method = "k8s"
          bind_type   = "service"
          bind_name   = "alike"
        }"#;
    let counts = || {
        let [tokens, roles, rules] = ["tokens", "roles", "binding-rules"]
            .map(|list| count(&consul.get(&format!("/v1/acl/{list}"))));
        [own_policies(&consul).len(), tokens, roles, rules]
    };
    project.config(&(many(30) + more)).apply();
    assert_eq!(counts(), [30, 32, 10, 10]);
    project.assert_no_changes();
    project.destroy();
    assert_eq!(counts(), [0, 2, 0, 0]);
}

#[test]
fn requests_do_not_grow_with_a_plan_and_nothing_is_read_after_a_write() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    project.config(&many(40)).apply();
    let requests = relay.take_requests();
    assert_eq!(requests.iter().filter(|it| it.method == "PUT").count(), 80);
    assert!(requests.len() <= 85, "{}", requests.len());
    project.assert_no_changes();
    assert!(relay.take_requests().len() <= 25);

    for policy in own_policies(&consul) {
        let path = format!("/v1/acl/policy/{}", policy["ID"].as_str().unwrap());
        consul.put(&path, &json!({"Name": policy["Name"], "Rules": "acl = \"write\""}));
    }
    // A list can be filtered down to nothing.
    relay.script(|request, backend| {
        let empty = |list: &mut Value| *list = json!([]);
        request.is("GET", "/v1/acl/tokens").then(|| backend.send(request).edit_json(empty))
    });
    project.plan().assert_says("0 to add, 40 to change, 0 to destroy");
}
