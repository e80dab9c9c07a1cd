//! What the resources of a plan do to a mesh.

use std::collections::BTreeSet;

use anyhow::Result;
use palisade_access::review::{Causes, Change, Written};
use palisade_plugin::Resource;

use super::contribution::{Contribution, WholeEntry, id, is_unknown};
use super::documents::{Document, typed_kind};
use super::rule::{Effect, Rule};
use super::verdict::token_key;
use super::{Mesh, Service};
use crate::mesh::intentions::{Intention, ServiceIntention, SourceIntentions};
use crate::mesh::managed::ConfigEntry;
use crate::mesh::managed::whole::Unmanaged;

/// One resource, before and after the plan.
pub(super) struct Edit<'a> {
    written: Written<'a>,
    before: Contribution,
    after: Contribution,
    home: Service,
    /// If the resource destroys a whole entry: the sources that others added to it, which are
    /// likely to stay.
    foreign: BTreeSet<Service>,
}

/// Whether a change to this type of resource is worked out here.
pub(crate) fn is_modelled(type_name: &str) -> bool {
    [ServiceIntention::NAME, SourceIntentions::NAME, Intention::NAME, ConfigEntry::NAME]
        .contains(&type_name)
        || typed_kind(type_name).is_some()
}

impl<'a> Edit<'a> {
    /// `home` gives the namespace and partition that a resource leaves out.
    pub fn of(written: Written<'a>, home: &Service) -> Result<Self> {
        let before = Contribution::of(&written, &written.before()?, home);
        let after = if written.resource.is_written() {
            Contribution::of(&written, &written.after()?, home)
        } else {
            Contribution::default()
        };
        let mut foreign = BTreeSet::new();
        let shows_others = before.whole.as_ref().is_some_and(|it| it.unmanaged == Unmanaged::Drift);
        if written.resource.is_deleted() && shows_others {
            foreign.extend(before.rules.iter().map(|it| it.source.clone()));
            for own in Contribution::of(&written, &written.stored()?, home).rules {
                foreign.remove(&own.source);
            }
        }
        Ok(Self { written, before, after, home: home.clone(), foreign })
    }

    pub fn is_written(&self) -> bool {
        self.written.resource.is_written()
    }

    pub fn address(&self) -> &str {
        &self.written.resource.address
    }

    /// The one service whose sidecar can be affected by whatever it writes, if there is only one.
    pub fn sole_callee(&self) -> Option<Service> {
        let mut callees = BTreeSet::new();
        for object in [self.written.before().ok()?, self.written.after().ok()?] {
            match Document::of(&self.written, &object) {
                Some(document) if document.kind.starts_with("service-") => {
                    callees.insert(Service::beside(id(&object, ""), &self.home));
                }
                Some(_) => return None,
                None => {}
            }
        }
        callees.extend(
            [&self.before, &self.after].into_iter().flat_map(Contribution::places).cloned(),
        );
        let callee = callees.pop_first()?;
        let is_sole = callees.iter().all(|it| it.folded() == callee.folded());
        (is_sole && !callee.is_wildcard() && !is_unknown(&callee)).then_some(callee)
    }

    /// The services whose intentions or defaults it touches.
    pub fn destinations(&self) -> impl Iterator<Item = &Service> {
        [&self.before, &self.after]
            .into_iter()
            .flat_map(Contribution::places)
            .filter(|it| !is_unknown(it))
    }

    /// An unknown change for each intention whose source or destination is not known until apply,
    /// since that may turn out to be any service.
    pub fn unnamed_paths(&self) -> Vec<Change> {
        let unnamed = self.after.rules.iter().filter(|it| it.has_unknown_end());
        let change = |rule: &Rule| Change {
            source: rule.source.to_string(),
            destination: rule.destination.to_string(),
            ..Change::unknown(&self.written.resource.address, "not known until apply")
        };
        let mut changes: Vec<_> = unnamed.map(change).collect();
        let mut places = [&self.before, &self.after].into_iter().flat_map(Contribution::places);
        if changes.is_empty() && self.is_written() && places.any(is_unknown) {
            let cause = "the plan does not tell its name or its namespace";
            changes.push(Change::unknown(&self.written.resource.address, cause));
        }
        changes
    }

    /// Adds to `mesh` what the plan knows about this resource's prior state.
    fn add_prior_state(&self, mesh: &mut Mesh) {
        // For an unchanged resource, prefer what was read from Consul, which may be newer than the
        // plan. Use the plan only to fill a partial view.
        if self.is_written() || mesh.is_partial() {
            self.before.write_to(mesh);
        }
        if !self.written.resource.is_created() {
            return;
        }
        // The entry can be assumed absent, because by default a create fails rather than overwrite
        // one.
        if let Some((id, _)) = &self.after.entry
            && mesh.entries.get(id).is_err()
        {
            mesh.entries.set(id.clone(), None);
        }
    }
}

/// For each intention that the plan leaves alone, the resources that manage it.
pub(super) fn owners(edits: &[Edit]) -> Causes {
    let mut owners = Causes::new();
    for edit in edits.iter().filter(|it| !it.is_written()) {
        for key in edit.before.rules.iter().map(Rule::key) {
            owners.entry(key).or_default().insert(edit.address().to_owned());
        }
    }
    owners
}

/// Adds the plan's prior state to `before`. Returns the mesh after the apply, and which resources
/// cause each change.
pub(super) fn apply(edits: &[Edit], before: &mut Mesh) -> (Mesh, Causes) {
    for edit in edits {
        edit.add_prior_state(before);
    }
    let (mut after, mut causes) = (before.clone(), Causes::new());
    let mut blame = |key: String, edit: &Edit| {
        causes.entry(key).or_default().insert(edit.written.resource.address.clone());
    };
    let edits = || edits.iter().filter(|it| it.is_written());
    for edit in edits() {
        let mut removed = Vec::new();
        let is_deleted = edit.written.resource.is_deleted();
        let given_up =
            edit.before.whole.iter().filter(|it| is_deleted && it.unmanaged == Unmanaged::Remove);
        for whole in given_up.chain(&edit.after.whole).filter(|it| it.unmanaged != Unmanaged::Keep)
        {
            removed.extend(after.clear(&whole.destination));
        }
        removed.extend(
            edit.before.rules.iter().filter_map(|it| after.remove(&it.source, &it.destination)),
        );
        // An entry's JWT stays while any of its sources does.
        if let Some(WholeEntry { destination, .. }) = &edit.before.whole {
            let entry = after.entry(destination);
            if entry.rules().next().is_none() && (entry.is_whole || !before.is_partial()) {
                entry.set_token(None);
            }
        }
        if let Some((id, _)) = &edit.before.entry {
            after.entries.set(id.clone(), None);
        }
        // A removed intention may come back, if the resource writes one whose name is not known
        // yet.
        let may_stay = edit.after.rules.iter().any(Rule::has_unknown_end);
        for rule in removed {
            blame(rule.key(), edit);
            if may_stay || edit.foreign.contains(&rule.source) {
                after.insert(Rule {
                    effect: Effect::unknown(&rule.source, &rule.destination),
                    ..(*rule).clone()
                });
            }
        }
    }
    for edit in edits() {
        edit.after.write_to(&mut after);
        // A write replaces the entry's JWT even when it leaves other teams' sources alone.
        if let Some(whole) = edit.after.whole.as_ref().filter(|it| !is_unknown(&it.destination)) {
            after.entry(&whole.destination).set_token(whole.token.clone());
        }
        for rule in &edit.after.rules {
            blame(rule.key(), edit);
        }
        for whole in edit.before.whole.iter().chain(&edit.after.whole) {
            if before.entry(&whole.destination).token != after.entry(&whole.destination).token {
                blame(token_key(&whole.destination), edit);
            }
        }
        if edit.before.entry != edit.after.entry {
            for (id, _) in edit.before.entry.iter().chain(&edit.after.entry) {
                blame(id.key(), edit);
            }
        }
    }
    before.counterpart = Some(after.entries.clone().into());
    after.counterpart = Some(before.entries.clone().into());
    after.groups.extend(before.groups.iter().cloned());
    (after, causes)
}
