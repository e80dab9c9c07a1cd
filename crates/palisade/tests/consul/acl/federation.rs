//! Through a real secondary datacenter, whose copies lag.

use palisade_testkit::{Action, Consul, Request, wait_until};

use super::{OTHER_SECRET, SECRET, count, path, token_of};

const HCL: &str = r#"
    resource "consul_acl_policy" "p" {
      count = 12
      name  = "p${count.index}"
      rules = "operator = \"read\""
    }
    resource "consul_acl_role" "r" {
      name = "r"
      lifecycle { ignore_changes = [policies] }
    }
    resource "consul_acl_role_policy_attachment" "a" {
      count   = 12
      role_id = consul_acl_role.r.id
      policy  = consul_acl_policy.p[count.index].name
    }
    resource "consul_acl_token" "t" {
      count = 2
      local = count.index == 1
      roles = [consul_acl_role.r.name]
      lifecycle { ignore_changes = [policies] }
    }
    resource "consul_acl_token_policy_attachment" "a" {
      count    = 12
      token_id = consul_acl_token.t[count.index % 2].id
      policy   = consul_acl_policy.p[count.index].name
    }
    data "consul_acl_token_secret_id" "t" {
      count       = 2
      accessor_id = consul_acl_token.t[count.index].id
    }"#;

#[test]
fn writes_through_a_secondary() {
    let primary = Consul::start();
    let secondary = primary.secondary("dc2");
    let project = secondary.project();
    project.config(HCL).apply();
    project.assert_no_changes();
    let [global, local] =
        [0, 1].map(|n| path("token", &project.attributes(&format!("consul_acl_token.t[{n}]"))));
    assert_eq!(count(&primary.get("/v1/acl/role/name/r")["Policies"]), 12);
    assert_eq!(
        [count(&primary.get(&global)["Policies"]), count(&secondary.get(&local)["Policies"])],
        [6, 6]
    );
    assert_eq!(primary.find(&local), None);
    project.destroy();
    assert_eq!((primary.find(&global), secondary.find(&local)), (None, None));
    assert_eq!(super::own_policies(&primary).len(), 0);

    let elsewhere = "provider \"consul\" { datacenter = \"dc2\" }\nresource \"consul_acl_token\" \"t\" { local = true }";
    primary
        .project()
        .config(elsewhere)
        .apply_fails()
        .assert_says("only be written through an agent there");

    // Replaced under its pinned accessor, a token must not keep its old secret in the secondary.
    let pinned = |secret| {
        format!(
            "resource \"consul_acl_token\" \"t\" {{\n accessor_id = \"33333333-3333-4333-8333-333333333333\"\n secret_id_wo = \"{secret}\"\n}}"
        )
    };
    project.config(&pinned(SECRET)).apply();
    wait_until("the secondary has the token", || token_of(&secondary, SECRET).is_some());
    let replace = project.config(&pinned(OTHER_SECRET)).run(&[
        "apply",
        "-auto-approve",
        "-replace=consul_acl_token.t",
    ]);
    replace.expect_success().assert_changes(&[("consul_acl_token.t", Action::Replace)]);
    wait_until("the secondary has the new secret", || token_of(&secondary, OTHER_SECRET).is_some());
    assert_eq!(token_of(&secondary, SECRET), None);
    assert_eq!(
        project.attributes("consul_acl_token.t")["id"],
        "33333333-3333-4333-8333-333333333333"
    );
}

#[test]
fn the_first_read_of_a_run_does_not_trust_a_lagging_copy() {
    const POLICY: &str = r#"resource "consul_acl_policy" "it" {
      name  = "it"
      rules = "operator = \"read\""
    }"#;
    const ENTRY: &str = r#"resource "consul_config_entry" "it" {
      kind        = "service-defaults"
      name        = "web"
      config_json = jsonencode({ Protocol = "http" })
    }"#;
    let primary = Consul::start();
    let secondary = primary.secondary("dc2");
    for (resource, path, member) in
        [(POLICY, "/v1/acl/policy/", "Description"), (ENTRY, "/v1/config/", "Protocol")]
    {
        let (project, relay) = secondary.relayed_project();
        project.config(resource).apply();
        relay.script(move |request, backend| {
            let reads_the_copy = request.is("GET", path) && !request.query.contains("dc=dc1");
            let original = Request { query: "dc=dc1".into(), ..request.clone() };
            reads_the_copy
                .then(|| backend.send(&original).edit_json(|it| it[member] = "tcp".into()))
        });
        project.assert_no_changes();
    }
}
