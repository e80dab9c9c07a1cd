use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use palisade_http::Proof;
use palisade_model::api::member;
use palisade_model::{Json, Model, field};
use palisade_plugin::{Context, List, Plan, Private, Resource};
use serde_json::json;

use super::link::{Link, Stage};
use super::peer::{self, Peer};
use crate::feature::is_living;
use crate::{Consul, unconfirmed};

/// A key of private state, set if the last refresh found that the peering had ended.
const ENDED: &str = "ended";

const META_IS_FIXED: &str = "Consul cannot change the `meta` of a peering that has been dialled, \
                             and making it anew would cut every call between the clusters. Put \
                             `meta` back, or destroy this resource first.";

/// The side of a cluster peering that waits to be dialled (Consul 1.13).
///
/// Only a destroy deletes a live peering: a change or a replacement makes a new token for it. One
/// that the other cluster has ended shows in the plan, and is made anew.
#[derive(Default, Model)]
#[model(pascal_case)]
#[access(unknown, inert(meta))]
pub struct PeeringToken {
    /// The same as `peer_name`: this cluster's name for the other one.
    #[field(computed, api = "Name")]
    id: String,
    #[field(flatten)]
    peer: Peer,
    /// The peering's metadata. It cannot change once the peering has been dialled.
    meta: BTreeMap<String, String>,
    /// Addresses to put in the token in place of the servers' own, such as a load balancer's.
    #[field(local)]
    server_external_addresses: Vec<String>,
    /// The token for the other cluster's `consul_peering`. Empty after an import, since Consul does
    /// not keep it.
    #[field(local, volatile, sensitive)]
    peering_token: String,
}

impl Resource for PeeringToken {
    type Client = Consul;
    const NAME: &'static str = "consul_peering_token";
    const IMPORT_ID: &'static str = peer::IMPORT_ID;
    const LIST: Option<List<Self>> = Some(|consul| {
        let found = peer::list(consul, |link| !link.dials())?.into_iter();
        found.map(|(peer, answer)| Ok(Self { peer, ..Self::from_api(&answer)? })).collect()
    });

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.id.clone_from(&self.peer.peer_name);
        let link = self.peer.link_to_take_over(&self, cx)?;
        self.invite(link, cx)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let Some(answer) = self.peer.find(cx.client)?.filter(is_living) else { return Ok(None) };
        if Link::from_api(&answer)?.stage() == Stage::Ended {
            cx.private().insert(ENDED.into(), true.into());
        } else {
            cx.private().remove(ENDED);
        }
        Ok(Some(self.updated_from(&answer)?))
    }

    fn update(self, _prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let link = self.peer.link(cx.client)?;
        self.invite(link, cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.peer.destroy(cx)
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        vec![self.peer.holding(consul)]
    }

    fn import(id: &str, _cx: &mut Context<Consul>) -> Result<Self> {
        Ok(Self { peer: Peer::from_import_id(id), ..Self::default() })
    }

    fn import_id(&self) -> String {
        self.peer.import_id()
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        let Some(prior) = prior else { return Ok(()) };
        if plan.private().contains_key(ENDED) {
            plan.warn("", "The other cluster has ended this peering. It gets a new token.");
            plan.recompute(field!(self.peering_token));
            return Ok(());
        }
        // These addresses exist only in the token, which an import does not have.
        if prior.peering_token.is_empty() && !plan.changes(field!(self.meta)) {
            plan.keep(field!(self.server_external_addresses));
        }
        // Only warn. An error would also block the destroy, which is the way to get past this.
        if plan.changes(field!(self.meta))
            && let Some(Ok(Some(link))) = plan.client.map(|consul| self.peer.link(consul))
            && link.stage() == Stage::Live
        {
            plan.warn(field!(self.meta), format!("The apply will fail. {META_IS_FIXED}"));
        }
        Ok(())
    }
}

impl PeeringToken {
    /// Generates a token. For an existing peering, the new token replaces the old one and nothing
    /// else changes.
    fn invite(mut self, link: Option<Link>, cx: &mut Context<Consul>) -> Result<Self> {
        if let Some(link) = link {
            ensure!(!link.dials(), "this cluster dials a peer of that name; choose another");
            if link.stage() == Stage::Ended || link.meta != self.meta {
                ensure!(link.stage() != Stage::Live, META_IS_FIXED);
                self.peer.delete(cx.client)?;
            }
        }
        let mut body = self.to_api();
        if !self.server_external_addresses.is_empty() {
            body = self
                .written_over(json!({"ServerExternalAddresses": self.server_external_addresses}));
        }
        let post = self.peer.post(cx.client, "token", body)?.safe_to_repeat();
        let outcome = post.proven_by(Proof::Member("PeeringToken")).fetch();
        let answer: Json = unconfirmed::record(outcome.map_err(Into::into), &self, cx)?;
        let token = member(&answer, "PeeringToken").and_then(Json::as_str);
        self.peering_token = token.context("Consul's answer holds no token")?.into();
        cx.checkpoint(&self);
        self.read(cx)?.context("it was deleted at once")
    }
}
