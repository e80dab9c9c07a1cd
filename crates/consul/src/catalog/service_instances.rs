use std::collections::BTreeMap;

use anyhow::Result;
use palisade_model::{Json, Model};
use palisade_plugin::{Context, DataSource};

use super::query_options::{self, QueryOptions};
use crate::Consul;

/// Lists the instances of one service, healthy or not.
#[derive(Model)]
pub struct ServiceInstances {
    /// `catalog-service-<datacenter>-"<name>"-"<tag>"`.
    #[field(computed)]
    id: String,
    /// The service's name.
    #[field(required, length = 1..=usize::MAX)]
    name: String,
    /// A tag that an instance must have.
    tag: String,
    /// A filter expression that an instance must match.
    filter: String,
    /// The datacenter. Defaults to the provider's, else the agent's.
    #[field(optional, computed)]
    datacenter: String,
    /// Where and how to ask.
    #[field(set)]
    query_options: Vec<QueryOptions>,
    /// The instances.
    #[field(computed)]
    service: Vec<Instance>,
}

#[derive(Model)]
#[model(pascal_case)]
struct Instance {
    /// The instance's id.
    #[field(api = "ServiceID")]
    id: String,
    /// The service's name.
    #[field(api = "ServiceName")]
    name: String,
    /// Its address, else its node's.
    #[field(api = "ServiceAddress")]
    address: String,
    /// Its port.
    #[field(api = "ServicePort")]
    port: String,
    /// Its tags, sorted.
    #[field(api = "ServiceTags")]
    tags: Vec<String>,
    /// Its metadata.
    #[field(api = "ServiceMeta")]
    meta: BTreeMap<String, String>,
    /// Whether others may change its tags.
    #[field(api = "ServiceEnableTagOverride")]
    enable_tag_override: String,
    /// Its node's UUID.
    #[field(api = "ID")]
    node_id: String,
    /// Its node's name.
    #[field(api = "Node")]
    node_name: String,
    /// Its node's address.
    #[field(api = "Address")]
    node_address: String,
    /// Its node's metadata.
    node_meta: BTreeMap<String, String>,
    /// Its node's other addresses.
    tagged_addresses: BTreeMap<String, String>,
    /// The index at which it was registered.
    create_index: String,
    /// The index of its latest change.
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
