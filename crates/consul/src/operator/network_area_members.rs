use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Context, DataSource};

use crate::feature::{ENTERPRISE, list_living};
use crate::site::Site;
use crate::{Consul, Routed};

/// Lists the servers in a network area (Consul Enterprise).
#[derive(Model)]
pub struct NetworkAreaMembers {
    /// `consul-network-area-members-<uuid>`.
    #[field(computed)]
    id: String,
    /// The area's UUID.
    #[field(required, refers_to = "consul_network_area.id")]
    uuid: String,
    /// The servers.
    #[field(computed)]
    members: Vec<Member>,
    #[field(flatten)]
    site: Site,
}

#[derive(Model)]
#[model(pascal_case)]
struct Member {
    /// The server's node id.
    #[field(api = "ID")]
    id: String,
    /// Its name, with its datacenter.
    name: String,
    /// Its IP address.
    #[field(api = "Addr")]
    address: String,
    /// Its RPC port.
    port: i64,
    /// Its datacenter.
    datacenter: String,
    /// Always `server`.
    role: String,
    /// Its version of Consul.
    build: String,
    /// Its protocol version.
    protocol: i64,
    /// Its status in gossip.
    status: String,
    /// The estimated round trip to it, in nanoseconds.
    #[field(api = "RTT")]
    rtt: i64,
}

impl DataSource for NetworkAreaMembers {
    type Client = Consul;
    const NAME: &'static str = "consul_network_area_members";

    fn look_up(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.site.resolve(cx.client)?;
        let list = cx
            .client
            .get("/v1/operator/area")
            .segment(&self.uuid)
            .segment("members")
            .to(self.site.target());
        let members = list_living(&list, ENTERPRISE)?
            .iter()
            .map(Member::from_api)
            .collect::<Result<_, _>>()?;
        Ok(Self { id: format!("consul-network-area-members-{}", self.uuid), members, ..self })
    }
}
