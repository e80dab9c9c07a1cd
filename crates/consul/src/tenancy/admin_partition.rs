use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Context, List, Private, Resource};

use super::tenant::Tenant;
use crate::Consul;

/// An admin partition (Consul Enterprise 1.11). Destroying it deletes everything in it.
#[derive(Default, Model)]
#[model(pascal_case)]
#[access(unknown, inert(description))]
pub struct AdminPartition {
    /// The same as `name`, since a partition has no UUID.
    #[field(computed, api = "Name")]
    id: String,
    /// The unique name that other resources give as their `partition`.
    #[field(required, replace, identity, length = 1..=usize::MAX)]
    name: String,
    /// A note on what the partition is for. Consul does not interpret it.
    description: String,
    /// Run no gossip pool in the partition, for one that has no client agents.
    disable_gossip: bool,
}

impl Resource for AdminPartition {
    type Client = Consul;
    const NAME: &'static str = "consul_admin_partition";
    const IMPORT_ID: &'static str = "`<name>`";
    const LIST: Option<List<Self>> = Some(|consul| Self::default().tenant(consul).list_as());

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        Ok(Self::from_api(&self.tenant(cx.client).create(&self, cx)?)?)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        Ok(self.tenant(cx.client).find()?.as_ref().map(Self::from_api).transpose()?)
    }

    fn update(self, _prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        Ok(Self::from_api(&self.tenant(cx.client).update(|live| Ok(self.written_over(live)))?)?)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.tenant(cx.client).delete()
    }

    fn holds(&self, _: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        vec![format!("the partition {:?}", self.name)]
    }

    fn import(id: &str, _cx: &mut Context<Consul>) -> Result<Self> {
        Ok(Self { name: id.into(), ..Self::default() })
    }

    fn import_id(&self) -> String {
        self.name.clone()
    }
}

impl AdminPartition {
    fn tenant<'a>(&'a self, consul: &'a Consul) -> Tenant<'a> {
        Tenant::partition(consul, &self.name)
    }
}
