use std::collections::BTreeMap;

use anyhow::Result;
use palisade_model::{Json, Model};
use palisade_plugin::{Context, DataSource};

use super::query_options::{self, QueryOptions};
use crate::Consul;

/// Lists the instances of one service, healthy or not.
#[derive(Model)]
pub struct ServiceInstances {
    /// Names the lookup, as `catalog-service-<datacenter>-"<name>"-"<tag>"`.
    #[field(computed)]
    id: String,
    /// The name of the service whose instances to list.
    #[field(required, length = 1..=usize::MAX)]
    name: String,
    /// A tag that an instance must have.
    tag: String,
    /// A filter expression that an instance must match.
    filter: String,
    /// The datacenter. Defaults to the provider's, else the agent's.
    #[field(optional, computed)]
    datacenter: String,
    /// Options of the query, such as the datacenter to ask. By default the provider's settings
    /// apply.
    #[field(set)]
    query_options: Vec<QueryOptions>,
    /// One item for each matching instance, whether or not it is healthy.
    #[field(computed)]
    service: Vec<Instance>,
}

#[derive(Model)]
#[model(pascal_case)]
struct Instance {
    /// The id that tells this instance from others on its node.
    #[field(api = "ServiceID")]
    id: String,
    /// The name that all instances of the service share.
    #[field(api = "ServiceName")]
    name: String,
    /// The address at which the instance is reached: its own, or else its node's.
    #[field(api = "ServiceAddress")]
    address: String,
    /// The port on which the instance listens, as text.
    #[field(api = "ServicePort")]
    port: String,
    /// The labels by which queries can pick this instance, sorted.
    #[field(api = "ServiceTags")]
    tags: Vec<String>,
    /// The keys and values that are stored with the instance.
    #[field(api = "ServiceMeta")]
    meta: BTreeMap<String, String>,
    /// Whether others may change its tags.
    #[field(api = "ServiceEnableTagOverride")]
    enable_tag_override: String,
    /// The UUID of the instance's node; empty for an external node without one.
    #[field(api = "ID")]
    node_id: String,
    /// The name of the node on which the instance is registered.
    #[field(api = "Node")]
    node_name: String,
    /// The IP address or host name of the instance's node.
    #[field(api = "Address")]
    node_address: String,
    /// The keys and values that are stored with the instance's node.
    node_meta: BTreeMap<String, String>,
    /// The node's addresses by purpose, such as `lan` and `wan`.
    tagged_addresses: BTreeMap<String, String>,
    /// The Raft index at which the instance was registered.
    create_index: String,
    /// The Raft index of the instance's latest change, as text. It grows with each change.
    modify_index: String,
}

impl DataSource for ServiceInstances {
    type Client = Consul;
    const NAME: &'static str = "consul_service";

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let datacenter = cx
            .client
            .datacenter(query_options::datacenter(&self.query_options, &self.datacenter))?;
        let request = cx
            .client
            .get("/v1/catalog/service")
            .segments(&self.name)
            .query_if_set("dc", &datacenter);
        let request = request.query_if_set("tag", &self.tag).query_if_set("filter", &self.filter);
        let answer: Vec<Json> = query_options::apply(&self.query_options, request).fetch()?;
        let mut service = answer.iter().map(Instance::from_api).collect::<Result<Vec<_>, _>>()?;
        for instance in &mut service {
            instance.tags.sort();
            if instance.address.is_empty() {
                instance.address.clone_from(&instance.node_address);
            }
        }
        let id = format!("catalog-service-{datacenter}-{:?}-{:?}", self.name, self.tag);
        Ok(Self { id, datacenter, service, ..self })
    }
}
