use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use palisade_http::{Backoff, Proof, Request};
use palisade_model::{Model, field};
use palisade_plugin::{Context, List, Plan, Private, Resource};

use super::invitation::Invitation;
use super::link::{Link, Stage};
use super::peer::{self, Peer, Status};
use crate::feature::is_living;
use crate::{Consul, Refusal, Says, unconfirmed};

/// How long the news that the other cluster deleted a peering may take to arrive.
const NEWS_BUDGET: Duration = Duration::from_secs(3);

/// The side of a cluster peering that dials the other, with a token from it (Consul 1.13).
///
/// A new token or new `meta` is applied to the live peering, which only a destroy deletes. One that
/// the other cluster has ended shows in the plan, and is made anew once it has a new token.
#[derive(Default, Model)]
#[model(pascal_case)]
#[access(unknown, inert(meta))]
pub struct Peering {
    /// The same as `peer_name`: this cluster's name for the other one.
    #[field(computed, api = "Name")]
    id: String,
    #[field(flatten)]
    peer: Peer,
    /// The token that the other cluster generated. Consul does not keep it, so after an import any
    /// token for the same peering counts as unchanged.
    #[field(local, required, sensitive, refers_to = "consul_peering_token.peering_token")]
    peering_token: String,
    /// Keys and values to store with the peering in this cluster. They have no effect on traffic.
    meta: BTreeMap<String, String>,
    #[field(flatten)]
    status: Status,
}

impl Resource for Peering {
    type Client = Consul;
    const NAME: &'static str = "consul_peering";
    const IMPORT_ID: &'static str = peer::IMPORT_ID;
    const LIST: Option<List<Self>> = Some(|consul| {
        let found = peer::list(consul, Link::dials)?.into_iter();
        found.map(|(peer, answer)| Ok(Self { peer, ..Self::from_api(&answer)? })).collect()
    });

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.id.clone_from(&self.peer.peer_name);
        let link = self.peer.link_to_take_over(&self, cx)?;
        self.connect(link, cx)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let found = self.peer.find(cx.client)?.filter(is_living);
        Ok(found.map(|answer| self.updated_from(&answer)).transpose()?)
    }

    fn update(self, _prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let link = self.peer.link(cx.client)?;
        self.connect(link, cx)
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
        let trouble = match Stage::of(&prior.status.state) {
            Stage::Ended => {
                Some("The other cluster has ended this peering. It needs a new token from there.")
            }
            Stage::Pending => {
                Some("This peering has never connected. The other cluster is dialled again.")
            }
            Stage::Live => None,
        };
        if let Some(advice) = trouble {
            plan.warn(field!(self.peering_token), advice);
            plan.recompute(field!(self.status.state));
            return Ok(());
        }
        let is_imported = prior.peering_token.is_empty() && plan.known(field!(self.peering_token));
        let invitation = Invitation::read(&self.peering_token);
        let is_same_peering = invitation.is_none_or(|it| it.peer_id() == prior.status.peer_id);
        // Keep the imported, empty token unless `meta` changes. Only a dial can change `meta`, and
        // a dial needs the token.
        if is_imported && is_same_peering && !plan.changes(field!(self.meta)) {
            plan.keep(field!(self.peering_token));
        }
        Ok(())
    }
}

impl Peering {
    fn connect(self, link: Option<Link>, cx: &mut Context<Consul>) -> Result<Self> {
        let invitation = Invitation::read(&self.peering_token)
            .context("`peering_token` is not a peering token")?;
        match link {
            Some(link) if !link.dials() => {
                bail!("this cluster waits to be dialled under that name; choose another")
            }
            Some(link) if link.stage() == Stage::Pending => self.dial_first(&invitation, cx)?,
            Some(link) if link.peer_id == invitation.peer_id() => {
                self.dial_again(invitation, &link, cx)?;
            }
            Some(_) => {
                self.await_end(cx.client)?;
                self.peer.delete(cx.client)?;
                self.dial_first(&invitation, cx)?;
            }
            None => self.dial_first(&invitation, cx)?,
        }
        cx.checkpoint(&self);
        self.read(cx)?.context("it was deleted at once")
    }

    /// Consul writes the peering before it dials, so a refused dial leaves one to remove.
    fn dial_first(&self, invitation: &Invitation, cx: &mut Context<Consul>) -> Result<()> {
        let consul = cx.client;
        let stage = || {
            let ours = self.peer.link(consul)?.filter(|it| it.peer_id == invitation.peer_id());
            anyhow::Ok(ours.map(|link| link.stage()))
        };
        let dial = self.dial(consul, &self.peering_token)?;
        let accepted = || Ok((stage()? == Some(Stage::Live)).then_some(()));
        let outcome = consul.http.create_once(|| dial.send().map(drop), accepted);
        let is_refused = outcome.as_ref().is_err_and(|it| !unconfirmed::may_have_landed(it));
        if is_refused && stage()? == Some(Stage::Pending) {
            self.peer.delete(consul)?;
        }
        unconfirmed::record(outcome, self, cx)
    }

    /// Dials an existing peering again, to update it. Consul stores the metadata and the CA from a
    /// dial even if it then finds that the token is spent.
    fn dial_again(
        &self,
        invitation: Invitation,
        link: &Link,
        cx: &mut Context<Consul>,
    ) -> Result<()> {
        ensure!(
            link.stage() != Stage::Ended,
            "the other cluster has ended this peering. Give it a new token from there"
        );
        if !link.is_connected() {
            return Ok(self.dial(cx.client, &self.peering_token)?.send().map(drop)?);
        }
        // Keep the CA that Consul has. The other cluster keeps it current while connected, and the
        // one in an old token may be out of date.
        let token = invitation.with_authorities(&link.authorities);
        match self.dial(cx.client, &token)?.safe_to_repeat().send() {
            Err(error) if !error.says(Refusal::PeeringTokenSpent) => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Waits for the live peering to end, because only then may a token for another peering replace
    /// it. It ends soon if the same apply has recreated the other side.
    fn await_end(&self, consul: &Consul) -> Result<()> {
        let mut waits =
            Backoff::new(Duration::from_millis(100), Duration::from_secs(1), NEWS_BUDGET);
        while self.peer.link(consul)?.is_some_and(|link| link.stage() == Stage::Live) {
            let wait = waits.next().context(
                "`peering_token` is for another peering than the live one, which is left as it \
                 is. To cut that one, destroy this resource first",
            )?;
            consul.http.pause(wait, "for news that the other cluster ended the peering")?;
        }
        Ok(())
    }

    fn dial<'a>(&self, consul: &'a Consul, token: &str) -> Result<Request<'a>> {
        let body = serde_json::json!({"PeeringToken": token.trim(), "Meta": self.meta});
        Ok(self.peer.post(consul, "establish", body)?.secret(token).proven_by(Proof::Json))
    }
}
