//! A whole run: get a token, plan, write to the primary, and then bring each secondary up to date.

mod bootstrap;
mod rescue;
mod secondaries;
mod writer;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use palisade_consul::ConnectionFlags;
use palisade_consul::acl::{Lease, exclusively};
use palisade_http::signals;
use secondaries::SecondaryUpdater;
use writer::Writer;

use crate::cluster::Cluster;
use crate::desired::Desired;
use crate::live::{Live, LiveReader};
use crate::mesh::{self, Rescue, Stranded};
use crate::plan::{self, Plan, Step};
use crate::rights;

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
    /// Whether a person answers the questions. False if everything is approved in advance.
    fn is_present(&self) -> bool;
}

pub enum Event<'a> {
    Bootstrapped(&'a Path),
    Planned(&'a Plan),
    Wrote { step: &'a Step, done: usize, total: usize },
    Copied { count: usize },
    HandedOver(&'a str),
    Waiting(&'a str),
    Warning(String),
    Finished { is_held: bool },
}

/// The plan, with nothing written.
pub fn preview(
    desired: &Desired,
    connection: &ConnectionFlags,
    options: plan::Options,
) -> Result<Plan> {
    let cluster = Cluster::connect(connection, desired)?;
    let caller = cluster.caller()?.context(
        "Consul does not know the token in use, or there is none; set CONSUL_HTTP_TOKEN. \
         If the cluster is new or has lost its data, `apply` bootstraps it",
    )?;
    let reader = reader(&cluster, desired, connection, &caller);
    let mut plan = plan_to_show(&reader, &reader.read(|_| true)?, options)?;
    for (name, cause) in &plan.stranded.unread {
        plan.warnings.push(format!(
            "warning: cannot read the config entries and intentions of {name}: {cause}"
        ));
    }
    Ok(plan)
}

/// The plan, with what it does to rights and to the mesh.
fn plan_to_show(reader: &LiveReader, live: &Live, options: plan::Options) -> Result<Plan> {
    let mut plan = plan::plan(reader.desired, live, options)?;
    if !plan.is_empty() || live.secondaries.iter().any(|it| it.is_stalled) {
        plan.stranded = Stranded::find(reader, live)?;
    }
    let primary = reader.cluster.route(&reader.cluster.primary)?;
    plan.rights = rights::changes::of(live, &plan.steps, primary)?;
    Ok(plan)
}

pub fn apply(
    desired: &Desired,
    connection: &ConnectionFlags,
    options: &Options,
    operator: &dyn Operator,
) -> Result<()> {
    let mut cluster = Cluster::connect(connection, desired)?;
    let caller = match cluster.caller()? {
        Some(caller) => caller,
        None => bootstrap::obtain_token(&mut cluster, &options.bootstrap_file, operator)?,
    };
    let reader = reader(&cluster, desired, connection, &caller);
    let live = reader.read(|_| true)?;
    let mut plan = plan_to_show(&reader, &live, options.plan)?;
    operator.tell(Event::Planned(&plan));
    rescue::ensure_all_read(&plan.stranded, &plan, desired, &live)?;
    plan.rescue = rescue::decide(&plan, operator)?;
    ensure!(plan.is_empty() || operator.approves("Apply these changes?")?, "nothing was applied");

    let _stop_in_order = signals::defer();
    let run = Run { reader: &reader, approved: &plan, options, operator };
    if plan.steps.is_empty() && plan.deferred.is_empty() {
        run.carry_out(&live, &plan, &Lease::none())?;
    } else {
        // Take a lock and plan again. Two runs of the same files at once would each create the same
        // token or binding rule.
        exclusively(cluster.route(&cluster.primary)?, "`palisade acl apply`", |lease| {
            let live = reader.read(|_| true)?;
            run.carry_out(&live, &plan::plan(desired, &live, options.plan)?, lease)
        })?;
    }
    if !plan.is_empty() {
        operator.tell(Event::Finished { is_held: options.plan.hold_replication });
    }
    Ok(())
}

struct Run<'a> {
    reader: &'a LiveReader<'a>,
    approved: &'a Plan,
    options: &'a Options,
    operator: &'a dyn Operator,
}

impl Run<'_> {
    /// Applies `current`, the plan for what is `live` now, provided that it does no more than was
    /// approved.
    fn carry_out(&self, live: &Live, current: &Plan, lease: &Lease) -> Result<()> {
        let Self { reader, approved, options, operator } = *self;
        let steps: Vec<_> =
            current.steps.iter().filter(|it| live.secondary_of(it).is_none()).collect();
        let shown: HashSet<_> = approved.steps.iter().map(Step::as_shown).collect();
        // Fewer steps than were approved are fine: another run of the same files may have done
        // them.
        if let Some(step) = steps.iter().find(|step| !shown.contains(&step.as_shown())) {
            bail!(
                "{} has changed since the plan, so nothing was applied; apply again",
                step.title()
            );
        }
        self.rescue_mesh(live)?;
        let writer = Writer::new(reader.cluster, operator, lease, current.steps.len());
        writer.run(live, &steps)?;
        if options.plan.hold_replication {
            return Ok(());
        }
        SecondaryUpdater { reader, approved, writer: &writer, options, operator }
            .finish(&live.secondaries)
    }

    /// Copies to the primary what only a secondary holds. This comes before every other write,
    /// since any of them may restart replication.
    fn rescue_mesh(&self, live: &Live) -> Result<()> {
        let Self { reader, approved, operator, .. } = *self;
        let may_be_stranded =
            !approved.stranded.is_empty() || live.secondaries.iter().any(|it| !it.is_replicating);
        let needs_no_copy = approved.rescue == Rescue::Discard
            || (approved.is_held && approved.rescue != Rescue::Copy);
        if approved.is_empty() || !may_be_stranded || needs_no_copy {
            return Ok(());
        }
        // Look again, since the approval may have taken a while.
        let stranded = Stranded::find(reader, live)?;
        rescue::ensure_all_read(&stranded, approved, reader.desired, live)?;
        ensure!(
            stranded.is_within(&approved.stranded),
            "the secondaries hold more that the primary lacks than the plan showed, so nothing was applied; apply again"
        );
        if !stranded.is_empty() {
            mesh::copy(&stranded, reader.cluster.route(&reader.cluster.primary)?)?;
            operator.tell(Event::Copied { count: stranded.titles().len() });
        }
        Ok(())
    }
}

fn reader<'a>(
    cluster: &'a Cluster,
    desired: &'a Desired,
    connection: &'a ConnectionFlags,
    caller: &'a str,
) -> LiveReader<'a> {
    LiveReader {
        cluster,
        desired,
        caller,
        default_datacenter: connection.datacenter.as_ref().unwrap_or(&cluster.primary),
    }
}
