//! `palisade provision`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use palisade_http::signals;
use palisade_illumio::Client;
use palisade_illumio::provisioning::{DEFAULT_NOTE, JOURNAL, Provisioned, Run, provision_file};
use palisade_output::{counted, say};

/// Provision the Illumio drafts that Terraform listed in hrefs.csv, and nobody else's
#[derive(Parser)]
#[command(
    name = "provision",
    version,
    after_help = "The PCE is named by ILLUMIO_PCE_HOST, ILLUMIO_PCE_ORG_ID, ILLUMIO_API_KEY_USERNAME and ILLUMIO_API_KEY_SECRET. \
                  The exit code is 1 on an error, or if the list of drafts does not exist."
)]
pub struct Provision {
    /// The list of drafts
    #[arg(long, value_name = "PATH", default_value = JOURNAL)]
    file: PathBuf,
    /// The note of the new policy version
    #[arg(long, short, value_name = "TEXT", default_value = DEFAULT_NOTE)]
    message: String,
    /// Check and list the drafts, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Provision {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let _stop_in_order = signals::defer();
        let run = if self.dry_run { Run::Dry } else { Run::Real };
        let outcome = provision_file(&Client::from_environment()?, &self.file, &self.message, run)?;
        if self.json {
            say(serde_json::to_string_pretty(&outcome)?);
        } else {
            self.print(&outcome);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print(&self, outcome: &Provisioned) {
        let objects = |count: usize| counted(count, "object");
        match (outcome.provisioned.len(), outcome.version.as_deref()) {
            (0, _) => say("Nothing to provision."),
            (count, None) => say(format!("Would provision {}:", objects(count))),
            (count, Some("")) => say(format!("Provisioned {}:", objects(count))),
            (count, Some(version)) => say(format!("Provisioned {} as {version}:", objects(count))),
        }
        for href in &outcome.provisioned {
            say(format!("  {href}"));
        }
        if !outcome.not_pending.is_empty() {
            say(format!(
                "Skipped {} with no pending change of Terraform's.",
                objects(outcome.not_pending.len())
            ));
        }
        if outcome.left_for_other_pces > 0 {
            let (left, file) = (objects(outcome.left_for_other_pces), self.file.display());
            say(format!(
                "Left {left} in {file} for another PCE. Run this again with that PCE's variables."
            ));
        }
    }
}
