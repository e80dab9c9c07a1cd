use anyhow::{Context as _, Result};
use palisade_http::{Method, Proof, Request};
use palisade_model::{Json, Model, field, format};
use palisade_plugin::{Context, List, Plan, Resource};

use crate::{Consul, site};

const ID_PREFIX: &str = "consul-autopilot-";

/// A datacenter's autopilot settings. Destroying the resource leaves them as they are.
#[derive(Default, Model)]
#[model(pascal_case)]
#[access(inert)]
pub struct AutopilotConfig {
    /// The datacenter after a fixed prefix, as `consul-autopilot-<datacenter>`.
    #[field(local, computed)]
    id: String,
    /// The datacenter. Defaults to the provider's, else the agent's.
    #[field(local, replace)]
    datacenter: String,
    /// Remove dead servers when a new one joins.
    #[field(always, default = true)]
    cleanup_dead_servers: bool,
    /// A server is unhealthy after this long without contact with the leader.
    #[field(always, default = "200ms", format = format::duration, length = 1..=usize::MAX)]
    last_contact_threshold: String,
    /// A server is unhealthy when it is this many log entries behind.
    #[field(always, default = 250_i64, range = 0..=i64::MAX)]
    max_trailing_logs: i64,
    /// How long a new server must be healthy before it votes.
    #[field(always, default = "10s", format = format::duration, length = 1..=usize::MAX)]
    server_stabilization_time: String,
    /// The node metadata key that names a server's redundancy zone (Consul Enterprise).
    redundancy_zone_tag: String,
    /// Turns automated upgrades off (Consul Enterprise).
    disable_upgrade_migration: bool,
    /// The node metadata key that names a server's version for upgrades (Consul Enterprise).
    upgrade_version_tag: String,
}

impl Resource for AutopilotConfig {
    type Client = Consul;
    const NAME: &'static str = "consul_autopilot_config";
    const IMPORT_ID: &'static str = "`<datacenter>` or `consul-autopilot-<datacenter>`";
    const LIST: Option<List<Self>> = Some(|consul| Ok(vec![Self::default().refreshed(consul)?]));

    /// Check-and-set keeps the settings that have no argument here, such as `MinQuorum`.
    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        let mut backoff = cx.client.http.backoff();
        loop {
            let live: Json = self.request(cx.client, Method::GET).fetch()?;
            let index = live.get("ModifyIndex").and_then(Json::as_u64).unwrap_or_default();
            let write =
                self.request(cx.client, Method::PUT).query("cas", index).proven_by(Proof::Boolean);
            if write.json(&self.written_over(live)).fetch()? {
                return self.refreshed(cx.client);
            }
            cx.client.http.pause(
                backoff.next().context("others keep changing these settings")?,
                "another writer came between",
            )?;
        }
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        self.refreshed(cx.client).map(Some)
    }

    fn update(self, _prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.create(cx)
    }

    fn delete(self, _cx: &mut Context<Consul>) -> Result<()> {
        Ok(())
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let name = id.strip_prefix(ID_PREFIX).unwrap_or(id);
        let datacenter = if name == cx.client.datacenter("")? { "" } else { name };
        Ok(Self {
            id: format!("{ID_PREFIX}{name}"),
            datacenter: datacenter.into(),
            ..Self::default()
        })
    }

    fn import_id(&self) -> String {
        self.id.clone()
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        if let Some(prior) = prior {
            site::keep_same_datacenter(
                field!(self.datacenter),
                &self.datacenter,
                &prior.datacenter,
                plan,
            );
        }
        Ok(())
    }
}

impl AutopilotConfig {
    fn request<'a>(&self, consul: &'a Consul, method: Method) -> Request<'a> {
        consul
            .request(method, "/v1/operator/autopilot/configuration")
            .query_if_set("dc", &self.datacenter)
    }

    fn refreshed(mut self, consul: &Consul) -> Result<Self> {
        if self.id.is_empty() {
            self.id = format!("{ID_PREFIX}{}", consul.datacenter(&self.datacenter)?);
        }
        Ok(self.updated_from(&self.request(consul, Method::GET).fetch()?)?)
    }
}
