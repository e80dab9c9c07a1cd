//! The datacenters of a cluster, and how to reach each.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use palisade_consul::acl::{POLICIES, Replication, Route, TOKENS, names};
use palisade_consul::{ConnectionFlags, Consul, Scope};
use palisade_http::signals;

use crate::desired::Desired;

pub struct Cluster {
    pub primary: String,
    pub secondaries: Vec<String>,
    /// The datacenter of the agent that the flags name.
    pub entry_datacenter: String,
    entry: Consul,
    /// The token that the run began with, before any bootstrap.
    given_token: String,
    /// Other agents, from `datacenters` in the files.
    agents: BTreeMap<String, Consul>,
    scope: Scope,
}

impl Cluster {
    pub fn connect(connection: &ConnectionFlags, desired: &Desired) -> Result<Self> {
        let settings = connection.settings(desired.legacy_connection.fallback())?;
        let entry = Consul::connect(&settings, signals::interrupt())?;
        let known = Route::from(&entry).datacenters()?;
        let entry_datacenter = known.first().context("Consul names no datacenter")?.clone();
        let primary = Some(entry.primary_datacenter()?)
            .filter(|name| !name.is_empty())
            .unwrap_or(entry_datacenter.clone());
        let mut agents = BTreeMap::new();
        for (name, address) in
            desired.datacenters.iter().filter(|(name, _)| **name != entry_datacenter)
        {
            let settings =
                palisade_consul::Connection { address: address.clone(), ..settings.clone() };
            agents.insert(
                name.clone(),
                Consul::connect(&settings, signals::interrupt())
                    .with_context(|| format!("the address of {name}"))?,
            );
        }
        let secondaries: BTreeSet<_> = known
            .into_iter()
            .chain(agents.keys().cloned())
            .filter(|name| *name != primary)
            .collect();
        let scope = connection.scope();
        Ok(Self {
            primary,
            secondaries: secondaries.into_iter().collect(),
            entry_datacenter,
            given_token: entry.token.clone(),
            entry,
            agents,
            scope,
        })
    }

    pub fn use_token(&mut self, secret: &str) {
        for consul in self.agents.values_mut().chain([&mut self.entry]) {
            consul.token = secret.into();
        }
    }

    /// The datacenters in which an agent is known.
    pub fn agents(&self) -> BTreeSet<String> {
        self.agents.keys().chain([&self.entry_datacenter]).cloned().collect()
    }

    /// The route to a datacenter: through its own agent if one is known, else through the entry
    /// agent.
    pub fn route<'a>(&'a self, datacenter: &'a str) -> Result<Route<'a>> {
        let Some(agent) = self.agents.get(datacenter) else {
            let route = Route::new(&self.entry, &self.scope);
            return Ok(if datacenter == self.entry_datacenter {
                route
            } else {
                route.in_datacenter(datacenter)
            });
        };
        let route = Route::new(agent, &self.scope);
        let actual = route.datacenters()?.into_iter().next().unwrap_or_default();
        ensure!(
            actual == datacenter,
            "the agent that `datacenters` gives for {datacenter} is in {actual}"
        );
        Ok(route)
    }

    /// The accessor of the token in use; `None` if the primary does not know it, or if there is none.
    pub fn caller(&self) -> Result<Option<String>> {
        let route = self.route(&self.primary)?;
        let token = route.own_token()?;
        let accessor = token.as_ref().map_or(names::ANONYMOUS_TOKEN, |token| TOKENS.id_of(token));
        let is_nobody = accessor == names::ANONYMOUS_TOKEN
            && POLICIES.list_request(route).send().is_err_and(|error| error.status() == Some(403));
        Ok(if is_nobody { None } else { Some(accessor.to_owned()) })
    }

    /// The route to a datacenter, once with each token that may work there. A secondary that has
    /// not caught up may not know the token in use, but still knows the old management tokens.
    pub fn routes_into<'a>(
        &'a self,
        datacenter: &'a str,
        desired: &'a Desired,
    ) -> Result<Vec<Route<'a>>> {
        let route = self.route(datacenter)?;
        let given = Some(self.given_token.as_str()).filter(|it| *it != self.entry.token);
        let others = given.into_iter().chain(desired.management_secrets().map(|it| it.expose()));
        Ok([route]
            .into_iter()
            .chain(others.filter(|it| !it.is_empty()).map(|it| route.with_token(it)))
            .collect())
    }

    /// The first of [`Self::routes_into`] whose token the datacenter knows.
    pub fn admitted<'a>(&'a self, datacenter: &'a str, desired: &'a Desired) -> Result<Route<'a>> {
        for candidate in self.routes_into(datacenter, desired)? {
            if candidate.own_token()?.is_some() {
                return Ok(candidate);
            }
        }
        anyhow::bail!("it does not know the token in use")
    }

    pub fn replication(&self, datacenter: &str) -> Result<Replication> {
        Replication::read(self.route(datacenter)?)
    }
}
