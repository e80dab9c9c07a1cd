//! The config entry endpoints. Everything goes to the primary datacenter, because a secondary's
//! copy lags and its indexes are no good for check-and-set.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use palisade_http::{Method, Proof, ReadAhead, Request};
use palisade_model::Json;

use super::canonical::sendable;
use super::checks::has_empty_list;
use super::spelling::respell;
use super::{EXPORTS, INTENTIONS, SourceId, placeholder};
use crate::placement::DEFAULT;
use crate::{Consul, Placement, Refusal, Says, Scope, Target};

#[derive(Clone, Debug)]
pub struct EntryKey {
    pub kind: String,
    pub name: String,
    pub scope: Scope,
}

/// The names of the entries of each kind, in lower case.
type Names = ReadAhead<Arc<HashSet<String>>>;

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

    /// The same for every spelling of this entry's name and place.
    pub(crate) fn full_name(&self, consul: Option<&Consul>) -> String {
        let shortest = consul.and_then(|consul| consul.shortest_scope(&self.scope).ok());
        let Scope { namespace, partition } = shortest.unwrap_or_else(|| self.scope.clone());
        let name = self.name.to_lowercase();
        SourceId { name, namespace, partition, ..SourceId::default() }.to_string()
    }

    /// Its name for [`palisade_plugin::Resource::holds`].
    pub(crate) fn holding(&self, consul: Option<&Consul>) -> String {
        format!("the {} entry {}", self.kind, self.full_name(consul))
    }

    pub(crate) fn placement(&self, consul: &Consul) -> Result<Placement> {
        Ok(consul.placement(self.scope.target())?)
    }

    pub(crate) fn get(&self, consul: &Consul) -> Result<Option<Json>> {
        consul.read_in_primary(|primary| self.get_from(consul, primary))
    }

    /// Like [`Self::get`], from the list of its kind in a large run.
    pub(crate) fn refresh(&self, consul: &Consul) -> Result<Option<Json>> {
        if !self.may_be_listed() {
            return self.get(consul);
        }
        consul.read_in_primary(|primary| {
            let list = of_kind_in(consul, primary, &self.kind, &self.scope)?;
            match consul.listed(&list, "Name", &self.name) {
                Some(entry) => Ok(Some(received(&self.kind, entry))),
                None => self.get_from(consul, primary),
            }
        })
    }

    fn get_from(&self, consul: &Consul, datacenter: &str) -> Result<Option<Json>> {
        let request = of_kind_in(consul, datacenter, &self.kind, &self.scope)?.segment(&self.name);
        Ok(request.find()?.map(|entry| received(&self.kind, entry)))
    }

    /// Like [`Self::get`], for a check at plan. In a large run it takes an entry that the list of its
    /// kind lacks for absent, which spares a request for each create.
    pub(crate) fn peek(&self, consul: &Consul) -> Result<Option<Json>> {
        let list_names = || -> Result<_> {
            let entries = list(consul, &self.kind, &self.scope)?.unwrap_or_default();
            let name = |entry: &Json| {
                entry.get("Name").and_then(Json::as_str).unwrap_or(&self.kind).to_lowercase()
            };
            Ok(vec![(String::new(), Arc::new(entries.iter().map(name).collect()))])
        };
        let collection = of_kind(consul, &self.kind, &self.scope)?.cache_key();
        match consul.shared::<Names>().get(&collection, "", list_names) {
            Some(names) if !names.contains(&self.name.to_lowercase()) => Ok(None),
            _ => self.get(consul),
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

    /// Writes with check-and-set, and returns whether Consul took it. It does so if the entry is
    /// still at `index` (0 for an absent one), or has this content already.
    pub(crate) fn put(&self, consul: &Consul, body: &Json, index: u64) -> Result<bool> {
        self.forget(consul)?;
        let request = self.request(consul, Method::PUT, "/v1/config")?.json(body);
        Ok(request.query("cas", index).at_most_once().proven_by(Proof::Boolean).fetch()?)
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

    /// False if the entry is not at `index`. Before 1.11 Consul deletes it anyway, and answers `{}`.
    pub(crate) fn delete(&self, consul: &Consul, index: u64) -> Result<bool> {
        self.forget(consul)?;
        let proof =
            Proof::Judged(|it| it.body.trim_ascii() == b"{}" || Proof::Boolean.is_met_by(it));
        let request = self.request(consul, Method::DELETE, "/v1/config")?;
        let request = request.segment(&self.kind).segment(&self.name).query("cas", index);
        Ok(request.at_most_once().proven_by(proof).fetch::<Json>()? != false)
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
        request_in(consul, &consul.primary_datacenter()?, method, path, &self.scope)
    }
}

/// All entries of a kind that the token may read; `None` on a Consul without that kind.
pub fn list(consul: &Consul, kind: &str, scope: &Scope) -> Result<Option<Vec<Json>>> {
    match of_kind(consul, kind, scope)?.fetch::<Option<Vec<Json>>>() {
        Err(error) if is_unknown_kind(&error) => Ok(None),
        entries => Ok(Some(entries?.into_iter().flatten().map(|it| received(kind, it)).collect())),
    }
}

/// Every entry that Consul sends passes through here.
fn received(kind: &str, mut entry: Json) -> Json {
    respell(kind, &mut entry);
    if kind == INTENTIONS {
        placeholder::remove_from(&mut entry);
    }
    entry
}

pub fn index_of(entry: &Json) -> u64 {
    entry.get("ModifyIndex").and_then(Json::as_u64).unwrap_or(0)
}

pub fn is_unknown_kind(error: &palisade_http::Error) -> bool {
    error.says(Refusal::UnknownEntryKind)
}

fn of_kind<'a>(consul: &'a Consul, kind: &str, scope: &Scope) -> Result<Request<'a>> {
    of_kind_in(consul, &consul.primary_datacenter()?, kind, scope)
}

fn of_kind_in<'a>(
    consul: &'a Consul,
    datacenter: &str,
    kind: &str,
    scope: &Scope,
) -> Result<Request<'a>> {
    Ok(request_in(consul, datacenter, Method::GET, "/v1/config", scope)?.segment(kind))
}

fn request_in<'a>(
    consul: &'a Consul,
    datacenter: &str,
    method: Method,
    path: &str,
    scope: &Scope,
) -> Result<Request<'a>> {
    Ok(consul.direct(consul.request(method, path), Target { datacenter, ..scope.target() })?)
}

fn is_after_1_7(consul: &Consul) -> Result<bool> {
    // Gateways came with 1.8. Asking for them needs no right, unlike asking for the version.
    Ok(list(consul, "terminating-gateway", &Scope::default())?.is_some())
}
