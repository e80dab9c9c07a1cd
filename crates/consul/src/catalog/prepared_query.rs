use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result};
use palisade_http::{Method, Proof, Request};
use palisade_model::equivalence::satisfies;
use palisade_model::{Attribute, Json, Model, field, format, text_of};
use palisade_plugin::{Context, List, Plan, Private, Resource};

use crate::site::{self, Site};
use crate::unconfirmed::{self, Since};
use crate::{Consul, Refusal, Routed, Says, Target, holding};

/// What Consul shows of a stored token to all but management tokens.
const HIDDEN: &str = "<hidden>";

/// A stored service query, which clients run over DNS or HTTP.
#[derive(Default, Model)]
#[model(pascal_case)]
#[access(inert, unknown(stored_token))]
pub struct PreparedQuery {
    /// The UUID that Consul gives the query. It can be run by this or by its name.
    #[field(computed, identity, api = "ID")]
    id: String,
    /// Its name, or for a template the prefix of the names that it answers to.
    #[field(required)]
    name: String,
    /// The name of the service whose healthy instances the query returns.
    #[field(required, api = "Service.Service")]
    service: String,
    /// Tags that an instance must have, or with a leading `!` must not have.
    #[field(api = "Service.Tags")]
    tags: BTreeSet<String>,
    /// Keeps only the instances that have all of these metadata keys and values.
    #[field(api = "Service.ServiceMeta")]
    service_meta: BTreeMap<String, String>,
    /// Metadata that an instance's node must have.
    #[field(api = "Service.NodeMeta")]
    node_meta: BTreeMap<String, String>,
    /// Leave out instances that have a warning, and not only critical ones.
    #[field(api = "Service.OnlyPassing")]
    only_passing: bool,
    /// The ids of checks that do not count when the query decides whether an instance is healthy.
    #[field(api = "Service.IgnoreCheckIDs")]
    ignore_check_ids: Vec<String>,
    /// Give only instances that are in the service mesh.
    #[field(api = "Service.Connect")]
    connect: bool,
    /// Sort by distance from this node, from the `_agent`, or from the client's `_ip`.
    #[field(api = "Service.Near")]
    near: String,
    /// Where to look when no local instance is healthy.
    #[field(api = "Service.Failover")]
    failover: Option<Failover>,
    /// How the query is answered over DNS.
    #[field(api = "DNS")]
    dns: Option<Dns>,
    /// Makes the query answer to many names.
    template: Option<Template>,
    /// The id of a session to which the query is tied. Consul deletes the query when that session
    /// ends.
    session: String,
    /// The ACL token that the query runs with. Only a management token sees when it changes.
    #[field(sensitive, api = "Token")]
    stored_token: String,
    /// The datacenter. Defaults to the provider's, else the agent's.
    #[field(local, replace, identity)]
    datacenter: String,
    /// An ACL token to use in place of the provider's.
    #[field(local, sensitive, deprecated = "Use a second provider block with this token.")]
    token: String,
}

#[derive(Model)]
#[model(pascal_case)]
struct Failover {
    /// How many other datacenters to try when no local instance is healthy, nearest first by
    /// round-trip time.
    #[field(range = 0..=i64::MAX)]
    nearest_n: i64,
    /// Datacenters to try in this order when no local instance is healthy, after those of
    /// `nearest_n`.
    datacenters: Vec<String>,
    /// Datacenters and cluster peers to try in this order (Consul 1.13). Consul refuses it together
    /// with `nearest_n` or `datacenters`.
    targets: Vec<FailoverTarget>,
}

#[derive(Model)]
#[model(pascal_case)]
struct FailoverTarget {
    /// The name of a cluster peer in which to look for healthy instances.
    peer: String,
    /// The name of a WAN-federated datacenter in which to look for healthy instances.
    datacenter: String,
}

#[derive(Model)]
struct Dns {
    /// How long resolvers may cache the query's DNS answers, as a duration such as `10s`. By
    /// default the agent's DNS settings decide.
    #[field(api = "TTL", format = format::duration)]
    ttl: String,
}

#[derive(Model)]
#[model(pascal_case)]
struct Template {
    /// How names are matched to the template. Consul knows only `name_prefix_match`, which answers
    /// every name that starts with the query's `name`.
    #[field(required)]
    r#type: String,
    /// An RE2 expression that is applied to the name that was asked for. In the other arguments,
    /// `${match(N)}` gives its Nth group.
    #[field(required)]
    regexp: String,
    /// Leave out tags that are empty once filled in.
    remove_empty_tags: bool,
}

impl Resource for PreparedQuery {
    type Client = Consul;
    const NAME: &'static str = "consul_prepared_query";
    const IMPORT_ID: &'static str =
        "`<name>` or `<UUID>`, optionally followed by `?dc=<datacenter>`";
    const LIST: Option<List<Self>> = Some(|consul| Self::default().siblings(consul));

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        let consul = cx.client;
        let since = Since::this_run(consul, &self.request(consul, Method::GET))?;
        let post = self.request(consul, Method::POST).proven_by(Proof::Member("ID"));
        let post = post.json(&self.to_api());
        let create = || post.fetch::<Json>().map(|answer| text_of(&answer, "ID").to_owned());
        let find = || Ok(self.created_since(since, consul)?.map(|live| live.id));
        self.id =
            unconfirmed::record_since(since, consul.http.create_once(create, find), &self, cx)?;
        cx.checkpoint(&self);
        self.read(cx)?.context("it was deleted at once")
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        self.find(cx.client)?.map(|answer| self.refreshed(&answer)).transpose()
    }

    fn update(self, _prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let live = self.find(cx.client)?.context("it no longer exists; plan again")?;
        self.request(cx.client, Method::PUT)
            .segment(&self.id)
            .json(&self.written_over(live))
            .proven_by(Proof::Empty(200))
            .send()?;
        self.read(cx)?.context("it was deleted at once")
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        let delete = self.request(cx.client, Method::DELETE).segment(&self.id);
        match delete.proven_by(Proof::Empty(200)).send() {
            Err(error) if !error.says(Refusal::UnknownQuery) => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn recover(self, clue: &Json, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        self.created_since(Since::from_clue(clue), cx.client)
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        self.delete(cx)
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        holding::named(
            "prepared query",
            &[&self.name, &self.id],
            &holding::place(consul, self.target()),
        )
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let (Site { datacenter, .. }, _, wanted) = Site::split_import_id(id);
        let queries = Self { datacenter, ..Self::default() }.siblings(cx.client)?;
        let found =
            queries.into_iter().find(|it| it.id == wanted || it.name.eq_ignore_ascii_case(wanted));
        found.with_context(|| {
            format!("the token sees no prepared query with the name or id {wanted:?}")
        })
    }

    fn import_id(&self) -> String {
        site::import_id(&self.id, self.target())
    }

    fn display_name(&self) -> String {
        self.name.clone()
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        if let Some(prior) = prior {
            site::keep_same_datacenter(
                field!(self.datacenter),
                &self.datacenter,
                &prior.datacenter,
                plan,
            );
        }
        Ok(())
    }
}

impl PreparedQuery {
    fn target(&self) -> Target<'_> {
        Target { datacenter: &self.datacenter, token: &self.token, ..Target::default() }
    }

    fn request<'a>(&self, consul: &'a Consul, method: Method) -> Request<'a> {
        let request = consul.request(method, "/v1/query").to(self.target());
        request.secret(&self.stored_token)
    }

    fn find(&self, consul: &Consul) -> Result<Option<Json>> {
        match self.request(consul, Method::GET).segment(&self.id).find::<Vec<Json>>() {
            // A forwarding agent turns the server's 404 into a 500.
            Err(error) if error.says(Refusal::UnknownQuery) => Ok(None),
            found => Ok(found?.into_iter().flatten().next()),
        }
    }

    /// The query with this content that is newer than `since`.
    fn created_since(&self, since: Since, consul: &Consul) -> Result<Option<Self>> {
        let all: Vec<Json> = self.request(consul, Method::GET).fetch()?;
        for answer in all.iter().filter(|answer| since.precedes(answer)) {
            let live = self.refreshed(answer)?;
            if satisfies(Self::schema(), &self.to_value(), &live.to_value()) {
                return Ok(Some(live));
            }
        }
        Ok(None)
    }

    /// Every query in this one's datacenter.
    fn siblings(&self, consul: &Consul) -> Result<Vec<Self>> {
        let all: Vec<Json> = self.request(consul, Method::GET).fetch()?;
        all.iter().map(|answer| self.refreshed(answer)).collect()
    }

    fn refreshed(&self, answer: &Json) -> Result<Self> {
        let mut fresh = self.updated_from(answer)?;
        if fresh.stored_token == HIDDEN {
            fresh.stored_token.clone_from(&self.stored_token);
        }
        Ok(fresh)
    }
}
