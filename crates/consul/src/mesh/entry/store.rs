//! The config entry endpoints. Everything goes to the primary datacenter, because a secondary's
//! copy lags and its indexes are no good for check-and-set.

use anyhow::{Context, Result, ensure};
use palisade_http::{Method, Proof, Request};
use palisade_model::Json;

use super::EXPORTS;
use super::canonical::sendable;
use super::checks::has_empty_list;
use super::spelling::respell;
use crate::placement::DEFAULT;
use crate::{Consul, Placement, Refusal, Says, Scope, Target};

#[derive(Clone, Debug)]
pub struct EntryKey {
    pub kind: String,
    pub name: String,
    pub scope: Scope,
}

impl EntryKey {
    pub fn new(kind: &str, name: &str, scope: &Scope) -> Self {
        let mut scope = scope.clone();
        // This kind is named after the partition that it is in, and is always in its default namespace.
        if kind == EXPORTS {
            DEFAULT.clone_into(&mut scope.namespace);
            if name != DEFAULT || scope.partition.is_empty() {
                name.clone_into(&mut scope.partition);
            }
        }
        Self { kind: kind.to_owned(), name: name.to_owned(), scope }
    }

    pub(crate) fn placement(&self, consul: &Consul) -> Result<Placement> {
        Ok(consul.placement(self.scope.target())?)
    }

    pub(crate) fn get(&self, consul: &Consul) -> Result<Option<Json>> {
        let entry = self.at(consul, Method::GET)?.find()?;
        Ok(entry.map(|entry| respelt(&self.kind, entry)))
    }

    /// Like [`Self::get`], from the list of its kind in a large run.
    pub(crate) fn refresh(&self, consul: &Consul) -> Result<Option<Json>> {
        if !self.may_be_listed() {
            return self.get(consul);
        }
        match consul.listed(&of_kind(consul, &self.kind, &self.scope)?, "Name", &self.name) {
            Some(entry) => Ok(Some(respelt(&self.kind, entry))),
            None => self.get(consul),
        }
    }

    /// A list for the namespace `*` holds the entries of every namespace, some of them of one name.
    pub(crate) fn may_be_listed(&self) -> bool {
        self.scope.namespace != "*"
    }

    /// The body that writes `entry` under this key.
    pub(crate) fn body(&self, consul: &Consul, entry: &Json) -> Result<Json> {
        let (mut body, _) = sendable(&self.kind, &self.placement(consul)?, entry);
        if self.kind == "proxy-defaults" && body.get("Config").is_some_and(has_empty_list) {
            ensure!(
                is_after_1_7(consul)?,
                "an empty list in `Config` stops a Consul 1.7 server, so it was not sent. Remove that key."
            );
        }
        let members = body.as_object_mut().context("a config entry is a JSON object")?;
        members.insert("Kind".into(), self.kind.as_str().into());
        if self.kind != "mesh" {
            members.insert("Name".into(), self.name.as_str().into());
        }
        Ok(body)
    }

    /// The answer is false when a `cas` parameter did not match.
    pub(crate) fn put<'a>(&self, consul: &'a Consul, body: &Json) -> Result<Request<'a>> {
        self.forget(consul)?;
        self.ensure_writable(consul)?;
        Ok(in_primary(consul, Method::PUT, "/v1/config", &self.scope)?
            .json(body)
            .proven_by(Proof::Boolean))
    }

    /// Consul refuses exports for a secondary datacenter. Sent to the primary in their place, they
    /// would export the primary's services of the same names.
    pub(crate) fn ensure_writable(&self, consul: &Consul) -> Result<()> {
        if self.kind != EXPORTS {
            return Ok(());
        }
        let primary = consul.primary_datacenter()?;
        ensure!(
            primary.is_empty(),
            "only the primary datacenter can export services, and the provider works in a secondary. \
             To export the services of {primary}, use a provider with `datacenter = {primary:?}`."
        );
        Ok(())
    }

    pub(crate) fn delete<'a>(&self, consul: &'a Consul) -> Result<Request<'a>> {
        self.forget(consul)?;
        // Consul answers `{}`, or to a check-and-set from 1.11 on, whether it matched.
        let proof =
            Proof::Judged(|it| it.body.trim_ascii() == b"{}" || Proof::Boolean.is_met_by(it));
        Ok(self.at(consul, Method::DELETE)?.proven_by(proof))
    }

    pub(crate) fn forget(&self, consul: &Consul) -> Result<()> {
        consul.forget(&of_kind(consul, &self.kind, &self.scope)?, &self.name);
        Ok(())
    }

    /// For any endpoint that concerns this entry.
    pub(crate) fn request<'a>(
        &self,
        consul: &'a Consul,
        method: Method,
        path: &str,
    ) -> Result<Request<'a>> {
        in_primary(consul, method, path, &self.scope)
    }

    fn at<'a>(&self, consul: &'a Consul, method: Method) -> Result<Request<'a>> {
        Ok(self.request(consul, method, "/v1/config")?.segment(&self.kind).segment(&self.name))
    }
}

/// All entries of a kind that the token may read; `None` on a Consul without that kind.
pub fn list(consul: &Consul, kind: &str, scope: &Scope) -> Result<Option<Vec<Json>>> {
    match of_kind(consul, kind, scope)?.fetch::<Option<Vec<Json>>>() {
        Err(error) if is_unknown_kind(&error) => Ok(None),
        entries => Ok(Some(entries?.into_iter().flatten().map(|it| respelt(kind, it)).collect())),
    }
}

fn respelt(kind: &str, mut entry: Json) -> Json {
    respell(kind, &mut entry);
    entry
}

pub fn is_unknown_kind(error: &palisade_http::Error) -> bool {
    error.says(Refusal::UnknownEntryKind)
}

fn of_kind<'a>(consul: &'a Consul, kind: &str, scope: &Scope) -> Result<Request<'a>> {
    Ok(in_primary(consul, Method::GET, "/v1/config", scope)?.segment(kind))
}

fn in_primary<'a>(
    consul: &'a Consul,
    method: Method,
    path: &str,
    scope: &Scope,
) -> Result<Request<'a>> {
    let datacenter = &consul.primary_datacenter()?;
    Ok(consul.direct(consul.request(method, path), Target { datacenter, ..scope.target() })?)
}

fn is_after_1_7(consul: &Consul) -> Result<bool> {
    // Gateways came with 1.8. Asking for them needs no right, unlike asking for the version.
    Ok(list(consul, "terminating-gateway", &Scope::default())?.is_some())
}
