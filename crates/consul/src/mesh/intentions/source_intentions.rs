//! `consul_source_intentions`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use palisade_model::{Check, Json, Model};
use palisade_plugin::{Context, List, Origin, Plan, Resource};

use super::checks::{grant_fault, name_fault};
use super::destination::refresh_source;
use super::service_intention::{keep_same_caller, list};
use super::{Caller, DestinationScope, Grant, ServiceIntention, SourceId, queue};
use crate::unconfirmed;
use crate::{Consul, Scope, plan_scope};

/// In private state: destinations where our allow was made into something else, which an update
/// may therefore overwrite.
const ALTERED: &str = "altered";
/// In private state: the description that every grant should have.
const DESCRIPTION: &str = "description";

/// The services that one source may call: a plain allow at each.
///
/// It touches only its own source at those destinations, so they can be shared with other states.
/// For a deny or L7 rules, use `consul_service_intention`.
#[derive(Clone, Default, Model)]
#[access(modelled(destinations), inert(description))]
pub struct SourceIntentions {
    /// The source.
    #[field(computed)]
    pub id: String,
    #[field(flatten, replace, identity)]
    pub caller: Caller,
    /// The services that it may call.
    #[field(required)]
    pub destinations: BTreeSet<String>,
    #[field(flatten, replace, identity)]
    pub place: DestinationScope,
    /// Free text of at most 512 bytes, put on each intention.
    pub description: String,
}

impl SourceIntentions {
    fn grant(&self) -> Json {
        Grant { action: "allow".into(), description: self.description.clone(), permissions: vec![] }
            .to_api()
    }

    fn taken(&self, destination: &str) -> String {
        queue::taken(&self.caller.id(), destination, Self::NAME, &self.import_id())
    }

    /// Takes the server from `done` to `self`, recording each step. Grants are added first.
    fn converge(self, mut done: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let source = self.caller.id();
        let altered = altered(cx);
        let ours: BTreeSet<_> =
            done.destinations.union(&altered).map(|it| it.to_lowercase()).collect();
        let is_new = |name: &&String| !ours.contains(&name.to_lowercase());
        // Looking first spares a half-made resource in the likeliest failure.
        for name in self.destinations.iter().filter(is_new) {
            if refresh_source(cx.client, &self.place.key(name), &source)?.is_some() {
                bail!(self.taken(name));
            }
        }
        for name in &self.destinations {
            let key = self.place.key(name);
            done.destinations.insert(name.clone());
            if is_new(&name) {
                let created =
                    queue::create(cx, &key, source.clone(), self.grant(), self.taken(name));
                unconfirmed::record(created, &done, cx)?;
            } else if altered.contains(name) || self.description != done.description {
                queue::update(cx, &key, source.clone(), self.grant())?;
            }
            cx.checkpoint(&done);
        }
        // Names ignore case, so a respelt destination is not a removed one.
        let wanted: BTreeSet<_> =
            self.destinations.iter().map(|name| name.to_lowercase()).collect();
        for name in
            done.destinations.clone().iter().filter(|it| !wanted.contains(&it.to_lowercase()))
        {
            queue::delete(cx, &self.place.key(name), vec![source.clone()])?;
            done.destinations.remove(name);
            cx.checkpoint(&done);
        }
        cx.private().clear();
        Ok(self)
    }

    /// Groups plain allows by source.
    pub fn all_among(intentions: Vec<ServiceIntention>) -> Vec<Self> {
        let mut groups = BTreeMap::new();
        for intention in intentions.into_iter().filter(|it| it.grant.action == "allow") {
            let ServiceIntention { caller, destination_name, place, grant, .. } = intention;
            let empty = Self { caller, place, description: grant.description, ..Self::default() };
            groups.entry(empty.import_id()).or_insert(empty).destinations.insert(destination_name);
        }
        groups.into_values().collect()
    }

    fn all(consul: &Consul, scope: &Scope) -> Result<Vec<Self>> {
        Ok(Self::all_among(list(consul, scope)?))
    }
}

impl Resource for SourceIntentions {
    type Client = Consul;
    const NAME: &str = "consul_source_intentions";
    const ORIGIN: Origin = Origin::New;
    const IMPORT_ID: &str = "`<source>`, as for `consul_service_intention`, which takes in all its plain \
        allows. For destinations in another namespace, `<source>:[<partition>/]<namespace>/*`";
    const LIST: Option<List<Self>> = Some(|consul| Self::all(consul, &Scope::default()));

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        let nothing = Self { destinations: BTreeSet::new(), ..self.clone() };
        self.converge(nothing, cx)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let mut grants = BTreeMap::new();
        for name in self.destinations.union(&altered(cx)) {
            if let Some(source) =
                refresh_source(cx.client, &self.place.key(name), &self.caller.id())?
            {
                grants.insert(name.clone(), Grant::from_api(&source)?);
            }
        }
        if grants.is_empty() && !self.destinations.is_empty() {
            return Ok(None);
        }
        // The state's description is the configured one only until a refresh has seen drift.
        let configured = cx
            .private()
            .get(DESCRIPTION)
            .and_then(Json::as_str)
            .unwrap_or(&self.description)
            .to_owned();
        let (allows, others): (BTreeMap<_, _>, BTreeMap<_, _>) =
            grants.into_iter().partition(|(_, grant)| grant.action == "allow");
        let mut descriptions = allows.values().map(|grant| &grant.description);
        let description = descriptions.find(|it| **it != configured).unwrap_or(&configured).clone();
        cx.private().insert(ALTERED.into(), others.into_keys().collect());
        cx.private().insert(DESCRIPTION.into(), configured.into());
        Ok(Some(Self { destinations: allows.into_keys().collect(), description, ..self }))
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.converge(prior, cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        Self { destinations: BTreeSet::new(), ..self.clone() }.converge(self, cx).map(drop)
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let is_origin = |label: &str| matches!(label, "peer" | "sameness-group");
        let (source, place) = match id.rsplit_once(':').filter(|(source, _)| !is_origin(source)) {
            Some((source, place)) => (source, DestinationScope::parse(place)?.0),
            None => (id, DestinationScope::default()),
        };
        let tenancy = cx.client.tenancy(place.scope().target())?;
        let wanted = SourceId::parse(source)?.within(&tenancy);
        // A list for the namespace `*` holds every namespace.
        let here = cx.client.shortest_scope(&place.scope())?;
        let is_here =
            |it: &Self| cx.client.shortest_scope(&it.place.scope()).is_ok_and(|it| it == here);
        let mut all = Self::all(cx.client, &place.scope())?.into_iter();
        let found = all.find(|it| it.caller.id() == wanted && is_here(it));
        let Some(found) = found else {
            bail!("no intention that this token can read allows {wanted}")
        };
        Ok(Self { place, ..found })
    }

    fn import_id(&self) -> String {
        match self.place.display("*").as_str() {
            "*" => self.caller.id().to_string(),
            place => format!("{}:{place}", self.caller.id()),
        }
    }

    fn validate(&self, check: &mut Check) {
        name_fault(&self.caller.source_name)
            .into_iter()
            .for_each(|it| check.error("source_name", it));
        grant_fault("", &self.grant()).into_iter().for_each(|it| check.error("description", it));
        let mut seen = BTreeSet::new();
        for name in &self.destinations {
            let fault = match () {
                () if name.is_empty() => Some("A destination cannot be empty.".into()),
                () if !seen.insert(name.to_lowercase()) => {
                    Some(format!("{name:?} is given twice; names ignore case."))
                }
                () => name_fault(name),
            };
            fault.into_iter().for_each(|fault| check.error("destinations", fault));
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        if let Some(prior) = prior {
            plan_scope(&self.place.scope(), &prior.place.scope(), DestinationScope::FIELDS, plan)?;
            keep_same_caller(&self.caller, &prior.caller, &self.place.key(""), plan)?;
        }
        Ok(())
    }
}

fn altered(cx: &mut Context<Consul>) -> BTreeSet<String> {
    cx.private()
        .get(ALTERED)
        .and_then(|it| serde_json::from_value(it.clone()).ok())
        .unwrap_or_default()
}
