use std::collections::BTreeMap;

use anyhow::{Context as _, Error, Result};
use palisade_http::Proof;
use palisade_model::{Json, Model};
use palisade_plugin::{Context, List, Plan, Resource};

use super::peer::{self, Peer};
use crate::Consul;
use crate::feature::{is_living, needs};

/// The side of a cluster peering that waits to be dialled (Consul 1.13). Destroying it deletes the
/// peering.
#[derive(Default, Model)]
#[model(pascal_case)]
#[access(unknown, inert(meta))]
pub struct PeeringToken {
    /// The same as `peer_name`.
    #[field(computed, api = "Name")]
    id: String,
    #[field(flatten)]
    peer: Peer,
    /// The peering's metadata.
    #[field(replace)]
    meta: BTreeMap<String, String>,
    /// Addresses to put in the token in place of the servers' own, such as a load balancer's.
    #[field(local, replace)]
    server_external_addresses: Vec<String>,
    /// The token for the other cluster's `consul_peering`. Empty after an import, since Consul does
    /// not keep it.
    #[field(local, computed, sensitive)]
    peering_token: String,
}

impl Resource for PeeringToken {
    type Client = Consul;
    const NAME: &'static str = "consul_peering_token";
    const IMPORT_ID: &'static str = peer::IMPORT_ID;
    const LIST: Option<List<Self>> = Some(|consul| {
        let found = peer::list(consul, false)?.into_iter();
        found.map(|(peer, answer)| Ok(Self { peer, ..Self::from_api(&answer)? })).collect()
    });

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        let mut body = self.to_api();
        if let Some(members) =
            body.as_object_mut().filter(|_| !self.server_external_addresses.is_empty())
        {
            members.insert(
                "ServerExternalAddresses".into(),
                self.server_external_addresses.clone().into(),
            );
        }
        // A second token for one name takes the place of the first.
        let post = self
            .peer
            .post(cx.client, "token", body)
            .repeatable(true)
            .proven_by(Proof::Member("PeeringToken"));
        let answer: Json = post.fetch().map_err(Error::from).map_err(needs(peer::SERVER))?;
        let token = answer.get("PeeringToken").and_then(Json::as_str);
        self.peering_token = token.context("Consul's answer holds no token")?.into();
        self.id.clone_from(&self.peer.peer_name);
        cx.checkpoint(&self);
        self.read(cx)?.context("it was deleted at once")
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let found = self.peer.find(cx.client)?.filter(is_living);
        Ok(found.map(|answer| self.updated_from(&answer)).transpose()?)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.peer.delete(cx.client)
    }

    fn import(id: &str, _cx: &mut Context<Consul>) -> Result<Self> {
        Ok(Self { peer: Peer::from_import_id(id), ..Self::default() })
    }

    fn import_id(&self) -> String {
        self.peer.import_id()
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        // These addresses exist only in the token, which an import does not have.
        if prior.is_some_and(|prior| prior.peering_token.is_empty()) {
            plan.keep("server_external_addresses");
        }
        Ok(())
    }
}
