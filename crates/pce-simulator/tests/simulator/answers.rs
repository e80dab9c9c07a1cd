//! The shapes that the acceptance tests of illumio/illumio-core expect of a PCE.

use palisade_pce_simulator::{Pce, Profile};
use serde_json::{Value, json};

use crate::{call, create, get, label, rule};

fn pce() -> Pce {
    Pce::new(Profile::V23_2).unwrap()
}

fn stored(pce: &Pce, collection: &str, body: Value) -> Value {
    get(pce, &create(pce, collection, body)).body
}

#[test]
fn what_is_not_set_has_no_key() {
    let pce = pce();
    let ports = json!({"name": "a", "service_ports": [{"proto": 6}]});
    let service = stored(&pce, "sec_policy/draft/services", ports.clone());
    assert_eq!(service.get("windows_services"), None);
    assert_eq!(stored(&pce, "sec_policy/draft/virtual_services", ports).get("service"), None);
    let label_type = json!({"key": "tier", "display_name": "Tier"});
    assert_eq!(stored(&pce, "label_dimensions", label_type).get("display_info"), None);

    let href = service["href"].as_str().unwrap();
    call(&pce, "PUT", href, json!({"windows_services": [{"service_name": "Dnscache"}]}));
    assert_eq!(get(&pce, href).body.get("service_ports"), None);
}

#[test]
fn a_reference_shows_what_its_place_shows() {
    let pce = pce();
    let app = json!({"href": label(&pce, "app", "shop")});
    let profile = stored(&pce, "pairing_profiles", json!({"enabled": true, "labels": [app]}));
    assert_eq!(profile["labels"], json!([app]));

    let any = json!({"href": get(&pce, "sec_policy/draft/services").body[0]["href"]});
    let rules = [rule(json!({"actors": "ams"}), any.clone())];
    let rule_set = json!({"name": "a", "scopes": [[{"label": app}]], "rules": rules});
    let rule_set = stored(&pce, "sec_policy/draft/rule_sets", rule_set);
    let named = json!({"href": app["href"], "key": "app", "value": "shop"});
    assert_eq!(rule_set["scopes"][0][0]["label"], named);
    assert_eq!(rule_set["rules"][0]["ingress_services"], json!([any]));
}

#[test]
fn a_second_delete_says_that_it_is_one() {
    let pce = pce();
    for (collection, body) in [
        ("labels", json!({"key": "app", "value": "shop"})),
        ("label_dimensions", json!({"key": "tier", "display_name": "Tier"})),
        ("workloads", json!({"name": "spare"})),
    ] {
        let href = create(&pce, collection, body);
        assert_eq!(call(&pce, "DELETE", &href, Value::Null).status, 204);
        assert!(call(&pce, "DELETE", &href, Value::Null).token().ends_with("_already_deleted"));
    }
}

#[test]
fn a_transmission_is_an_initial() {
    for (transmission, initial) in [("broadcast", "B"), ("multicast", "M")] {
        let body = json!({"transmission": transmission, "action": "aggregate"});
        assert_eq!(stored(&pce(), "settings/traffic_collector", body)["transmission"], initial);
    }
}

#[test]
fn an_unknown_query_parameter_filters_nothing() {
    let pce = pce();
    assert_eq!(get(&pce, "labels?name=none").body, get(&pce, "labels").body);
    assert_eq!(get(&pce, "networks?data_center=Corporate").body[0]["name"], "Corporate");
}

#[test]
fn what_illumios_provider_sends_is_taken() {
    let pce = pce();
    let known = json!([{"reference_id": "a", "name": "a", "score": 1}]);
    let vulnerability = call(&pce, "POST", "vulnerabilities", known).body[0].take();
    let workload = json!({"href": create(&pce, "workloads", json!({"name": "a"}))});
    let finding = json!({
        "ip_address": "10.0.0.1", "port": "443", "proto": "6", "workload": workload, "vulnerability": vulnerability,
    });
    let report = json!({"name": "a", "report_type": "a", "detected_vulnerabilities": [finding]});
    assert_eq!(call(&pce, "PUT", "vulnerability_reports/a", report).status, 204);

    let key = "workload_goodbye_timeout_seconds";
    let timeouts = json!({key: [{"scope": [], "value": 600, "ven_type": ""}]});
    call(&pce, "PUT", "settings/workloads", timeouts);
    let server = json!({"scope": [], "value": 600, "ven_type": "server"});
    assert_eq!(get(&pce, "settings/workloads").body[key][1], server);
}

#[test]
fn a_rule_off_the_corporate_network_needs_a_side_of_ip_lists() {
    let pce = pce();
    let rule_set = create(&pce, "sec_policy/draft/rule_sets", json!({"name": "a", "scopes": [[]]}));
    let list = json!({"ip_list": {"href": get(&pce, "sec_policy/draft/ip_lists").body[0]["href"]}});
    let all = json!({"actors": "ams"});
    let refused = "non_brn_must_use_ip_list";
    for (consumers, token) in
        [(json!([list]), ""), (json!([all]), refused), (json!([list, all]), refused)]
    {
        let mut body = rule(all.clone(), json!({"proto": 6}));
        (body["consumers"], body["network_type"]) = (consumers, "all".into());
        assert_eq!(call(&pce, "POST", &format!("{rule_set}/sec_rules"), body).token(), token);
    }
}
