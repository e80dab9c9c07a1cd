use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result};
use palisade_model::{Check, Json, Model, field, text_of};
use palisade_plugin::{Context, List, Plan, Private, Resource};
use serde_json::json;

use super::check::HealthCheck;
use super::registry::Registry;
use crate::existing::Upserted;
use crate::site::{self, Site};
use crate::values::set_member;
use crate::{Consul, Scope, holding, unconfirmed};

/// The metadata by which Consul's UI shows that a service came from Terraform.
const SOURCE: (&str, &str) = ("external-source", "terraform");
const WEIGHTS: [(&str, &str); 2] = [("passing", "Passing"), ("warning", "Warning")];

/// A service in the catalog, on a node that runs no agent. An agent would remove it from its node.
#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(inert)]
pub struct Service {
    /// The same as `service_id`, which tells this instance from others on its node.
    #[field(local, computed)]
    id: String,
    /// The name under which the service is found in DNS and the catalog. All of its instances share
    /// it.
    #[field(required, replace, api = "Service", length = 1..=usize::MAX)]
    name: String,
    /// The node that it is on, which must exist.
    #[field(local, required, replace, identity, refers_to = "consul_node.name", length = 1..=usize::MAX)]
    node: String,
    /// The id that tells this instance from others on its node. The default is `name`.
    #[field(optional, computed, replace, identity, api = "ID")]
    service_id: String,
    /// Its address. Defaults to the node's at the time of creation.
    #[field(optional, computed)]
    address: String,
    /// The port on which the instance listens, as DNS SRV records give it.
    #[field(range = 0..=65535)]
    port: i64,
    /// Labels by which queries can pick this instance, as in `<tag>.<name>.service.consul`.
    tags: Vec<String>,
    /// Keys and values to store with the instance. Filter expressions can select by them.
    meta: BTreeMap<String, String>,
    /// Its weight in DNS answers while it is `passing` and while it is `warning`. Each defaults to 1.
    #[field(local, range = 0..=65535)]
    weights: BTreeMap<String, i64>,
    /// Lets others change the tags in the catalog without an agent's sync undoing it. Off by
    /// default.
    enable_tag_override: bool,
    /// A health check, for a monitor such as consul-esm to run.
    #[field(local, set)]
    check: Vec<HealthCheck>,
    /// Has no effect. It is accepted so that older configurations still load.
    #[field(local, ignored, deprecated = "Remove it.")]
    external: bool,
    /// The datacenter. Defaults to the provider's, else the agent's.
    #[field(local, optional, computed, replace, identity)]
    datacenter: String,
    #[field(flatten, identity)]
    scope: Scope,
}

impl Resource for Service {
    type Client = Consul;
    const NAME: &'static str = "consul_service";
    const IMPORT_ID: &'static str = "`<node>/<service id>`, optionally followed by `?dc=<datacenter>&ns=<namespace>&partition=<partition>`";
    const LIST: Option<List<Self>> = Some(list);

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.ensure_no_conflict(cx.client)?;
        self.service_id = self.catalog_id().into();
        self.id.clone_from(&self.service_id);
        self.write(cx)
    }

    fn read(mut self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        self.datacenter = cx.client.datacenter(&self.datacenter)?;
        let registry = self.registry(cx.client);
        let Some(node) = registry.node(&self.node)? else { return Ok(None) };
        let Some(service) = registry.service(&node, &self.service_id, &self.name)? else {
            return Ok(None);
        };
        self.refreshed(service, &registry.checks(&self.node, text_of(service, "ID"))?).map(Some)
    }

    fn update(mut self, _prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.id.clone_from(&self.service_id);
        self.write(cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.registry(cx.client)
            .deregister(&json!({"Node": self.node, "ServiceID": self.service_id}))
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        holding::named(
            "service",
            &[&format!("{}/{}", self.node, self.catalog_id())],
            &holding::local_place(consul, self.target()),
        )
    }

    fn import(id: &str, _cx: &mut Context<Consul>) -> Result<Self> {
        let (Site { datacenter, .. }, scope, id) = Site::split_import_id(id);
        let (node, id) = id.split_once('/').context("the import id is `<node>/<service id>`")?;
        Ok(Self {
            id: id.into(),
            service_id: id.into(),
            node: node.into(),
            datacenter,
            scope,
            ..Self::default()
        })
    }

    fn import_id(&self) -> String {
        site::import_id(&self.display_name(), self.target())
    }

    fn display_name(&self) -> String {
        format!("{}/{}", self.node, self.service_id)
    }

    fn validate(&self, check: &mut Check) {
        if let Some(name) =
            self.weights.keys().find(|name| WEIGHTS.iter().all(|(known, _)| known != name))
        {
            check.error(
                field!(self.weights),
                format!("There is no weight {name:?}; use `passing` and `warning`."),
            );
        }
        let mut ids = BTreeSet::new();
        if let Some(twice) = self.check.iter().find(|it| !ids.insert(&it.check_id)) {
            check
                .error(field!(self.check), format!("Two checks have the id {:?}.", twice.check_id));
        }
        if let Some(name) = self.check.iter().find_map(HealthCheck::repeated_header) {
            check.error(
                field!(self.check),
                format!("The header {name:?} has two blocks; list its values in one."),
            );
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        if plan.known(field!(self.weights))
            && prior.is_some_and(|prior| prior.api_weights() == self.api_weights())
        {
            plan.keep(field!(self.weights));
        }
        self.plan_no_conflict(prior, plan)
    }
}

impl Upserted for Service {
    fn conflicting(&self, consul: &Consul) -> Result<Option<Self>> {
        let registry = self.registry(consul);
        let Some(node) = registry.visible_node(&self.node)? else { return Ok(None) };
        let Some(service) = node.service(self.catalog_id()) else { return Ok(None) };
        let live =
            self.refreshed(service, &registry.checks(&self.node, text_of(service, "ID"))?)?;
        let at_its_address = |mut it: Self| {
            if it.address.is_empty() {
                it.address = node.address().into();
            }
            it
        };
        Ok(at_its_address(self.clone()).unless_same(Some(at_its_address(live))))
    }
}

impl Service {
    fn write(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.datacenter = cx.client.datacenter(&self.datacenter)?;
        let registry = self.registry(cx.client);
        let node = registry.node(&self.node)?.with_context(|| {
            format!(
                "there is no node {:?}; register it with `consul_node`, and refer to that",
                self.node
            )
        })?;
        let live = node.services().find(|service| text_of(service, "ID") == self.service_id);
        let live_checks = if live.is_some() {
            registry.checks(&self.node, &self.service_id)?
        } else {
            Vec::new()
        };

        let mut sent = self.clone();
        sent.meta.entry(SOURCE.0.into()).or_insert(SOURCE.1.into());
        if sent.address.is_empty() {
            sent.address = node.address().into();
        }
        let mut service = sent.written_over(live.cloned().unwrap_or_default());
        set_member(&mut service, "Weights", self.api_weights());
        let checks: Vec<_> =
            self.check.iter().map(|it| it.registration(&self.service_id, &live_checks)).collect();
        let registered = registry.register(&json!({
            "Node": self.node, "Address": node.address(), "SkipNodeUpdate": true, "Service": service, "Checks": checks,
        }));
        unconfirmed::record(registered, &self, cx)?;
        cx.checkpoint(&self);

        for id in live_checks.iter().map(|check| text_of(check, "CheckID")) {
            if self.check.iter().all(|wanted| wanted.check_id != id) {
                registry.deregister(&json!({"Node": self.node, "CheckID": id}))?;
            }
        }
        self.read(cx)?.context("it was deregistered at once; does an agent run on that node?")
    }

    /// Reads Consul's answer. [`SOURCE`] and the default weight of 1 reach the state only if the
    /// user wrote them.
    fn refreshed(&self, service: &Json, checks: &[Json]) -> Result<Self> {
        let mut fresh = self.updated_from(service)?;
        fresh.meta.retain(|key, value| {
            (key.as_str(), value.as_str()) != SOURCE || self.meta.contains_key(key)
        });
        let weights = WEIGHTS.iter().filter_map(|(name, key)| {
            let weight = service.get("Weights")?.get(key)?.as_i64()?;
            (weight != 1 || self.weights.contains_key(*name)).then(|| ((*name).to_owned(), weight))
        });
        fresh.weights = weights.collect();
        fresh.check = checks.iter().map(HealthCheck::read).collect::<Result<_>>()?;
        Ok(fresh)
    }

    fn catalog_id(&self) -> &str {
        if self.service_id.is_empty() { &self.name } else { &self.service_id }
    }

    fn api_weights(&self) -> Json {
        WEIGHTS
            .iter()
            .map(|(name, key)| (*key, self.weights.get(*name).copied().unwrap_or(1)))
            .collect()
    }

    fn target(&self) -> crate::Target<'_> {
        crate::Target { datacenter: &self.datacenter, ..self.scope.target() }
    }

    fn registry<'a>(&'a self, consul: &'a Consul) -> Registry<'a> {
        Registry { consul, target: self.target() }
    }
}

fn list(consul: &Consul) -> Result<Vec<Service>> {
    let datacenter = consul.datacenter("")?;
    let names: BTreeMap<String, Json> = consul.get("/v1/catalog/services").fetch()?;
    let mut found = Vec::new();
    // The servers register `consul` themselves.
    for name in names.keys().filter(|name| *name != "consul") {
        for instance in consul.get("/v1/health/service").segments(name).fetch::<Vec<Json>>()? {
            let part = |key| instance.get(key).unwrap_or(&Json::Null);
            let (id, node) = (text_of(part("Service"), "ID"), text_of(part("Node"), "Node"));
            let checks = part("Checks").as_array().into_iter().flatten();
            let checks: Vec<_> =
                checks.filter(|check| text_of(check, "ServiceID") == id).cloned().collect();
            let stub = Service {
                id: id.into(),
                node: node.into(),
                datacenter: datacenter.clone(),
                ..Service::default()
            };
            found.push(stub.refreshed(part("Service"), &checks)?);
        }
    }
    Ok(found)
}
