use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Context, DataSource};

use crate::Consul;
use crate::feature::GO_TIME;

/// The health of a datacenter's servers, as autopilot sees it.
#[derive(Model)]
#[model(pascal_case)]
pub struct AutopilotHealth {
    /// The datacenter after a fixed prefix, as `autopilot-health-<datacenter>`.
    #[field(local, computed)]
    id: String,
    /// The datacenter. Defaults to the provider's, else the agent's.
    #[field(local)]
    datacenter: String,
    /// Whether Autopilot finds every server of the datacenter healthy.
    #[field(computed)]
    healthy: bool,
    /// How many servers can fail without an outage.
    #[field(computed)]
    failure_tolerance: i64,
    /// The health of each server in the datacenter's Raft cluster.
    #[field(computed)]
    servers: Vec<Server>,
}

#[derive(Model)]
#[model(pascal_case)]
struct Server {
    /// The UUID that names the server in the Raft configuration.
    #[field(api = "ID")]
    id: String,
    /// The name of the server's node in the catalog.
    name: String,
    /// The `host:port` at which the other servers reach it for Raft.
    address: String,
    /// What gossip says of the server, such as `alive`, `left` or `failed`.
    serf_status: String,
    /// The release of Consul that the server runs, such as `1.16.4`.
    version: String,
    /// Whether the server is the datacenter's Raft leader at present.
    leader: bool,
    /// Whether the server votes in Raft, and so counts towards the quorum.
    voter: bool,
    /// Whether the server is alive and keeps up with the leader, within Autopilot's limits.
    healthy: bool,
    /// Since when `healthy` has not changed.
    #[field(codec = GO_TIME)]
    stable_since: String,
    /// The time since it last heard from the leader.
    last_contact: String,
    /// The latest Raft term that it knows.
    last_term: i64,
    /// The index of its latest log entry.
    last_index: i64,
}

impl DataSource for AutopilotHealth {
    type Client = Consul;
    const NAME: &'static str = "consul_autopilot_health";

    fn look_up(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        let datacenter = cx.client.datacenter(&self.datacenter)?;
        self.id = format!("autopilot-health-{datacenter}");
        let request =
            cx.client.get("/v1/operator/autopilot/health").query_if_set("dc", &datacenter);
        // An unhealthy cluster is reported with the status 429.
        Ok(self.updated_from(&request.tolerate(429).fetch()?)?)
    }
}
