//! What both sides of a peering, and its data sources, have in common.

use anyhow::{Result, bail};
use palisade_http::{Method, Request};
use palisade_model::{Json, Model};
use palisade_plugin::{Context, Resource, Successor, already_exists};

use super::link::Link;
use crate::feature::{GO_TIME, delete_and_wait, is_living, list_living, needs};
use crate::values::{member_text, set_member};
use crate::{Consul, Target, holding, tenancy_name};

pub const SERVER: &str = "Consul 1.13 or later, with peering enabled";
pub const IMPORT_ID: &str = "`<peer name>` or `<partition>/<peer name>`";

#[derive(Default, Model)]
#[model(pascal_case)]
pub struct Peer {
    /// What this cluster calls the other one.
    #[field(local, required, replace, identity, length = 1..=usize::MAX)]
    pub peer_name: String,
    /// The admin partition (Consul Enterprise). Defaults to `CONSUL_PARTITION`, else the token's.
    #[field(local, replace, identity, format = tenancy_name)]
    pub partition: String,
}

#[derive(Default, Model)]
#[model(pascal_case)]
pub struct Status {
    /// The peering's state, such as `PENDING` or `ACTIVE`.
    #[field(volatile)]
    pub state: String,
    /// When it was marked for deletion; else empty.
    #[field(volatile, codec = GO_TIME)]
    pub deleted_at: String,
    /// The peering's UUID in the other cluster.
    #[field(volatile, api = "PeerID")]
    pub peer_id: String,
    /// The other cluster's CA certificates.
    #[field(volatile, api = "PeerCAPems")]
    pub peer_ca_pems: Vec<String>,
    /// The name in its servers' certificates.
    #[field(volatile)]
    pub peer_server_name: String,
    /// The addresses at which this cluster dials the peer's servers, each as `host:port`.
    #[field(volatile)]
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

    /// Consul's answer for the peering, even while it is being deleted.
    pub fn find(&self, consul: &Consul) -> Result<Option<Json>> {
        let found = self.request(consul, Method::GET)?.find();
        found.map_err(|error| needs(SERVER)(error.into()))
    }

    /// The peering of this name. If it is being deleted, this waits until it is gone.
    pub fn link(&self, consul: &Consul) -> Result<Option<Link>> {
        match self.find(consul)? {
            Some(answer) if is_living(&answer) => Ok(Some(Link::from_api(&answer)?)),
            Some(_) => self.await_removal(consul).map(|()| None),
            None => Ok(None),
        }
    }

    /// The peering that the create of `resource` finds, which only a replacement may take over.
    /// `resource` is then saved to the state at once, so that a failure does not orphan the
    /// peering.
    pub fn link_to_take_over<R: Resource>(
        &self,
        resource: &R,
        cx: &mut Context<Consul>,
    ) -> Result<Option<Link>> {
        let link = self.link(cx.client)?;
        if link.is_none() {
            return Ok(None);
        }
        if !cx.inherits(&self.holding(Some(cx.client))) {
            let what = format!("A peering with {:?}", self.peer_name);
            bail!(already_exists(&what, R::NAME, &self.import_id()));
        }
        cx.checkpoint(resource);
        Ok(link)
    }

    /// The name under which a resource holds the peering. Both resource types use the same, so that
    /// neither deletes a peering that the other is about to take over.
    pub fn holding(&self, consul: Option<&Consul>) -> String {
        format!("the peering {:?}{}", self.peer_name, holding::place(consul, self.target()))
    }

    /// Deletes the peering, unless this is the first half of a replacement.
    pub fn destroy(&self, cx: &mut Context<Consul>) -> Result<()> {
        match cx.successor(&self.holding(Some(cx.client))) {
            Successor::Nobody => self.delete(cx.client),
            Successor::Planned | Successor::InPlace => Ok(()),
        }
    }

    pub fn delete(&self, consul: &Consul) -> Result<()> {
        let delete = self.request(consul, Method::DELETE)?;
        delete_and_wait(consul, &delete, &self.request(consul, Method::GET)?)
    }

    /// Posts `body` with this peer's name to `/v1/peering/<action>`.
    pub fn post<'a>(
        &self,
        consul: &'a Consul,
        action: &str,
        mut body: Json,
    ) -> Result<Request<'a>> {
        set_member(&mut body, "PeerName", self.peer_name.as_str());
        Ok(consul.direct(consul.post("/v1/peering").segment(action).json(&body), self.target())?)
    }

    fn await_removal(&self, consul: &Consul) -> Result<()> {
        crate::feature::await_removal(consul, &self.request(consul, Method::GET)?)
    }

    fn request<'a>(&self, consul: &'a Consul, method: Method) -> Result<Request<'a>> {
        let request = consul.request(method, "/v1/peering").segment(&self.peer_name);
        Ok(consul.direct(request, self.target())?)
    }

    fn target(&self) -> Target<'_> {
        Target { partition: &self.partition, ..Target::default() }
    }
}

/// Each peering that `is_on_side` accepts, with Consul's answer for it.
pub fn list(consul: &Consul, is_on_side: fn(&Link) -> bool) -> Result<Vec<(Peer, Json)>> {
    let mut found = Vec::new();
    for answer in list_living(&consul.get("/v1/peerings"), SERVER)? {
        let name = member_text(&answer, "Name");
        if is_on_side(&Link::from_api(&answer)?) {
            found.push((Peer::from_import_id(name), answer));
        }
    }
    Ok(found)
}
