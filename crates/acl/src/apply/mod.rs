//! A whole run: getting in, planning, writing to the primary, then seeing each secondary through.

mod bootstrap;
mod secondaries;
mod writer;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use palisade_consul::acl::{Lease, exclusively};
use palisade_http::signals;
use secondaries::Follower;
use writer::Writer;

use crate::cluster::Cluster;
use crate::connection::Connection;
use crate::desired::Desired;
use crate::live::{Live, Survey};
use crate::plan::{self, Plan, Step};

pub const BOOTSTRAP_FILE: &str = "consul-bootstrap.token";
pub const DEFAULT_WAIT: Duration = Duration::from_secs(300);

pub struct Options {
    pub plan: plan::Options,
    pub bootstrap_file: PathBuf,
    /// How long a secondary may take to catch up.
    pub wait: Duration,
}

/// Whoever started the run: a person, or Ansible.
pub trait Operator: Sync {
    fn tell(&self, event: Event<'_>);
    fn approves(&self, question: &str) -> Result<bool>;
}

pub enum Event<'a> {
    Bootstrapped(&'a Path),
    Planned(&'a Plan),
    Wrote { step: &'a Step, done: usize, total: usize },
    HandedOver(&'a str),
    Waiting(&'a str),
    Warning(String),
    Finished { is_held: bool },
}

/// The plan, with nothing written.
pub fn preview(desired: &Desired, connection: &Connection, options: plan::Options) -> Result<Plan> {
    let cluster = Cluster::connect(connection, desired)?;
    let caller = cluster.caller()?.context(
        "Consul does not know the token in use, or there is none; set CONSUL_HTTP_TOKEN. \
         If the cluster is new or has lost its data, `apply` bootstraps it",
    )?;
    plan::plan(desired, &survey(&cluster, desired, connection, &caller).read(|_| true)?, options)
}

pub fn apply(
    desired: &Desired,
    connection: &Connection,
    options: &Options,
    operator: &dyn Operator,
) -> Result<()> {
    let mut cluster = Cluster::connect(connection, desired)?;
    let caller = match cluster.caller()? {
        Some(caller) => caller,
        None => bootstrap::get_in(&mut cluster, &options.bootstrap_file, operator)?,
    };
    let survey = survey(&cluster, desired, connection, &caller);
    let live = survey.read(|_| true)?;
    let plan = plan::plan(desired, &live, options.plan)?;
    operator.tell(Event::Planned(&plan));
    ensure!(plan.is_empty() || operator.approves("Apply these changes?")?, "nothing was applied");

    let _stop_in_order = signals::defer();
    let run = Run { survey: &survey, approved: &plan, options, operator };
    if plan.steps.is_empty() && plan.deferred.is_empty() {
        run.carry_out(&live, &plan, &Lease::none())?;
    } else {
        // Consul would make a second token or binding rule for a second run of the same files.
        exclusively(cluster.route(&cluster.primary)?, "`palisade acl apply`", |lease| {
            let live = survey.read(|_| true)?;
            run.carry_out(&live, &plan::plan(desired, &live, options.plan)?, lease)
        })?;
    }
    if !plan.is_empty() {
        operator.tell(Event::Finished { is_held: options.plan.hold_replication });
    }
    Ok(())
}

struct Run<'a> {
    survey: &'a Survey<'a>,
    approved: &'a Plan,
    options: &'a Options,
    operator: &'a dyn Operator,
}

impl Run<'_> {
    /// `current` is the plan for what is `live` now.
    fn carry_out(&self, live: &Live, current: &Plan, lease: &Lease) -> Result<()> {
        let Self { survey, approved, options, operator } = *self;
        let steps: Vec<_> =
            current.steps.iter().filter(|it| live.secondary_of(it).is_none()).collect();
        let shown: HashSet<_> = approved.steps.iter().map(Step::as_shown).collect();
        // Steps may be gone from the plan, which another run of the same files has taken.
        if let Some(step) = steps.iter().find(|step| !shown.contains(&step.as_shown())) {
            bail!(
                "{} has changed since the plan, so nothing was applied; apply again",
                step.title()
            );
        }
        let writer = Writer::new(survey.cluster, operator, lease, current.steps.len());
        writer.run(live, &steps)?;
        if options.plan.hold_replication {
            return Ok(());
        }
        Follower { survey, approved, writer: &writer, options, operator }.finish(&live.secondaries)
    }
}

fn survey<'a>(
    cluster: &'a Cluster,
    desired: &'a Desired,
    connection: &'a Connection,
    caller: &'a str,
) -> Survey<'a> {
    Survey {
        cluster,
        desired,
        caller,
        default_datacenter: connection.datacenter.as_ref().unwrap_or(&cluster.primary),
    }
}
