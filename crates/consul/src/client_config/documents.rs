//! The generated configurations.

use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_model::Json;
use serde_json::json;

use super::{ClientConfig, Cluster};

const GOSSIP_KEY: &str = "gossipEncryptionKey";
const CA_KEY: &str = "caCert";

pub(super) fn agent(wanted: &ClientConfig, cluster: &Cluster) -> Json {
    // Later versions of Consul moved these settings.
    let setting = |places: &[&str]| places.iter().find_map(|at| cluster.settings.pointer(at));
    let mut config = json!({
        "server": false,
        "datacenter": cluster.datacenter,
        "primary_datacenter": cluster.primary_datacenter,
        "encrypt": cluster.gossip_key,
        "retry_join": cluster.servers,
    });
    if setting(&["/ACLsEnabled"]) == Some(&Json::Bool(true)) {
        let default = setting(&["/ACLDefaultPolicy", "/ACLResolverSettings/ACLDefaultPolicy"]);
        let down = setting(&["/ACLDownPolicy", "/ACLResolverSettings/ACLDownPolicy"]);
        config["acl"] = json!({
            "enabled": true,
            "default_policy": default.and_then(Json::as_str).unwrap_or("deny"),
            "down_policy": down.and_then(Json::as_str).unwrap_or("extend-cache"),
        });
    }
    if wanted.ca_pem.is_some() {
        let verifies = setting(&["/VerifyServerHostname", "/TLS/InternalRPC/VerifyServerHostname"]);
        config["ca_file"] = wanted.ca_file.as_deref().unwrap_or("ca.pem").into();
        config["verify_outgoing"] = true.into();
        config["verify_server_hostname"] = verifies.and_then(Json::as_bool).unwrap_or(true).into();
        config["auto_encrypt"] = json!({"tls": wanted.auto_encrypt.unwrap_or(true)});
    }
    config
}

pub(super) fn helm_values(wanted: &ClientConfig, cluster: &Cluster) -> Json {
    let from_secret = |key| json!({"secretName": secret_name(wanted), "secretKey": key});
    let hosts: Vec<_> = cluster.servers.iter().map(|server| server.ip()).collect();
    let tls = match wanted.ca_pem {
        Some(_) => json!({
            "enabled": true,
            "enableAutoEncrypt": wanted.auto_encrypt.unwrap_or(true),
            "caCert": from_secret(CA_KEY),
        }),
        None => json!({"enabled": false}),
    };
    json!({
        "global": {
            "enabled": false,
            "name": "consul",
            "datacenter": cluster.datacenter,
            "gossipEncryption": from_secret(GOSSIP_KEY),
            "tls": tls,
        },
        "externalServers": {"enabled": true, "hosts": hosts},
        "client": {"enabled": true, "join": cluster.servers},
    })
}

pub(super) fn secret(wanted: &ClientConfig, cluster: &Cluster) -> Json {
    let ca = wanted.ca_pem.as_deref().map(|pem| (CA_KEY, pem.trim_start_matches('\u{feff}')));
    let entries = [(GOSSIP_KEY, cluster.gossip_key.as_str())].into_iter().chain(ca);
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": secret_name(wanted)},
        "type": "Opaque",
        "data": entries.map(|(key, text)| (key, BASE64_STANDARD.encode(text))).collect::<Json>(),
    })
}

fn secret_name(wanted: &ClientConfig) -> &str {
    wanted.secret_name.as_deref().unwrap_or("consul-client")
}
