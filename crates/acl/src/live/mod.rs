//! What the cluster holds, as far as a plan needs it.

mod snapshot;

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;
use palisade_consul::acl::ReplicationState;
use palisade_consul::acl::{Route, names};
use palisade_consul::parallel;
pub use snapshot::{LiveToken, RulesNeed, Snapshot, differences};
use uuid::Uuid;

use crate::cluster::Cluster;
use crate::desired::{Declared, Desired, WantedToken, present};
use crate::files::Secret;
use crate::plan::Step;

pub struct Live {
    pub primary: Snapshot,
    pub secondaries: Vec<Secondary>,
    /// The datacenters in which an agent is known.
    pub agents: BTreeSet<String>,
    /// Where local objects live that name no datacenter.
    pub default_datacenter: String,
    /// The accessor of the token in use.
    pub caller: String,
    /// Whether the server can store a secret that is not a UUID.
    pub has_legacy_api: bool,
    pub now: jiff::Timestamp,
}

pub struct Secondary {
    pub name: String,
    /// The files mention it, so its local objects are planned.
    pub is_managed: bool,
    pub is_reachable: bool,
    /// Its last attempt to replicate succeeded.
    pub is_replicating: bool,
    /// It is behind the primary, and its last attempt to catch up failed.
    pub is_stalled: bool,
    /// Its tokens and logins, or why they cannot be read.
    pub snapshot: Result<Snapshot, String>,
}

/// Reads as much of a cluster as these files need.
pub struct LiveReader<'a> {
    pub cluster: &'a Cluster,
    pub desired: &'a Desired,
    pub default_datacenter: &'a str,
    pub caller: &'a str,
}

impl LiveReader<'_> {
    /// Reads the primary, and those secondaries that are `included`.
    pub fn read(&self, included: impl Fn(&str) -> bool + Sync) -> Result<Live> {
        let Self { cluster, desired, .. } = *self;
        let route = cluster.route(&cluster.primary)?;
        let primary = self.primary(route)?;
        let secondaries = parallel::map(&cluster.secondaries, |name| {
            let is_managed = desired.datacenters.contains_key(name)
                || desired.homes(self.default_datacenter).any(|(_, home)| home == name);
            let mut secondary = Secondary {
                name: name.clone(),
                is_managed,
                is_reachable: false,
                is_replicating: false,
                is_stalled: false,
                snapshot: Err(String::new()),
            };
            if included(name) {
                secondary.snapshot =
                    self.secondary(&mut secondary, &primary).map_err(|error| format!("{error:#}"));
            }
            Ok(secondary)
        })?;
        let needs_legacy_api = present(&desired.tokens)
            .filter_map(|it| it.object.secret.as_ref())
            .any(|it| !names::is_uuid(it.expose()));
        Ok(Live {
            primary,
            secondaries,
            agents: cluster.agents(),
            default_datacenter: self.default_datacenter.into(),
            caller: self.caller.into(),
            has_legacy_api: needs_legacy_api && has_legacy_api(route)?,
            now: jiff::Timestamp::now(),
        })
    }

    fn primary(&self, route: Route) -> Result<Snapshot> {
        let rules: HashMap<_, _> = present(&self.desired.policies)
            .map(|it| (it.object.name.to_lowercase(), &it.object.rules))
            .collect();
        let mut snapshot = Snapshot::new(&self.cluster.primary);
        snapshot.read_policies_and_roles(route, |name| {
            rules.get(&name.to_lowercase()).map_or(RulesNeed::None, |it| RulesNeed::Expected(it))
        })?;
        snapshot.read_tokens(route, |_| true)?;
        snapshot.identify(
            route,
            self.secrets(|it| {
                !it.object.token.local || it.home(self.default_datacenter) == self.cluster.primary
            }),
        )?;
        snapshot.read_logins(route)?;
        Ok(snapshot)
    }

    fn secondary(&self, secondary: &mut Secondary, primary: &Snapshot) -> Result<Snapshot> {
        let name = secondary.name.as_str();
        let replication = self.cluster.replication(name)?;
        secondary.is_reachable = true;
        secondary.is_replicating = replication.state == ReplicationState::Working;
        secondary.is_stalled = !secondary.is_replicating;
        let route = self.cluster.admitted(name, self.desired)?;
        secondary.is_stalled = secondary.is_stalled
            && !differences(route, self.cluster.route(&primary.name)?)?.is_empty();
        let mut snapshot = Snapshot::new(name);
        if !replication.copies_tokens {
            return Ok(snapshot);
        }
        // Ignore links to ids that the primary lacks. They will go as soon as this datacenter
        // catches up.
        let ids: HashSet<_> = primary
            .policies
            .iter()
            .map(|it| it.id.as_str())
            .chain(primary.roles.iter().map(|it| it.id.as_str()))
            .collect();
        snapshot.read_tokens(route, |id| ids.contains(id))?;
        let in_primary: HashSet<_> =
            primary.tokens.iter().filter_map(|it| it.secret.as_ref()).collect();
        let secrets =
            self.secrets(|it| !it.object.token.local || it.home(self.default_datacenter) == name);
        snapshot.identify(route, secrets.filter(|secret| !in_primary.contains(secret)))?;
        snapshot.read_logins(route)?;
        Ok(snapshot)
    }

    fn secrets(
        &self,
        matters: impl Fn(&Declared<WantedToken>) -> bool,
    ) -> impl Iterator<Item = &Secret> {
        self.desired
            .tokens
            .iter()
            .filter(move |it| matters(it))
            .filter_map(|it| it.object.secret.as_ref())
    }
}

fn has_legacy_api(route: Route) -> Result<bool> {
    match route.get("/v1/acl/info").segment(&Uuid::new_v4().to_string()).send() {
        Err(error) if error.is_no_endpoint() || matches!(error.status(), Some(404 | 405 | 410)) => {
            Ok(false)
        }
        Err(error) if error.status() != Some(403) => Err(error.into()),
        _ => Ok(true),
    }
}

impl Live {
    /// The datacenters whose local objects are planned, the primary first.
    pub fn managed(&self) -> impl Iterator<Item = &Snapshot> {
        let secondaries = self
            .secondaries
            .iter()
            .filter(|it| it.is_managed)
            .filter_map(|it| it.snapshot.as_ref().ok());
        [&self.primary].into_iter().chain(secondaries)
    }

    /// The secondary in which `step` runs, if it does not run in the primary.
    pub fn secondary_of<'a>(&self, step: &'a Step) -> Option<&'a str> {
        step.datacenter.as_deref().filter(|name| *name != self.primary.name)
    }

    /// Global tokens that the primary has lost and a secondary still holds, with that secondary.
    pub fn lost_tokens(&self) -> impl Iterator<Item = (&str, &LiveToken)> {
        let present: HashSet<_> =
            self.primary.tokens.iter().map(|it| &it.token.accessor_id).collect();
        let snapshots = self.secondaries.iter().filter_map(|it| it.snapshot.as_ref().ok());
        let copies = snapshots
            .flat_map(|snapshot| snapshot.tokens.iter().map(|it| (snapshot.name.as_str(), it)));
        copies.filter(move |(_, it)| !it.token.local && !present.contains(&it.token.accessor_id))
    }
}
