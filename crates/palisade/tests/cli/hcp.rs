//! The HCP provider, through real Terraform against the simulator.

use palisade_testkit::hcp::{GOSSIP_KEY, Hcp, PROJECT};
use palisade_testkit::{Lifecycle, example};
use serde_json::json;

const CLUSTER: &str = "hcp_consul_cluster.main";

fn cluster_with(arguments: &str) -> String {
    let tier = r#"tier       = "development""#;
    example("resources/hcp_consul_cluster").replace(tier, &format!("{tier}\n{arguments}"))
}

#[test]
fn a_network_lives_its_life() {
    let hcp = Hcp::start();
    let project = hcp.project().env("HCP_PROJECT_ID", PROJECT);
    Lifecycle::new(&project, "hcp_hvn.main", |_| hcp.cloud().objects.get("networks/main").cloned())
        .create(&example("resources/hcp_hvn"), &json!({"state": "STABLE"}))
        .import("main")
        .outside_delete(|_| hcp.cloud().objects.clear())
        .check(|_| {
            project.config(&example("data-sources/hcp_hvn")).apply();
            assert_eq!(project.attributes("data.hcp_hvn.main")["cidr_block"], "172.25.16.0/20");
        })
        .destroy();
}

#[test]
fn the_gossip_key_reaches_another_resource_in_the_same_apply() {
    let hcp = Hcp::start();
    hcp.cloud().brief_logins = true;
    let project = hcp.project();
    let grown = "size = \"small\"\nmin_consul_version = \"1.18.0\"\nip_allowlist { address = \"192.0.2.0/24\" }";
    Lifecycle::new(&project, CLUSTER, |_| hcp.cloud().objects.get("clusters/Payments").cloned())
        .create(&cluster_with(""), &json!({"config": {"network_config": {"private": true}}}))
        .check(|state| {
            let passed = json!({"datacenter": "payments", "gossip_key": GOSSIP_KEY});
            assert_eq!(project.attributes("terraform_data.client")["input"]["value"], passed);
            assert_eq!(state["consul_root_token_secret_id"], hcp.cloud().root_tokens["Payments"]);
        })
        .import(&format!("{PROJECT}:Payments"))
        .update(
            &cluster_with(grown),
            &json!({"consul_version": "v1.18.2", "config": {"capacity_config": {"size": "SMALL"}}}),
        )
        .update(&cluster_with(""), &json!({"config": {"network_config": {"ip_allowlist": []}}}))
        .update(&cluster_with("timeouts { create = \"1h\" }"), &json!({"state": "RUNNING"}))
        .replace(
            &cluster_with("public_endpoint = true\nconnect_enabled = false"),
            &json!({"state": "RUNNING"}),
        )
        .check(|state| {
            assert_eq!(state["consul_public_endpoint_url"], "https://Payments.public.example")
        })
        .destroy();
}

#[test]
fn a_root_token_is_voided_when_destroyed() {
    let hcp = Hcp::start();
    let project = hcp.project();
    project.config(&example("resources/hcp_consul_cluster_root_token")).apply();
    project.assert_no_changes();
    let secret = project.attributes("hcp_consul_cluster_root_token.main")["secret_id"].clone();
    assert_eq!(secret, hcp.cloud().root_tokens["Payments"]);

    project.config(&example("data-sources/hcp_consul_cluster")).apply();
    assert_ne!(secret, hcp.cloud().root_tokens["Payments"]);
    let found = project.attributes("data.hcp_consul_cluster.main");
    assert_eq!(found["consul_gossip_encryption_key"], GOSSIP_KEY);
}

#[test]
fn a_cluster_that_does_not_come_up_is_reported_and_replaced() {
    let hcp = Hcp::start();
    let project = hcp.project();
    project.config(&example("resources/hcp_hvn")).apply();

    hcp.cloud().stalls = true;
    project
        .config(&cluster_with("timeouts { create = \"300ms\" }"))
        .apply_fails()
        .assert_says("not done after 300ms");
    hcp.cloud().stalls = false;

    // The next run finds that the build has failed, and starts another.
    hcp.cloud().failure = Some("out of capacity".into());
    project.config(&cluster_with("")).run(&["apply", "-refresh-only", "-auto-approve"]);
    project.apply_fails().assert_says("out of capacity");
    hcp.cloud().failure = None;

    hcp.cloud().client_config = Some(format!("encrypt = {GOSSIP_KEY}"));
    project.apply_fails().assert_says("not base64 of JSON").assert_never_says(GOSSIP_KEY);
    let kept = project.attributes(CLUSTER)["consul_root_token_secret_id"].clone();
    assert_eq!(kept, hcp.cloud().root_tokens["Payments"]);

    hcp.cloud().client_config = None;
    project.apply().assert_says("A failed create was finished");
    project.assert_no_changes();
}

#[test]
fn a_wrong_secret_is_named_but_not_shown() {
    let hcp = Hcp::start();
    let project = hcp.project().env("HCP_CLIENT_SECRET", "a-wrong-secret");
    let run = project.config(&example("resources/hcp_hvn")).apply_fails();
    run.assert_says("log in to HCP").assert_never_says("a-wrong-secret");
}
