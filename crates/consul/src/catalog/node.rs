use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use palisade_model::{Json, Model, text_of};
use palisade_plugin::{Context, List, Plan, Private, Resource};
use serde_json::json;

use super::registry::Registry;
use crate::existing::Upserted;
use crate::site::{self, Site};
use crate::{Consul, Target, holding, tenancy_name, unconfirmed};

/// A node in the catalog, usually one that runs no agent. Destroying it removes its services too.
#[derive(Default, Model)]
#[model(pascal_case)]
#[access(inert)]
pub struct Node {
    /// `<name>-<address>`, as they were when it was created.
    #[field(local, computed)]
    id: String,
    /// The name under which the node is found in the catalog, and in DNS as `<name>.node.consul`.
    #[field(local, required, replace, identity, length = 1..=usize::MAX)]
    name: String,
    /// The IP address or host name at which the node is reached. Its services use it unless they
    /// have their own.
    #[field(required)]
    address: String,
    /// Keys and values to store with the node. Catalog and health queries can filter by them.
    meta: BTreeMap<String, String>,
    /// The admin partition (Consul Enterprise). Defaults to `CONSUL_PARTITION`, else the token's.
    #[field(local, replace, identity, format = tenancy_name)]
    partition: String,
    #[field(flatten)]
    site: Site,
}

impl Resource for Node {
    type Client = Consul;
    const NAME: &'static str = "consul_node";
    const IMPORT_ID: &'static str =
        "`<name>`, optionally followed by `?dc=<datacenter>&partition=<partition>`";
    const LIST: Option<List<Self>> = Some(list);

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.ensure_no_conflict(cx.client)?;
        self.id = format!("{}-{}", self.name, self.address);
        self.write(cx)
    }

    fn read(mut self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        self.site.resolve(cx.client)?;
        let found = self.registry(cx.client).node(&self.name)?;
        Ok(found.map(|it| self.updated_from(&it.node)).transpose()?)
    }

    fn update(self, _prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.write(cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.registry(cx.client).deregister(&json!({"Node": self.name}))
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        holding::named("node", &[&self.name], &holding::local_place(consul, self.target()))
    }

    fn import(id: &str, _cx: &mut Context<Consul>) -> Result<Self> {
        let (site, scope, name) = Site::split_import_id(id);
        Ok(Self {
            id: name.into(),
            name: name.into(),
            partition: scope.partition,
            site,
            ..Self::default()
        })
    }

    fn import_id(&self) -> String {
        site::import_id(&self.name, self.target())
    }

    fn display_name(&self) -> String {
        self.name.clone()
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        self.plan_no_conflict(prior, plan)
    }
}

impl Upserted for Node {
    fn conflicting(&self, consul: &Consul) -> Result<Option<Self>> {
        let found = self.registry(consul).visible_node(&self.name)?;
        Ok(self.unless_same(found.map(|it| self.updated_from(&it.node)).transpose()?))
    }
}

impl Node {
    fn write(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.site.resolve(cx.client)?;
        let registered =
            self.registry(cx.client).register_node(&self.name, &self.address, Some(&self.meta));
        unconfirmed::record(registered, &self, cx)?;
        cx.checkpoint(&self);
        self.read(cx)?.context("it was deregistered at once")
    }

    fn target(&self) -> Target<'_> {
        Target { partition: &self.partition, ..self.site.target() }
    }

    fn registry<'a>(&'a self, consul: &'a Consul) -> Registry<'a> {
        Registry { consul, target: self.target() }
    }
}

fn list(consul: &Consul) -> Result<Vec<Node>> {
    let mut site = Site::default();
    site.resolve(consul)?;
    let node = |answer: &Json| {
        let name = text_of(answer, "Node").to_owned();
        Ok(Node { id: name.clone(), name, site: site.clone(), ..Node::default() }
            .updated_from(answer)?)
    };
    Registry { consul, target: site.target() }.nodes()?.iter().map(node).collect()
}
