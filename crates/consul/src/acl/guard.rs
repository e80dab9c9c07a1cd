//! Changing an ACL object only while it is as the plan saw it.

use anyhow::{Context, Result};
use palisade_model::{Json, Model};
use palisade_plugin::ensure_as_planned;

use super::{Collection, Route, links};

/// An object as the state has it.
pub(super) trait Stored: Model {
    fn collection(&self) -> &'static Collection;

    fn key(&self) -> &str;

    /// Reads the server's answer, keeping the spelling of `self` wherever the two mean the same.
    fn as_held(&self, answer: &Json) -> Result<Self>;

    /// Fails if someone has changed the object since the plan. Links are checked separately,
    /// because attachments change them too.
    fn ensure_as_planned(&self, answer: &Json, planned: Option<&Self>) -> Result<()> {
        ensure_as_planned(self, &self.as_held(answer)?, planned, links::is_link_field)
    }

    /// Writes `body`, the request body of `planned`, unless the object has changed since the plan.
    /// Returns Consul's answer.
    fn update_to(&self, planned: &Self, body: &Json, route: Route) -> Result<Json> {
        let live = self.collection().read(route, self.key())?;
        self.ensure_as_planned(&live.context("it no longer exists; plan again")?, Some(planned))?;
        self.collection().update(route, self.key(), body)
    }

    fn remove(&self, route: Route) -> Result<()> {
        self.collection().ensure_writable(route)?;
        let Some(live) = self.collection().read(route, self.key())? else { return Ok(()) };
        self.ensure_as_planned(&live, None)?;
        self.collection().delete(route, self.key())
    }
}
