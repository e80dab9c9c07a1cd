//! `palisade status`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Args;
use palisade_output::{report_error, say, warn};
use serde_json::json;

use super::ERROR;
use super::projects::Folders;
use crate::install::{CliSettings, ProviderStatus};

/// Say which implementation each provider of a project resolves to, and why
///
/// Exits 1 if a switch is half done, and 2 on an error.
#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    folders: Folders,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self) -> ExitCode {
        report_error(self.report(), ERROR)
    }

    fn report(self) -> Result<ExitCode> {
        let settings = CliSettings::read();
        let mut projects = Vec::new();
        for project in self.folders.projects()? {
            let dir = project.dir().display().to_string();
            for error in project.unreadable_files() {
                warn(format!("warning: {error:#}; a provider that only it names is not listed"));
            }
            let statuses = project.status(&settings).with_context(|| dir.clone())?;
            projects.push((dir, statuses));
        }
        let is_half_done =
            projects.iter().flat_map(|(_, statuses)| statuses).any(|it| it.half_done);
        if self.json {
            let listed =
                projects.iter().map(|(dir, statuses)| json!({"dir": dir, "providers": statuses}));
            say(format!(
                "{:#}",
                json!({"half_done": is_half_done, "projects": Vec::from_iter(listed)})
            ));
        } else {
            for (dir, statuses) in &projects {
                print_project(dir, statuses);
            }
        }
        Ok(if is_half_done { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn print_project(dir: &str, statuses: &[ProviderStatus]) {
    say(dir);
    if statuses.is_empty() {
        say("  It names no provider that Palisade has.");
    }
    for status in statuses {
        say(format!("  {}", status.line()));
    }
}
