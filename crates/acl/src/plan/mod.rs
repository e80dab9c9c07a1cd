//! The difference between the files and the cluster, as steps. Nothing here does I/O.

mod auth;
mod details;
mod display;
mod global;
mod matching;
mod ownership;
mod prune;
mod rights;
mod rotation;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use anyhow::{Result, bail, ensure};
use details::Detail;
use palisade_access::review::Review;
use palisade_consul::acl::Collection;
use palisade_model::Json;

use crate::desired::{Declared, Desired, Link};
use crate::files::check;
use crate::live::{Live, Snapshot};
use crate::mesh::{Rescue, Stranded};
use crate::problem::Problems;

#[derive(Default)]
pub struct Plan {
    /// In the order in which they run: the primary datacenter's, then each secondary's.
    pub steps: Vec<Step>,
    /// Secondaries that are not replicating, and whose agent will be given the replication token.
    pub handovers: Vec<String>,
    /// Secondaries whose own objects cannot be read, and so not planned, until they catch up.
    pub deferred: Vec<String>,
    /// The objects on the servers that the files do not name.
    pub unnamed: usize,
    /// What `--prune` leaves in place, and why.
    pub spared: Vec<String>,
    pub warnings: Vec<String>,
    /// The plan leaves out the replication token (`--hold-replication`).
    pub is_held: bool,
    pub rescue: Rescue,
    /// This and `rights` take requests of their own, so they are added after planning.
    pub stranded: Stranded,
    pub rights: Review,
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub prune: bool,
    pub hold_replication: bool,
    pub rescue: Rescue,
}

pub struct Step {
    pub stage: Stage,
    pub action: Action,
    pub kind: &'static Collection,
    pub name: String,
    /// Set for an object that Consul does not replicate.
    pub datacenter: Option<String>,
    pub details: Vec<Detail>,
    /// The id of the object that is there now, if any.
    pub id: String,
    /// What to write. It may hold secrets.
    pub body: Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Create,
    Update,
    /// Delete, then create. In that order, an interrupted run cannot leave the old secret valid and
    /// forgotten.
    Replace,
    Delete,
}

/// Steps of one stage run side by side. Nothing is deleted before its successor exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Policies,
    Roles,
    AuthMethods,
    BindingRules,
    /// Marks old tokens before their successors exist, so that an interrupted run cannot lose track
    /// of them.
    OldTokenNotes,
    Tokens,
    /// The token in use. It may move to new policies, so it comes after they are created and before
    /// the old ones are deleted.
    OwnToken,
    Deletions,
    /// Deleting an auth method also deletes its binding rules.
    AuthMethodDeletions,
    /// Secondaries keep serving their old copy until this token works.
    ReplicationToken,
    OldReplicationToken,
}

impl Step {
    fn write(
        stage: Stage,
        kind: &'static Collection,
        name: &str,
        id: Option<&str>,
        details: Vec<Detail>,
        body: Json,
    ) -> Self {
        let action = if id.is_some() { Action::Update } else { Action::Create };
        Self {
            stage,
            action,
            kind,
            name: name.into(),
            datacenter: None,
            details,
            id: id.unwrap_or_default().into(),
            body,
        }
    }

    fn delete(kind: &'static Collection, name: &str, id: &str) -> Self {
        Self {
            action: Action::Delete,
            ..Self::write(Stage::Deletions, kind, name, Some(id), Vec::new(), Json::Null)
        }
    }

    /// The parts of the step that a plan shows, for comparing it with an approved one.
    pub fn as_shown(&self) -> impl Eq + Hash {
        (self.action, self.kind.noun, &self.name, &self.datacenter, &self.id, &self.details)
    }

    fn within(self, datacenter: &str) -> Self {
        Self { datacenter: Some(datacenter.into()), ..self }
    }
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        let copies = self.rescue == Rescue::Copy && !self.stranded.is_empty();
        self.steps.is_empty() && self.handovers.is_empty() && self.deferred.is_empty() && !copies
    }
}

struct Planner<'a> {
    desired: &'a Desired,
    live: &'a Live,
    options: Options,
    /// The names of the primary's policies and roles, by id.
    names: HashMap<&'a str, &'a str>,
    lost: tokens::Lost<'a>,
    /// The datacenter and id of each object that the files name.
    named: HashSet<(&'a str, &'a str)>,
    ownership: ownership::Ownership,
    /// The accessors of old tokens that stay valid until a later apply.
    kept: HashSet<&'a str>,
    /// The primary has the replication token that the files mark, or its predecessor.
    has_replication_token: bool,
    plan: Plan,
    problems: Problems,
}

pub fn plan(desired: &Desired, live: &Live, options: Options) -> Result<Plan> {
    ensure!(
        !options.prune || (desired.count() > 0 && !desired.has_empty_file),
        "refusing to prune, because a file is empty or no object is named at all"
    );
    ensure!(
        !options.prune || live.secondaries.is_empty() || desired.marks_replication_token(),
        "refusing to prune in a federation while no token has `replication: true`: Consul does not say which token \
         the secondary datacenters replicate with, and deleting it would stop them. Mark it in the files"
    );
    let policies = live.primary.policies.iter().map(|it| (it.id.as_str(), it.name.as_str()));
    let roles = live.primary.roles.iter().map(|it| (it.id.as_str(), it.name.as_str()));
    let names = policies.chain(roles).collect();
    let mut planner = Planner {
        desired,
        live,
        options,
        names,
        lost: tokens::Lost::new(live),
        named: HashSet::new(),
        ownership: ownership::Ownership::new(desired),
        kept: HashSet::new(),
        has_replication_token: false,
        plan: Plan { is_held: options.hold_replication, rescue: options.rescue, ..Plan::default() },
        problems: Problems::default(),
    };
    planner.check_references();
    planner.policies();
    planner.roles();
    for snapshot in live.managed() {
        planner.auth_methods(snapshot);
        planner.binding_rules(snapshot);
        planner.tokens(snapshot);
    }
    planner.unnamed();
    planner.secondaries();
    if options.hold_replication {
        planner.ensure_hold()?;
    }
    planner.finish()
}

impl<'a> Planner<'a> {
    fn check_references(&mut self) {
        let primary = &self.live.primary;
        let policies =
            primary.policies.iter().flat_map(|it| [&it.id, &it.name].map(|it| Link::Policy(it)));
        let roles = primary.roles.iter().flat_map(|it| [&it.id, &it.name].map(|it| Link::Role(it)));
        let methods = self
            .live
            .managed()
            .flat_map(|it| &it.auth_methods)
            .map(|it| Link::AuthMethod(&it.name));
        let existing: HashSet<_> = policies.chain(roles).chain(methods).map(Link::key).collect();
        check::links(
            self.desired,
            Some(&|link| existing.contains(&link.key())),
            &mut self.problems,
        );
        for (place, datacenter) in self.desired.homes(&self.live.default_datacenter) {
            if datacenter != primary.name
                && !self.live.secondaries.iter().any(|it| it.name == datacenter)
            {
                let fix = "Check its spelling, or give an agent's address under `datacenters`.";
                self.problems.error(
                    place,
                    format!("the cluster has no datacenter `{datacenter}`"),
                    fix,
                );
            }
        }
    }

    fn secondaries(&mut self) {
        let creates_token = self.desired.marks_replication_token() && !self.has_replication_token;
        if creates_token && self.live.secondaries.is_empty() && !self.options.hold_replication {
            self.plan.warnings.push(
                "warning: this creates the replication token while no secondary is known. One that joins later drops \
                 the config entries that the primary lacks; to have it checked, list it under `datacenters`"
                    .into(),
            );
        }
        let homes: HashSet<_> =
            self.desired.homes(&self.live.default_datacenter).map(|(_, home)| home).collect();
        for secondary in &self.live.secondaries {
            let name = &secondary.name;
            if let Err(cause) = &secondary.snapshot {
                self.plan.warnings.push(format!("warning: cannot read {name}: {cause}"));
                if homes.contains(name.as_str()) {
                    self.plan.deferred.push(name.clone());
                }
            }
            if secondary.is_stalled
                && self.desired.replication_secret().is_some()
                && self.live.agents.contains(name)
            {
                self.plan.handovers.push(name.clone());
            } else if secondary.is_stalled {
                self.plan
                    .warnings
                    .push(format!("warning: {name} is not replicating at the moment"));
            }
        }
    }

    /// Fails if replication cannot be held. The only way to hold it is not to create the
    /// replication token, which works only while the primary lacks it.
    fn ensure_hold(&self) -> Result<()> {
        ensure!(
            self.desired.replication_secret().is_some(),
            "cannot hold replication: Consul does not say which token the secondaries replicate with. Mark exactly \
             one token in the files with `replication: true`, and give its `secret_id`"
        );
        if let Some(secondary) = self.live.secondaries.iter().find(|it| it.is_replicating) {
            bail!("cannot hold replication: {} is replicating already", secondary.name);
        }
        ensure!(
            !self.has_replication_token,
            "cannot hold replication: the primary already has the replication token, so a secondary may resume at \
             any moment. Apply with --copy-mesh instead"
        );
        Ok(())
    }

    fn finish(self) -> Result<Plan> {
        let Self { mut plan, live, options, problems, .. } = self;
        plan.warnings.extend(problems.finish()?);
        plan.steps
            .sort_by_cached_key(|step| (live.secondary_of(step).map(str::to_owned), step.stage));
        if options.hold_replication {
            plan.steps.retain(|step| {
                step.stage < Stage::ReplicationToken && live.secondary_of(step).is_none()
            });
            (plan.handovers, plan.deferred) = Default::default();
        }
        for datacenter in plan.steps.iter().filter_map(|step| step.datacenter.as_ref()) {
            ensure!(
                live.agents.contains(datacenter),
                "Consul writes local tokens, auth methods and binding rules only through an agent of their own \
                 datacenter. Add the address of one to the files, as `datacenters: {{{datacenter}: ADDRESS}}`"
            );
        }
        Ok(plan)
    }

    /// Those of `declared` that live in this datacenter.
    fn at<T>(&self, snapshot: &'a Snapshot, declared: &'a [Declared<T>]) -> Vec<&'a Declared<T>> {
        declared
            .iter()
            .filter(|it| it.home(&self.live.default_datacenter) == snapshot.name)
            .collect()
    }

    /// Turns links by id into links by name.
    fn by_name<C: FromIterator<String>>(&self, links: impl IntoIterator<Item = &'a String>) -> C {
        let name = |link: &'a String| self.names.get(link.as_str()).copied().unwrap_or(link);
        links.into_iter().map(|link| name(link).to_owned()).collect()
    }
}
