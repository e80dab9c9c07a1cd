use std::collections::BTreeMap;

use anyhow::Result;
use palisade_model::{Json, Model};
use palisade_plugin::{Context, DataSource};

use super::query_options::{self, QueryOptions};
use crate::Consul;

/// Lists the nodes in the catalog that the token may see.
#[derive(Model)]
pub struct Nodes {
    /// The datacenter after a fixed prefix, as `catalog-nodes-<datacenter>`.
    #[field(computed)]
    id: String,
    /// Options of the query, such as the datacenter to ask. By default the provider's settings
    /// apply.
    #[field(set)]
    query_options: Vec<QueryOptions>,
    /// The datacenter whose catalog was read.
    #[field(computed)]
    datacenter: String,
    /// The nodes in the catalog that the token may read.
    #[field(computed)]
    nodes: Vec<NodeSummary>,
    /// The `id` of each node, in the order of `nodes`.
    #[field(computed)]
    node_ids: Vec<String>,
    /// The `name` of each node, in the order of `nodes`.
    #[field(computed)]
    node_names: Vec<String>,
}

#[derive(Model)]
#[model(pascal_case)]
pub struct NodeSummary {
    /// The node's UUID. An external node may have none: `consul_nodes` then gives its name here,
    /// and `consul_service_health` leaves it empty.
    #[field(api = "ID")]
    id: String,
    /// The name under which the node is found in DNS and the catalog.
    #[field(api = "Node")]
    name: String,
    /// The IP address or host name at which the node is reached.
    address: String,
    /// The node's addresses by purpose, such as `lan` and `wan`.
    tagged_addresses: BTreeMap<String, String>,
    /// The keys and values that are stored with the node.
    meta: BTreeMap<String, String>,
}

impl DataSource for Nodes {
    type Client = Consul;
    const NAME: &'static str = "consul_nodes";

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let datacenter =
            cx.client.datacenter(query_options::datacenter(&self.query_options, ""))?;
        let answer: Vec<Json> =
            query_options::apply(&self.query_options, cx.client.get("/v1/catalog/nodes"))
                .fetch()?;
        let mut nodes = answer.iter().map(NodeSummary::from_api).collect::<Result<Vec<_>, _>>()?;
        // A node without an agent has no UUID, and goes by its name.
        for node in nodes.iter_mut().filter(|node| node.id.is_empty()) {
            node.id.clone_from(&node.name);
        }
        Ok(Self {
            id: format!("catalog-nodes-{datacenter}"),
            node_ids: nodes.iter().map(|node| node.id.clone()).collect(),
            node_names: nodes.iter().map(|node| node.name.clone()).collect(),
            nodes,
            datacenter,
            ..self
        })
    }
}
