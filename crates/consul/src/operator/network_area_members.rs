use anyhow::Result;
use palisade_model::Model;
use palisade_plugin::{Context, DataSource};

use crate::feature::{ENTERPRISE, list_living};
use crate::site::Site;
use crate::{Consul, Routed};

/// Lists the servers in a network area (Consul Enterprise).
#[derive(Model)]
pub struct NetworkAreaMembers {
    /// The area's UUID after a fixed prefix, as `consul-network-area-members-<uuid>`.
    #[field(computed)]
    id: String,
    /// The UUID of the network area whose servers to list.
    #[field(required, refers_to = "consul_network_area.id")]
    uuid: String,
    /// The servers that take part in the area, from both of its datacenters.
    #[field(computed)]
    members: Vec<Member>,
    #[field(flatten)]
    site: Site,
}

#[derive(Model)]
#[model(pascal_case)]
struct Member {
    /// The UUID of the node on which the server runs.
    #[field(api = "ID")]
    id: String,
    /// The server's node and datacenter, as `<node>.<datacenter>`.
    name: String,
    /// The IP address at which the area's other servers reach it.
    #[field(api = "Addr")]
    address: String,
    /// The server's RPC port, which carries the area's traffic.
    port: i64,
    /// The datacenter that the server belongs to.
    datacenter: String,
    /// Always `server`, since clients take no part in an area.
    role: String,
    /// The release of Consul that the server runs, such as `1.16.4`.
    build: String,
    /// The version of Consul's own protocol that the server speaks.
    protocol: i64,
    /// What gossip says of the server, such as `alive`, `left` or `failed`.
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
