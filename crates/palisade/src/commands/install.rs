//! `palisade install` and `palisade uninstall`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use palisade_http::signals;
use palisade_output::{say, warn};

use crate::install::{Project, Provider, Version, cli_settings};

#[derive(Args)]
pub struct Install {
    /// The folder in which you run Terraform
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Replace only this provider; may be repeated
    #[arg(long = "provider", value_name = "NAME", default_values = ["consul", "illumio-core"])]
    providers: Vec<Provider>,
    /// Also answer to this version, for a pin in a module that is not downloaded yet
    #[arg(long = "as-version", value_name = "VERSION", requires = "providers")]
    versions: Vec<Version>,
}

impl Install {
    pub fn run(self) -> Result<ExitCode> {
        let _finish_first = signals::defer();
        let project = Project::open(&self.dir)?;
        for warning in project.warnings() {
            warn(format!("warning: {warning}"));
        }
        for provider in self.providers {
            let versions = project.install(provider, &self.versions)?;
            let versions: Vec<_> = versions.iter().map(Version::to_string).collect();
            say(format!("Palisade now stands in for {provider} {}.", versions.join(", ")));
        }
        for warning in cli_settings::warnings() {
            warn(format!("warning: {warning}"));
        }
        Ok(ask_for_init(&project))
    }
}

#[derive(Args)]
pub struct Uninstall {
    /// The folder in which you run Terraform
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Give back only this provider; may be repeated [default: all]
    #[arg(long = "provider", value_name = "NAME")]
    providers: Vec<Provider>,
}

impl Uninstall {
    pub fn run(self) -> Result<ExitCode> {
        let _finish_first = signals::defer();
        let project = Project::open(&self.dir)?;
        let chosen =
            |provider: &Provider| self.providers.is_empty() || self.providers.contains(provider);
        let installed: Vec<_> = Provider::value_variants()
            .iter()
            .copied()
            .filter(|provider| chosen(provider) && project.has(*provider))
            .collect();
        if installed.is_empty() {
            say(format!("Nothing to uninstall in {}.", project.dir().display()));
            return Ok(ExitCode::SUCCESS);
        }
        for provider in installed {
            project.uninstall(provider)?;
            say(format!("Palisade no longer stands in for {provider}."));
        }
        Ok(ask_for_init(&project))
    }
}

fn ask_for_init(project: &Project) -> ExitCode {
    say(format!("Next, run `terraform init` or `tofu init` in {}.", project.dir().display()));
    ExitCode::SUCCESS
}
