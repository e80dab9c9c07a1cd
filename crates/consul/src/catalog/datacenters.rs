use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Context, DataSource};

use crate::Consul;

/// Lists the federated datacenters.
#[derive(Model)]
pub struct Datacenters {
    /// Always `-`, since this data source stands for no single object.
    #[field(computed)]
    id: String,
    /// The names of all known datacenters, nearest first by estimated round-trip time.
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
