//! `consul_client_config` and `decode_client_config`.

use std::net::TcpListener;
use std::process::{Child, Stdio};

use palisade_testkit::consul::{MANAGEMENT_TOKEN, real_version};
use palisade_testkit::server::Certificates;
use palisade_testkit::tools::Tool;
use palisade_testkit::{Consul, assert_includes, example, wait_until};
use serde_json::{Value, json};

const KEY: &str = "Zmlyc3QtZ29zc2lwLWtleS1vZi0zMi1ieXRlcyEhISE=";
const NEXT_KEY: &str = "b3RoZXItZ29zc2lwLWtleS1vZi0zMi1ieXRlcyEhISE=";

struct ClientAgent(Child);

impl Drop for ClientAgent {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn an_agent_joins_over_tls_from_the_generated_configuration() {
    let certificates = Certificates::for_names(&["server.dc1.consul"]);
    let files = tempfile::tempdir().unwrap();
    let file = |name: &str, text: &str| {
        std::fs::write(files.path().join(name), text).unwrap();
        files.path().join(name)
    };
    let tls = json!({
        "ca_file": file("ca", &certificates.ca),
        "cert_file": file("cert", &certificates.server),
        "key_file": file("key", &certificates.server_key),
        "verify_server_hostname": true,
    });
    let consul = Consul::options().gossip_key(KEY).config(&tls).start();
    let project = consul.project();
    let arguments = "{\nca_pem = file(\"ca.pem\")\nauto_encrypt = false\n}";
    let hcl = example("data-sources/consul_client_config").replace("{}", arguments);
    project.write("ca.pem", &certificates.ca).config(&hcl).apply().assert_never_says(KEY);
    assert_eq!(project.output("gossip_key"), KEY);

    let found = project.attributes("data.consul_client_config.this");
    let document =
        |name: &str| serde_json::from_str::<Value>(found[name].as_str().unwrap()).unwrap();
    let (helm, secret) = (document("helm_values"), document("kubernetes_secret"));
    assert_includes(&found, &json!({"datacenter": "dc1", "primary_datacenter": "dc1"}));
    assert_eq!(helm["client"]["join"], found["retry_join"]);
    for reference in [&helm["global"]["gossipEncryption"], &helm["global"]["tls"]["caCert"]] {
        assert_eq!(reference["secretName"], secret["metadata"]["name"]);
        assert!(secret["data"][reference["secretKey"].as_str().unwrap()].is_string());
    }

    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let own = json!({
        "node_name": "joiner", "data_dir": "data", "bind_addr": "127.0.0.1",
        "disable_update_check": true, "acl": {"tokens": {"agent": MANAGEMENT_TOKEN}},
        "ports": {"serf_lan": port, "http": -1, "dns": -1},
    });
    project.write("generated.json", found["agent_config"].as_str().unwrap());
    project.write("own.json", &own.to_string());
    let mut command = project.program(&Tool::Consul.path());
    command.args(["agent", "-config-file=generated.json", "-config-file=own.json"]);
    let _agent = ClientAgent(command.stdout(Stdio::null()).spawn().unwrap());
    // Gossip puts the node in the catalog; only the agent's own call adds its addresses.
    wait_until("the agent has joined and registered", || {
        consul
            .find("/v1/catalog/node/joiner")
            .is_some_and(|it| it["Node"]["TaggedAddresses"].is_object())
    });
    project.assert_no_changes();
}

#[test]
fn a_rotation_gives_the_primary_key_or_a_clear_error() {
    let consul = Consul::options().gossip_key(KEY).start();
    let project = consul.project();
    project.config(&example("data-sources/consul_client_config"));
    consul.post("/v1/operator/keyring", &json!({"Key": NEXT_KEY}));
    if real_version() < (1, 9) {
        let run = project.plan_fails();
        run.assert_says("does not say which is primary").assert_never_says(KEY);
        return;
    }
    project.apply();
    assert_eq!(project.output("gossip_key"), KEY);
    consul.put("/v1/operator/keyring", &json!({"Key": NEXT_KEY}));
    project.apply();
    assert_eq!(project.output("gossip_key"), NEXT_KEY);
}

#[test]
fn the_ephemeral_resource_stores_nothing_and_names_a_missing_right() {
    let consul = Consul::options().gossip_key(KEY).start();
    let mut project = consul.project();
    project.config(&example("ephemeral-resources/consul_client_config")).apply();
    assert!(!project.state().to_string().contains(KEY));
    for (rules, missing) in [
        (r#"operator = "write""#, r#"keyring = "read""#),
        (r#"keyring = "read""#, "agent_prefix"),
        ("keyring = \"read\"\nagent_prefix \"\" { policy = \"read\" }", "node_prefix"),
    ] {
        project.set_env("CONSUL_HTTP_TOKEN", &consul.token_with(rules));
        project.plan_fails().assert_says(missing);
    }
}

#[test]
fn a_cluster_without_encryption_is_said_plainly_and_the_function_needs_none() {
    let consul = Consul::start();
    let project = consul.project();
    project.config(&example("data-sources/consul_client_config"));
    project.plan_fails().assert_says("encryption is off");

    project.config(&example("functions/decode_client_config")).apply();
    assert_eq!(project.output("gossip_key"), "ZXhhbXBsZS1rZXktMTZieQ==");
    assert_eq!(project.output("retry_join"), json!(["10.0.0.1", "10.0.0.2"]));
}
