//! Nodes, services and prepared queries.

mod agent_service;
mod catalog_entry;
mod check;
mod datacenters;
mod node;
mod nodes;
mod prepared_query;
mod query_options;
mod registry;
mod service;
mod service_health;
mod service_instances;
mod services;

use palisade_plugin::Catalog;

pub(crate) use agent_service::AgentService;
pub(crate) use catalog_entry::CatalogEntry;
pub(crate) use registry::Registry;
pub(crate) use service::Service;

use crate::Consul;

pub(crate) fn register(catalog: &mut Catalog<Consul>) {
    catalog
        .resource::<agent_service::AgentService>()
        .resource::<catalog_entry::CatalogEntry>()
        .resource::<node::Node>()
        .resource::<prepared_query::PreparedQuery>()
        .resource::<service::Service>()
        .data_source::<datacenters::Datacenters>()
        .data_source::<nodes::Nodes>()
        .data_source::<service_health::ServiceHealth>()
        .data_source::<service_instances::ServiceInstances>()
        .data_source::<services::Services>()
        .data_source_named::<nodes::Nodes>("consul_catalog_nodes", Some("Use `consul_nodes`."))
        .data_source_named::<service_instances::ServiceInstances>(
            "consul_catalog_service",
            Some("Use `consul_service`."),
        )
        .data_source_named::<services::Services>(
            "consul_catalog_services",
            Some("Use `consul_services`."),
        );
}
