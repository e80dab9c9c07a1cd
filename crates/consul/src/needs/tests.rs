//! Needs, without a server. The tests of `palisade acl needs` check them against a real one.

use palisade_access::plan::{Mode, Plan};
use palisade_http::Call;
use palisade_model::Json;
use palisade_plugin::Definition;
use serde_json::json;

use super::*;
use crate::ConsulProvider;

#[test]
fn every_type_has_a_row() {
    let known = Definition::of::<ConsulProvider>().types;
    let all = (known.resources.keys().map(|it| (Mode::Managed, it)))
        .chain(known.data_sources.keys().map(|it| (Mode::Data, it)))
        .chain(known.ephemerals.keys().map(|it| (Mode::Ephemeral, it)));
    let lacking: Vec<_> = all.filter(|(mode, name)| types::row(*mode, name).is_none()).collect();
    assert_eq!(lacking, []);
}

fn policy(type_name: &str, action: &str, before: Json, after: Json, unknown: Json) -> String {
    let change =
        json!({"actions": [action], "before": before, "after": after, "after_unknown": unknown});
    let resource = json!({"address": "it", "mode": "managed", "type": type_name, "change": change});
    let plan =
        json!({"format_version": "1.2", "planned_values": {}, "resource_changes": [resource]})
            .to_string();
    let policy = LeastPolicy::of(
        &Plan::parse(&plan).unwrap(),
        &RootModule::default(),
        &crate::Scope::default(),
    )
    .unwrap();
    assert_eq!(palisade_rules::parse(&policy.to_string()).findings, []);
    policy.rules.to_string().replace('"', "'").replace('\n', " ").trim().into()
}

#[test]
fn only_what_changes_is_written() {
    let key = |path: &str, value: &str, delete: bool| json!({"path": path, "value": value, "delete": delete});
    let before = json!({"key": [key("same", "1", true), key("edited", "1", false), key("gone", "1", true), key("left", "1", false)]});
    let after = json!({"key": [key("same", "1", true), key("edited", "2", false)]});
    assert_eq!(
        policy("consul_keys", "update", before, after, json!({})),
        "key 'edited' { policy = 'write' } key 'gone' { policy = 'write' } key 'left' { policy = 'read' } key 'same' { policy = 'read' }"
    );
    let [before, after] = [["a", "b"], ["b", "c"]].map(|it| json!({"destinations": it}));
    assert_eq!(
        policy("consul_source_intentions", "update", before, after, json!({})),
        "service 'a' { policy = 'read' intentions = 'write' } service 'b' { policy = 'read' } service 'c' { policy = 'read' intentions = 'write' }"
    );
    let node = json!({"name": "n"});
    assert_eq!(
        policy("consul_node", "no-op", node.clone(), node, json!({})),
        "node 'n' { policy = 'read' }"
    );
}

#[test]
fn unknown_names_widen_and_namespaces_enclose() {
    let created =
        |type_name, after, unknown| policy(type_name, "create", Json::Null, after, unknown);
    assert_eq!(
        created("consul_node", json!({}), json!({"name": true})),
        "node_prefix '' { policy = 'write' }"
    );
    assert_eq!(
        created(
            "consul_service",
            json!({"name": "a\"b", "node": "n", "namespace": "shop"}),
            json!({})
        ),
        "node 'n' { policy = 'read' } namespace 'shop' {   service 'a\\'b' { policy = 'write' } }"
    );
    let entry = json!({"kind": "service-resolver", "name": "web", "config_json": r#"{"Failover": {"*": {"Service": "spare"}}}"#});
    assert_eq!(
        created("consul_config_entry", entry, json!({})),
        "service 'spare' { policy = 'read' } service 'web' { policy = 'write' }"
    );
    assert_eq!(created("consul_node", json!({"name": "n", "token": "own"}), json!({})), "");
}

#[test]
fn an_ephemeral_resource_is_found_by_what_refers_to_it() {
    let user = json!({"address": "a.b", "expressions": {
        "secret": {"references": ["ephemeral.consul_acl_token.it[0].secret_id"]},
        "text": {"constant_value": {"references": ["ephemeral.consul_keys.not"]}},
    }});
    let module = json!({"module_calls": {"inner": {"module": {"resources": [user]}}}});
    let plan = json!({"format_version": "1.2", "planned_values": {}, "configuration": {"root_module": module}}).to_string();
    let policy = LeastPolicy::of(
        &Plan::parse(&plan).unwrap(),
        &RootModule::default(),
        &crate::Scope::default(),
    );
    assert_eq!(policy.unwrap().to_string(), "acl = \"write\"\n");
}

#[test]
fn a_refusal_names_its_rule() {
    let named =
        r#"Permission denied: token with AccessorID 'x' lacks permission 'agent:read' on "n1""#;
    let plain = "rpc error making call: Permission denied";
    for (line, body, text, rule) in [
        ("GET /v1/agent/self", "", named, "agent 'n1' { policy = 'read' }"),
        ("GET /v1/agent/self", "", plain, "agent_prefix '' { policy = 'read' }"),
        ("PUT /v1/kv/a%20b/c", "", plain, "key 'a b/c' { policy = 'write' }"),
        ("GET /v1/acl/tokens", "", plain, "acl = 'read'"),
        (
            "PUT /v1/config",
            r#"{"Kind": "proxy-defaults", "Name": "global"}"#,
            plain,
            "mesh = 'write'",
        ),
        (
            "DELETE /v1/config/service-intentions/db",
            "",
            plain,
            "service 'db' { policy = 'read' intentions = 'write' }",
        ),
        (
            "PUT /v1/txn",
            r#"[{"KV": {"Verb": "delete", "Key": "a"}}]"#,
            plain,
            "key 'a' { policy = 'write' }",
        ),
    ] {
        let (method, path) = line.split_once(' ').unwrap();
        let call = Call { is_write: method != "GET", path, query: &[], body: body.as_bytes() };
        let advice = crate::refusal::advise(call, text).unwrap().replace('"', "'");
        assert_eq!(advice, format!("The token needs the rule `{rule}`"));
        assert_eq!(crate::refusal::advise(call, "ACL not found"), None);
    }
}
