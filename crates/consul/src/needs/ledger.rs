//! Collects what one resource or data source needs.

use std::collections::BTreeSet;

use palisade_access::plan::{Setting, Usage};
use palisade_model::Value;
use palisade_rules::{Label, Level, Need, Resource};

use crate::Scope;

pub(super) const FILTERED: &str = "with less access it does not fail, but finds less.";
const UNKNOWN_NAME: &str = "a name is not in the plan, so its rule covers all that it could be.";
const OWN_TOKEN: &str = "left out, as its own `token` is used in place of the provider's.";

pub(super) struct Ledger<'a> {
    pub usage: &'a Usage,
    home: Scope,
    needs: Vec<Need>,
    notes: BTreeSet<&'static str>,
}

/// An object as it is before or after the plan, and what is done to it in that state.
#[derive(Clone, Copy)]
pub(super) struct Side<'a> {
    pub object: &'a Value,
    pub act: Act,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Act {
    Read,
    /// Created or updated, and then read.
    Write,
    /// Read, and then deleted.
    Delete,
}

impl Side<'_> {
    pub fn level(self) -> Level {
        if self.act == Act::Read { Level::Read } else { Level::Write }
    }
}

impl<'a> Ledger<'a> {
    pub fn new(usage: &'a Usage, scope: &Scope) -> Self {
        let mut home = scope.clone();
        match usage.provider.get("namespace") {
            Setting::Constant(name) | Setting::Referred(name) => {
                home.namespace = name.as_str().unwrap_or_default().into();
            }
            Setting::Unset | Setting::Unknown => {}
        }
        Self { usage, home, needs: Vec::new(), notes: BTreeSet::new() }
    }

    pub fn sides(&self) -> Vec<Side<'a>> {
        let Usage { before, after, is_created, is_updated, is_deleted, .. } = self.usage;
        let mut sides = Vec::new();
        if !before.is_null() {
            sides.push(Side {
                object: before,
                act: if *is_deleted { Act::Delete } else { Act::Read },
            });
        }
        if *is_created || *is_updated {
            sides.push(Side { object: after, act: Act::Write });
        }
        sides
    }

    /// Adds a need for a resource without names, such as `operator`, or for every name of one that
    /// has them.
    pub fn whole(&mut self, side: Side, level: Level, resource: Resource) {
        self.add(side, Need::new(level, resource, resource.has_names().then(|| Label::prefix(""))));
    }

    pub fn named(&mut self, side: Side, level: Level, resource: Resource, name: &Value) {
        let label = match name.as_str() {
            Some("*") if resource == Resource::Intentions => Label::prefix(""),
            Some(name) => Label::exact(name),
            None => self.anything_under(""),
        };
        self.add(side, Need::new(level, resource, Some(label)));
    }

    /// The label for a name of which only the start is known.
    pub fn anything_under(&mut self, prefix: &str) -> Label {
        self.note(UNKNOWN_NAME);
        Label::prefix(prefix)
    }

    pub fn add(&mut self, side: Side, need: Need) {
        let options = side.object.get("query_options").items().first().unwrap_or(side.object);
        if [side.object, options]
            .iter()
            .any(|it| it.get("token").as_str().is_some_and(|it| !it.is_empty()))
        {
            return self.note(OWN_TOKEN);
        }
        let place = |field: &str, home: &str| {
            let given = [
                side.object.get(&format!("destination_{field}")),
                side.object.get(field),
                options.get(field),
            ];
            let name = given.into_iter().find_map(|it| match it {
                Value::Unknown => Some("*"),
                name => name.as_str().filter(|it| !it.is_empty()),
            });
            name.unwrap_or(home).to_owned()
        };
        let partition = place("partition", &self.home.partition);
        self.needs.push(need.within(&partition, &place("namespace", &self.home.namespace)));
    }

    pub fn note(&mut self, note: &'static str) {
        self.notes.insert(note);
    }

    pub fn close(self) -> (Vec<Need>, BTreeSet<&'static str>) {
        (self.needs, self.notes)
    }
}
