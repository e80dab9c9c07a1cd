//! What both sides of a peering, and its data sources, have in common.

use anyhow::Result;
use palisade_http::{Method, Request};
use palisade_model::{Json, Model};

use crate::feature::{GO_TIME, delete_and_wait, list_living};
use crate::{Consul, tenancy_name};

pub const SERVER: &str = "Consul 1.13 or later, with peering enabled";
pub const IMPORT_ID: &str = "`<peer name>` or `<partition>/<peer name>`";

#[derive(Default, Model)]
#[model(pascal_case)]
pub struct Peer {
    /// What this cluster calls the other one.
    #[field(local, required, replace, identity, length = 1..=usize::MAX)]
    pub peer_name: String,
    /// The admin partition (Consul Enterprise). Defaults to the provider's.
    #[field(local, replace, identity, format = tenancy_name)]
    pub partition: String,
}

#[derive(Default, Model)]
#[model(pascal_case)]
pub struct Status {
    /// The peering's state, such as `PENDING` or `ACTIVE`.
    #[field(computed)]
    pub state: String,
    /// When it was marked for deletion; else empty.
    #[field(computed, codec = GO_TIME)]
    pub deleted_at: String,
    /// The peering's UUID in the other cluster.
    #[field(computed, api = "PeerID")]
    pub peer_id: String,
    /// The other cluster's CA certificates.
    #[field(computed, api = "PeerCAPems")]
    pub peer_ca_pems: Vec<String>,
    /// The name in its servers' certificates.
    #[field(computed)]
    pub peer_server_name: String,
    /// Its servers' addresses.
    #[field(computed)]
    pub peer_server_addresses: Vec<String>,
}

impl Peer {
    pub fn from_import_id(id: &str) -> Self {
        let (partition, name) = id.split_once('/').unwrap_or(("", id));
        Self { peer_name: name.into(), partition: partition.into() }
    }

    pub fn import_id(&self) -> String {
        format!("{}/{}", self.partition, self.peer_name).trim_start_matches('/').into()
    }

    /// Also one that is being deleted.
    pub fn find(&self, consul: &Consul) -> Result<Option<Json>> {
        Ok(self.request(consul, Method::GET).find()?)
    }

    pub fn delete(&self, consul: &Consul) -> Result<()> {
        delete_and_wait(
            consul,
            &self.request(consul, Method::DELETE),
            &self.request(consul, Method::GET),
        )
    }

    /// Posts `body` with this peer's name to `/v1/peering/<action>`.
    pub fn post<'a>(&self, consul: &'a Consul, action: &str, mut body: Json) -> Request<'a> {
        if let Some(members) = body.as_object_mut() {
            members.insert("PeerName".into(), self.peer_name.as_str().into());
        }
        consul
            .post("/v1/peering")
            .segment(action)
            .query_if_set("partition", &self.partition)
            .json(&body)
    }

    fn request<'a>(&self, consul: &'a Consul, method: Method) -> Request<'a> {
        consul
            .request(method, "/v1/peering")
            .segment(&self.peer_name)
            .query_if_set("partition", &self.partition)
    }
}

/// The peerings that this cluster `dials`, or else those that it accepts, each with its answer.
pub fn list(consul: &Consul, dials: bool) -> Result<Vec<(Peer, Json)>> {
    let on_side = list_living(&consul.get("/v1/peerings"), SERVER)?.into_iter().filter(|answer| {
        let addresses = answer.get("PeerServerAddresses").and_then(Json::as_array);
        addresses.is_some_and(|it| !it.is_empty()) == dials
    });
    let named = on_side
        .filter_map(|answer| Some((Peer::from_import_id(answer.get("Name")?.as_str()?), answer)));
    Ok(named.collect())
}
