use palisade_testkit::consul::{MANAGEMENT_TOKEN, real_version};
use palisade_testkit::{Consul, Reply};
use serde_json::json;

use super::*;

const SECRET: &str = "not_a_uuid";

fn list(rules: &str) -> String {
    format!(
        "other_variable: '{{{{ unrelated }}}}'\nconsul_acl:\n- mgmt_token: {MANAGEMENT_TOKEN}\n  name: Foo access\n  token: {SECRET}\n  rules: {rules}"
    )
}

#[test]
fn all_rules_hold_as_prefixes_in_both_nestings() {
    let consul = Consul::start();
    let project = consul.project().without_env("CONSUL_HTTP_TOKEN");
    let secret = if real_version() < (1, 11) { SECRET } else { WEB };
    let list = |rules: &str| list(rules).replace(SECRET, secret);
    let rules = "[{key: '', policy: deny}, {key: foo, policy: read}, {key: foo/private, policy: deny}, \
                 {keyring: write}, {query_prefix: q, policy: read}]";
    converge(&project, &list(rules)).assert_never_says(secret);
    for (key, expected) in
        [("foo", true), ("foobar", true), ("foo/private/x", false), ("bar", false)]
    {
        assert_eq!(can_read(&consul, secret, key), expected, "{key}");
    }
    converge(&project, &list(&format!("[{rules}]"))).assert_says("No changes");

    converge(&project, &list(rules).replace("Foo access", "Renamed"));
    assert_eq!(token_of(&consul, secret).unwrap()["Description"], "Renamed");
    converge(
        &project,
        &format!("{}\n  state: absent", list(rules).replace("Foo access", "Renamed")),
    );
    assert_eq!(token_of(&consul, secret), None);
}

#[test]
#[ignore = "needs a Consul before 1.11"]
fn through_the_legacy_api_an_existing_token_is_converted_and_keeps_its_secret() {
    let consul = Consul::start();
    consul.put(
        "/v1/acl/create",
        &json!({"ID": SECRET, "Name": "Foo access", "Rules": "key \"old\" { policy = \"read\" }"}),
    );
    converge(&consul.project(), &list("[{key: new, policy: read}]"));
    assert!(can_read(&consul, SECRET, "new/x") && !can_read(&consul, SECRET, "old"));
    assert!(token_of(&consul, SECRET).unwrap()["Rules"].as_str().is_none_or(str::is_empty));
}

#[test]
fn a_later_server_gets_no_write_and_a_clear_error() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    relay.script(|request, _| {
        request.is("GET", "/v1/acl/info/").then(|| Reply::text(410, "removed in Consul 1.11"))
    });
    refused(&project, &list("[]"))
        .assert_says("acl.yaml:3: error: this token's secret is not a UUID")
        .assert_never_says(SECRET);
    assert!(relay.requests().iter().all(|request| request.method == "GET"));
}

#[test]
fn tokens_from_separate_runs_share_no_rights() {
    let consul = Consul::start();
    let project = consul.project();
    for (secret, key) in [(WEB, "a"), (OTHER, "b")] {
        converge(
            &project,
            &format!("consul_acl: [{{token: {secret}, rules: [{{key: {key}, policy: read}}]}}]"),
        );
    }
    assert_eq!(["a", "b"].map(|key| can_read(&consul, WEB, key)), [true, false]);
}
