//! A whole run: getting in, planning, writing to the primary, then seeing each secondary through.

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
use secondaries::Follower;
use writer::Writer;

use crate::cluster::Cluster;
use crate::desired::Desired;
use crate::live::{Live, Survey};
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
    /// Whether an approval is a person's answer, and not given in advance to whatever is asked.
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
    let survey = survey(&cluster, desired, connection, &caller);
    let mut plan = plan_to_show(&survey, &survey.read(|_| true)?, options)?;
    for (name, cause) in &plan.stranded.unread {
        plan.warnings.push(format!(
            "warning: cannot read the config entries and intentions of {name}: {cause}"
        ));
    }
    Ok(plan)
}

/// The plan, with what it does to rights and to the mesh.
fn plan_to_show(survey: &Survey, live: &Live, options: plan::Options) -> Result<Plan> {
    let mut plan = plan::plan(survey.desired, live, options)?;
    if !plan.is_empty() || live.secondaries.iter().any(|it| it.is_stalled) {
        plan.stranded = Stranded::find(survey, live)?;
    }
    let primary = survey.cluster.route(&survey.cluster.primary)?;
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
        None => bootstrap::get_in(&mut cluster, &options.bootstrap_file, operator)?,
    };
    let survey = survey(&cluster, desired, connection, &caller);
    let live = survey.read(|_| true)?;
    let mut plan = plan_to_show(&survey, &live, options.plan)?;
    operator.tell(Event::Planned(&plan));
    rescue::ensure_all_read(&plan.stranded, &plan, desired, &live)?;
    plan.rescue = rescue::decide(&plan, operator)?;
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
        self.rescue_mesh(live)?;
        let writer = Writer::new(survey.cluster, operator, lease, current.steps.len());
        writer.run(live, &steps)?;
        if options.plan.hold_replication {
            return Ok(());
        }
        Follower { survey, approved, writer: &writer, options, operator }.finish(&live.secondaries)
    }

    /// Comes before every other write, since any of them may restart replication.
    fn rescue_mesh(&self, live: &Live) -> Result<()> {
        let Self { survey, approved, operator, .. } = *self;
        let may_be_stranded =
            !approved.stranded.is_empty() || live.secondaries.iter().any(|it| !it.is_replicating);
        let is_left = approved.rescue == Rescue::Discard
            || (approved.is_held && approved.rescue != Rescue::Copy);
        if approved.is_empty() || !may_be_stranded || is_left {
            return Ok(());
        }
        // The approval may have taken a while.
        let stranded = Stranded::find(survey, live)?;
        rescue::ensure_all_read(&stranded, approved, survey.desired, live)?;
        ensure!(
            stranded.is_within(&approved.stranded),
            "the secondaries hold more that the primary lacks than the plan showed, so nothing was applied; apply again"
        );
        if !stranded.is_empty() {
            mesh::copy(&stranded, survey.cluster.route(&survey.cluster.primary)?)?;
            operator.tell(Event::Copied { count: stranded.titles().len() });
        }
        Ok(())
    }
}

fn survey<'a>(
    cluster: &'a Cluster,
    desired: &'a Desired,
    connection: &'a ConnectionFlags,
    caller: &'a str,
) -> Survey<'a> {
    Survey {
        cluster,
        desired,
        caller,
        default_datacenter: connection.datacenter.as_ref().unwrap_or(&cluster.primary),
    }
}
