//! `palisade verify`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use palisade_access::guardrails::{Gate, Report, Status};
use palisade_access::plan::Plan;
use palisade_access::review::Reading;
use palisade_output::{AnsiColor, highlight, print_styled, reading, report_error, say};
use serde_json::{Value as Json, json};

use super::ERROR;
use super::mesh::MeshFlags;
use super::plans::{PlanFlags, read_plan};
use crate::guardrails::{Guardrails, SCHEMA};

#[derive(Args)]
#[command(
    after_help = "The exit code is 0 if all guardrails hold, 1 if one is broken, 2 on an error, and 3 if one \
                  cannot be proved."
)]
pub struct Verify {
    /// YAML files of guardrails, or folders of them
    #[arg(value_name = "FILE", required_unless_present = "schema")]
    files: Vec<PathBuf>,
    /// Judge the estate as this plan leaves it: the output of `terraform show -json PLAN`, or - for standard input
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Fail only on the breaches that the plan brings in
    #[arg(long, requires = "plan")]
    only_new: bool,
    /// How to write the report
    #[arg(long, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Print the JSON Schema of the files, for editors
    #[arg(long, conflicts_with_all = ["files", "plan"])]
    schema: bool,
    #[command(flatten)]
    flags: PlanFlags,
    #[command(flatten)]
    mesh: MeshFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// For a comment on a pull request
    Markdown,
    Json,
    /// For a CI system's page of tests
    Junit,
}

impl Verify {
    /// Pipelines read 1 as "broken", so an error has a code of its own.
    pub fn run(self) -> ExitCode {
        report_error(self.judge(), ERROR)
    }

    fn judge(&self) -> Result<ExitCode> {
        if self.schema {
            say(SCHEMA.trim_end());
            return Ok(ExitCode::SUCCESS);
        }
        let guardrails = Guardrails::load(&self.files)?;
        let place =
            || format!("cannot read the plan {}", self.plan.clone().unwrap_or_default().display());
        let text = self.plan.as_deref().map(read_plan).transpose().with_context(place)?;
        let plan = text.as_deref().map(Plan::parse).transpose().with_context(place)?;
        if self.flags.reading() != Reading::Offline {
            reading("the live estate");
        }
        let report = guardrails.verify(
            plan.as_ref(),
            self.flags.reading(),
            &self.mesh,
            self.flags.secrets(),
        )?;
        let gate = gate(self.only_new);
        match if self.json { Format::Json } else { self.format } {
            Format::Text => print_styled(&report.text(paint)),
            Format::Markdown => print_styled(&report.markdown()),
            Format::Json => say(format!("{:#}", to_json(&report, gate))),
            Format::Junit => print_styled(&report.junit(gate)),
        }
        Ok(exit_code(report.status(gate)))
    }
}

pub(super) fn gate(only_new: bool) -> Gate {
    if only_new { Gate::New } else { Gate::Every }
}

pub(super) fn exit_code(status: Status) -> ExitCode {
    ExitCode::from(match status {
        Status::Holds => 0,
        Status::Broken => 1,
        Status::Unproved => 3,
    })
}

/// The report as JSON, with a `status` that agrees with the exit code.
pub(super) fn to_json(report: &Report, gate: Gate) -> Json {
    let mut json = json!(report);
    json["status"] = json!(report.status(gate));
    json
}

pub(super) fn paint(status: Status, word: &str) -> String {
    let colour = match status {
        Status::Broken => AnsiColor::Red,
        Status::Unproved => AnsiColor::Yellow,
        Status::Holds => AnsiColor::Green,
    };
    highlight(colour, word)
}
