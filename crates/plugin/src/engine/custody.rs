//! Objects that pass from one resource to another within one run.
//!
//! Terraform does not order a destroy against the create of another resource, and tells a provider
//! nothing of an import at apply. So a plan in which one resource lets go of an object that another
//! holds is refused. The two halves of a replacement are ordered, and hand the object on.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, bail};
use palisade_model::{Json, Value};
use parking_lot::{Condvar, Mutex};

use super::plan::replaced_fields;
use super::{Engine, with_defaults};
use crate::context::{Call, Draft};
use crate::{Private, ResourceType};

/// A key in the private state of a planned create. In a replacement, Terraform passes that private
/// state to the destroy, which so learns that a create will take its objects over.
const SUCCESSOR: &str = "successor";

/// Who is to hold an object that a resource lets go of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Successor {
    /// Remove the object.
    Nobody,
    /// A create that is planned but has not run, and may never run. Leave the object for it.
    Planned,
    /// Another resource has written it in this run. Leave it alone.
    InPlace,
}

/// What this run has done, or plans to do, with each object that [`crate::Resource::holds`] named.
#[derive(Default)]
pub struct Custody {
    standings: Mutex<HashMap<String, Standing>>,
    turn_ended: Condvar,
}

#[derive(Clone, Copy, Default)]
pub struct Standing {
    pub is_in_state: bool,
    pub is_handed_on: bool,
    is_written: bool,
    /// The type of the resource that lets go of it, and of the one that is to hold it.
    released_by: Option<&'static str>,
    wanted_by: Option<&'static str>,
    /// How many applies are writing it right now, and how many are destroying it.
    writers: usize,
    destroyers: usize,
}

/// One resource's apply, while it is under way. A destroy and a write of one object take turns, so
/// the destroy either knows of the write or ends before it starts. That matters where the plan did
/// not know the object's name, and so could not refuse the hand-over.
pub(super) struct Turn<'a> {
    custody: &'a Custody,
    held: BTreeSet<String>,
    wanted: BTreeSet<String>,
    is_destroy: bool,
}

impl Turn<'_> {
    /// Whether other resources have written, in this run, all that this one holds.
    pub fn is_superseded(&self) -> bool {
        !self.held.is_empty() && self.held.iter().all(|name| self.custody.of(name).is_written)
    }

    /// Marks as written what the configuration names and the prior state did not. The new state
    /// does not always list it, since a resource may write an object that it would never delete.
    pub fn note_success(&self) {
        for name in self.wanted.difference(&self.held) {
            self.custody.change(name, |it| it.is_written = true);
        }
    }

    fn begin(self) -> Self {
        let mut all = self.custody.standings.lock();
        let is_opposed =
            |it: &Standing| if self.is_destroy { it.writers > 0 } else { it.destroyers > 0 };
        while self.names().any(|name| all.get(name).is_some_and(is_opposed)) {
            self.custody.turn_ended.wait(&mut all);
        }
        for name in self.names() {
            *self.count_in(all.entry(name.clone()).or_default()) += 1;
        }
        drop(all);
        self
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.held.union(&self.wanted)
    }

    fn count_in<'s>(&self, standing: &'s mut Standing) -> &'s mut usize {
        if self.is_destroy { &mut standing.destroyers } else { &mut standing.writers }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        for name in self.names() {
            self.custody.change(name, |it| *self.count_in(it) -= 1);
        }
        self.custody.turn_ended.notify_all();
    }
}

impl Standing {
    pub fn successor(self) -> Successor {
        if self.is_written {
            Successor::InPlace
        } else if self.wanted_by.is_some() {
            Successor::Planned
        } else {
            Successor::Nobody
        }
    }
}

impl Custody {
    pub fn of(&self, name: &str) -> Standing {
        self.standings.lock().get(name).copied().unwrap_or_default()
    }

    /// Returns the standing after the change.
    fn change(&self, name: &str, change: impl FnOnce(&mut Standing)) -> Standing {
        let mut all = self.standings.lock();
        let standing = all.entry(name.to_owned()).or_default();
        change(standing);
        *standing
    }
}

impl Engine {
    pub(super) fn note_stored(&self, resource: &ResourceType, state: &Value) {
        for name in self.holds(resource, state, None) {
            self.custody.change(&name, |it| it.is_in_state = true);
        }
    }

    /// Fails for whichever of the two resources of a hand-over is planned second.
    pub(super) fn plan_custody(&self, resource: &ResourceType, draft: &mut Draft) -> Result<()> {
        let is_replaced = replaced_fields(draft).next().is_some();
        let kept = if is_replaced { &Value::Null } else { draft.prior };
        let wanted = self.wants(resource, &draft.call.config, kept);
        let held = self.holds(resource, draft.prior, Some(&draft.call.private));
        let mut standings = Vec::new();
        for name in &wanted {
            let standing = self.custody.change(name, |it| it.wanted_by = Some(resource.name));
            standings.push((name, standing));
        }
        for name in held.difference(&wanted).filter(|name| !draft.forgotten.contains(*name)) {
            let standing = self.custody.change(name, |it| it.released_by = Some(resource.name));
            standings.push((name, standing));
        }
        for (name, standing) in &standings {
            // Under `create_before_destroy`, the destroy is planned again after the create.
            if let (Some(from), Some(to)) = (standing.released_by, standing.wanted_by)
                && !standing.is_written
            {
                bail!(hand_over_advice(name, from, to));
            }
        }
        let in_state = standings.iter().filter(|(_, standing)| standing.is_in_state);
        let in_state: Vec<Json> = in_state.map(|(name, _)| name.as_str().into()).collect();
        if draft.prior.is_null() && !in_state.is_empty() {
            draft.call.private.insert(SUCCESSOR.into(), in_state.into());
        }
        Ok(())
    }

    /// Waits for this apply's turn at the objects that it touches.
    pub(super) fn open_custody(
        &self,
        resource: &ResourceType,
        prior: &Value,
        planned: &Value,
        call: &mut Call,
    ) -> Turn<'_> {
        call.custody = self.custody.clone();
        if let Some(Json::Array(names)) = call.private.remove(SUCCESSOR) {
            for name in names.iter().filter_map(Json::as_str) {
                self.custody.change(name, |it| it.wanted_by = Some(resource.name));
            }
        }
        let is_destroy = planned.is_null();
        let config = if is_destroy { planned } else { &call.config };
        let turn = Turn {
            custody: &self.custody,
            held: self.holds(resource, prior, Some(&call.private)),
            wanted: self.wants(resource, config, prior),
            is_destroy,
        };
        turn.begin()
    }

    /// Records which objects an apply took and let go of, whether or not it succeeded.
    pub(super) fn close_custody(
        &self,
        resource: &ResourceType,
        turn: Turn,
        state: &Value,
        private: &Private,
    ) {
        let holds = self.holds(resource, state, Some(private));
        for name in holds.difference(&turn.held) {
            self.custody.change(name, |it| it.is_written = true);
        }
        for name in turn.held.difference(&holds) {
            self.custody.change(name, |it| {
                it.released_by = None;
                it.is_handed_on = it.successor() == Successor::Planned;
            });
        }
    }

    /// The objects that a configuration will hold. Fields that it leaves to the server, such as
    /// `id`, are taken from `kept`.
    fn wants(&self, resource: &ResourceType, config: &Value, kept: &Value) -> BTreeSet<String> {
        let mut config = config.clone();
        for field in (resource.schema)().fields.iter().filter(|field| field.computed) {
            if config.get(field.name).is_null() {
                config.set(field.name, kept.get(field.name).clone());
            }
        }
        self.holds(resource, &config, None)
    }

    fn holds(
        &self,
        resource: &ResourceType,
        object: &Value,
        private: Option<&Private>,
    ) -> BTreeSet<String> {
        if object.is_null() {
            return BTreeSet::new();
        }
        let object = with_defaults((resource.schema)(), object.clone());
        (resource.holds)(object, self.client(), private).into_iter().collect()
    }
}

fn hand_over_advice(name: &str, from: &str, to: &str) -> String {
    let opening = if from == to {
        "To rename a resource, add a `moved` block. Otherwise, take"
    } else {
        "Take"
    };
    format!(
        "this plan takes {name} from a `{from}`, and another resource, a `{to}`, is to hold it. \
         Terraform does not order the two, so it could be missing for a while, or for good.\n\n\
         {opening} the old resource out of the state without destroying it, and import the new \
         one:\n\n  \
         removed {{\n    from = {from}.<old>\n    lifecycle {{ destroy = false }}\n  }}\n  \
         import {{\n    to = {to}.<new>\n    id = \"<id>\"\n  }}\n\n\
         `terraform state rm` and `terraform import` do the same."
    )
}
