//! What a create does about an object that is there already.

use anyhow::Result;
use palisade_model::Model;
use palisade_model::equivalence::satisfies;
use palisade_plugin::{Plan, Resource, already_exists_text};

use crate::Consul;
use crate::conflict::{Conflict, best_effort};

/// The provider's `on_existing`. Unset, it acts as `Fail`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Model)]
pub enum OnExisting {
    /// Fail if it has other content.
    Fail,
    Overwrite,
    Other(String),
}

/// A type for which Consul has one call that creates or overwrites.
pub trait Upserted: Resource<Client = Consul> {
    /// The object that Consul already has under this name, if a create would change it.
    fn conflicting(&self, consul: &Consul) -> Result<Option<Self>>;

    /// `live`, if it differs from what this resource would write.
    fn unless_same(&self, live: Option<Self>) -> Option<Self> {
        live.filter(|live| !satisfies(Self::schema(), &self.to_value(), &live.to_value()))
    }

    /// Call before a create. Fails if the create would overwrite an object with other content.
    fn ensure_no_conflict(&self, consul: &Consul) -> Result<()> {
        if consul.on_existing == OnExisting::Overwrite {
            return Ok(());
        }
        let Some(existing) = self.conflicting(consul)? else { return Ok(()) };
        let name = existing.holds(Some(consul), None).into_iter().next().unwrap_or_default();
        Err(exists_with_other_content(&name, Self::NAME, &existing.import_id()).into())
    }

    /// Call from `plan`. An object that this state already manages is not checked: either it is being
    /// replaced, or the engine refuses the second resource.
    fn plan_no_conflict(&self, prior: Option<&Self>, plan: &Plan<Consul>) -> Result<()> {
        let Some(consul) = plan.client else { return Ok(()) };
        let is_new = prior.is_none()
            && !self.holds(Some(consul), None).iter().any(|name| plan.is_in_state(name));
        if is_new && plan.known("") { best_effort(self.ensure_no_conflict(consul)) } else { Ok(()) }
    }
}

pub fn exists_with_other_content(what: &str, type_name: &str, import_id: &str) -> Conflict {
    let import = already_exists_text(&format!("{what}, with other content,"), type_name, import_id);
    Conflict::Exists(format!(
        "{import}\n\nTo overwrite it, set `on_existing = \"overwrite\"` in the provider."
    ))
}
