//! What came after Consul 1.10: on real servers where they are new enough, else simulated.

mod client_agent;
mod entries;
mod newest;
mod peering;
mod switch;

use serde_json::Value;

/// A `consul_config_entry` that is labelled as its kind.
pub fn entry(kind: &str, name: &str, body: &Value) -> String {
    format!(
        r#"resource "consul_config_entry" "{kind}" {{
             kind        = "{kind}"
             name        = "{name}"
             config_json = jsonencode({body})
           }}
        "#
    )
}
