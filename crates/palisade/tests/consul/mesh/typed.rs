//! The five typed entries.

use palisade_testkit::{Action, Consul, Lifecycle, example};
use serde_json::{Value, json};

use super::edit_entry;

/// Applies the example, then the example with `from` replaced by `to`.
fn lifecycle(kind: &str, created: &Value, (from, to): (&str, &str), updated: &Value) {
    let consul = Consul::modern();
    let project = consul.project();
    let (name, path) =
        (format!("consul_config_entry_service_{kind}"), format!("/v1/config/service-{kind}/web"));
    let hcl = example(&format!("resources/{name}"));
    Lifecycle::new(&project, &format!("{name}.web"), |_| consul.find(&path))
        .create(&hcl, created)
        .import("web")
        .update(&hcl.replace(from, to), updated)
        .outside_change(|_| {
            edit_entry(&consul, &path, |it| it["Meta"] = json!({"added": "outside"}))
        })
        .outside_delete(|_| consul.delete(&path))
        .destroy();
}

#[test]
fn defaults() {
    let upstream = |limit| {
        let health = json!({"Interval": 90_000_000_000_u64, "MaxFailures": 3});
        json!({"UpstreamConfig": {"Defaults": {"Limits": {"MaxConnections": limit}, "PassiveHealthCheck": health}}})
    };
    lifecycle("defaults", &upstream(64), ("= 64", "= 0"), &upstream(0));
}

#[test]
fn resolver() {
    let created = json!({"ConnectTimeout": "1m30s", "Failover": {"*": {"Service": "web-standby"}},
        "Subsets": {"stable": {"Filter": "Service.Meta.track == stable"}}});
    let balancer = "load_balancer {\npolicy = \"ring_hash\"\nhash_policies {\nfield = \"cookie\"\n\
        field_value = \"id\"\ncookie_config { ttl = \"60s\" }\n}\n}\nfailover {";
    let updated =
        json!({"LoadBalancer": {"HashPolicies": [{"CookieConfig": {"TTL": 60_000_000_000_u64}}]}});
    lifecycle("resolver", &created, ("failover {", balancer), &updated);
}

#[test]
fn router() {
    let route = |http| json!({"Routes": [{"Match": {"HTTP": http}, "Destination": {"RequestTimeout": "2m0s"}}]});
    let (created, updated) =
        (route(json!({"PathPrefix": "/reports"})), route(json!({"PathRegex": "/reports"})));
    lifecycle("router", &created, ("path_prefix", "path_regex"), &updated);
}

#[test]
fn splitter() {
    let splits = |name| json!({"Splits": [{"Weight": 66.67}, {"Weight": 33.33, "Service": name}]});
    lifecycle("splitter", &splits("web-next"), ("web-next", "web-new"), &splits("web-new"));
}

#[test]
fn intentions() {
    let sources = |path: &str| {
        let http = json!({path: "/prices", "Methods": ["GET"], "Header": [{"Name": "x-shift", "Exact": "day"}]});
        json!({"Sources": [{"Name": "till", "Permissions": [{"HTTP": http}]}, {"Name": "*", "Action": "deny"}]})
    };
    lifecycle(
        "intentions",
        &sources("PathPrefix"),
        ("path_prefix", "path_regex"),
        &sources("PathRegex"),
    );
}

#[test]
fn a_setting_with_no_argument_is_drift() {
    let consul = Consul::modern();
    let (project, path) = (consul.project(), "/v1/config/service-defaults/web");
    project.config(&example("resources/consul_config_entry_service_defaults")).apply();
    edit_entry(&consul, path, |it| {
        it["UpstreamConfig"]["Defaults"]["EnvoyClusterJSON"] = "{}".into()
    });
    (project.apply())
        .assert_changes(&[("consul_config_entry_service_defaults.web", Action::Update)])
        .assert_says("EnvoyClusterJSON");
    assert!(!consul.get(path).to_string().contains("EnvoyClusterJSON"));
    project.assert_no_changes();
}
