//! The requests for a namespace or an admin partition, which have the same form.

use anyhow::{Context, Result};
use palisade_http::{Method, Request};
use palisade_model::Json;

use crate::Consul;
use crate::feature::{ENTERPRISE, delete_and_wait, is_living, list_living, needs};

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
        Ok(self.named(Method::GET).find()?.filter(is_living))
    }

    /// Fails if it exists, with the import block that `resource` and `import_id` make.
    pub fn create(&self, body: &Json, resource: &str, import_id: &str) -> Result<Json> {
        if self.find()?.is_some() {
            return Err(palisade_plugin::already_exists(
                &format!("The {} {:?}", self.kind, self.name),
                resource,
                import_id,
            ));
        }
        let put = self.request(Method::PUT, "").json(body).repeatable(false);
        self.consul.http.create_once(|| put.fetch(), || self.find()).map_err(needs(ENTERPRISE))
    }

    /// Writes what `edit` makes of it, unless that is `None`. Consul has no check-and-set here, so
    /// edits in this process take turns.
    pub fn edit(&self, edit: impl FnOnce(Json) -> Result<Option<Json>>) -> Result<Option<Json>> {
        self.consul.locks.with(&format!("{}/{}", self.kind, self.name), || {
            let Some(live) = self.find()? else { return Ok(None) };
            match edit(live.clone())? {
                Some(edited) => Ok(Some(self.named(Method::PUT).json(&edited).fetch()?)),
                None => Ok(Some(live)),
            }
        })
    }

    pub fn update(&self, edit: impl FnOnce(Json) -> Json) -> Result<Json> {
        self.edit(|live| Ok(Some(edit(live))))?.context("it no longer exists; plan again")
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
