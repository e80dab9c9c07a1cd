use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Context, DataSource};

use crate::Consul;

/// Describes the agent that the provider talks to.
#[derive(Model)]
pub struct AgentConfig {
    /// The node's UUID after a fixed prefix, as `agent-<node id>`.
    #[field(local, computed)]
    id: String,
    /// The datacenter of the agent that the provider talks to.
    #[field(computed, api = "Config.Datacenter")]
    datacenter: String,
    /// The UUID of the agent's node. It stays the same over restarts.
    #[field(computed, api = "Config.NodeID")]
    node_id: String,
    /// The name of the agent's node in the catalog, which is the host name unless it is configured.
    #[field(computed, api = "Config.NodeName")]
    node_name: String,
    /// True if the agent is a server, and false if it is a client.
    #[field(computed, api = "Config.Server")]
    server: bool,
    /// The release of Consul that the agent runs, such as `1.16.4`.
    #[field(computed, api = "Config.Version")]
    version: String,
    /// The Git commit from which the agent's Consul was built.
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
