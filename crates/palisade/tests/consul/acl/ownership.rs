//! Links and objects stay with whoever has them, through renames and lost answers.

use palisade_testkit::{Consul, Fault};
#[cfg(unix)]
use palisade_testkit::{Reply, wait_until};
use serde_json::json;

#[test]
fn a_policy_that_is_renamed_and_revoked_at_once_is_revoked() {
    let consul = Consul::start();
    let project = consul.project();
    let hcl = |name: &str, links: &str| {
        let holder = format!("policies = [{links}]\ndepends_on = [consul_acl_policy.a]");
        format!(
            "resource \"consul_acl_policy\" \"a\" {{\nname = \"{name}\"\nrules = \"operator = \\\"write\\\"\"\n}}\n\
             resource \"consul_acl_token\" \"t\" {{\n{holder}\n}}\n\
             resource \"consul_acl_role\" \"r\" {{\nname = \"r\"\n{holder}\n}}"
        )
    };
    project.config(&hcl("admin", "consul_acl_policy.a.name")).apply();
    project.config(&hcl("admin-old", "")).apply();
    for list in ["/v1/acl/tokens", "/v1/acl/roles"] {
        assert!(!consul.get(list).to_string().contains("admin"), "{list}");
    }
    project.config(&hcl("team/read", "")).run(&["validate"]).expect_success();
}

#[test]
fn a_reset_does_not_adopt_someone_elses_role() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    consul.put(
        "/v1/acl/role",
        &json!({"Name": "ops", "ServiceIdentities": [{"ServiceName": "theirs"}]}),
    );
    relay.fail_next(1, "PUT", "/v1/acl/role", Fault::ResetBefore);
    project.config("resource \"consul_acl_role\" \"r\" {\nname = \"ops\"\nservice_identities { service_name = \"mine\" }\n}");
    project.apply_fails().assert_says("exists already");
    assert_eq!(project.addresses(), [""; 0]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_before_the_answer_leaves_no_orphan() {
    let binding = "auth_method = \"k8s\"\nbind_type = \"service\"\nbind_name = \"web\"";
    for (kind, list, arguments) in [
        ("token", "tokens", ""),
        ("policy", "policies", "name = \"p\"\nrules = \"\""),
        ("role", "roles", "name = \"r\""),
        ("binding-rule", "binding-rules", binding),
    ] {
        let consul = Consul::start();
        super::add_auth_method(&consul);
        let (project, relay) = consul.relayed_project();
        let count = || consul.get(&format!("/v1/acl/{list}")).to_string().matches("mine").count();
        relay.script(move |request, backend| {
            let is_create = request.is("PUT", &format!("/v1/acl/{kind}"));
            is_create.then(|| (backend.send(request), Reply::hang()).1)
        });
        let resource = format!("consul_acl_{}", kind.replace('-', "_"));
        project.config(&format!(
            "resource \"{resource}\" \"it\" {{\ndescription = \"mine\"\n{arguments}\n}}"
        ));
        let apply = project.spawn(&["apply", "-auto-approve"]);
        wait_until(kind, || count() == 1);
        apply.interrupt();
        apply.wait();
        relay.heal();
        project.apply();
        assert_eq!(count(), 1, "{kind}");
    }
}
