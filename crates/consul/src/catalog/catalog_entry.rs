use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use palisade_model::{Model, text_of};
use palisade_plugin::{Context, List, Plan, Private, Resource};
use serde_json::json;

use super::registry::Registry;
use crate::existing::Upserted;
use crate::site::{self, Site};
use crate::{Consul, holding, unconfirmed};

/// A node in the catalog together with services on it. Destroying it removes the whole node.
#[derive(Clone, Default, Model)]
#[access(inert)]
pub struct CatalogEntry {
    /// `<node>-<address>-[<service ids>]`, as they were when it was created.
    #[field(computed)]
    id: String,
    /// The name of the node to register in the catalog. It needs no Consul agent.
    #[field(required, replace, identity, length = 1..=usize::MAX)]
    node: String,
    /// The IP address or host name at which the node is reached.
    #[field(required)]
    address: String,
    /// A service on the node. Services that others register there are left alone.
    #[field(set)]
    service: Vec<EntryService>,
    #[field(flatten)]
    site: Site,
}

#[derive(Clone, Model)]
#[model(pascal_case)]
struct EntryService {
    /// The service's id, unique on the node. Defaults to `name`.
    #[field(optional, computed, api = "ID")]
    id: String,
    /// The name under which the service is found in DNS and the catalog.
    #[field(required, api = "Service")]
    name: String,
    /// The IP address or host name of the service. Without one, clients use the node's.
    address: String,
    /// The port on which the service listens, as DNS SRV records give it.
    #[field(range = 0..=65535)]
    port: i64,
    /// Labels by which queries can pick this instance, as in `<tag>.<name>.service.consul`.
    tags: BTreeSet<String>,
}

impl Resource for CatalogEntry {
    type Client = Consul;
    const NAME: &'static str = "consul_catalog_entry";
    const IMPORT_ID: &'static str = "`<node>`, optionally followed by `?dc=<datacenter>`";
    const DEPRECATED: Option<&'static str> = Some("Use `consul_node` and `consul_service`.");
    const LIST: Option<List<Self>> = Some(|consul| {
        let nodes = Registry { consul, target: Default::default() }.nodes()?;
        nodes
            .iter()
            .map(|node| Self::with_all_services(consul, Site::default(), text_of(node, "Node")))
            .collect()
    });

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        self.ensure_no_conflict(cx.client)?;
        self.update(Self::default(), cx)
    }

    fn read(mut self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        self.site.resolve(cx.client)?;
        let registry = Registry { consul: cx.client, target: self.site.target() };
        let Some(node) = registry.node(&self.node)? else { return Ok(None) };
        let mut service = Vec::new();
        for own in &self.service {
            service.extend(
                registry
                    .service(&node, own.id(), &own.name)?
                    .map(EntryService::from_api)
                    .transpose()?,
            );
        }
        Ok(Some(Self { address: node.address().into(), service, ..self }))
    }

    fn update(mut self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.site.resolve(cx.client)?;
        self.ensure_id();
        let registry = Registry { consul: cx.client, target: self.site.target() };
        for unwanted in
            prior.service.iter().filter(|old| self.service.iter().all(|it| it.id() != old.id()))
        {
            registry.deregister(&json!({"Node": self.node, "ServiceID": unwanted.id()}))?;
        }
        let node_only = Self { service: prior.service, ..self.clone() };
        unconfirmed::record(
            registry.register_node(&self.node, &self.address, None),
            &node_only,
            cx,
        )?;
        cx.checkpoint(&self);
        for service in &self.service {
            let service = service.to_api();
            registry.register(&json!({"Node": self.node, "Address": self.address, "SkipNodeUpdate": true, "Service": service}))?;
        }
        self.read(cx)?.context("it was deregistered at once")
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        Registry { consul: cx.client, target: self.site.target() }
            .deregister(&json!({"Node": self.node}))
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        let place = holding::local_place(consul, self.site.target());
        let mut names = holding::named("node", &[&self.node], &place);
        for service in &self.service {
            let name = format!("{}/{}", self.node, service.id());
            names.extend(holding::named("service", &[&name], &place));
        }
        names
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let (site, _, node) = Site::split_import_id(id);
        Self::with_all_services(cx.client, site, node)
    }

    fn import_id(&self) -> String {
        site::import_id(&self.node, self.site.target())
    }

    fn display_name(&self) -> String {
        self.node.clone()
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        self.plan_no_conflict(prior, plan)
    }
}

impl Upserted for CatalogEntry {
    fn conflicting(&self, consul: &Consul) -> Result<Option<Self>> {
        let registry = Registry { consul, target: self.site.target() };
        let Some(node) = registry.visible_node(&self.node)? else { return Ok(None) };
        let mut service = Vec::new();
        for wanted in &self.service {
            // A service that is missing would only be added, which is no conflict.
            let live = node.service(wanted.id()).map(EntryService::from_api).transpose()?;
            service.push(live.unwrap_or_else(|| wanted.clone()));
        }
        Ok(self.unless_same(Some(Self { address: node.address().into(), service, ..self.clone() })))
    }
}

impl CatalogEntry {
    /// A node with every service that is on it.
    fn with_all_services(consul: &Consul, mut site: Site, node: &str) -> Result<Self> {
        site.resolve(consul)?;
        let found = Registry { consul, target: site.target() }.node(node)?;
        let found = found.with_context(|| format!("there is no node {node:?}"))?;
        let service = found.services().map(EntryService::from_api).collect::<Result<_, _>>()?;
        let mut entry = Self {
            id: String::new(),
            node: node.into(),
            address: found.address().into(),
            service,
            site,
        };
        entry.ensure_id();
        Ok(entry)
    }

    fn ensure_id(&mut self) {
        if self.id.is_empty() {
            let ids =
                Vec::from_iter(BTreeSet::from_iter(self.service.iter().map(EntryService::id)));
            self.id = format!("{}-{}-[{}]", self.node, self.address, ids.join(","));
        }
    }
}

impl EntryService {
    fn id(&self) -> &str {
        if self.id.is_empty() { &self.name } else { &self.id }
    }
}
