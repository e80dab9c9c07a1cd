//! The requests for a namespace or an admin partition, which have the same form.

use anyhow::{Context as _, Error, Result};
use palisade_http::{Method, Proof, Request};
use palisade_model::Json;
use palisade_model::equivalence::satisfies;
use palisade_plugin::{Context, Resource, already_exists};

use crate::acl::{Route, exclusively};
use crate::feature::{ENTERPRISE, delete_and_wait, is_living, list_living, needs};
use crate::{Consul, Scope, unconfirmed};

const NAMED: Proof = Proof::Member("Name");

pub struct Tenant<'a> {
    pub consul: &'a Consul,
    /// `namespace` or `partition`.
    pub kind: &'static str,
    pub name: &'a str,
    /// The partition that holds a namespace.
    pub partition: &'a str,
}

impl Tenant<'_> {
    pub fn find(&self) -> Result<Option<Json>> {
        let found = self.named(Method::GET).find().map_err(Error::from);
        Ok(found.map_err(needs(ENTERPRISE))?.filter(is_living))
    }

    /// Fails if it exists, with the import block for `resource`.
    pub fn create<R: Resource>(&self, resource: &R, cx: &mut Context<Consul>) -> Result<Json> {
        if self.find()?.is_some() {
            let what = format!("The {} {:?}", self.kind, self.name);
            return Err(already_exists(&what, R::NAME, &resource.import_id()));
        }
        let put = self.request(Method::PUT, "").repeatable(false).proven_by(NAMED);
        let put = put.json(&resource.to_api());
        let is_ours = |found: &Json| {
            let found = resource.updated_from(found);
            found.is_ok_and(|it| satisfies(R::schema(), &resource.to_value(), &it.to_value()))
        };
        let created =
            self.consul.http.create_once(|| put.fetch(), || Ok(self.find()?.filter(is_ours)));
        unconfirmed::record(created, resource, cx)
    }

    /// Writes what `edit` makes of it, unless that is `None`.
    pub fn edit(&self, edit: impl FnOnce(Json) -> Result<Option<Json>>) -> Result<Option<Json>> {
        if self.find()?.is_none() {
            return Ok(None);
        }
        // The lock is within it, where every process looks whatever its own namespace.
        let scope = match self.kind {
            "namespace" => Scope { namespace: self.name.into(), partition: self.partition.into() },
            _ => Scope { namespace: "default".into(), partition: self.name.into() },
        };
        let subject = format!("the {} {}", self.kind, self.name);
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

    fn named(&self, method: Method) -> Request<'_> {
        self.request(method, "").segment(self.name)
    }

    fn request(&self, method: Method, plural: &str) -> Request<'_> {
        let request = self.consul.request(method, &format!("/v1/{}{plural}", self.kind));
        request.query_if_set("partition", self.partition)
    }
}
