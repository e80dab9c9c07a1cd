use palisade_testkit::{Action, Consul, Lifecycle, example};
use serde_json::{Value, json};

use super::{OTHER_SECRET, SECRET, path, token_of};

const ADDRESS: &str = "consul_acl_token.web";

fn token(arguments: &str) -> String {
    format!("resource \"consul_acl_token\" \"web\" {{\n{arguments}\n}}")
}

#[test]
fn lifecycle() {
    let consul = Consul::start();
    let (project, hcl) = (consul.project(), example("resources/consul_acl_token"));
    // Later servers give the identities in any order.
    let find = |it: &Value| {
        let mut token = consul.find(&path("token", it))?;
        if let Some(Value::Array(identities)) = token.get_mut("ServiceIdentities") {
            identities.sort_by_key(Value::to_string);
        }
        Some(token)
    };
    Lifecycle::new(&project, ADDRESS, find)
        .create(
            &hcl,
            &json!({"Description": "web servers", "Policies": [{"Name": "dns"}], "Local": false}),
        )
        .import("web servers")
        .import_by_id()
        .update(
            &hcl.replace("web servers", "www"),
            &json!({"Description": "www", "Policies": [{"Name": "dns"}]}),
        )
        .outside_change(|it| {
            consul.put(&path("token", it), &json!({"Policies": [{"Name": "global-management"}]}))
        })
        .outside_delete(|it| consul.delete(&path("token", it)))
        .replace(&token("local = true"), &json!({"Local": true}))
        .destroy();
}

#[test]
fn any_spelling_of_an_expiry_plans_empty() {
    let consul = Consul::start();
    let in_an_hour = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
    let hcl = token(&format!(
        "expiration_time = \"{}\"\ndescription = \"a\"",
        in_an_hour.strftime("%Y-%m-%dT%H:%M:%S.000+00:00")
    ));
    let project = consul.project();
    Lifecycle::new(&project, ADDRESS, |it| consul.find(&path("token", it)))
        .create(&hcl, &json!({"Description": "a"}))
        .update(&hcl.replace("\"a\"", "\"b\""), &json!({"Description": "b"}))
        .check(|it| assert!(consul.get(&path("token", it))["ExpirationTime"].is_string()));
}

#[test]
fn a_chosen_secret_is_never_stored_and_a_new_one_gets_a_new_accessor() {
    let consul = Consul::start();
    let project = consul.project();
    let chosen =
        |secret, version| format!("secret_id_wo = \"{secret}\"\nsecret_id_wo_version = {version}");
    project.config(&token(&chosen(SECRET, 1))).apply().assert_never_says(SECRET);
    let first = token_of(&consul, SECRET).unwrap()["AccessorID"].clone();
    assert_eq!(project.attributes(ADDRESS)["id"], first);
    assert!(!project.state().to_string().contains(SECRET));
    project.assert_no_changes();

    project.forget(ADDRESS).import(ADDRESS, first.as_str().unwrap());
    project.apply().assert_changes(&[(ADDRESS, Action::Update)]);

    let pinned = format!("accessor_id = {first}\n{}", chosen(OTHER_SECRET, 2));
    project.config(&token(&pinned)).plan_fails().assert_says("A new secret needs a new accessor");

    project
        .config(&token(&chosen(OTHER_SECRET, 2)))
        .apply()
        .assert_changes(&[(ADDRESS, Action::Replace)]);
    assert_eq!(token_of(&consul, SECRET), None);
    assert_ne!(token_of(&consul, OTHER_SECRET).unwrap()["AccessorID"], first);
}
