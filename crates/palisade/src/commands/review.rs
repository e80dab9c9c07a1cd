//! `palisade review`.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::styling::AnsiColor;
use clap::{Args, ValueEnum};
use palisade_access::Secrets;
use palisade_access::plan::Plan;
use palisade_access::review::{self, Kind, Reading};
use palisade_output::{print_styled, say, warn};

use super::mesh::MeshFlags;
use super::terminal::reading;
use crate::systems;

const GATE_SHUT: u8 = 1;
const ERROR: u8 = 2;
const MAX_PLAN_MEGABYTES: u64 = 512;

#[derive(Args)]
#[command(after_help = "The exit code is 1 if --fail-on applies, and 2 on an error.")]
pub struct Review {
    /// The output of `terraform show -json PLAN`, or - for standard input
    plan: PathBuf,
    /// How to write the review
    #[arg(long, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Exit with 1 if the plan does this
    #[arg(long, value_name = "WHAT")]
    fail_on: Option<Gate>,
    /// Ask no server, and go by the plan alone
    #[arg(long)]
    offline: bool,
    /// Where the plan does not name its server, take it to be the one that the environment names
    #[arg(long, conflicts_with = "offline")]
    trust_environment: bool,
    /// Show header values in examples, though they may be secrets
    #[arg(long)]
    show_header_values: bool,
    #[command(flatten)]
    mesh: MeshFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// For a comment on a pull request
    Markdown,
    Json,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Gate {
    /// Opens or widens a path, or may do so
    Open,
    /// Changes any path
    Change,
}

impl Review {
    /// Pipelines read 1 as "opens a path", so an error has a code of its own.
    pub fn run(self) -> ExitCode {
        self.judge().unwrap_or_else(|error| {
            warn(format!("error: {error:#}"));
            ExitCode::from(ERROR)
        })
    }

    fn judge(&self) -> Result<ExitCode> {
        let place = || format!("cannot review {}", self.plan.display());
        let text = self.read().with_context(place)?;
        let plan = Plan::parse(&text).with_context(place)?;
        let how = match (self.offline, self.trust_environment) {
            (true, _) => Reading::Offline,
            (_, true) => Reading::TrustingEnvironment,
            _ => Reading::AsPlanned,
        };
        if !self.offline {
            reading("the live estate");
        }
        let secrets = if self.show_header_values { Secrets::Shown } else { Secrets::Hidden };
        let review = review::Review::of(&plan, &systems::products(how, &self.mesh)?, secrets)?;
        match if self.json { Format::Json } else { self.format } {
            Format::Text => print_styled(&review.text(paint)),
            Format::Markdown => print_styled(&review.markdown()),
            Format::Json => say(serde_json::to_string_pretty(&review)?),
        }
        let fails =
            |gate| review.changes.iter().any(|it| gate == Gate::Change || it.kind.may_open());
        Ok(if self.fail_on.is_some_and(fails) {
            ExitCode::from(GATE_SHUT)
        } else {
            ExitCode::SUCCESS
        })
    }

    /// PowerShell's `>` writes UTF-16 with a byte order mark.
    fn read(&self) -> Result<String> {
        let input: Box<dyn Read> = if self.plan.as_os_str() == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(&self.plan)?)
        };
        let (mut bytes, mut limited) = (Vec::new(), input.take(MAX_PLAN_MEGABYTES << 20));
        limited.read_to_end(&mut bytes)?;
        ensure!(limited.limit() > 0, "it is larger than {MAX_PLAN_MEGABYTES} MB");
        Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}

fn paint(kind: Kind, word: &str) -> String {
    let colour = match kind {
        Kind::Opens | Kind::Widens => AnsiColor::Red,
        Kind::Unknown => AnsiColor::Yellow,
        Kind::Narrows | Kind::Closes => AnsiColor::Cyan,
    };
    let style = colour.on_default().bold();
    format!("{style}{word}{style:#}")
}
