//! Writing ACL objects, so that a lost answer leaves neither an orphan nor a duplicate.

use std::collections::HashSet;

use anyhow::{Error, Result, bail};
use palisade_http::{Method, Request};
use palisade_model::Json;
use palisade_plugin::already_exists;
use serde_json::json;
use uuid::Uuid;

use super::collection::{Home, is_local};
use super::{
    AUTH_METHODS, BINDING_RULES, Collection, POLICIES, ROLES, Route, TOKENS, is_secret_setting,
    links, names, set_member, text_of,
};
use crate::unconfirmed;

impl Collection {
    /// Never takes over an object that was there before.
    pub fn create(&self, route: Route, mut body: Json) -> Result<Json> {
        match *self {
            POLICIES | ROLES => self.create_once(route, &body, || {
                self.find_copy(
                    route.in_datacenter(&self.home_datacenter(route)?),
                    text_of(&body, "Name"),
                )
            }),
            // Consul would replace one of the same name.
            AUTH_METHODS => {
                if self.read(route, self.id_of(&body))?.is_some() {
                    return Err(self.taken(&body));
                }
                self.put(route, self.request(route, None, &body), &body)
            }
            // Only its content tells a new rule from the others.
            BINDING_RULES => route.consul.locks.with(
                &format!("binding rules of {}", text_of(&body, "AuthMethod")),
                || {
                    let list =
                        self.list_request(route).query("authmethod", text_of(&body, "AuthMethod"));
                    let rules = || list.fetch::<Option<Vec<Json>>>().map(Option::unwrap_or_default);
                    let earlier: HashSet<_> =
                        rules()?.iter().map(|rule| self.id_of(rule).to_owned()).collect();
                    self.create_once(route, &body, || {
                        Ok(rules()?.into_iter().find(|it| {
                            !earlier.contains(self.id_of(it)) && is_result_of(it, &body)
                        }))
                    })
                },
            ),
            // With its accessor chosen here, a token can be looked for.
            _ => {
                let accessor = accessor_for(self.id_of(&body), text_of(&body, "SecretID"));
                set_member(&mut body, "AccessorID", accessor.as_str());
                self.create_once(route, &body, || self.read(route, &accessor))
            }
        }
    }

    pub fn update(&self, route: Route, id: &str, body: &Json) -> Result<Json> {
        self.forget(route, id)?;
        self.put(route, self.request(route, Some(id), body), body)
    }

    /// Succeeds when the object is already gone.
    pub fn delete(&self, route: Route, id: &str) -> Result<()> {
        self.forget(route, id)?;
        if self.path == TOKENS.path && self.home == Home::Local {
            route.ensure_own_agent()?;
        }
        match route.request(Method::DELETE, self.path).segment(id).send() {
            Err(error) if !error.is_not_found() => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn forget(&self, route: Route, id: &str) -> Result<()> {
        for datacenter in [String::new(), self.home_datacenter(route)?] {
            route.consul.forget(&self.list_request(route.in_datacenter(&datacenter)), id);
        }
        Ok(())
    }

    fn create_once(
        &self,
        route: Route,
        body: &Json,
        find: impl Fn() -> Result<Option<Json>>,
    ) -> Result<Json> {
        let create = |body: &Json| {
            let request = self.request(route, None, body).repeatable(false);
            route.consul.http.create_once(
                || request.fetch(),
                || {
                    Ok(find()
                        .map_err(unconfirmed::left_open)?
                        .filter(|found| is_result_of(found, body)))
                },
            )
        };
        with_links_resolved(route, body, create).map_err(|error| {
            let is_duplicate = ["already exists", "AccessorID is already in use"]
                .iter()
                .any(|it| refusal(&error).contains(it));
            if is_duplicate { self.taken(body) } else { error }
        })
    }

    fn taken(&self, body: &Json) -> Error {
        let key = if self.path == TOKENS.path { self.id_of(body) } else { text_of(body, "Name") };
        let resource = format!("consul_acl_{}", self.noun.replace(' ', "_"));
        already_exists(&format!("The {} {key:?}", self.noun), &resource, key)
    }

    fn put(&self, route: Route, request: Request, body: &Json) -> Result<Json> {
        with_links_resolved(route, body, |body| Ok(request.clone().json(body).fetch()?))
    }

    fn request<'a>(&self, route: Route<'a>, id: Option<&str>, body: &Json) -> Request<'a> {
        let request = id.into_iter().fold(route.put(self.path), Request::segment).json(body);
        let settings = body.get("Config").and_then(Json::as_object).into_iter().flatten();
        let secrets = settings
            .filter(|(key, _)| is_secret_setting(key))
            .filter_map(|(_, value)| value.as_str());
        secrets.chain([text_of(body, "SecretID")]).fold(request, Request::secret)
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

/// Whether `found` has the content that `body` would have given it.
fn is_result_of(found: &Json, body: &Json) -> bool {
    let keys = ["Description", "Rules", "Selector", "BindType", "BindName"];
    let identities = [("ServiceIdentities", "ServiceName"), ("NodeIdentities", "NodeName")];
    let named = |object, (list, key)| -> HashSet<_> {
        links::of(object, list).iter().map(|it| text_of(it, key)).collect()
    };
    keys.iter().all(|key| text_of(found, key) == text_of(body, key))
        && links::are_those_of(found, body)
        && identities.into_iter().all(|keys| named(found, keys) == named(body, keys))
        && ["", text_of(found, "SecretID")].contains(&text_of(body, "SecretID"))
}

fn refusal(error: &Error) -> &str {
    error.downcast_ref().map_or("", palisade_http::Error::text)
}

/// Runs `write` again while Consul does not know the target of a link for a reason that passes.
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
            Err(error) if refusal(&error).contains("No such ACL") => error,
            outcome => return outcome,
        };
        // A secondary stores its local tokens itself, and may not have copied a new policy yet.
        let may_lag = is_local(&body) && !route.consul.primary_datacenter()?.is_empty();
        let mut links = body.get_mut("Policies").and_then(Json::as_array_mut).into_iter().flatten();
        let is_refused = |link: &&mut Json| {
            link.get("Name").is_none() && refusal(&error).contains(text_of(link, "ID"))
        };
        if let Some(link) = links.find(is_refused) {
            // A policy's name can look like an id.
            *link = json!({"Name": text_of(link, "ID")});
        } else if let Some(wait) = backoff.next().filter(|_| may_lag) {
            route.consul.http.pause(wait)?;
        } else {
            return Err(error);
        }
    }
}

/// Waits until no secondary holds a deleted token under this accessor with another secret. It would
/// take the new token for the old one, and go on accepting the old secret.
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

/// Whether `holds` comes true within the time for retries.
pub(super) fn eventually(route: Route, holds: impl Fn() -> bool) -> Result<bool> {
    for wait in route.consul.http.backoff() {
        if holds() {
            return Ok(true);
        }
        route.consul.http.pause(wait)?;
    }
    Ok(holds())
}
