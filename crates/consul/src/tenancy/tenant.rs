//! The requests for a namespace or an admin partition, which have the same form.

use anyhow::{Context as _, Error, Result};
use palisade_http::{Method, Proof, Request};
use palisade_model::equivalence::satisfies;
use palisade_model::{Json, Model};
use palisade_plugin::{Context, Resource, already_exists};

use crate::acl::{Route, exclusively};
use crate::feature::{ENTERPRISE, delete_and_wait, is_living, list_living, needs};
use crate::{Consul, Scope, unconfirmed};

const NAMED: Proof = Proof::Member("Name");

#[derive(Clone, Copy)]
enum Kind {
    Namespace,
    Partition,
}

/// One namespace or admin partition.
pub struct Tenant<'a> {
    consul: &'a Consul,
    kind: Kind,
    pub name: &'a str,
    /// The partition that holds a namespace.
    partition: &'a str,
}

impl<'a> Tenant<'a> {
    pub fn namespace(consul: &'a Consul, name: &'a str, partition: &'a str) -> Self {
        Self { consul, kind: Kind::Namespace, name, partition }
    }

    pub fn partition(consul: &'a Consul, name: &'a str) -> Self {
        Self { consul, kind: Kind::Partition, name, partition: "" }
    }

    pub fn find(&self) -> Result<Option<Json>> {
        let found = self.named(Method::GET).find().map_err(Error::from);
        Ok(found.map_err(needs(ENTERPRISE))?.filter(is_living))
    }

    /// Fails if it exists, with the import block for `resource`.
    pub fn create<R: Resource>(&self, resource: &R, cx: &mut Context<Consul>) -> Result<Json> {
        if self.find()?.is_some() {
            let what = format!("The {} {:?}", self.noun(), self.name);
            return Err(already_exists(&what, R::NAME, &resource.import_id()));
        }
        let put = self.request(Method::PUT, "").at_most_once().proven_by(NAMED);
        let put = put.json(&resource.to_api());
        let is_ours = |found: &Json| {
            let found = resource.updated_from(found);
            found.is_ok_and(|it| satisfies(R::schema(), &resource.to_value(), &it.to_value()))
        };
        let created =
            self.consul.http.create_once(|| put.fetch(), || Ok(self.find()?.filter(is_ours)));
        unconfirmed::record(created, resource, cx)
    }

    /// Reads the object under a lock and writes back what `edit` returns, unless that is `None`.
    /// Returns `None` if the object does not exist.
    pub fn edit(&self, edit: impl FnOnce(Json) -> Result<Option<Json>>) -> Result<Option<Json>> {
        if self.find()?.is_none() {
            return Ok(None);
        }
        // Keep the lock inside the namespace or partition itself, so that every process finds the
        // same lock whatever its own namespace.
        let scope = match self.kind {
            Kind::Namespace => {
                Scope { namespace: self.name.into(), partition: self.partition.into() }
            }
            Kind::Partition => Scope { namespace: "default".into(), partition: self.name.into() },
        };
        let subject = format!("the {} {}", self.noun(), self.name);
        exclusively(Route::new(self.consul, &scope), &subject, |lease| {
            let Some(live) = self.find()? else { return Ok(None) };
            let Some(edited) = edit(live.clone())? else { return Ok(Some(live)) };
            lease.ensure_held()?;
            Ok(Some(self.named(Method::PUT).json(&edited).proven_by(NAMED).fetch()?))
        })
    }

    pub fn update(&self, edit: impl FnOnce(Json) -> Result<Json>) -> Result<Json> {
        self.edit(|live| edit(live).map(Some))?.context("it no longer exists; plan again")
    }

    pub fn delete(&self) -> Result<()> {
        delete_and_wait(self.consul, &self.named(Method::DELETE), &self.named(Method::GET))
    }

    /// Every one of this kind.
    pub fn list(&self) -> Result<Vec<Json>> {
        list_living(&self.request(Method::GET, "s"), ENTERPRISE)
    }

    /// [`Self::list`], with each answer read as a resource.
    pub fn list_as<T: Model>(&self) -> Result<Vec<T>> {
        Ok(self.list()?.iter().map(T::from_api).collect::<Result<_, _>>()?)
    }

    /// The word for it in messages, and in the API's paths.
    fn noun(&self) -> &'static str {
        match self.kind {
            Kind::Namespace => "namespace",
            Kind::Partition => "partition",
        }
    }

    fn named(&self, method: Method) -> Request<'_> {
        self.request(method, "").segment(self.name)
    }

    fn request(&self, method: Method, plural: &str) -> Request<'_> {
        let request = self.consul.request(method, &format!("/v1/{}{plural}", self.noun()));
        request.query_if_set("partition", self.partition)
    }
}
