use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Context, DataSource};

use crate::Consul;

/// Lists the federated datacenters.
#[derive(Model)]
pub struct Datacenters {
    /// Always `-`.
    #[field(computed)]
    id: String,
    /// Their names, nearest first.
    #[field(computed)]
    datacenters: Vec<String>,
}

impl DataSource for Datacenters {
    type Client = Consul;
    const NAME: &'static str = "consul_datacenters";

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        Ok(Self { id: "-".into(), datacenters: cx.client.get("/v1/catalog/datacenters").fetch()? })
    }
}
