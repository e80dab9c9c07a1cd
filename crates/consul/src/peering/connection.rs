use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_http::Proof;
use palisade_model::{Json, Model};
use palisade_plugin::{Context, List, Plan, Resource};

use super::peer::{self, Peer, Status};
use crate::Consul;
use crate::feature::{is_living, needs};

/// The side of a cluster peering that dials the other, with a token from it (Consul 1.13).
#[derive(Default, Model)]
#[model(pascal_case)]
#[access(unknown, inert(meta))]
pub struct Peering {
    /// The same as `peer_name`.
    #[field(computed, api = "Name")]
    id: String,
    #[field(flatten)]
    peer: Peer,
    /// The token that the other cluster generated. Consul does not keep it, so after an import any
    /// token for the same peering counts as unchanged.
    #[field(local, required, sensitive, replace, refers_to = "consul_peering_token.peering_token")]
    peering_token: String,
    /// The peering's metadata.
    #[field(replace)]
    meta: BTreeMap<String, String>,
    #[field(flatten)]
    status: Status,
}

impl Resource for Peering {
    type Client = Consul;
    const NAME: &'static str = "consul_peering";
    const IMPORT_ID: &'static str = peer::IMPORT_ID;
    const LIST: Option<List<Self>> = Some(|consul| {
        let found = peer::list(consul, true)?.into_iter();
        found.map(|(peer, answer)| Ok(Self { peer, ..Self::from_api(&answer)? })).collect()
    });

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        let body = serde_json::json!({"PeeringToken": self.peering_token, "Meta": self.meta});
        let post = self
            .peer
            .post(cx.client, "establish", body)
            .secret(&self.peering_token)
            .proven_by(Proof::Json);
        // A token works once.
        let find = || anyhow::Ok(self.peer.find(cx.client)?.filter(is_living).map(drop));
        cx.client.http.create_once(|| post.send().map(drop), find).map_err(needs(peer::SERVER))?;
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
        let imported =
            prior.filter(|prior| prior.peering_token.is_empty() && plan.known("peering_token"));
        if imported.is_some_and(|it| {
            peer_id_in(&self.peering_token).is_none_or(|id| id == it.status.peer_id)
        }) {
            plan.keep("peering_token");
        }
        Ok(())
    }
}

/// A token is JSON in base64.
fn peer_id_in(token: &str) -> Option<String> {
    let token: Json = serde_json::from_slice(&BASE64_STANDARD.decode(token.trim()).ok()?).ok()?;
    token.get("PeerID")?.as_str().map(Into::into)
}
