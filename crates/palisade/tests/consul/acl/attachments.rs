use std::time::Duration;

use palisade_testkit::{Consul, Lifecycle, example};
use serde_json::{Value, json};

use super::count;

fn lifecycle(
    kind: &str,
    name: &str,
    parent: [&str; 2],
    (key, child): (&str, &str),
    import_id: &str,
) {
    let consul = Consul::start();
    let (project, address) = (consul.project(), format!("{kind}.{name}"));
    let parent_path =
        |it: &Value| format!("/v1/acl/{}/{}", parent[0], it[parent[1]].as_str().unwrap());
    let link = |it: &Value| consul.find(&parent_path(it))?[key].get(0).cloned();
    Lifecycle::new(&project, &address, link)
        .create(&example(&format!("resources/{kind}")), &json!({"Name": child}))
        .import(import_id)
        .import_by_id()
        .outside_delete(|it| {
            let mut object = consul.get(&parent_path(it));
            object[key] = json!([]);
            consul.put(&parent_path(it), &object)
        })
        .check(|_| {
            project.forget(&address).apply_fails().assert_says("already attached");
            project.import(&address, import_id);
        })
        .destroy();
}

#[test]
fn role_policy_lifecycle() {
    lifecycle(
        "consul_acl_role_policy_attachment",
        "web_dns",
        ["role", "role_id"],
        ("Policies", "dns"),
        "web:dns",
    );
}

#[test]
fn token_policy_lifecycle() {
    let import_id = "Anonymous Token:dns";
    lifecycle(
        "consul_acl_token_policy_attachment",
        "anonymous_dns",
        ["token", "token_id"],
        ("Policies", "dns"),
        import_id,
    );
}

#[test]
fn token_role_lifecycle() {
    lifecycle(
        "consul_acl_token_role_attachment",
        "pager_oncall",
        ["token", "token_id"],
        ("Roles", "oncall"),
        "pager:oncall",
    );
}

/// The attachments name their parents by literal id, so Terraform runs the parents' updates among them.
#[test]
fn sixteen_at_once_survive_each_other_and_the_parents_update() {
    let consul = Consul::start();
    for n in 0..16 {
        consul.put("/v1/acl/policy", &json!({"Name": format!("n{n}")}));
        consul.put("/v1/acl/role", &json!({"Name": format!("n{n}")}));
    }
    let (project, relay) = consul.relayed_project();
    let parents = |description: &str| {
        format!(
            r#"resource "consul_acl_token" "t" {{
                 description = "{description}"
                 lifecycle {{ ignore_changes = [policies, roles] }}
               }}
               resource "consul_acl_role" "r" {{
                 name        = "r"
                 description = "{description}"
                 lifecycle {{ ignore_changes = [policies] }}
               }}
            "#
        )
    };
    project.config(&parents("first")).apply();
    let (token, role) =
        (project.attributes("consul_acl_token.t"), project.attributes("consul_acl_role.r"));
    let kinds = [
        ("token_policy", "token_id", &token, "policy"),
        ("token_role", "token_id", &token, "role"),
        ("role_policy", "role_id", &role, "policy"),
    ];
    let attachments = kinds.map(|(kind, parent_key, parent, key)| {
        let id = &parent["id"];
        format!("resource \"consul_acl_{kind}_attachment\" \"a\" {{\n count = 16\n {parent_key} = {id}\n {key} = \"n${{count.index}}\"\n}}\n")
    });
    let links = || {
        let (token, role) =
            (consul.get(&super::path("token", &token)), consul.get(&super::path("role", &role)));
        [count(&token["Policies"]), count(&token["Roles"]), count(&role["Policies"])]
    };
    relay.set_latency(Duration::from_millis(5));
    let apply = |hcl: &str| {
        project.config(hcl).run(&["apply", "-auto-approve", "-parallelism=50"]).expect_success()
    };
    apply(&(parents("second") + &attachments.concat()));
    assert_eq!(links(), [16; 3]);
    project.assert_no_changes();
    apply(&parents("third"));
    assert_eq!(links(), [0; 3]);
}
