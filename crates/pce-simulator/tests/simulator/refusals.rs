use palisade_pce_simulator::{Pce, Profile, Reply, User};
use palisade_testkit::Request;
use serde_json::{Value, json};

use crate::{call, create, get, label, rule};

fn request(user: User, method: &str, path: &str) -> Request {
    Request::new(method, &format!("/api/v2{path}"))
        .with_header("authorization", &user.authorization())
}

#[test]
fn bad_bodies_are_refused_with_the_pces_tokens() {
    let pce = Pce::new(Profile::V25_2).unwrap();
    let rule_set = create(&pce, "sec_policy/draft/rule_sets", json!({"name": "a", "scopes": [[]]}));
    let rules = format!("{rule_set}/sec_rules");
    let (workload, _) = pce.pair("host", &json!({}));
    let web = json!({"proto": 6, "port": 80});
    let any = json!({"href": get(&pce, "sec_policy/draft/ip_lists").body[0]["href"]});
    for (method, target, body, token) in [
        ("PUT", rule_set.as_str(), json!({"ip_tables_rules": null}), "input_validation_error"),
        ("PUT", &rule_set, json!({"href": rule_set}), "input_validation_error"),
        ("PUT", &workload, json!({"interfaces": []}), "input_validation_error"),
        ("POST", "labels", json!({"key": "env"}), "input_validation_error"),
        (
            "POST",
            "labels",
            json!({"key": "env", "value": "Quarantine"}),
            "label_key_and_value_must_be_unique",
        ),
        (
            "POST",
            "sec_policy/draft/rule_sets",
            json!({"name": "a", "scopes": [[]]}),
            "rule_set_name_in_use",
        ),
        (
            "POST",
            &rules,
            rule(json!({"label": {"href": "/orgs/1/labels/999"}}), web.clone()),
            "invalid_uri",
        ),
        (
            "POST",
            &rules,
            rule(json!({"ip_list": any, "exclusion": true}), web.clone()),
            "invalid_exclusion",
        ),
        (
            "POST",
            &rules,
            rule(json!({"actors": "ams"}), json!({"proto": "6"})),
            "input_validation_error",
        ),
    ] {
        let reply = call(&pce, method, target, body.clone());
        assert_eq!((reply.status, reply.token()), (406, token), "{body}");
    }
}

#[test]
fn each_profile_refuses_what_its_release_lacks() {
    let statuses = Profile::ALL.map(|profile| {
        let pce = Pce::new(profile).unwrap();
        let excluding = json!([[{"label": {"href": label(&pce, "env", "dev")}, "exclusion": true}]]);
        let rule_set = create(&pce, "sec_policy/draft/rule_sets", json!({"name": "a", "scopes": [[]]}));
        let timeouts = json!({"workload_goodbye_timeout_seconds": [{"scope": [], "value": 900, "ven_type": "server"}]});
        [
            call(&pce, "PUT", &rule_set, json!({"scopes": excluding})),
            get(&pce, "label_dimensions"),
            call(&pce, "PUT", "settings/workloads", timeouts),
            get(&pce, &format!("{rule_set}/deny_rules")),
            get(&pce, "settings/events"),
        ]
        .map(|reply| reply.status)
    });
    let expected = [
        [406, 404, 406, 404, 200],
        [204, 404, 406, 404, 200],
        [204, 200, 406, 404, 200],
        [204, 200, 204, 404, 200],
        [204, 200, 204, 200, 200],
        [204, 200, 204, 200, 406],
    ];
    assert_eq!(statuses, expected);
}

#[test]
fn a_list_stops_at_500_rows_unless_it_is_a_job() {
    let pce = Pce::new(Profile::V25_2).unwrap();
    (0..549).for_each(|n| drop(label(&pce, "app", &format!("app-{n}"))));
    let rows = |reply: Reply| reply.body.as_array().unwrap().len();
    assert_eq!(rows(get(&pce, "labels?max_results=1000")), 500);

    let accepted = pce.handle(
        &request(User::Terraform, "GET", "/orgs/1/labels").with_header("prefer", "respond-async"),
    );
    let job = accepted.header("location").unwrap();
    assert_eq!((accepted.status, &get(&pce, job).body["status"]), (202, &Value::from("running")));
    assert_eq!(rows(get(&pce, get(&pce, job).body["result"]["href"].as_str().unwrap())), 550);
}

#[test]
fn keys_are_checked_and_limited_one_by_one() {
    let pce = Pce::new(Profile::V25_2).unwrap();
    assert_eq!(pce.handle(&Request::new("GET", "/api/v2/product_version")).status, 401);
    let status = |user, method, path| pce.handle(&request(user, method, path)).status;
    assert_eq!(status(User::Viewer, "DELETE", "/orgs/1/labels/1"), 403);
    assert_eq!(status(User::Viewer, "GET", "/orgs/2/labels"), 403);
    assert!((0..500).all(|_| status(User::Terraform, "GET", "/product_version") == 200));
    assert_eq!(status(User::Terraform, "GET", "/product_version"), 429);
    assert_eq!(status(User::Colleague, "GET", "/product_version"), 200);
}

#[test]
#[ignore = "needs Illumio's schemas in PALISADE_TEST_PCE_SCHEMAS"]
fn illumios_schemas_refuse_what_the_simulator_alone_would_take() {
    let pce = Pce::new(Profile::V25_2).unwrap();
    let twice =
        json!([{"name": "eth0", "address": "10.0.0.1"}, {"name": "eth0", "address": "10.0.0.1"}]);
    let body = json!({"name": "a", "interfaces": twice});
    let post = request(User::Terraform, "POST", "/orgs/1/workloads")
        .with_header("content-type", "application/json");
    assert_eq!(pce.handle(&post.with_body(body.to_string())).status, 406);
    assert_eq!(call(&pce, "POST", "workloads", body).status, 201);
}
