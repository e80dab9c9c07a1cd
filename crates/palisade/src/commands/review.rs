//! `palisade review`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use palisade_access::guardrails::Status;
use palisade_access::plan::Plan;
use palisade_access::review::{self, Kind, Reading};
use palisade_access::traffic::Breakage;
use palisade_output::{AnsiColor, highlight, print_styled, reading, report_error, say};

use super::mesh::MeshFlags;
use super::plans::{PlanFlags, read_plan};
use super::{ERROR, verify};
use crate::guardrails::Guardrails;
use crate::{systems, traffic};

const GATE_SHUT: u8 = 1;

#[derive(Args)]
#[command(
    after_help = "The exit code is 1 if --fail-on applies or a guardrail is broken, 2 on an error, and 3 if \
                  a guardrail cannot be proved."
)]
pub struct Review {
    /// The output of `terraform show -json PLAN`, or - for standard input
    plan: PathBuf,
    /// How to write the review
    #[arg(long, default_value = "text")]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Exit with 1 if the plan does this; may be repeated
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    fail_on: Vec<Gate>,
    /// Also list the calls of this traffic file that the plan would break; may be repeated
    #[arg(long, value_name = "FILE", required_if_eq("fail_on", "break"))]
    traffic: Vec<PathBuf>,
    /// Also check the plan against the guardrails of this file or folder; may be repeated
    #[arg(long, value_name = "FILE")]
    guardrails: Vec<PathBuf>,
    /// Fail only on the breaches of guardrails that the plan brings in
    #[arg(long, requires = "guardrails")]
    only_new: bool,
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
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Gate {
    /// Opens or widens a path, or may do so
    Open,
    /// Changes any path
    Change,
    /// Breaks a call that --traffic has seen, or may do so
    Break,
}

#[derive(serde::Serialize)]
struct Reports<'a> {
    #[serde(flatten)]
    review: &'a review::Review,
    #[serde(skip_serializing_if = "Option::is_none")]
    guardrails: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    traffic: Option<&'a Breakage>,
}

impl Review {
    /// Pipelines read 1 as "opens a path", so an error has a code of its own.
    pub fn run(self) -> ExitCode {
        report_error(self.judge(), ERROR)
    }

    fn judge(&self) -> Result<ExitCode> {
        let place = || format!("cannot review {}", self.plan.display());
        let text = read_plan(&self.plan).with_context(place)?;
        let plan = Plan::parse(&text).with_context(place)?;
        let guardrails = match self.guardrails.as_slice() {
            [] => None,
            files => Some(Guardrails::load(files)?),
        };
        let evidence = match self.traffic.as_slice() {
            [] => None,
            files => Some(traffic::load(files)?),
        };
        let (how, secrets) = (self.flags.reading(), self.flags.secrets());
        if how != Reading::Offline {
            reading("the live estate");
        }
        let review = review::Review::of(&plan, &systems::products(how, &self.mesh)?, secrets)?;
        let report =
            guardrails.map(|it| it.verify(Some(&plan), how, &self.mesh, secrets)).transpose()?;
        let breakage =
            evidence.map(|it| traffic::breakage(&plan, &it, how, &self.mesh)).transpose()?;
        let (gate, traffic) = (verify::gate(self.only_new), breakage.as_ref());
        let print = |parts: [Option<String>; 3]| {
            print_styled(&parts.into_iter().flatten().collect::<Vec<_>>().join("\n"));
        };
        match if self.json { Format::Json } else { self.format } {
            Format::Text => print([
                Some(review.text(paint)),
                traffic.map(Breakage::text),
                report.as_ref().map(|it| it.text(verify::paint)),
            ]),
            Format::Markdown => print([
                Some(review.markdown()),
                traffic.map(Breakage::markdown),
                report.as_ref().map(|it| it.markdown()),
            ]),
            Format::Json => {
                let guardrails = report.as_ref().map(|it| verify::to_json(it, gate));
                say(serde_json::to_string_pretty(&Reports {
                    review: &review,
                    guardrails,
                    traffic,
                })?);
            }
        }
        let fails = |gate: &Gate| match gate {
            Gate::Open => review.changes.iter().any(|it| it.kind.may_open()),
            Gate::Change => !review.changes.is_empty(),
            Gate::Break => traffic.is_some_and(Breakage::may_break_any),
        };
        if self.fail_on.iter().any(fails) {
            return Ok(ExitCode::from(GATE_SHUT));
        }
        Ok(verify::exit_code(report.map_or(Status::Holds, |it| it.status(gate))))
    }
}

fn paint(kind: Kind, word: &str) -> String {
    let colour = match kind {
        Kind::Opens | Kind::Widens => AnsiColor::Red,
        Kind::Unknown => AnsiColor::Yellow,
        Kind::Narrows | Kind::Closes => AnsiColor::Cyan,
    };
    highlight(colour, word)
}
