use palisade_model::Json;
use serde_json::json;

use super::canonical::{KeyFault, sendable};
use super::echo::contains_sent;
use super::spelling::respell;
use super::{Tenancy, canonical, presentable};
use crate::{Placement, Scope};

const RECORDINGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../testkit/tests/recordings");

fn tidy(kind: &str, entry: &Json) -> Json {
    canonical(kind, &Tenancy::new(&Scope::default()), entry)
}

fn community() -> Placement {
    Placement::shown_as(&Scope::default())
}

fn enterprise(namespace: &str) -> Placement {
    Placement::shown_as(&Scope { namespace: namespace.into(), partition: "default".into() })
}

/// The writes in the recordings of a real server that it accepted, and that were read back at once.
fn recorded_writes() -> Vec<(String, Json, Json)> {
    let mut writes = Vec::new();
    let files = ["1.10.9", "1.16.4"]
        .iter()
        .flat_map(|version| std::fs::read_dir(format!("{RECORDINGS}/{version}")).unwrap());
    for file in files.map(|file| file.unwrap().path()) {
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
        // Consul encodes base64 text a second time, which is why `bytes_to_send` never sends it.
        let sends_base64 = sent.to_string().contains(r#""InlineBytes":""#);
        if sends_base64 {
            continue;
        }
        let has_negative_timeout = sent.to_string().contains("TimeoutMs\":-");
        let (sent, echo) = (tidy(&kind, &sent), tidy(&kind, &echo));
        assert!(contains_sent(&kind, &sent, &echo), "{sent} came back as {echo}");
        assert!(sent == echo || has_negative_timeout, "{sent} came back as {echo}");
        assert_eq!(tidy(&kind, &echo), echo);
    }
}

#[test]
fn a_change_to_any_value_is_seen() {
    fn leaves(json: &Json, at: String, found: &mut Vec<String>) {
        match json {
            Json::Object(map) => {
                for (key, it) in map {
                    leaves(it, format!("{at}/{key}"), found);
                }
            }
            Json::Array(list) => {
                for (i, it) in list.iter().enumerate() {
                    leaves(it, format!("{at}/{i}"), found);
                }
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
fn an_omitted_namespace_means_what_consul_fills_in() {
    let rows = [
        ("service-intentions", "shop", "Sources", json!({"Name": "a"}), "shop"),
        ("service-intentions", "*", "Sources", json!({"Name": "*"}), "default"),
        ("service-intentions", "shop", "Sources", json!({"Name": "a", "peer": "us"}), "default"),
        (
            "service-intentions",
            "shop",
            "Sources",
            json!({"Name": "a", "SamenessGroup": "g"}),
            "default",
        ),
        ("exported-services", "shop", "Services", json!({"Name": "a"}), "default"),
        ("terminating-gateway", "shop", "Services", json!({"Name": "a"}), "shop"),
    ];
    for (kind, home, list, part, implied) in rows {
        let placement = enterprise(home);
        let omitted = canonical(kind, &placement.tenancy, &json!({list: [part]}));
        for namespace in ["shop", "default", "*"] {
            let mut entry = json!({list: [part]});
            entry[list][0]["Namespace"] = namespace.into();
            let is_same = canonical(kind, &placement.tenancy, &entry) == omitted;
            assert_eq!(is_same, namespace == implied, "{entry} in {home}");
            assert_eq!(sendable(kind, &placement, &entry).0[list][0]["Namespace"], namespace);
        }
    }
}

#[test]
fn the_community_edition_is_not_sent_default() {
    let entry = json!({"Sources": [{"Name": "a", "Namespace": "default", "Partition": "default"}]});
    let (body, _) = sendable("service-intentions", &community(), &entry);
    assert_eq!(body, json!({"Sources": [{"Name": "a"}]}));
    assert_eq!(sendable("service-intentions", &enterprise("default"), &entry).0, entry);
}

#[test]
fn an_answer_with_keys_in_another_case_is_respelt() {
    let mut answer = json!({"name": "db", "modifyindex": 7, "meta": {"team": "a"}, "later": 1,
        "SOURCES": [{"name": "a", "legacyid": "x", "permissions": [{"http": {"methods": ["GET"]}}]}]});
    respell("service-intentions", &mut answer);
    let source =
        json!({"Name": "a", "LegacyID": "x", "Permissions": [{"HTTP": {"Methods": ["GET"]}}]});
    let usual = json!({"Name": "db", "ModifyIndex": 7, "Meta": {"team": "a"}, "later": 1, "Sources": [source]});
    assert_eq!(answer, usual);
}

#[test]
fn kinds_and_keys_of_later_versions_are_known() {
    let listener =
        json!({"Port": 1, "MaxRequestHeadersKB": 96, "TLS": {"SDS": {"ClusterName": "a"}}});
    let entries = [
        ("service-defaults", json!({"MaxRequestHeadersKB": 96})),
        (
            "api-gateway",
            json!({"TLS": {"Enabled": false}, "FrontendTLS": {"A": [1]},
            "Defaults": {"MaxConnections": 0}, "ExtAuthz": {"Enabled": true}, "Listeners": [listener]}),
        ),
        (
            "terminating-gateway",
            json!({"CredentialInjection": {"A": 1}, "Services": [{"Credential": {"B": 2}}]}),
        ),
        (
            "control-plane-request-limit",
            json!({"Mode": "enforcing", "ReadRate": 0.5, "KV": {"WriteRate": 2}}),
        ),
        (
            "rate-limit",
            json!({"Config": {"ReadRate": 0, "Priority": true, "ExcludeEndpoints": ["A.B"]}}),
        ),
    ];
    for (kind, entry) in entries {
        assert_eq!(sendable(kind, &community(), &entry), (entry.clone(), vec![]));
        assert_eq!(tidy(kind, &entry), entry);
    }
    let answer = json!({"config": {"ReadRate": 5, "WriteRate": null, "priority": false, "exclude_endpoints": null}});
    assert_eq!(tidy("rate-limit", &answer), json!({"Config": {"ReadRate": 5}}));
}

#[test]
fn every_name_of_a_consumers_peer_means_the_same() {
    let entry = |key: &str| json!({"Services": [{"Name": "a", "Consumers": [{key: "us"}]}]});
    for key in ["peer_name", "PeerName"] {
        assert_eq!(tidy("exported-services", &entry(key)), entry("Peer"));
        assert_eq!(sendable("exported-services", &community(), &entry(key)).0, entry("peer_name"));
    }
}

#[test]
fn bytes_are_sent_as_they_are_and_compared_in_base64() {
    let entry = |bytes: Json| {
        let cluster = json!({"TLSCertificates": {"TrustedCA": {"InlineBytes": bytes}}});
        json!({"JSONWebKeySet": {"Remote": {"JWKSCluster": cluster}}})
    };
    let rows = [
        (json!("-PEM-"), json!("-PEM-"), "LVBFTS0="),
        (json!("LVBF\nTS0="), json!("-PEM-"), "LVBFTS0="),
        (json!("/w=="), json!([255]), "/w=="),
    ];
    for (written, sent, echo) in rows {
        assert_eq!(sendable("jwt-provider", &community(), &entry(written.clone())).0, entry(sent));
        assert_eq!(tidy("jwt-provider", &entry(written)), entry(echo.into()));
    }
}

#[test]
fn a_list_of_one_in_an_extensions_arguments_is_presented_as_a_list() {
    let entry =
        json!({"EnvoyExtensions": [{"Arguments": {"Config": {"Headers": [{"Exact": "a"}]}}}]});
    assert_eq!(presentable("service-defaults", &community().tenancy, &entry), entry);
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
        assert!(!contains_sent("service-intentions", &sent, &echo));
    }
}

#[test]
fn nulls_never_reach_the_server() {
    let entry = json!({"config": [{"a": null, "b": {"c": null}, "d": [1, null]}], "mesh_gateway": {"mod": "x"}});
    let (body, findings) = sendable("proxy-defaults", &community(), &entry);
    assert_eq!(body["Config"], json!({"b": {}, "d": [1, null]}));
    let misspelt = KeyFault::Misspelt { path: "mesh_gateway.mod".into(), meant: "Mode" };
    assert_eq!(findings, [KeyFault::NullInList { path: "config.d.1".into() }, misspelt]);
}

#[test]
fn every_kind_has_an_example() {
    let examples =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/resources/consul_config_entry");
    for (kind, _) in super::shapes::KINDS {
        let file =
            if *kind == "service-defaults" { "main.tf".into() } else { format!("more/{kind}.tf") };
        let example = std::fs::read_to_string(format!("{examples}/{file}")).unwrap();
        assert!(example.contains(&format!("kind = \"{kind}\"")), "{kind}");
    }
}
