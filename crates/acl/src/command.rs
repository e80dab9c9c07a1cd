//! The command line.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Args, Subcommand, ValueEnum};
use palisade_consul::ConnectionFlags;
use palisade_model::duration;
use palisade_output::{
    AnsiColor, counted, counted_as, highlight_marks, plain, print_styled, reading, report_error,
    say, warn,
};

use crate::apply::{self, Event, Operator};
use crate::desired::Desired;
use crate::files::{self, Secrets};
use crate::mesh::Rescue;
use crate::problem::Problems;
use crate::{export, plan, rights};

const DATACENTER_HELP: &str =
    "The datacenter of the local objects that name none [default: the primary]";

/// The signs have Terraform's colours, and the changes of rights those of `palisade review`.
const PLAN_MARKS: &[(&str, AnsiColor)] = &[
    ("+", AnsiColor::Green),
    ("-", AnsiColor::Red),
    ("~", AnsiColor::Yellow),
    ("-/+", AnsiColor::Yellow),
    ("!", AnsiColor::Red),
    ("?", AnsiColor::Yellow),
    ("gains", AnsiColor::Red),
    ("may gain", AnsiColor::Yellow),
    ("loses", AnsiColor::Cyan),
];

/// What `palisade acl` can do.
#[derive(Subcommand)]
pub enum Command {
    /// Validate the files, with no server
    Check(Paths),
    /// Show what `apply` would change
    Plan(PlanArguments),
    /// Make Consul hold what the files say
    Apply(ApplyArguments),
    /// Write a live cluster's ACLs as files
    Export(export::Arguments),
    /// Say whether a token, role or policy has a right, and why
    Can(rights::Can),
    /// List the tokens, roles and binding rules that have a right
    WhoCan(rights::WhoCan),
    /// Print the JSON Schema of the files, for editors
    Schema,
}

#[derive(Args)]
pub struct Paths {
    /// YAML files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Args)]
struct PlanFlags {
    #[command(flatten)]
    paths: Paths,
    /// Also delete the objects that the files do not name
    #[arg(long)]
    prune: bool,
    /// Stop before the replication token, so that config entries can be restored first
    #[arg(long)]
    hold_replication: bool,
    /// First copy to the primary the config entries and intentions that only a secondary holds
    #[arg(long)]
    copy_mesh: bool,
    /// Let replication delete the config entries and intentions that only a secondary holds
    #[arg(long, conflicts_with_all = ["copy_mesh", "hold_replication"])]
    discard_mesh: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Gate {
    /// Gives a holder a right, or may do so
    Open,
    /// Gives or takes a right
    Change,
}

#[derive(Args)]
#[command(mut_arg("datacenter", |flag| flag.help(DATACENTER_HELP)))]
#[command(
    after_help = "The exit code is 1 on an error or if --fail-on applies, and 2 if --detailed-exitcode does."
)]
pub struct PlanArguments {
    #[command(flatten)]
    scope: PlanFlags,
    /// Exit with 2 if there are changes
    #[arg(long)]
    detailed_exitcode: bool,
    /// Exit with 1 if the plan does this
    #[arg(long, value_name = "WHAT")]
    fail_on: Option<Gate>,
    /// Print the plan as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: ConnectionFlags,
}

#[derive(Args)]
#[command(mut_arg("datacenter", |flag| flag.help(DATACENTER_HELP)))]
#[command(after_help = "The exit code is 1 on an error, or if the plan is not approved.")]
pub struct ApplyArguments {
    #[command(flatten)]
    scope: PlanFlags,
    /// Apply without asking for confirmation
    #[arg(long)]
    auto_approve: bool,
    /// Where to keep the management token, if the cluster has to be bootstrapped
    #[arg(long, value_name = "FILE", default_value = apply::BOOTSTRAP_FILE)]
    bootstrap_file: PathBuf,
    /// How long to wait for the secondary datacenters [default: 5m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    wait: Option<Duration>,
    #[command(flatten)]
    connection: ConnectionFlags,
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    duration::parse_std(text).ok_or("write a duration such as 90s or 5m")
}

impl Command {
    /// Whether its exit status 1 is a verdict, and not a failure.
    pub fn gives_verdict(&self) -> bool {
        matches!(self, Self::Can(_) | Self::WhoCan(_))
    }

    /// Runs the command. An error is for the caller to print, with exit status 1.
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Check(paths) => {
                let desired = paths.load(Secrets::IfAvailable)?;
                say(format!("No errors in {}.", counted(desired.count(), "object")));
            }
            Self::Plan(PlanArguments { scope, detailed_exitcode, fail_on, json, connection }) => {
                let desired = scope.load()?;
                reading("the ACLs");
                let plan = apply::preview(&desired, &connection, scope.options())?;
                if json {
                    say(format!("{:#}", plan.to_json()));
                } else {
                    Terminal { auto_approve: false }.tell(Event::Planned(&plan));
                }
                let fails = |gate| {
                    plan.rights.changes.iter().any(|it| gate == Gate::Change || it.kind.may_open())
                };
                if fail_on.is_some_and(fails) {
                    return Ok(ExitCode::FAILURE);
                }
                if detailed_exitcode && !plan.is_empty() {
                    return Ok(ExitCode::from(2));
                }
            }
            Self::Apply(ApplyArguments {
                scope,
                auto_approve,
                bootstrap_file,
                wait,
                connection,
            }) => {
                let options = apply::Options {
                    plan: scope.options(),
                    bootstrap_file,
                    wait: wait.unwrap_or(apply::DEFAULT_WAIT),
                };
                let desired = scope.load()?;
                reading("the ACLs");
                apply::apply(&desired, &connection, &options, &Terminal { auto_approve })?;
            }
            Self::Export(arguments) => {
                for warning in export::run(&arguments)? {
                    warn(warning);
                }
            }
            Self::Can(question) => return Ok(report_error(question.run(), rights::ERROR)),
            Self::WhoCan(question) => return Ok(report_error(question.run(), rights::ERROR)),
            Self::Schema => say(include_str!("../schema.json").trim_end()),
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Paths {
    fn load(&self, secrets: Secrets) -> Result<Desired> {
        let (mut desired, mut problems) = (Desired::default(), Problems::default());
        files::load(&self.paths, secrets, &mut desired, &mut problems)?;
        files::check::duplicates(&desired, &mut problems);
        // A plan checks links later, when it knows what the server has.
        if secrets == Secrets::IfAvailable {
            files::check::links(&desired, None, &mut problems);
        }
        for warning in problems.finish()? {
            warn(warning);
        }
        Ok(desired)
    }
}

impl PlanFlags {
    fn load(&self) -> Result<Desired> {
        self.paths.load(Secrets::Required)
    }

    fn options(&self) -> plan::Options {
        let rescue = match (self.copy_mesh, self.discard_mesh) {
            (true, _) => Rescue::Copy,
            (_, true) => Rescue::Discard,
            _ => Rescue::Undecided,
        };
        plan::Options { prune: self.prune, hold_replication: self.hold_replication, rescue }
    }
}

struct Terminal {
    auto_approve: bool,
}

impl Operator for Terminal {
    fn tell(&self, event: Event<'_>) {
        match event {
            Event::Planned(plan) => {
                for warning in &plan.warnings {
                    warn(warning);
                }
                print_styled(&highlight_marks(&plain(&format!("{plan}\n")), PLAN_MARKS));
            }
            Event::Bootstrapped(path) => {
                say(format!("Bootstrapped. The new management token is in {}.", path.display()))
            }
            Event::Wrote { step, done, total } => {
                say(format!("[{done}/{total}] {}d {}", step.action.name(), step.title()))
            }
            Event::Copied { count } => {
                let objects =
                    counted_as(count, "config entry or intention", "config entries and intentions");
                say(format!("Copied {objects} to the primary."));
            }
            Event::HandedOver(datacenter) => {
                say(format!("Gave the agent in {datacenter} the replication token."))
            }
            Event::Waiting(datacenter) => say(format!("Waiting for {datacenter} to replicate...")),
            Event::Warning(text) => warn(text),
            Event::Finished { is_held: true } => {
                say(
                    "Replication is held, as the token with `replication: true` was not written. Restore the config entries, then apply again without --hold-replication.",
                );
            }
            Event::Finished { is_held: false } => say("Apply complete."),
        }
    }

    fn is_present(&self) -> bool {
        !self.auto_approve
    }

    fn approves(&self, question: &str) -> Result<bool> {
        if self.auto_approve {
            return Ok(true);
        }
        print_styled(&format!("\n{question} Only \"yes\" goes on: "));
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            // End the line of the question.
            say("");
            bail!(
                "no answer, so nothing was applied; pass --auto-approve where nobody can be asked"
            );
        }
        Ok(answer.trim().eq_ignore_ascii_case("yes"))
    }
}
