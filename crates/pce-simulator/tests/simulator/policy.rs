use palisade_pce_simulator::{Pce, Profile, Reply, User};
use serde_json::{Value, json};

use crate::{call, create, get, label, rule};

fn provision(pce: &Pce, subset: Value) -> Reply {
    call(pce, "POST", "sec_policy", json!({"change_subset": subset}))
}

#[test]
fn a_rule_set_goes_from_draft_to_active_and_away() {
    let pce = Pce::new(Profile::V25_2).unwrap();
    let web = label(&pce, "role", "web");
    let service = create(
        &pce,
        "sec_policy/draft/services",
        json!({"name": "a", "service_ports": [{"proto": 6}]}),
    );
    let rules = [rule(json!({"label": {"href": web}}), json!({"href": service}))];
    let rule_set = create(
        &pce,
        "sec_policy/draft/rule_sets",
        json!({"name": "a", "scopes": [[]], "rules": rules}),
    );
    let active = rule_set.replace("draft", "active");
    let alone = json!({"rule_sets": [{"href": rule_set}]});

    assert_eq!(provision(&pce, alone.clone()).status, 406);
    let needs = call(
        &pce,
        "POST",
        "sec_policy/draft/dependencies",
        json!({"operation": "commit", "change_subset": alone}),
    );
    assert_eq!(needs.body[0]["dependency"], json!({"services": {"href": service}}));
    assert_eq!(get(&pce, &active).status, 404);
    assert_eq!(
        provision(
            &pce,
            json!({"rule_sets": [{"href": rule_set}], "services": [{"href": service}]})
        )
        .status,
        201
    );
    assert_eq!(get(&pce, &active).body["rules"][0]["providers"][0]["label"]["value"], "web");
    assert_eq!(get(&pce, "sec_policy/pending").body, json!({}));

    assert_eq!(call(&pce, "DELETE", &service, Value::Null).token(), "service_referenced");
    assert_eq!(call(&pce, "DELETE", &rule_set, Value::Null).status, 204);
    assert_eq!(get(&pce, &rule_set).body["update_type"], "delete");
    assert_eq!(
        call(&pce, "DELETE", &web, Value::Null).token(),
        "label_still_has_associated_rule_set"
    );
    assert_eq!(provision(&pce, alone).status, 201);
    assert_eq!(get(&pce, &rule_set).status, 404);
    assert_eq!(call(&pce, "DELETE", &web, Value::Null).status, 204);
}

#[test]
fn an_empty_subset_provisions_other_peoples_drafts() {
    let pce = Pce::new(Profile::V21_5).unwrap();
    pce.call(User::Colleague, "POST", "sec_policy/draft/ip_lists", json!({"name": "theirs"}));
    assert_eq!(provision(&pce, json!({})).status, 201);
    assert_eq!(get(&pce, "sec_policy/active/ip_lists?name=THEIR").body[0]["name"], "theirs");
}

#[test]
fn a_rule_that_uses_a_key_of_its_scope_is_accepted_and_ignored() {
    let pce = Pce::new(Profile::V25_2).unwrap();
    let (prod, web) = (label(&pce, "env", "prod"), label(&pce, "role", "web"));
    let host =
        create(&pce, "workloads", json!({"name": "a", "labels": [{"href": prod}, {"href": web}]}));
    let rules = [(&prod, 80), (&web, 443)].map(|(href, port)| {
        rule(json!({"label": {"href": href}}), json!({"proto": 6, "port": port}))
    });
    create(
        &pce,
        "sec_policy/draft/rule_sets",
        json!({"name": "a", "scopes": [[{"label": {"href": prod}}]], "rules": rules}),
    );
    let allowing = |version: &str, port: u16| {
        let query = format!("src_workload={host}&dst_workload={host}&port={port}&protocol=6");
        get(&pce, &format!("sec_policy/{version}/allow?{query}")).body.as_array().unwrap().len()
    };
    assert_eq!([allowing("draft", 80), allowing("draft", 443), allowing("active", 443)], [0, 1, 0]);
}
