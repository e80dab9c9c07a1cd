//! `palisade map`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, Subcommand, ValueEnum};
use palisade_access::{counted, map};
use palisade_consul::mesh::reach::Mesh;
use palisade_illumio::Client;
use palisade_illumio::reach::Estate;

use super::mesh::MeshFlags;
use super::terminal::reading;

#[derive(Subcommand)]
pub enum Map {
    /// The services of a Consul mesh
    Consul {
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        mesh: Box<MeshFlags>,
    },
    /// The workloads of the PCE that the ILLUMIO_* variables name, grouped by their labels
    Illumio {
        #[command(flatten)]
        output: Output,
        /// Draw the draft policy in place of the active one
        #[arg(long)]
        draft: bool,
    },
}

#[derive(Args)]
pub struct Output {
    /// The file to write [default: standard output]
    #[arg(long, value_name = "FILE", required_unless_present_any = ["format", "json"])]
    out: Option<PathBuf>,
    /// What to write [default: by the file's extension, else html]
    #[arg(long)]
    format: Option<Format>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One page that needs no network
    Html,
    #[value(alias = "gv")]
    Dot,
    #[value(alias = "mmd")]
    Mermaid,
    Json,
}

impl Map {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Consul { output, mesh: flags } => {
                reading("the intentions and the catalog");
                let consul = flags.connect()?;
                let mesh = flags.settled(Mesh::load(&consul)?);
                output.write(&map::consul::draw(&mesh, &map::consul::Catalog::read(&consul)?))
            }
            Self::Illumio { output, draft } => {
                reading("the policy and the workloads");
                let version = if draft { "draft" } else { "active" };
                output.write(&map::illumio::draw(
                    &Estate::load(&Client::from_environment()?, version)?,
                    version,
                ))
            }
        }
    }
}

impl Output {
    fn write(&self, map: &map::Map) -> Result<ExitCode> {
        let by_extension =
            || Format::from_str(self.out.as_ref()?.extension()?.to_str()?, true).ok();
        let text = match self.format.or(self.json.then_some(Format::Json)).or_else(by_extension) {
            None | Some(Format::Html) => map.page()?,
            Some(Format::Dot) => map.dot(),
            Some(Format::Mermaid) => map.mermaid(),
            Some(Format::Json) => serde_json::to_string_pretty(map)? + "\n",
        };
        let mut out = std::io::stdout();
        match &self.out {
            None => out.write_all(text.as_bytes())?,
            Some(path) => {
                fs::write(path, text)
                    .with_context(|| format!("cannot write {}", path.display()))?;
                let (paths, findings) =
                    (counted(map.edges.len(), "path"), counted(map.findings.len(), "finding"));
                writeln!(out, "Wrote {} with {paths} and {findings}.", path.display())?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
