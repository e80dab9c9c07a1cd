//! The traffic file, and how its sources add up.

use serde_json::{Value, json};

use super::*;

fn file(system: &str, sources: &[(&str, Value)]) -> anyhow::Result<Evidence> {
    let source = |(kind, calls): &(&str, Value)| json!({"system": system, "kind": kind, "name": kind, "calls": calls});
    Evidence::parse(
        &json!({"version": 1, "sources": Vec::from_iter(sources.iter().map(source))}).to_string(),
    )
}

fn counts(evidence: &Evidence) -> Vec<(String, u64)> {
    let merged = seen::merge(&evidence.sources_of(Platform::Consul));
    merged.iter().map(|it| (it.call.request(), it.count())).collect()
}

#[test]
fn a_call_that_several_kinds_of_source_hold_is_counted_once() {
    let get = |result: &str| json!({"from": "a", "to": "b", "method": "get", "path": "/x?key=1", "result": result, "count": 50});
    let sources = |metered: u64| {
        [
            ("declared", json!([{"from": "a", "to": "b"}])),
            ("log", json!([get("passed"), get("unknown")])),
            ("log", json!([get("passed")])),
            ("metrics", json!([{"from": "a", "to": "b", "count": metered}])),
        ]
    };
    let mut evidence = file("consul", &sources(104)).unwrap();
    evidence.merge(file("consul", &sources(104)).unwrap());
    assert_eq!(counts(&evidence), [("GET /x".into(), 100)]);
    let beyond_the_logs = file("consul", &sources(400)).unwrap();
    assert_eq!(counts(&beyond_the_logs), [(String::new(), 300), ("GET /x".into(), 100)]);
}

#[test]
fn a_bad_call_is_refused_with_its_place() {
    for (system, call, words) in [
        ("consul", json!({"from": "*", "to": "b"}), "call 1 of \"log\": \"*\" is not the name"),
        ("consul", json!({"from": "a", "to": "b", "path": "x"}), "starts with /"),
        ("consul", json!({"from": "a", "to": "b", "reslt": "refused"}), "unknown field `reslt`"),
        ("illumio", json!({"from": "a", "to": "b"}), "needs a `protocol`"),
        ("illumio", json!({"from": "a", "to": "b", "protocol": "TCP"}), "needs a `port`"),
    ] {
        let error = format!("{:#}", file(system, &[("log", json!([call]))]).unwrap_err());
        assert!(error.contains(words), "{error}");
    }
}
