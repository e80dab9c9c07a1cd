//! `palisade suggest`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;
use palisade_access::traffic::{Advice, Declared, Platform};
use palisade_consul::access::{Detail, Scene, Wishes};
use palisade_export::GrantFiles;
use palisade_illumio::Client;
use palisade_illumio::access::{Estate, PolicyVersion};
use palisade_output::{counted, reading, say};
use serde_json::json;

use super::folder::write_files;
use super::mesh::MeshFlags;
use crate::guardrails::Guardrails;
use crate::traffic;

#[derive(Args)]
pub struct Suggest {
    /// Traffic files, from `palisade traffic`
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The folder to write to. No file in it is overwritten
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Allow only the methods and paths that were seen, where the logs have them
    #[arg(long)]
    http: bool,
    /// Also grant the upstreams that are declared and were never seen
    #[arg(long)]
    declared: bool,
    /// Set aside the calls that would break a guardrail of this file or folder; may be repeated
    #[arg(long, value_name = "FILE")]
    guardrails: Vec<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    mesh: MeshFlags,
}

impl Suggest {
    pub fn run(self) -> Result<ExitCode> {
        let evidence = traffic::load(&self.files)?;
        let guardrails = match self.guardrails.as_slice() {
            [] => Guardrails::default(),
            files => Guardrails::load(files)?,
        };
        let declared = if self.declared { Declared::Grant } else { Declared::List };
        let (mut advice, mut grants) = (Advice::default(), GrantFiles::default());
        if !evidence.sources_of(Platform::Consul).is_empty() {
            reading("the intentions and the catalog");
            let guardrails = &guardrails.consul;
            let scene =
                Scene::read_whole(&self.mesh.connect()?, self.mesh.default_policy(), guardrails)?;
            let detail = if self.http { Detail::Requests } else { Detail::Pairs };
            grants.add_intentions(&scene.suggest(
                &evidence,
                &Wishes { detail, declared, guardrails },
                &mut advice,
            ));
        }
        if !evidence.sources_of(Platform::Illumio).is_empty() {
            reading("the policy and the workloads");
            let estate = Estate::load(&Client::from_environment()?, PolicyVersion::Active)?;
            let rules = estate.suggest(&evidence, &guardrails.illumio, declared, &mut advice);
            grants.add_rules(&rules, estate.names_in_use());
        }

        let mut files = grants.files();
        if !files.is_empty() && !self.holds_a_project() {
            files.extend([grants.requirements()]);
        }
        self.write(&files)?;
        if self.json {
            let mut report = json!(advice);
            report["files"] = files.into_keys().collect();
            say(format!("{report:#}"));
        } else if files.is_empty() {
            say(advice.text() + "There is no grant to write.");
        } else {
            let (count, folder) = (counted(files.len(), "file"), self.out.display());
            say(format!("{}Wrote {count} to {folder}.", advice.text()));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn holds_a_project(&self) -> bool {
        let mut entries = fs::read_dir(&self.out).into_iter().flatten().flatten();
        entries.any(|it| it.path().extension().is_some_and(|it| it == "tf"))
    }

    /// Never overwrites. A new file leaves out what is already granted, so replacing an applied
    /// file with it would revoke those grants.
    fn write(&self, files: &BTreeMap<String, String>) -> Result<()> {
        if let Some(taken) = files.keys().map(|name| self.out.join(name)).find(|it| it.exists()) {
            bail!("{} exists already; choose another folder", taken.display());
        }
        write_files(&self.out, files)
    }
}
