//! Cluster-wide settings, and what an agent says of itself.

use palisade_testkit::consul::signed;
use palisade_testkit::server::Certificates;
use palisade_testkit::{Consul, Lifecycle, Reply, assert_includes, example, wait_until};
use serde_json::json;

const AUTOPILOT: &str = "/v1/operator/autopilot/configuration";
const CA: &str = "/v1/connect/ca/configuration";

fn with_ca() -> Consul {
    let consul = Consul::start();
    wait_until("the CA is set up", || {
        consul.request("GET", "/v1/connect/ca/roots", "").body_json()["Roots"][0].is_object()
    });
    consul
}

#[test]
fn autopilot_lifecycle() {
    let consul = Consul::start();
    let project = consul.project();
    let mut settings = consul.get(AUTOPILOT);
    settings["MinQuorum"] = json!(3);
    consul.put(AUTOPILOT, &settings);
    let created =
        json!({"CleanupDeadServers": false, "ServerStabilizationTime": "1m30s", "MinQuorum": 3});
    let defaults = json!({"CleanupDeadServers": true, "MaxTrailingLogs": 250, "LastContactThreshold": "200ms"});
    settings["MaxTrailingLogs"] = json!(1);
    Lifecycle::new(&project, "consul_autopilot_config.this", |_| consul.find(AUTOPILOT))
        .create(&example("resources/consul_autopilot_config"), &created)
        .check(|state| assert_eq!(state["id"], "consul-autopilot-dc1"))
        .import("dc1")
        .update(r#"resource "consul_autopilot_config" "this" {}"#, &defaults)
        .import_by_id()
        .outside_change(|_| consul.put(AUTOPILOT, &settings))
        .destroy_keeping_object();
}

#[test]
fn certificate_authority_lifecycle() {
    let consul = with_ca();
    let project = consul.project();
    let as_map = |hours: u8| {
        format!(
            r#"resource "consul_certificate_authority" "this" {{
              connect_provider = "consul"
              config           = {{ LeafCertTTL = "{hours}h", IntermediateCertTTL = "8760h" }}
            }}"#
        )
    };
    let outside = json!({"Provider": "consul", "Config": {"LeafCertTTL": "2h", "IntermediateCertTTL": "8760h"}});
    Lifecycle::new(&project, "consul_certificate_authority.this", |_| consul.find(CA))
        .create(
            &example("resources/consul_certificate_authority"),
            &json!({"Config": {"LeafCertTTL": "24h"}}),
        )
        .import("consul-ca")
        .update(&as_map(48), &json!({"Config": {"LeafCertTTL": "48h"}}))
        .update(&as_map(36), &json!({"Config": {"LeafCertTTL": "36h"}}))
        .import("consul-ca")
        .outside_change(|_| consul.put(CA, &outside))
        .destroy_keeping_object();
}

#[test]
fn a_write_only_private_key_stays_out_of_state() {
    let consul = with_ca();
    let project = consul.project();
    let key = Certificates::generate().ca_key;
    project.write("key.pem", &key).config(
        r#"resource "consul_certificate_authority" "this" {
          connect_provider       = "consul"
          config_json            = jsonencode({ LeafCertTTL = "24h", IntermediateCertTTL = "8760h" })
          config_json_wo         = jsonencode({ PrivateKey = file("key.pem") })
          config_json_wo_version = 1
        }"#,
    );
    project.apply().assert_never_says("PRIVATE KEY");
    assert_eq!(consul.get(CA)["Config"]["PrivateKey"], key);
    project.apply().assert_changes(&[]);
    assert!(!project.state().to_string().contains("PRIVATE KEY"));
}

#[test]
fn data_sources_describe_the_agent_and_the_cluster() {
    let consul = Consul::start();
    wait_until("autopilot has judged the server", || {
        consul.request("GET", "/v1/operator/autopilot/health", "").status == 200
    });
    let project = consul.project();
    let types = ["agent_config", "agent_self", "autopilot_health"];
    project
        .config(&types.map(|name| example(&format!("data-sources/consul_{name}"))).concat())
        .apply();

    let (node, agent) = (consul.node(), &consul.get("/v1/agent/self")["Config"]);
    let config = json!({"node_name": node, "node_id": agent["NodeID"], "version": agent["Version"], "server": true});
    assert_includes(&project.attributes("data.consul_agent_config.this"), &config);
    let own = json!({
        "id": "agent-self-dc1", "name": node, "server_mode": true, "acl_default_policy": "deny",
        "dev_mode": true, "enable_update_check": false, "ports": {"dns": -1},
    });
    assert_includes(&project.attributes("data.consul_agent_self.this"), &own);
    let health = json!({"id": "autopilot-health-dc1", "healthy": true, "servers": [{"name": node, "leader": true}]});
    assert_includes(&project.attributes("data.consul_autopilot_health.this"), &health);
}

#[test]
fn an_authority_without_settings_fails_at_plan() {
    let config = r#"resource "consul_certificate_authority" "a" { connect_provider = "consul" }"#;
    Consul::start()
        .project()
        .config(config)
        .plan_fails()
        .assert_says("Give the authority's settings");
}

#[test]
fn an_unhealthy_cluster_is_reported_and_not_retried() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    let unhealthy = json!({"Healthy": false, "Servers": [{"Name": "a"}]});
    relay.script(move |request, _| {
        request.is("GET", "/v1/operator").then(|| signed(Reply::json(429, &unhealthy)))
    });
    project.config(&example("data-sources/consul_autopilot_health")).apply();
    assert_includes(
        &project.attributes("data.consul_autopilot_health.this"),
        &json!({"healthy": false, "servers": [{"name": "a"}]}),
    );
}
