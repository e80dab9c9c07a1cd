//! The data sources that read peerings.

use std::collections::BTreeMap;

use anyhow::{Context as _, Error, Result};
use palisade_model::{Json, Model};
use palisade_plugin::{Context, DataSource};

use super::peer::{self, Peer, Status};
use crate::Consul;
use crate::feature::needs;

/// Reads one cluster peering (Consul 1.13).
#[derive(Model)]
#[model(pascal_case)]
pub struct PeeringLookup {
    /// The UUID that this cluster gave the peering.
    #[field(computed, api = "ID")]
    id: String,
    #[field(flatten)]
    peer: Peer,
    /// The keys and values that are stored with the peering in this cluster.
    #[field(computed)]
    meta: BTreeMap<String, String>,
    #[field(flatten)]
    status: Status,
}

/// Lists the cluster peerings (Consul 1.13).
#[derive(Model)]
pub struct Peerings {
    /// Always `peers`, since this data source stands for no single object.
    #[field(computed)]
    id: String,
    /// The admin partition (Consul Enterprise). Defaults to `CONSUL_PARTITION`, else the token's.
    partition: String,
    /// One item for each of the cluster's peerings, whatever its state.
    #[field(computed)]
    peers: Vec<Listed>,
}

#[derive(Model)]
#[model(pascal_case)]
struct Listed {
    /// The UUID that this cluster gave the peering.
    #[field(api = "ID")]
    id: String,
    /// What this cluster calls the other one.
    name: String,
    /// The local admin partition that the peering belongs to (Consul Enterprise).
    partition: String,
    /// The keys and values that are stored with the peering in this cluster.
    meta: BTreeMap<String, String>,
    #[field(flatten)]
    status: Status,
}

impl DataSource for PeeringLookup {
    type Client = Consul;
    const NAME: &'static str = "consul_peering";

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let missing = || format!("there is no peering with {:?}", self.peer.peer_name);
        Ok(self.updated_from(&self.peer.find(cx.client)?.with_context(missing)?)?)
    }
}

impl DataSource for Peerings {
    type Client = Consul;
    const NAME: &'static str = "consul_peerings";

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let list = cx.client.get("/v1/peerings").query_if_set("partition", &self.partition);
        let answer: Option<Vec<Json>> =
            list.fetch().map_err(Error::from).map_err(needs(peer::SERVER))?;
        let peers = answer.iter().flatten().map(Listed::from_api).collect::<Result<_, _>>()?;
        Ok(Self { id: "peers".into(), peers, ..self })
    }
}
