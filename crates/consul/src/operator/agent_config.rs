use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Context, DataSource};

use crate::Consul;

/// Describes the agent that the provider talks to.
#[derive(Model)]
pub struct AgentConfig {
    /// `agent-<node id>`.
    #[field(local, computed)]
    id: String,
    /// The agent's datacenter.
    #[field(computed, api = "Config.Datacenter")]
    datacenter: String,
    /// Its node's UUID.
    #[field(computed, api = "Config.NodeID")]
    node_id: String,
    /// Its node's name.
    #[field(computed, api = "Config.NodeName")]
    node_name: String,
    /// Whether it is a server.
    #[field(computed, api = "Config.Server")]
    server: bool,
    /// Its version of Consul.
    #[field(computed, api = "Config.Version")]
    version: String,
    /// The commit that it was built from.
    #[field(computed, api = "Config.Revision")]
    revision: String,
}

impl DataSource for AgentConfig {
    type Client = Consul;
    const NAME: &'static str = "consul_agent_config";

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let agent = Self::from_api(&cx.client.get("/v1/agent/self").fetch()?)?;
        Ok(Self { id: format!("agent-{}", agent.node_id), ..agent })
    }
}
