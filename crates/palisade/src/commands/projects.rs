//! The folders that `install`, `uninstall` and `status` work on.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use palisade_output::warn;

use crate::install::{Project, projects_under};

#[derive(Args)]
pub struct Folders {
    /// The folders in which you run Terraform or Terragrunt
    #[arg(default_value = ".", value_name = "DIR")]
    dirs: Vec<PathBuf>,
    /// Take every project under these folders
    #[arg(long, short)]
    recursive: bool,
}

impl Folders {
    /// Each project once.
    pub fn projects(&self) -> Result<Vec<Project>> {
        let mut projects = Vec::new();
        for dir in &self.dirs {
            let found =
                if self.recursive { projects_under(dir)? } else { vec![Project::open(dir)?] };
            ensure!(!found.is_empty(), "there is no Terraform project under {}", dir.display());
            projects.extend(found);
        }
        projects.sort_by(|a, b| a.dir().cmp(b.dir()));
        projects.dedup_by(|a, b| a.dir() == b.dir());
        Ok(projects)
    }
}

/// A project that fails is reported, and does not hold up the others.
pub fn for_each(projects: &[Project], mut work: impl FnMut(&Project) -> Result<()>) -> ExitCode {
    let mut code = ExitCode::SUCCESS;
    for project in projects {
        if let Err(error) = work(project) {
            warn(format!("error: {}: {error:#}", project.dir().display()));
            code = ExitCode::FAILURE;
        }
    }
    code
}
