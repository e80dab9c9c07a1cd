use std::collections::BTreeMap;

use anyhow::Result;
use palisade_model::{Json, Model};
use palisade_plugin::{Context, DataSource};

use super::query_options::{self, QueryOptions};
use crate::Consul;

/// Lists the nodes in the catalog that the token may see.
#[derive(Model)]
pub struct Nodes {
    /// `catalog-nodes-<datacenter>`.
    #[field(computed)]
    id: String,
    /// Where and how to ask.
    #[field(set)]
    query_options: Vec<QueryOptions>,
    /// The datacenter that answered.
    #[field(computed)]
    datacenter: String,
    /// The nodes.
    #[field(computed)]
    nodes: Vec<NodeSummary>,
    /// The `id` of each node.
    #[field(computed)]
    node_ids: Vec<String>,
    /// The `name` of each node.
    #[field(computed)]
    node_names: Vec<String>,
}

#[derive(Model)]
#[model(pascal_case)]
pub struct NodeSummary {
    /// The node's UUID.
    #[field(api = "ID")]
    id: String,
    /// Its name.
    #[field(api = "Node")]
    name: String,
    /// Its address.
    address: String,
    /// Its other addresses, such as `lan` and `wan`.
    tagged_addresses: BTreeMap<String, String>,
    /// Its metadata.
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
