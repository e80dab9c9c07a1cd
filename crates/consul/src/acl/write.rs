//! Writing ACL objects, so that a lost answer leaves neither an orphan nor a duplicate.

use anyhow::{Error, Result, bail};
use palisade_http::{Method, Proof, Request};
use palisade_model::{Json, Model, text_of};
use palisade_plugin::{Context, already_exists};
use serde_json::json;
use uuid::Uuid;

use super::collection::{Home, is_local};
use super::{
    AUTH_METHODS, BINDING_RULES, Collection, POLICIES, ROLES, Route, TOKENS, is_secret_setting,
    names, set_member,
};
use crate::refusal::is_unknown_link_to;
use crate::unconfirmed::{self, Since};
use crate::{Consul, Refusal, Says};

impl Collection {
    /// Creates an object. It fails rather than take over one that exists.
    pub fn create(&self, route: Route, body: Json) -> Result<Json> {
        self.create_and_set_since(route, body, &mut Since::default())
    }

    /// Like [`Self::create`], but saves `resource` to the state if the outcome is unknown.
    pub(super) fn create_for(
        &self,
        resource: &impl Model,
        route: Route,
        cx: &mut Context<Consul>,
    ) -> Result<Json> {
        let mut since = Since::default();
        let created = self.create_and_set_since(route, resource.to_api(), &mut since);
        unconfirmed::record_since(since, created, resource, cx)
    }

    /// Finds the policy, role or binding rule that a create with `body` made: it has that content,
    /// and is newer than `since`.
    pub(super) fn created_since(
        &self,
        since: Since,
        route: Route,
        body: &Json,
    ) -> Result<Option<Json>> {
        let candidates = if *self == BINDING_RULES {
            self.rules_of_same_method(route, body).fetch::<Option<Vec<Json>>>()?.unwrap_or_default()
        } else {
            let home = self.home_datacenter(route)?;
            Vec::from_iter(self.find_copy(route.in_datacenter(&home), text_of(body, "Name"))?)
        };
        let ours = candidates.into_iter().filter(|it| since.precedes(it) && self.holds(it, body));
        Ok(ours.min_by_key(|it| it.get("CreateIndex").and_then(Json::as_u64)))
    }

    fn create_and_set_since(
        &self,
        route: Route,
        mut body: Json,
        since: &mut Since,
    ) -> Result<Json> {
        let created = match *self {
            POLICIES | ROLES => {
                let home = self.home_datacenter(route)?;
                *since =
                    Since::this_run(route.consul, &self.list_request(route.in_datacenter(&home)))?;
                self.create_once(route, &body, |body| self.created_since(*since, route, body))
            }
            // Look first, because Consul would overwrite an auth method of the same name.
            AUTH_METHODS => {
                if self.read(route, self.id_of(&body))?.is_some() {
                    return Err(self.taken(&body));
                }
                self.put(route, self.request(route, None, &body), &body)
            }
            // A binding rule has no name, so after a lost answer only its content and age identify
            // it.
            BINDING_RULES => {
                let siblings = self.rules_of_same_method(route, &body);
                route.consul.locks.with(&siblings.cache_key(), || {
                    *since = Since::now(&siblings)?;
                    self.create_once(route, &body, |body| self.created_since(*since, route, body))
                })
            }
            // Choose the accessor here, so that the token can be looked up after a lost answer.
            _ => {
                let accessor = accessor_for(self.id_of(&body), text_of(&body, "SecretID"));
                set_member(&mut body, "AccessorID", accessor.as_str());
                self.create_once(route, &body, |body| {
                    Ok(self.read(route, &accessor)?.filter(|found| self.holds(found, body)))
                })
            }
        };
        created
            .map_err(|error| if error.says(Refusal::NameTaken) { self.taken(&body) } else { error })
    }

    fn rules_of_same_method<'a>(&self, route: Route<'a>, rule: &Json) -> Request<'a> {
        self.list_request(route).query("authmethod", text_of(rule, "AuthMethod"))
    }

    pub fn update(&self, route: Route, id: &str, body: &Json) -> Result<Json> {
        self.forget(route, id)?;
        self.put(route, self.request(route, Some(id), body), body)
    }

    /// Succeeds when the object is already gone.
    pub fn delete(&self, route: Route, id: &str) -> Result<()> {
        self.forget(route, id)?;
        self.ensure_writable(route)?;
        let delete = route.request(Method::DELETE, self.path).segment(id);
        match delete.proven_by(Proof::True).send() {
            // From 1.15 on, Consul says 404 to a caller whose own token is gone, too.
            Err(error) if error.is_not_found() && self.read(route, id)?.is_none() => Ok(()),
            outcome => Ok(outcome.map(drop)?),
        }
    }

    pub(super) fn ensure_writable(&self, route: Route) -> Result<()> {
        if self.path == TOKENS.path && self.home == Home::Local {
            route.ensure_own_agent()?;
        }
        Ok(())
    }

    fn forget(&self, route: Route, id: &str) -> Result<()> {
        for datacenter in [String::new(), self.home_datacenter(route)?] {
            route.consul.forget(&self.list_request(route.in_datacenter(&datacenter)), id);
        }
        Ok(())
    }

    pub(super) fn create_once(
        &self,
        route: Route,
        body: &Json,
        find: impl Fn(&Json) -> Result<Option<Json>>,
    ) -> Result<Json> {
        let create = |body: &Json| {
            let request = self.request(route, None, body).at_most_once();
            route.consul.http.create_once(|| request.fetch(), || find(body))
        };
        with_links_resolved(route, body, create)
    }

    pub(super) fn taken(&self, body: &Json) -> Error {
        let key = if self.path == TOKENS.path { self.id_of(body) } else { text_of(body, "Name") };
        let resource = format!("consul_acl_{}", self.noun.replace(' ', "_"));
        already_exists(&format!("The {} {key:?}", self.noun), &resource, key)
    }

    fn put(&self, route: Route, request: Request, body: &Json) -> Result<Json> {
        with_links_resolved(route, body, |body| Ok(request.clone().json(body).fetch()?))
    }

    fn request<'a>(&self, route: Route<'a>, id: Option<&str>, body: &Json) -> Request<'a> {
        let mut request = route.put(self.path);
        if let Some(id) = id {
            request = request.segment(id);
        }
        request = request.json(body).proven_by(self.proof());
        for (key, value) in body.get("Config").and_then(Json::as_object).into_iter().flatten() {
            if is_secret_setting(key)
                && let Some(secret) = value.as_str()
            {
                request = request.secret(secret);
            }
        }
        request.secret(text_of(body, "SecretID"))
    }
}

/// The accessor of a new token, given the one that was asked for, if any.
pub(super) fn accessor_for(chosen: &str, secret: &str) -> String {
    match (chosen, secret) {
        ("", "") => Uuid::new_v4().to_string(),
        ("", secret) => names::derived_id(secret).to_string(),
        (chosen, _) => chosen.to_owned(),
    }
}

/// Runs `write`, and retries if Consul does not know the target of a link but may soon: because
/// replication lags, or because a name was mistaken for an id.
fn with_links_resolved(
    route: Route,
    body: &Json,
    write: impl Fn(&Json) -> Result<Json>,
) -> Result<Json> {
    if is_local(body) {
        route.ensure_own_agent()?;
    }
    let (mut body, mut backoff) = (body.clone(), route.consul.http.backoff());
    loop {
        let error = match write(&body) {
            Err(error) if error.says(Refusal::UnknownLink) => error,
            outcome => return outcome,
        };
        // A secondary stores its local tokens itself, and may not have copied a new policy yet.
        let may_lag = is_local(&body) && !route.consul.primary_datacenter()?.is_empty();
        let mut links = body.get_mut("Policies").and_then(Json::as_array_mut).into_iter().flatten();
        let is_refused = |link: &&mut Json| {
            link.get("Name").is_none() && is_unknown_link_to(&error, text_of(link, "ID"))
        };
        if let Some(link) = links.find(is_refused) {
            // A policy's name can look like a UUID, so try it as a name.
            *link = json!({"Name": text_of(link, "ID")});
        } else if let Some(wait) = backoff.next()
            && may_lag
        {
            route.consul.http.pause(wait, "for a new policy or role to be replicated")?;
        } else {
            return Err(error);
        }
    }
}

/// Waits until no secondary datacenter still has a deleted token with this accessor and another
/// secret. Such a secondary would mistake the new token for the old one, and go on accepting the
/// old secret.
pub(super) fn await_release_of_accessor(route: Route, accessor: &str, secret: &str) -> Result<()> {
    let datacenters = route.datacenters()?;
    if datacenters.len() < 2 || TOKENS.read(route, accessor)?.is_some() {
        return Ok(());
    }
    for datacenter in &datacenters {
        let is_held = || {
            let copy = TOKENS.read_copy(route.in_datacenter(datacenter), accessor).ok().flatten();
            copy.is_some_and(|copy| text_of(&copy, "SecretID") != secret)
        };
        if !eventually(route, || !is_held())? {
            bail!(
                "{datacenter} still holds an earlier token with this accessor, and would keep its secret. Remove or change `accessor_id`"
            );
        }
    }
    Ok(())
}

/// Whether `condition` becomes true before the retry timeout.
pub(super) fn eventually(route: Route, condition: impl Fn() -> bool) -> Result<bool> {
    for wait in route.consul.http.backoff() {
        if condition() {
            return Ok(true);
        }
        route.consul.http.pause(wait, "for a token to be replicated")?;
    }
    Ok(condition())
}
