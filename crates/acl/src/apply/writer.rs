//! Carrying out steps.

use anyhow::{Context, Result, bail};
use palisade_consul::acl::{Route, TOKENS, names, set_member, text_of};
use palisade_http::Proof;
use palisade_model::Json;
use parking_lot::Mutex;
use serde_json::json;

use super::{Event, Operator};
use crate::cluster::Cluster;
use crate::parallel;
use crate::plan::{Action, Step};

pub struct Writer<'a> {
    cluster: &'a Cluster,
    operator: &'a dyn Operator,
    done: Mutex<usize>,
    total: usize,
}

impl<'a> Writer<'a> {
    pub fn new(cluster: &'a Cluster, operator: &'a dyn Operator, total: usize) -> Self {
        Self { cluster, operator, done: Mutex::new(0), total }
    }

    /// Stage after stage, stopping at the first failure.
    pub fn run<'s>(&self, steps: impl Iterator<Item = &'s Step>) -> Result<()> {
        let steps: Vec<_> = steps.collect();
        for stage in steps.chunk_by(|a, b| a.stage == b.stage) {
            parallel::map(stage, |step| {
                self.write(step)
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

    fn write(&self, step: &Step) -> Result<()> {
        let route =
            self.cluster.route(step.datacenter.as_ref().unwrap_or(&self.cluster.primary))?;
        if matches!(step.action, Action::Delete | Action::Replace) {
            step.kind.delete(route, &step.id)?;
        }
        let secret = text_of(&step.body, "SecretID");
        match step.action {
            Action::Delete => return Ok(()),
            Action::Update => step.kind.update(route, &step.id, &step.body),
            _ if secret.is_empty() || names::is_uuid(secret) => {
                step.kind.create(route, step.body.clone())
            }
            _ => create_through_legacy_api(route, secret, step.body.clone()),
        }
        .map(drop)
    }
}

/// Only that API takes any text as a secret. The token it makes has no rights until the update.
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
