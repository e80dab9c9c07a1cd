//! Waiting for each secondary to copy the primary, then writing its local objects.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use palisade_consul::acl::ReplicationState;
use palisade_consul::parallel;
use palisade_http::Proof;
use serde_json::json;

use super::writer::Writer;
use super::{Event, Operator, Options};
use crate::live::{LiveReader, Secondary, differences};
use crate::plan::{self, Action, Plan, Step};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub struct SecondaryUpdater<'a> {
    pub reader: &'a LiveReader<'a>,
    pub approved: &'a Plan,
    pub writer: &'a Writer<'a>,
    pub options: &'a Options,
    pub operator: &'a dyn Operator,
}

impl SecondaryUpdater<'_> {
    /// One secondary's failure does not hold up the others.
    pub fn finish(&self, secondaries: &[Secondary]) -> Result<()> {
        let outcomes = parallel::map(secondaries, |it| {
            Ok(self.update(it).map_err(|error| format!("{}: {error:#}", it.name)))
        })?;
        let failures: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
        ensure!(
            failures.is_empty(),
            "the primary datacenter is up to date, but not every secondary; apply again to finish\n{}",
            failures.join("\n")
        );
        Ok(())
    }

    fn update(&self, secondary: &Secondary) -> Result<()> {
        let name = secondary.name.as_str();
        let is_deferred = self.approved.deferred.contains(&secondary.name);
        // The plan has warned about a secondary that is down and that nothing in the files needs.
        let is_down_and_unused = !secondary.is_reachable && !is_deferred;
        let is_up_to_date = self.approved.is_empty() && !secondary.is_stalled;
        if is_down_and_unused || is_up_to_date {
            return Ok(());
        }
        self.await_copy(name)?;
        if !secondary.is_managed {
            return Ok(());
        }
        // Read it again. Only after it has caught up does it show which local tokens have lost
        // their links.
        let live = self.reader.read(|other| other == name)?;
        if let Some(cause) = live
            .secondaries
            .iter()
            .find(|it| it.name == name)
            .and_then(|it| it.snapshot.as_ref().err())
        {
            bail!("{cause}");
        }
        // Do not prune a deferred datacenter, since no plan has shown what that would delete.
        let options =
            plan::Options { prune: self.options.plan.prune && !is_deferred, ..self.options.plan };
        let plan = plan::plan(self.reader.desired, &live, options)?;
        let approved: HashSet<_> =
            self.approved.steps.iter().map(|step| (&step.id, step.action)).collect();
        let is_allowed = |step: &&Step| {
            is_deferred
                || matches!(step.action, Action::Create | Action::Update)
                || approved.contains(&(&step.id, step.action))
        };
        let here = plan.steps.iter().filter(|step| step.datacenter.as_deref() == Some(name));
        self.writer.run(&live, &here.filter(is_allowed).collect::<Vec<_>>())
    }

    fn await_copy(&self, name: &str) -> Result<()> {
        let started = Instant::now();
        let (mut outstanding, mut is_handed_over, mut has_told) = (None, false, false);
        loop {
            let cause = match self.poll(name, &mut outstanding, &mut is_handed_over) {
                Ok(true) => return Ok(()),
                Ok(false) => "check that its leader has the replication token".into(),
                Err(error) => format!("{error:#}"),
            };
            ensure!(
                started.elapsed() < self.options.wait,
                "it has not caught up within {:?}: {cause}",
                self.options.wait
            );
            if !has_told {
                self.operator.tell(Event::Waiting(name));
                has_told = true;
            }
            let http = &self.reader.cluster.route(&self.reader.cluster.primary)?.consul.http;
            http.pause(POLL_INTERVAL, &format!("for {name} to replicate"))?;
        }
    }

    /// Whether the secondary has caught up. If it is stalled, its agent is given the replication
    /// token.
    ///
    /// `outstanding` holds the objects that have differed in every poll so far. One that was equal
    /// once is not compared again, so other writers cannot prolong the wait.
    fn poll(
        &self,
        name: &str,
        outstanding: &mut Option<HashSet<String>>,
        is_handed_over: &mut bool,
    ) -> Result<bool> {
        let LiveReader { cluster, desired, .. } = *self.reader;
        let state = cluster.replication(name)?.state;
        let has_agent = cluster.agents().contains(name);
        let secret = if has_agent { desired.replication_secret() } else { None };
        if state == ReplicationState::NeverTried && secret.is_none() {
            return Ok(true);
        }
        let route = cluster.admitted(name, desired)?;
        let mut differing = differences(route, cluster.route(&cluster.primary)?)?;
        differing
            .retain(|object| outstanding.as_ref().is_none_or(|earlier| earlier.contains(object)));
        if outstanding.insert(differing).is_empty() {
            return Ok(true);
        }
        let needs_token = state != ReplicationState::Working && !*is_handed_over;
        if needs_token && let Some(secret) = secret {
            let request =
                route.put("/v1/agent/token/replication").json(&json!({"Token": secret.expose()}));
            request
                .secret(secret.expose())
                .proven_by(Proof::Empty(200))
                .send()
                .context("cannot give its agent the replication token")?;
            *is_handed_over = true;
            self.operator.tell(Event::HandedOver(name));
        }
        Ok(false)
    }
}
