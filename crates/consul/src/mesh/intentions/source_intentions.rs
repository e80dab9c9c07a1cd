//! `consul_source_intentions`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use palisade_model::{Check, Json, Model, field};
use palisade_plugin::{Context, List, Origin, Plan, Private, Resource};
use serde::{Deserialize, Serialize};

use super::change::{self, Author, Change, as_planned, grant_of, is_unclaimed, same_grant};
use super::destination::{Destination, refresh_source};
use super::names::grant_name;
use super::service_intention::{keep_same_caller, list, plan_legacy_ids};
use super::{Caller, DestinationScope, Grant, GrantAction, LegacyIds, ServiceIntention, SourceId};
use crate::mesh::entry::source_checks::{grant_fault, name_fault, source_name_fault};
use crate::unconfirmed::may_have_landed;
use crate::{Consul, Scope, plan_scope};

/// The services that one source may call: a plain allow at each.
///
/// It touches only its own source at those destinations, so they can be shared with other states.
/// For a deny or L7 rules, use `consul_service_intention`.
#[derive(Clone, Default, Model)]
#[access(modelled(destinations), inert(description), unknown(forget))]
pub struct SourceIntentions {
    /// The calling service, after its peer, partition and namespace if it has any.
    #[field(computed)]
    pub id: String,
    #[field(flatten, replace, identity)]
    pub caller: Caller,
    /// The services that the source may call. Each gets an intention that allows it, and their
    /// other sources are left alone.
    #[field(required)]
    pub destinations: BTreeSet<String>,
    #[field(flatten, replace, identity)]
    pub place: DestinationScope,
    /// Free text of at most 512 bytes, put on each intention.
    pub description: String,
    /// Services that leave `destinations` without losing their allow, so that another resource can
    /// import it.
    #[field(local)]
    pub forget: BTreeSet<String>,
    #[field(flatten)]
    pub legacy_ids: LegacyIds,
}

/// What the resource keeps in private state, because its attributes have no place for it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    /// The destinations where someone changed our allow into something else. An update may
    /// overwrite those.
    altered: BTreeSet<String>,
    /// The configured description. After drift, the state holds the drifted one instead.
    description: Option<String>,
    /// The grants on the server that differ from what the state describes, by destination.
    seen: BTreeMap<String, Json>,
    /// The grants that an unanswered write may have added, by destination.
    unconfirmed: BTreeMap<String, Json>,
}

impl Notes {
    fn load(private: &Private) -> Self {
        serde_json::from_value(private.clone().into()).unwrap_or_default()
    }

    fn store(&self, private: &mut Private) {
        if let Ok(Json::Object(notes)) = serde_json::to_value(self) {
            private.extend(notes);
        }
    }
}

impl SourceIntentions {
    fn grant(&self) -> Json {
        Grant {
            action: GrantAction::Allow,
            description: self.description.clone(),
            permissions: vec![],
        }
        .to_api()
    }

    fn author(&self) -> Author {
        Author { type_name: Self::NAME, import_id: self.import_id(), legacy_ids: self.legacy_ids }
    }

    /// Adds the destinations that an unanswered write did reach. A source with other content is
    /// someone else's, and is not added.
    fn confirm(&mut self, notes: &mut Notes, consul: &Consul) -> Result<()> {
        for (name, grant) in std::mem::take(&mut notes.unconfirmed) {
            let live = Destination::fetch(consul, &self.place.key(&name))?;
            if live.source(&self.caller.id()).is_some_and(|found| same_grant(found, &grant)) {
                self.destinations.insert(name.clone());
                notes.seen.insert(name, grant);
            }
        }
        Ok(())
    }

    /// Changes the server from `done` to `self`, adding grants before it removes any. After a
    /// failure, the state records how far it got.
    fn converge(self, mut done: Self, cx: &mut Context<Consul>) -> Result<Self> {
        let mut notes = Notes::load(cx.private());
        done.confirm(&mut notes, cx.client)?;
        let outcome = self.add(&mut done, &mut notes, cx);
        let outcome = outcome.and_then(|()| self.remove(&mut done, &notes, cx));
        if outcome.is_ok() {
            cx.private().clear();
            return Ok(self);
        }
        notes.store(cx.private());
        let is_create_without_effect =
            done.id.is_empty() && done.destinations.is_empty() && notes.unconfirmed.is_empty();
        if !is_create_without_effect {
            cx.checkpoint(&done);
        }
        outcome.map(|()| self)
    }

    fn add(&self, done: &mut Self, notes: &mut Notes, cx: &mut Context<Consul>) -> Result<()> {
        let (source, grant) = (self.caller.id(), self.grant());
        // Names ignore case, so a respelt destination is not a new one.
        let ours: BTreeMap<String, Json> = (done.destinations.union(&notes.altered))
            .map(|name| (name.to_lowercase(), done.seen_at(name, notes)))
            .collect();
        // Check for other states' sources before writing any. That is the likeliest failure, and it
        // should not leave the resource half made.
        for name in self.destinations.iter().filter(|it| !ours.contains_key(&it.to_lowercase())) {
            let key = self.place.key(name);
            let is_foreign = |found: &Json| !is_unclaimed(found);
            if refresh_source(cx.client, &key, &source)?.is_some_and(|found| is_foreign(&found))
                && Destination::fetch(cx.client, &key)?.source(&source).is_some_and(is_foreign)
            {
                bail!(self.author().taken(&source, name));
            }
        }
        for name in &self.destinations {
            let prior = ours.get(&name.to_lowercase());
            let change = match prior {
                Some(prior) if same_grant(prior, &grant) => continue,
                Some(prior) => Change::update(source.clone(), prior.clone(), grant.clone()),
                None => Change::create(source.clone(), grant.clone()),
            };
            let written = change::write(cx, &self.place.key(name), vec![change], self.author());
            if prior.is_none() && written.as_ref().is_err_and(may_have_landed) {
                notes.unconfirmed.insert(name.clone(), grant_of(&grant));
            }
            let held = written?.source(&source).map(as_planned);
            if let Some(held) = &held {
                done.destinations.insert(name.clone());
                notes.seen.insert(name.clone(), held.clone());
            }
            ensure!(
                held.is_some_and(|held| same_grant(&held, &grant)),
                "Consul accepted the intention to {name}, but does not hold it as it was sent. \
                 Someone else may have written at the same moment. A plan shows the difference."
            );
        }
        Ok(())
    }

    fn remove(&self, done: &mut Self, notes: &Notes, cx: &mut Context<Consul>) -> Result<()> {
        let kept: BTreeSet<_> =
            self.destinations.union(&self.forget).map(|name| name.to_lowercase()).collect();
        for name in done.destinations.clone() {
            if kept.contains(&name.to_lowercase()) {
                continue;
            }
            let key = self.place.key(&name);
            let change = Change::release(self.caller.id(), done.seen_at(&name, notes), &key, cx);
            change::write(cx, &key, Vec::from_iter(change), self.author())?;
            done.destinations.remove(&name);
        }
        Ok(())
    }

    fn seen_at(&self, destination: &str, notes: &Notes) -> Json {
        notes.seen.get(destination).cloned().unwrap_or_else(|| self.grant())
    }

    fn name_at(&self, destination: &str, consul: Option<&Consul>) -> String {
        grant_name(consul, &self.place.key(destination), &self.caller.id())
    }

    /// Groups plain allows by source.
    pub fn all_among(intentions: Vec<ServiceIntention>) -> Vec<Self> {
        let mut groups = BTreeMap::new();
        for intention in intentions.into_iter().filter(|it| it.grant.action == GrantAction::Allow) {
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

    fn read(mut self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let mut notes = Notes::load(cx.private());
        let was_unconfirmed = !notes.unconfirmed.is_empty();
        self.confirm(&mut notes, cx.client)?;
        let mut grants = BTreeMap::new();
        for name in self.destinations.union(&notes.altered) {
            if let Some(source) =
                refresh_source(cx.client, &self.place.key(name), &self.caller.id())?
            {
                grants.insert(name.clone(), Grant::from_api(&source)?);
            }
        }
        if grants.is_empty() && (was_unconfirmed || !self.destinations.is_empty()) {
            return Ok(None);
        }
        let configured = notes.description.unwrap_or_else(|| self.description.clone());
        let (allows, others): (BTreeMap<_, _>, BTreeMap<_, _>) =
            grants.iter().partition(|(_, grant)| grant.action == GrantAction::Allow);
        let mut descriptions = allows.values().map(|grant| &grant.description);
        self.description =
            descriptions.find(|it| **it != configured).unwrap_or(&configured).clone();
        self.destinations = allows.into_keys().cloned().collect();
        let usual = self.grant();
        let seen = grants.iter().map(|(name, grant)| (name.clone(), grant.to_api()));
        let notes = Notes {
            altered: others.into_keys().cloned().collect(),
            description: Some(configured),
            seen: seen.filter(|(_, grant)| *grant != usual).collect(),
            unconfirmed: BTreeMap::new(),
        };
        notes.store(cx.private());
        Ok(Some(self))
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.converge(prior, cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        let nothing =
            Self { destinations: BTreeSet::new(), forget: BTreeSet::new(), ..self.clone() };
        nothing.converge(self, cx).map(drop)
    }

    fn abandon(mut self, cx: &mut Context<Consul>) -> Result<()> {
        let mut notes = Notes::load(cx.private());
        self.confirm(&mut notes, cx.client)?;
        for name in &self.destinations {
            let change = Change::abandon(self.caller.id(), self.seen_at(name, &notes));
            change::write(cx, &self.place.key(name), vec![change], self.author())?;
        }
        Ok(())
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        self.destinations.iter().map(|name| self.name_at(name, consul)).collect()
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let consul = cx.client;
        let is_origin = |label: &str| matches!(label, "peer" | "sameness-group");
        let (source, place) = match id.rsplit_once(':').filter(|(source, _)| !is_origin(source)) {
            Some((source, place)) => (source, DestinationScope::parse(place)?.0),
            None => (id, DestinationScope::default()),
        };
        let tenancy = consul.tenancy(place.scope().target())?;
        let wanted = SourceId::parse(source)?.within(&tenancy);
        for found in Self::all(consul, &place.scope())? {
            // A list for the namespace `*` holds every namespace.
            if found.caller.id() == wanted
                && consul.tenancy(found.place.scope().target())? == tenancy
            {
                return Ok(Self { place, ..found });
            }
        }
        bail!("no intention that this token can read allows {wanted}")
    }

    fn import_id(&self) -> String {
        match self.place.display("*").as_str() {
            "*" => self.caller.id().to_string(),
            place => format!("{}:{place}", self.caller.id()),
        }
    }

    fn validate(&self, check: &mut Check) {
        if let Some(fault) = source_name_fault(&self.caller.source_name) {
            check.error(field!(self.caller.source_name), fault);
        }
        if let Some(fault) = grant_fault("", &self.grant()) {
            check.error(field!(self.description), fault);
        }
        let mut seen = BTreeSet::new();
        for name in &self.destinations {
            if name.is_empty() {
                check.error(field!(self.destinations), "A destination cannot be empty.");
            } else if !seen.insert(name.to_lowercase()) {
                check.error(
                    field!(self.destinations),
                    format!("{name:?} is given twice; names ignore case."),
                );
            } else if let Some(fault) = name_fault(name) {
                check.error(field!(self.destinations), fault);
            }
        }
        for name in self.forget.iter().filter(|name| seen.contains(&name.to_lowercase())) {
            check.error(
                field!(self.forget),
                format!("{name:?} is still in `destinations`. Remove it there."),
            );
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        if let Some(prior) = prior {
            plan_scope(&self.place.scope(), &prior.place.scope(), self.place.field_names(), plan)?;
            keep_same_caller(&self.caller, &prior.caller, &self.place.key(""), plan)?;
        }
        for name in &self.forget {
            plan.forget(self.name_at(name, plan.client));
        }
        for name in self.destinations.iter().filter(|it| !it.is_empty()) {
            if !prior.is_some_and(|prior| prior.destinations.contains(name)) {
                let key = self.place.key(name);
                plan_legacy_ids(&key, &self.caller.id(), self.grant(), self.legacy_ids, plan)?;
            }
        }
        Ok(())
    }
}
