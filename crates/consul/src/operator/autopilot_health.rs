use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Context, DataSource};

use crate::Consul;
use crate::feature::GO_TIME;

/// The health of a datacenter's servers, as autopilot sees it.
#[derive(Model)]
#[model(pascal_case)]
pub struct AutopilotHealth {
    /// `autopilot-health-<datacenter>`.
    #[field(local, computed)]
    id: String,
    /// The datacenter. Defaults to the provider's, else the agent's.
    #[field(local)]
    datacenter: String,
    /// Whether all servers are healthy.
    #[field(computed)]
    healthy: bool,
    /// How many servers can fail without an outage.
    #[field(computed)]
    failure_tolerance: i64,
    /// The servers.
    #[field(computed)]
    servers: Vec<Server>,
}

#[derive(Model)]
#[model(pascal_case)]
struct Server {
    /// The server's Raft id.
    #[field(api = "ID")]
    id: String,
    /// Its node's name.
    name: String,
    /// Its Raft address.
    address: String,
    /// Its status in gossip.
    serf_status: String,
    /// Its version of Consul.
    version: String,
    /// Whether it is the leader.
    leader: bool,
    /// Whether it votes.
    voter: bool,
    /// Whether it is healthy.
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
