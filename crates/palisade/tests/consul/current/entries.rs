use palisade_testkit::server::Certificates;
use palisade_testkit::{Consul, Lifecycle};
use serde_json::{Value, json};

use super::entry;

/// Each of `created` and `updated` is what the user writes, and what Consul then holds.
fn lifecycle(consul: &Consul, kind: &str, name: &str, created: [Value; 2], updated: [Value; 2]) {
    let (project, path) = (consul.project(), format!("/v1/config/{kind}/{name}"));
    Lifecycle::new(&project, &format!("consul_config_entry.{kind}"), |_| consul.find(&path))
        .ignoring(&["Status"])
        .create(&entry(kind, name, &created[0]), &created[1])
        .update(&entry(kind, name, &updated[0]), &updated[1])
        .import(&format!("{kind}/{name}"))
        .outside_change(|_| {
            let mut changed = consul.get(&path);
            changed["Meta"] = json!({"edited": "by hand"});
            changed.as_object_mut().unwrap().remove("Status");
            consul.put("/v1/config", &changed)
        })
        .outside_delete(|_| consul.delete(&path))
        .destroy();
}

#[test]
fn exported_services_lifecycle() {
    let exports = |name: &str, key: &str, peer: &str| json!({"Services": [{"Name": name, "Consumers": [{key: peer}]}]});
    lifecycle(
        &Consul::current(),
        "exported-services",
        "default",
        [exports("ledger", "Peer", "west"), exports("ledger", "Peer", "west")],
        [exports("*", "peer_name", "south"), exports("*", "Peer", "south")],
    );
}

#[test]
fn inline_certificate_lifecycle() {
    let pair = || {
        let Certificates { server, server_key, .. } = Certificates::for_names(&["shop.test"]);
        [(); 2].map(|()| json!({"Certificate": server, "PrivateKey": server_key}))
    };
    lifecycle(&Consul::current(), "inline-certificate", "shop", pair(), pair());
}

#[test]
fn api_gateway_lifecycle() {
    let listener = |fields: Value| json!({"Listeners": [fields]});
    let secured = json!({"Certificates": [{"Name": "shop"}], "MinVersion": "TLSv1_2"});
    lifecycle(
        &Consul::current(),
        "api-gateway",
        "edge",
        [
            listener(json!({"Name": "web", "Port": 8080, "Protocol": "HTTP"})),
            listener(json!({"Port": 8080, "Protocol": "http"})),
        ],
        [
            listener(json!({"Name": "web", "Port": 8443, "Protocol": "http", "TLS": secured})),
            listener(
                json!({"Port": 8443, "TLS": {"Certificates": [{"Kind": "inline-certificate"}]}}),
            ),
        ],
    );
}

#[test]
fn route_lifecycles() {
    let consul = Consul::current();
    let listeners = json!([
        {"Name": "web", "Port": 8080, "Protocol": "http"},
        {"Name": "db", "Port": 5432, "Protocol": "tcp"},
    ]);
    consul
        .put("/v1/config", &json!({"Kind": "api-gateway", "Name": "edge", "Listeners": listeners}));
    consul.put(
        "/v1/config",
        &json!({"Kind": "service-defaults", "Name": "shop", "Protocol": "http"}),
    );
    let parent = |section| json!([{"Name": "edge", "SectionName": section}]);
    let http = |rule: Value| json!({"Parents": parent("web"), "Rules": [rule]});
    lifecycle(
        &consul,
        "http-route",
        "shop",
        [http(json!({"Services": [{"Name": "shop"}]})), http(json!({"Services": [{"Weight": 1}]}))],
        [
            http(
                json!({"Matches": [{"Method": "get"}], "Services": [{"Name": "shop", "Weight": 3}]}),
            ),
            http(json!({"Matches": [{"Method": "GET", "Path": {"Value": "/"}}]})),
        ],
    );
    let tcp =
        |name| [(); 2].map(|()| json!({"Parents": parent("db"), "Services": [{"Name": name}]}));
    lifecycle(&consul, "tcp-route", "db", tcp("db"), tcp("replica"));
}

#[test]
fn jwt_provider_lifecycle() {
    let local =
        json!({"Issuer": "login", "JSONWebKeySet": {"Local": {"JWKS": "eyJrZXlzIjpbXX0="}}});
    let remote = |cache: Value| {
        let cluster = json!({"TLSCertificates": {"TrustedCA": {"InlineBytes": "Y2E="}}});
        let keys =
            json!({"URI": "https://login.test", "CacheDuration": cache, "JWKSCluster": cluster});
        json!({"JSONWebKeySet": {"Remote": keys}})
    };
    lifecycle(
        &Consul::current(),
        "jwt-provider",
        "login",
        [local, json!({"Issuer": "login", "ClockSkewSeconds": 30})],
        [remote(json!("5m")), remote(json!(300_000_000_000_u64))],
    );
}
