use anyhow::{Error, Result};
use palisade_model::Model;
use palisade_plugin::{Context, DataSource};

use crate::feature::{ENTERPRISE, needs};
use crate::site::Site;
use crate::{Consul, Routed};

/// Lists a datacenter's network segments (Consul Enterprise).
#[derive(Model)]
pub struct NetworkSegments {
    /// The datacenter after a fixed prefix, as `consul-segments-<datacenter>`.
    #[field(computed)]
    id: String,
    /// Their names. That of the default segment is empty.
    #[field(computed)]
    segments: Vec<String>,
    #[field(flatten)]
    site: Site,
}

impl DataSource for NetworkSegments {
    type Client = Consul;
    const NAME: &'static str = "consul_network_segments";

    fn look_up(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.site.resolve(cx.client)?;
        let list = cx.client.get("/v1/operator/segment").to(self.site.target());
        let segments = list.fetch().map_err(Error::from).map_err(needs(ENTERPRISE))?;
        Ok(Self { id: format!("consul-segments-{}", self.site.datacenter), segments, ..self })
    }
}
