use palisade_model::Json;
use serde_json::json;

use super::canonical::{Finding, sendable};
use super::echo::holds;
use super::{Tenancy, canonical};
use crate::Scope;

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../testkit/tests/recordings");

fn tidy(kind: &str, entry: &Json) -> Json {
    canonical(kind, &Tenancy::new(&Scope::default()), entry)
}

/// Each accepted write in the recordings of a real server that is read back at once.
fn recorded_writes() -> Vec<(String, Json, Json)> {
    let mut writes = Vec::new();
    for file in std::fs::read_dir(RECORDINGS).unwrap().map(|file| file.unwrap().path()) {
        let text = std::fs::read_to_string(&file).unwrap();
        let lines: Vec<Json> = text.lines().filter_map(|line| line.parse().ok()).collect();
        for [put, get] in lines.array_windows() {
            let (sent, echo) = (&put["request"], &get["response"]);
            let same_entry = sent["Kind"].is_string()
                && sent["Kind"] == echo["Kind"]
                && sent["Name"] == echo["Name"];
            if put["path"] == "/v1/config" && put["response"] == true && same_entry {
                writes.push((
                    sent["Kind"].as_str().unwrap().to_owned(),
                    sent.clone(),
                    echo.clone(),
                ));
            }
        }
    }
    assert!(writes.len() >= 20, "only {} writes", writes.len());
    writes
}

#[test]
fn what_a_real_server_echoes_means_what_was_sent() {
    for (kind, sent, echo) in recorded_writes() {
        let has_negative_timeout = sent.to_string().contains("TimeoutMs\":-");
        let (sent, echo) = (tidy(&kind, &sent), tidy(&kind, &echo));
        assert!(holds(&kind, &sent, &echo), "{sent} came back as {echo}");
        assert!(sent == echo || has_negative_timeout, "{sent} came back as {echo}");
        assert_eq!(tidy(&kind, &echo), echo);
    }
}

#[test]
fn a_change_to_any_value_is_seen() {
    fn leaves(json: &Json, at: String, found: &mut Vec<String>) {
        match json {
            Json::Object(map) => {
                map.iter().for_each(|(key, it)| leaves(it, format!("{at}/{key}"), found))
            }
            Json::Array(list) => {
                (0..).zip(list).for_each(|(i, it)| leaves(it, format!("{at}/{i}"), found))
            }
            _ => found.push(at),
        }
    }
    for (kind, _, echo) in recorded_writes() {
        let (before, mut paths) = (tidy(&kind, &echo), Vec::new());
        leaves(&before, String::new(), &mut paths);
        for path in paths {
            let mut changed = before.clone();
            let Some(leaf) = changed.pointer_mut(&path) else { continue };
            *leaf = match &*leaf {
                Json::Bool(flag) => json!(!flag),
                Json::Number(number) => json!(number.as_f64().unwrap() + 1.0),
                other => json!(format!("1{}", other.as_str().unwrap())),
            };
            assert_ne!(tidy(&kind, &changed), before, "{kind} {path}");
        }
    }
}

#[test]
fn parts_inherit_the_namespace_of_their_entry() {
    let tenancy = Tenancy { namespace: "shop".into(), partition: "eu".into() };
    let source =
        |namespace| json!({"Sources": [{"Name": "a", "Namespace": namespace, "Partition": "eu"}]});
    let tidy = |entry| canonical("service-intentions", &tenancy, &entry);
    assert_eq!(tidy(source("shop")), json!({"Sources": [{"Name": "a"}]}));
    assert_ne!(tidy(source("default")), tidy(source("shop")));
}

#[test]
fn zero_values_of_unknown_kinds_and_keys_are_kept() {
    let entry =
        json!({"Kind": "future", "Mode": "", "Limits": {"On": false, "Rate": 0, "Gone": null}});
    assert_eq!(tidy("future", &entry), json!({"Mode": "", "Limits": {"On": false, "Rate": 0}}));
    assert_eq!(
        tidy("mesh", &json!({"Future": false, "Filler": {"A": {}}})),
        json!({"Future": false})
    );
}

#[test]
fn a_dropped_or_altered_value_is_not_held() {
    let sent = json!({"Sources": [{"Name": "a", "Permissions": [{"HTTP": {"PathPrefix": "/a"}}]}]});
    for http in [json!({}), json!({"PathPrefix": "/A"})] {
        let echo = json!({"Sources": [{"Name": "a", "Permissions": [{"HTTP": http}]}]});
        assert!(!holds("service-intentions", &sent, &echo));
    }
}

#[test]
fn nulls_never_reach_the_server() {
    let entry = json!({"config": [{"a": null, "b": {"c": null}, "d": [1, null]}], "mesh_gateway": {"mod": "x"}});
    let (body, findings) = sendable("proxy-defaults", &Tenancy::new(&Scope::default()), &entry);
    assert_eq!(body["Config"], json!({"b": {}, "d": [1, null]}));
    let misspelt = Finding::Misspelt { path: "mesh_gateway.mod".into(), meant: "Mode" };
    assert_eq!(findings, [Finding::NullInList { path: "config.d.1".into() }, misspelt]);
}
