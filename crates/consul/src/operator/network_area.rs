use anyhow::{Context as _, Result};
use palisade_http::{Method, Proof, Request};
use palisade_model::{Json, Model, text_of};
use palisade_plugin::{Context, List, Private, Resource};

use crate::feature::{DONE, ENTERPRISE, list_living, needs};
use crate::site::{self, Site};
use crate::{Consul, Routed, holding, unconfirmed};

/// One side of a link between the servers of two datacenters (Consul Enterprise).
#[derive(Default, Model)]
#[model(pascal_case)]
#[access(unknown)]
pub struct NetworkArea {
    /// The UUID that Consul gives the area in this datacenter.
    #[field(computed, identity, api = "ID")]
    id: String,
    /// The name of the datacenter that the area links this one to. It needs an area of its own that
    /// names this one.
    #[field(required, replace)]
    peer_datacenter: String,
    /// The addresses of servers in the peer datacenter, which are tried until one is joined.
    #[field(replace)]
    retry_join: Vec<String>,
    /// Whether to encrypt the area's gossip with TLS where that is possible. Off by default.
    #[field(always, api = "UseTLS")]
    use_tls: bool,
    #[field(flatten)]
    site: Site,
}

impl Resource for NetworkArea {
    type Client = Consul;
    const NAME: &'static str = "consul_network_area";
    const IMPORT_ID: &'static str =
        "`<peer datacenter>` or `<UUID>`, optionally followed by `?dc=<datacenter>`";
    const LIST: Option<List<Self>> = Some(|consul| Self::all(consul, Site::default()));

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.site.resolve(cx.client)?;
        let find = || Ok(self.with_same_peer(cx.client)?.map(|area| area.id));
        if let Some(id) = find()? {
            let what = format!("An area with {:?}", self.peer_datacenter);
            return Err(palisade_plugin::already_exists(
                &what,
                Self::NAME,
                &site::import_id(&id, self.site.target()),
            ));
        }
        let post = self
            .request(cx.client, Method::POST)
            .json(&self.to_api())
            .proven_by(Proof::Member("ID"));
        let create = || Ok(text_of(&post.fetch()?, "ID").into());
        let created = cx.client.http.create_once(create, find).map_err(needs(ENTERPRISE));
        self.id = unconfirmed::record(created, &self, cx)?;
        cx.checkpoint(&self);
        self.read(cx)?.context("it was deleted at once")
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        Ok(self.find(cx.client)?.map(|answer| self.updated_from(&answer)).transpose()?)
    }

    fn update(self, _prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let live = self.find(cx.client)?.context("it no longer exists; plan again")?;
        self.request(cx.client, Method::PUT)
            .segment(&self.id)
            .json(&self.written_over(live))
            .proven_by(Proof::Judged(|it| Proof::Member("ID").is_met_by(it) || DONE.is_met_by(it)))
            .send()?;
        self.read(cx)?.context("it was deleted at once")
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        match self.request(cx.client, Method::DELETE).segment(&self.id).proven_by(DONE).send() {
            Err(error) if self.find(cx.client)?.is_some() => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn recover(self, _clue: &Json, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let is_ours =
            |area: &Self| area.retry_join == self.retry_join && area.use_tls == self.use_tls;
        Ok(self.with_same_peer(cx.client)?.filter(is_ours))
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        self.delete(cx)
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        holding::named(
            "area",
            &[&self.peer_datacenter, &self.id],
            &holding::local_place(consul, self.site.target()),
        )
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let (site, _, wanted) = Site::split_import_id(id);
        let found = Self::all(cx.client, site)?
            .into_iter()
            .find(|it| it.id == wanted || it.peer_datacenter == wanted);
        found.with_context(|| format!("there is no area with the peer or id {wanted:?}"))
    }

    fn import_id(&self) -> String {
        site::import_id(&self.id, self.site.target())
    }

    fn display_name(&self) -> String {
        self.peer_datacenter.clone()
    }
}

impl NetworkArea {
    fn request<'a>(&self, consul: &'a Consul, method: Method) -> Request<'a> {
        consul.request(method, "/v1/operator/area").to(self.site.target())
    }

    fn find(&self, consul: &Consul) -> Result<Option<Json>> {
        Ok(list_living(&self.request(consul, Method::GET).segment(&self.id), ENTERPRISE)?.pop())
    }

    /// A datacenter has at most one area for each peer.
    fn with_same_peer(&self, consul: &Consul) -> Result<Option<Self>> {
        let all = Self::all(consul, self.site.clone())?;
        Ok(all.into_iter().find(|area| area.peer_datacenter == self.peer_datacenter))
    }

    fn all(consul: &Consul, mut site: Site) -> Result<Vec<Self>> {
        site.resolve(consul)?;
        let stub = Self { site, ..Self::default() };
        let answers = list_living(&stub.request(consul, Method::GET), ENTERPRISE)?;
        Ok(answers.iter().map(|answer| stub.updated_from(answer)).collect::<Result<_, _>>()?)
    }
}
