//! The state never holds a write-only argument, so a computed attribute lists the argument's keys.

use std::collections::BTreeSet;

use palisade_plugin::Plan;

use crate::Consul;

pub struct WriteOnlyKeys<'a> {
    /// The name of the write-only argument.
    pub argument: &'static str,
    /// The name of the attribute that lists its keys.
    pub attribute: &'static str,
    pub configured: BTreeSet<String>,
    /// What the state lists. `None` for a create.
    pub prior: Option<&'a BTreeSet<String>>,
}

impl WriteOnlyKeys<'_> {
    /// Plans the attribute, so that a key that was added, removed or lost shows as a change.
    pub fn plan(self, plan: &mut Plan<Consul>) {
        if !plan.known(self.argument) {
            plan.recompute(self.attribute);
        } else if self.prior != Some(&self.configured) {
            plan.set(self.attribute, &self.configured);
        }
    }
}
