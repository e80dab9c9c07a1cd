//! What Consul refuses in the kinds that came after 1.10.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{Release, has, items, text};

pub(super) fn check(entry: &Value, release: Release) -> Result<()> {
    let is_enterprise = release == Release::Enterprise;
    match text(entry, "Kind") {
        "exported-services" => {
            ensure!(
                is_enterprise || entry["Name"] == "default",
                "exported-services Name must be \"default\""
            );
            for (index, service) in items(entry, "Services").iter().enumerate() {
                ensure!(
                    has(service, "Consumers"),
                    "Services[{index}]: must have at least one consumer"
                );
            }
        }
        "sameness-group" => {
            ensure!(is_enterprise, "sameness-groups are an enterprise-only feature")
        }
        "api-gateway" => {
            ensure!(has(entry, "Listeners"), "api gateway must have at least one listener");
        }
        "tcp-route" => ensure!(
            items(entry, "Services").len() <= 1,
            "tcp-route currently only supports one service"
        ),
        "inline-certificate" => ensure!(
            text(entry, "PrivateKey").contains("-----BEGIN"),
            "failed to parse private key PEM"
        ),
        "jwt-provider" => ensure!(has(entry, "JSONWebKeySet"), "JSONWebKeySet is required"),
        _ => {}
    }
    Ok(())
}
