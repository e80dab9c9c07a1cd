//! Sources in namespaces and peers, against the stand-in for Consul Enterprise.

use palisade_testkit::{Action, Consul};
use serde_json::json;

use super::{allow, entry};

/// Every intention, as `[peer/]namespace/source => namespace/destination`.
fn paths(consul: &Consul) -> Vec<String> {
    let all = consul.get("/v1/connect/intentions?ns=*");
    let path = |it: &serde_json::Value| {
        let parts = ["SourcePeer", "SourceNS", "SourceName"].map(|key| it[key].as_str());
        let source: Vec<_> = parts.into_iter().flatten().collect();
        let text = |key: &str| it[key].as_str().unwrap();
        format!("{} => {}/{}", source.join("/"), text("DestinationNS"), text("DestinationName"))
    };
    let mut paths: Vec<_> = all.as_array().unwrap().iter().map(path).collect();
    paths.sort();
    paths
}

fn grant(label: &str, destination: &str, more: &str) -> String {
    allow("web", destination)
        .replacen("\"web\"", &format!("\"{label}\""), 1)
        .replace('}', &format!("{more}\n}}"))
}

#[test]
fn sources_of_one_name_stay_apart_and_a_destroy_takes_them_all() {
    let consul = Consul::enterprise(&["billing"]);
    let project = consul.project().env("CONSUL_HTTP_TOKEN", &consul.token_in("billing"));
    let hcl = [
        grant("local", "db", ""),
        grant("outsider", "db", "source_namespace = \"default\""),
        grant("peer", "db", "source_peer = \"us\""),
        grant("peers_billing", "db", "source_peer = \"us\"\nsource_namespace = \"billing\""),
        grant("elsewhere", "db", "destination_namespace = \"default\""),
        grant("anywhere", "*", "destination_namespace = \"*\""),
    ]
    .concat();
    project.config(&hcl).apply();
    project.assert_no_changes();
    let expected = [
        "billing/web => billing/db",
        "default/web => */*",
        "default/web => billing/db",
        "default/web => default/db",
        "us/billing/web => billing/db",
        "us/default/web => billing/db",
    ];
    assert_eq!(paths(&consul), expected);
    project.destroy();
    assert_eq!(paths(&consul), [""; 0]);
}

#[test]
fn only_another_place_replaces_an_entry() {
    let consul = Consul::enterprise(&["billing"]);
    let provider = "provider \"consul\" { namespace = \"billing\" }\n";
    let hcl = |namespace: &str| {
        let defaults = entry("web", "service-defaults", "web", r#"{ Protocol = "http" }"#);
        provider.to_owned() + &defaults.replace("kind ", &format!("namespace = {namespace}\nkind "))
    };
    let (project, address) = (consul.project(), "consul_config_entry.web");
    let protocol = |namespace| {
        let entry = consul.find(&format!("/v1/config/service-defaults/web?ns={namespace}"));
        entry.map(|entry| entry["Protocol"].clone())
    };
    project.config(&hcl("null")).apply();
    assert_eq!((protocol("billing"), protocol("default")), (Some(json!("http")), None));
    project.config(&hcl("\"default\"")).apply().assert_changes(&[(address, Action::Replace)]);
    assert_eq!((protocol("billing"), protocol("default")), (None, Some(json!("http"))));
    project.config(&hcl("null")).apply().assert_changes(&[(address, Action::Replace)]);
    project.config(&hcl("\"billing\"")).apply().assert_changes(&[(address, Action::Update)]);
    project.assert_no_changes();
}
