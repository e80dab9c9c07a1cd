use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use palisade_http::Proof;
use palisade_model::{Json, Model};
use palisade_plugin::{Context, List, Plan, Private, Resource};

use crate::existing::Upserted;
use crate::{Consul, Refusal, Says, unconfirmed};

/// A service of the agent that the provider talks to.
#[derive(Default, Model)]
#[model(pascal_case)]
#[access(inert)]
pub struct AgentService {
    /// The service's id, which is its name unless it was imported.
    #[field(computed, api = "ID")]
    id: String,
    /// The name under which the service is found in DNS and the catalog.
    #[field(required, replace, api = "Service", length = 1..=usize::MAX)]
    name: String,
    /// The IP address or host name of the service. Without one, clients use the agent's.
    #[field(optional, computed)]
    address: String,
    /// The port on which the service listens, as DNS SRV records give it.
    #[field(range = 0..=65535)]
    port: i64,
    /// Labels by which queries can pick this instance, as in `<tag>.<name>.service.consul`.
    tags: Vec<String>,
}

impl Resource for AgentService {
    type Client = Consul;
    const NAME: &'static str = "consul_agent_service";
    const IMPORT_ID: &'static str = "`<service id>`, which is usually its name";
    const DEPRECATED: Option<&'static str> =
        Some("Use `consul_service`, or the agent's own configuration.");
    const LIST: Option<List<Self>> = Some(|consul| {
        let services: BTreeMap<String, Json> = consul.get("/v1/agent/services").fetch()?;
        Ok(services.values().map(Self::from_api).collect::<Result<_, _>>()?)
    });

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        self.ensure_no_conflict(cx.client)?;
        Self { id: self.name.clone(), ..self }.write(cx)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        Ok(self.find(cx.client)?.as_ref().map(Self::from_api).transpose()?)
    }

    fn update(self, _prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.write(cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        match cx
            .client
            .put("/v1/agent/service/deregister")
            .segments(&self.id)
            .proven_by(Proof::Empty(200))
            .send()
        {
            Err(error) if !error.says(Refusal::UnknownServiceOrCheck) => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn holds(&self, _: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        let id = if self.id.is_empty() { &self.name } else { &self.id };
        vec![format!("the agent's service {id:?}")]
    }

    fn import(id: &str, _cx: &mut Context<Consul>) -> Result<Self> {
        Ok(Self { id: id.into(), ..Self::default() })
    }

    fn import_id(&self) -> String {
        self.id.clone()
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        self.plan_no_conflict(prior, plan)
    }
}

impl Upserted for AgentService {
    fn conflicting(&self, consul: &Consul) -> Result<Option<Self>> {
        let found = Self { id: self.name.clone(), ..Self::default() }.find(consul)?;
        Ok(self.unless_same(found.as_ref().map(Self::from_api).transpose()?))
    }
}

impl AgentService {
    fn find(&self, consul: &Consul) -> Result<Option<Json>> {
        Ok(consul.get("/v1/agent/service").segments(&self.id).find()?)
    }

    fn write(self, cx: &mut Context<Consul>) -> Result<Self> {
        let mut held = self.find(cx.client)?.unwrap_or_default();
        // Drop the tagged addresses that the agent derived from the old address. It derives them
        // again from the new one.
        let old = serde_json::json!({"Address": held.get("Address"), "Port": held.get("Port")});
        if let Some(Json::Object(tagged)) = held.get_mut("TaggedAddresses") {
            tagged.retain(|tag, address| !(tag.contains("an_ipv") && *address == old));
        }
        let mut body = self.written_over(held);
        // A registration differs from an answer in these keys.
        if let Some(members) = body.as_object_mut() {
            members
                .retain(|key, _| !["Service", "ContentHash", "Datacenter"].contains(&key.as_str()));
            members.extend([
                ("ID".into(), self.id.as_str().into()),
                ("Name".into(), self.name.as_str().into()),
            ]);
        }
        let register = cx.client.put("/v1/agent/service/register").proven_by(Proof::Empty(200));
        unconfirmed::record(register.json(&body).send().map_err(Into::into), &self, cx)?;
        cx.checkpoint(&self);
        self.read(cx)?
            .context("the agent does not have it; does the address lead to several agents?")
    }
}
