use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context as _, Result};
use palisade_http::Backoff;
use palisade_model::{Json, Model, duration, format};
use palisade_plugin::{Context, DataSource};

use super::nodes::NodeSummary;
use super::query_options::with_node_meta;
use crate::Consul;

/// Lists the instances of one service with their health checks.
#[derive(Model)]
pub struct ServiceHealth {
    /// Names the lookup, as `service-health-<datacenter>-"<name>"-"<tag>"`.
    #[field(computed)]
    id: String,
    /// The name of the service whose instances and health to read.
    #[field(required, length = 1..=usize::MAX)]
    name: String,
    /// Give only instances whose checks all pass.
    #[field(optional, computed, default = true)]
    passing: bool,
    /// With `passing`: wait this long for a healthy instance, and fail if none comes.
    #[field(format = format::duration)]
    wait_for: String,
    /// A tag that an instance must have.
    tag: String,
    /// Metadata that an instance's node must have.
    node_meta: BTreeMap<String, String>,
    /// A filter expression that an instance must match.
    filter: String,
    /// Sort by distance from this node, or from the `_agent`.
    near: String,
    /// The datacenter. Defaults to the provider's, else the agent's.
    #[field(optional, computed)]
    datacenter: String,
    /// One item for each matching instance, with its node and its checks.
    #[field(computed)]
    results: Vec<Instance>,
}

#[derive(Model)]
#[model(pascal_case)]
struct Instance {
    /// The instance's node, as a list of one.
    node: Vec<Node>,
    /// The instance as it is registered, as a list of one.
    service: Vec<Service>,
    /// The health checks of the instance and of its node.
    checks: Vec<Check>,
}

#[derive(Model)]
#[model(pascal_case)]
struct Node {
    #[field(flatten)]
    summary: NodeSummary,
    /// The datacenter in which the node is registered.
    datacenter: String,
}

#[derive(Model)]
#[model(pascal_case)]
struct Service {
    /// The id that tells this instance from others on its node.
    #[field(api = "ID")]
    id: String,
    /// The name that all instances of the service share.
    #[field(api = "Service")]
    name: String,
    /// The IP address or host name of the instance; empty when it uses its node's.
    address: String,
    /// The port on which the instance listens; 0 if it has none.
    port: i64,
    /// The labels by which queries can pick this instance.
    tags: Vec<String>,
    /// The keys and values that are stored with the instance.
    meta: BTreeMap<String, String>,
}

#[derive(Model)]
#[model(pascal_case)]
struct Check {
    /// The id that tells this check from others on its node.
    #[field(api = "CheckID")]
    id: String,
    /// The name that the UI shows for the check.
    name: String,
    /// The name of the node on which the check is registered.
    node: String,
    /// The check's latest result: `passing`, `warning` or `critical`.
    status: String,
    /// The note for operators that is stored with the check.
    notes: String,
    /// What the check reported when its result was last stored.
    output: String,
    /// The id of its service; empty for a check of the node.
    #[field(api = "ServiceID")]
    service_id: String,
    /// The name of the service that it checks; empty for a check of the node.
    service_name: String,
    /// The tags of the instance that it checks; empty for a check of the node.
    service_tags: Vec<String>,
}

impl DataSource for ServiceHealth {
    type Client = Consul;
    const NAME: &'static str = "consul_service_health";

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let datacenter = cx.client.datacenter(&self.datacenter)?;
        let request = with_node_meta(
            cx.client.get("/v1/health/service").segments(&self.name),
            &self.node_meta,
        )
        .query_if_set("dc", &datacenter)
        .query_if_set("tag", &self.tag)
        .query_if_set("near", &self.near)
        .query_if_set("filter", &self.filter)
        .query_if_set("passing", if self.passing { "true" } else { "" });

        let mut answer: Vec<Json> = request.fetch()?;
        if self.passing
            && let Some(patience) = duration::parse_std(&self.wait_for)
        {
            let mut backoff =
                Backoff::new(Duration::from_millis(250), Duration::from_secs(2), patience);
            while answer.is_empty() {
                let late = || {
                    format!("no healthy instance of {:?} came within {}", self.name, self.wait_for)
                };
                cx.client
                    .http
                    .pause(backoff.next().with_context(late)?, "for a healthy instance")?;
                answer = request.fetch()?;
            }
        }
        let results = answer.iter().map(Instance::from_api).collect::<Result<_, _>>()?;
        let id = format!("service-health-{datacenter}-{:?}-{:?}", self.name, self.tag);
        Ok(Self { id, datacenter, results, ..self })
    }
}
