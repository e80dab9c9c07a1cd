//! `palisade review`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::styling::AnsiColor;
use clap::{Args, ValueEnum};
use palisade_access::review::{self, Kind, Plan, consul, illumio};
use palisade_consul::mesh::reach::{Mesh, Service};
use palisade_illumio::Client;
use palisade_illumio::reach::Estate;

use super::mesh::MeshFlags;
use super::terminal::reading;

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
            eprintln!("error: {error:#}");
            ExitCode::from(ERROR)
        })
    }

    fn judge(&self) -> Result<ExitCode> {
        let place = || format!("cannot review {}", self.plan.display());
        let text = self.read().with_context(place)?;
        let plan = Plan::parse(&text).with_context(place)?;
        let mut review = review::Review::default();
        if consul::is_touched_by(&plan) {
            let (mesh, home) = self.live_mesh(&mut review.notes)?;
            review.changes.extend(consul::changes(&plan, mesh, &home)?);
        }
        if illumio::is_touched_by(&plan) {
            let draft = self.live("The PCE", &mut review.notes, || {
                Estate::load(&Client::from_environment()?, "draft")
            });
            review.changes.extend(illumio::changes(&plan, draft.map(|it| it.objects().clone()))?);
        }
        review.changes.sort();

        let report = match if self.json { Format::Json } else { self.format } {
            Format::Text => review.text(paint),
            Format::Markdown => review.markdown(),
            Format::Json => serde_json::to_string_pretty(&review)? + "\n",
        };
        anstream::stdout().write_all(report.as_bytes())?;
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

    fn live_mesh(&self, notes: &mut Vec<String>) -> Result<(Mesh, Service)> {
        let live = self.live("Consul", notes, || {
            let consul = self.mesh.connect()?;
            Ok((Mesh::load(&consul)?, Service::any_at_home(&consul)))
        });
        let is_unread = live.is_none();
        let (mesh, home) = live.unwrap_or((Mesh::default(), "*".parse()?));
        let mut mesh = self.mesh.settled(mesh);
        if mesh.is_partial {
            notes.push("The token may not read all intentions, so some are not counted.".into());
        }
        mesh.is_partial |= is_unread;
        if mesh.allows_by_default.is_none() {
            notes.push("Consul's default policy is not known; give --default-policy.".into());
        }
        Ok((mesh, home))
    }

    /// What `read` gives, or else a note on why the review goes without.
    fn live<T>(
        &self,
        product: &str,
        notes: &mut Vec<String>,
        read: impl FnOnce() -> Result<T>,
    ) -> Option<T> {
        let cause = if self.offline {
            "--offline".to_owned()
        } else {
            reading("the live estate");
            match read() {
                Ok(estate) => return Some(estate),
                Err(error) => format!("{error:#}"),
            }
        };
        notes.push(format!(
            "{product} was not read, so what other states own is not counted ({cause})."
        ));
        None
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
