//! Carrying out steps.

use anyhow::{Context, Result, bail, ensure};
use palisade_consul::acl::{Lease, Route, TOKENS, names, set_member};
use palisade_consul::parallel;
use palisade_http::Proof;
use palisade_model::{Json, text_of};
use parking_lot::Mutex;
use serde_json::json;

use super::{Event, Operator};
use crate::cluster::Cluster;
use crate::live::Live;
use crate::plan::{Action, Step};

pub struct Writer<'a> {
    cluster: &'a Cluster,
    operator: &'a dyn Operator,
    lease: &'a Lease,
    done: Mutex<usize>,
    total: usize,
}

impl<'a> Writer<'a> {
    pub fn new(
        cluster: &'a Cluster,
        operator: &'a dyn Operator,
        lease: &'a Lease,
        total: usize,
    ) -> Self {
        Self { cluster, operator, lease, done: Mutex::new(0), total }
    }

    /// Runs the steps one stage after another, and stops at the first failure.
    pub fn run(&self, planned_on: &Live, steps: &[&Step]) -> Result<()> {
        for stage in steps.chunk_by(|a, b| a.stage == b.stage) {
            parallel::map(stage, |step| {
                self.write(planned_on, step)
                    .with_context(|| format!("cannot {} {}", step.action.name(), step.title()))?;
                let mut done = self.done.lock();
                *done += 1;
                self.operator.tell(Event::Wrote {
                    step,
                    done: *done,
                    total: self.total.max(*done),
                });
                Ok(())
            })?;
        }
        Ok(())
    }

    fn write(&self, planned_on: &Live, step: &Step) -> Result<()> {
        let datacenter = step.datacenter.as_ref().unwrap_or(&self.cluster.primary);
        let route = self.cluster.route(datacenter)?;
        if step.action != Action::Create
            && let Some(now) = step.kind.read_copy(route, &step.id)?
        {
            let is_unchanged = planned_on
                .managed()
                .any(|it| it.name == *datacenter && it.versions.has(step.kind, &now));
            ensure!(
                is_unchanged,
                "someone changed it since the plan, so it was left as it is; apply again"
            );
        }
        self.lease.ensure_held()?;
        if matches!(step.action, Action::Delete | Action::Replace) {
            step.kind.delete(route, &step.id)?;
        }
        let secret = text_of(&step.body, "SecretID");
        let written = match step.action {
            Action::Delete => return Ok(()),
            Action::Update => step.kind.update(route, &step.id, &step.body)?,
            _ if secret.is_empty() || names::is_uuid(secret) => {
                step.kind.create(route, step.body.clone())?
            }
            _ => create_through_legacy_api(route, secret, step.body.clone())?,
        };
        ensure!(
            step.kind.holds(&written, &step.body),
            "Consul took the write, but holds something else than was sent. Plan again to see what"
        );
        Ok(())
    }
}

/// Creates a token whose secret is not a UUID, which only the legacy API accepts. The token has no
/// rights until the update that follows.
fn create_through_legacy_api(route: Route, secret: &str, mut body: Json) -> Result<Json> {
    let legacy = json!({"ID": secret, "Name": text_of(&body, "Description"), "Type": "client"});
    route
        .put("/v1/acl/create")
        .json(&legacy)
        .secret(secret)
        .proven_by(Proof::Member("ID"))
        .send()?;
    for wait in route.consul.http.backoff() {
        let token = route.with_token(secret).own_token()?.unwrap_or_default();
        let accessor = TOKENS.id_of(&token);
        if !accessor.is_empty() {
            set_member(&mut body, "AccessorID", accessor);
            return TOKENS.update(route, accessor, &body);
        }
        route.consul.http.pause(wait, "for a legacy token to get its accessor")?;
    }
    bail!("Consul has not given it an accessor yet; apply again")
}
