//! What the create or update of a whole entry may do to the entry that it finds.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use palisade_model::Json;
use palisade_plugin::already_exists_text;

use super::{Ownership, Unmanaged};
use crate::conflict::Conflict;
use crate::mesh::attempts::Attempt;
use crate::mesh::intentions::SourceId;
use crate::mesh::intentions::change::{self, Author, Change, Expected, Wanted};
use crate::mesh::intentions::change::{is_unclaimed, same_grant};
use crate::mesh::intentions::destination::{Destination, Server};
use crate::mesh::intentions::names::join;
use crate::mesh::intentions::queue::Edit;
use crate::mesh::managed::Managed;
use crate::{Consul, OnExisting};

pub struct Rewrite {
    pub name: String,
    pub wanted: Destination,
    pub basis: Basis,
    pub policy: Unmanaged,
    pub author: Author,
}

/// What the plan assumed about the entry on the server.
pub enum Basis {
    Nothing(OnExisting),
    /// The resource is being replaced, so the entry is as its destroy has just left it.
    Replacement,
    State {
        seen: Box<Destination>,
        written: BTreeSet<SourceId>,
    },
}

impl Basis {
    pub(super) fn update(mut seen: Destination, ownership: &Ownership) -> Self {
        seen.sources.extend(ownership.landed().clone());
        let written = ownership.written().cloned().unwrap_or_default();
        Self::State { seen: seen.into(), written }
    }
}

impl Rewrite {
    pub(super) fn new(managed: &Managed, basis: Basis, consul: &Consul) -> Result<Self> {
        let key = &managed.key;
        let body = key.body(consul, &managed.entry)?;
        let count = body.get("Sources").and_then(Json::as_array).map_or(0, Vec::len);
        let wanted = Destination::new(body, key.placement(consul)?);
        ensure!(
            wanted.sources.len() == count,
            "one source is given twice, with and without its namespace or partition. Merge the two."
        );
        ensure!(
            !wanted.is_blank() || managed.unmanaged == Unmanaged::Keep,
            "a service-intentions entry needs at least one source, or `Meta` or `JWT`"
        );
        let (name, author) = (key.name.clone(), managed.author());
        Ok(Self { name, wanted, basis, policy: managed.unmanaged, author })
    }

    pub fn into_edit(self) -> Edit {
        Edit::new(self.author.legacy_ids, move |live, attempt| self.apply(live, attempt))
    }

    fn apply(&self, live: &mut Destination, attempt: Attempt) -> Result<()> {
        ensure!(
            live.server != Server::WithoutEntries,
            "service-intentions entries need Consul 1.9 or later. `consul_service_intention` works on this server."
        );
        let changes = match &self.basis {
            Basis::State { seen, written } => self.update(live, seen, written)?,
            Basis::Replacement => self.named(|_| Expected::Absent),
            Basis::Nothing(OnExisting::Overwrite) => self.overwrite(live),
            Basis::Nothing(_) if self.policy == Unmanaged::Remove => self.overwrite(live),
            Basis::Nothing(OnExisting::Fail | OnExisting::Other(_)) => {
                self.create(live, attempt)?
            }
        };
        change::apply(&changes, live, &self.name, &self.author, attempt)?;
        let has_unfamiliar_keys = (self.wanted.rest.keys().chain(live.rest.keys())).any(|key| {
            !["Kind", "Name", "Namespace", "Partition", "Meta", "JWT"].contains(&&**key)
        });
        if has_unfamiliar_keys || live.settings() != self.wanted.settings() {
            live.rest = self.wanted.rest.clone();
        }
        Ok(())
    }

    fn create(&self, live: &Destination, attempt: Attempt) -> Result<Vec<Change>> {
        let is_shared = self.policy == Unmanaged::Keep;
        let is_lost = |(id, found): &(&SourceId, &Json)| match self.wanted.sources.get(*id) {
            _ if is_unclaimed(found) => false,
            // In a shared entry even an equal source is another state's, and our destroy would
            // later take it away.
            Some(wanted) => !same_grant(found, wanted) || (is_shared && attempt == Attempt::Fresh),
            None => !is_shared,
        };
        let lost = join(live.sources.iter().filter(is_lost).map(|(id, _)| id));
        if !lost.is_empty() {
            bail!(
                self.exists(&format!(
                    "Creating it would erase or overwrite intentions from: {lost}."
                ))
            );
        }
        if live.has_settings() && live.settings() != self.wanted.settings() {
            bail!(self.exists("Creating it would erase or overwrite its `Meta` or `JWT`."));
        }
        let has_owner = live.sources.values().any(|it| !is_unclaimed(it));
        let is_equal = live.sources.len() == self.wanted.sources.len()
            && live.settings() == self.wanted.settings();
        if has_owner && !is_equal && !is_shared && attempt == Attempt::Fresh {
            bail!(self.exists("It has only a part of what this resource names."));
        }
        Ok(self.named(|_| Expected::Anything))
    }

    fn overwrite(&self, live: &Destination) -> Vec<Change> {
        let mut changes = self.named(|_| Expected::Anything);
        if self.policy != Unmanaged::Keep {
            changes.extend(self.unnamed(live).map(|(id, _)| removal(id, Expected::Anything)));
        }
        changes
    }

    fn update(
        &self,
        live: &Destination,
        seen: &Destination,
        written: &BTreeSet<SourceId>,
    ) -> Result<Vec<Change>> {
        let is_shared = self.policy == Unmanaged::Keep;
        if ![seen.settings(), self.wanted.settings()].contains(&live.settings()) {
            bail!(Conflict::Changed(format!("the `Meta` or `JWT` of the entry for {}", self.name)));
        }
        let is_unseen = |(id, found): &(&SourceId, &Json)| {
            let is_wanted = self.wanted.sources.get(*id).is_some_and(|it| same_grant(found, it));
            !seen.sources.contains_key(*id) && !is_wanted && !is_unclaimed(found)
        };
        let unseen = join(live.sources.iter().filter(is_unseen).map(|(id, _)| id));
        if !is_shared && !unseen.is_empty() {
            let what =
                format!("the entry for {}, which now has intentions from: {unseen},", self.name);
            bail!(Conflict::Changed(what));
        }
        let mut changes = self.named(|id| match seen.sources.get(id) {
            Some(prior) => Expected::Grant(prior.clone()),
            None if is_shared => Expected::Absent,
            None => Expected::Anything,
        });
        for (id, prior) in self.unnamed(seen) {
            if !is_shared || written.contains(id) {
                changes.push(removal(id, Expected::Grant(prior.clone())));
            }
        }
        Ok(changes)
    }

    fn named(&self, expected: impl Fn(&SourceId) -> Expected) -> Vec<Change> {
        let change = |(id, source): (&SourceId, &Json)| Change {
            source: id.clone(),
            expected: expected(id),
            wanted: Wanted::Grant(source.clone()),
        };
        self.wanted.sources.iter().map(change).collect()
    }

    fn unnamed<'a>(
        &self,
        entry: &'a Destination,
    ) -> impl Iterator<Item = (&'a SourceId, &'a Json)> {
        entry.sources.iter().filter(|(id, _)| !self.wanted.sources.contains_key(*id))
    }

    fn exists(&self, loss: &str) -> Conflict {
        let what = format!("the service-intentions entry for {}", self.name);
        let import = already_exists_text(&what, self.author.type_name, &self.author.import_id);
        Conflict::Exists(format!(
            "{import}\n\n{loss} Set `unmanaged_sources = \"keep\"` and name only your own sources to \
             share the entry, or `\"remove\"` to overwrite it."
        ))
    }
}

fn removal(source: &SourceId, expected: Expected) -> Change {
    Change { source: source.clone(), expected, wanted: Wanted::Absent }
}
