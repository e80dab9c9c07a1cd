//! `palisade map`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use palisade_access::{counted, map};
use palisade_consul::access::{self as consul, Catalog, Mesh, Service};
use palisade_illumio::Client;
use palisade_illumio::access::{self as illumio, Estate, PolicyVersion};
use palisade_output::{plain_line, say, write_whole};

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
    /// The workloads of the PCE that the ILLUMIO_* variables name, grouped as its rules treat them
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
                let client = flags.connect()?;
                let home = Service::home(&client)?;
                let mut mesh = Mesh::load(&client, std::slice::from_ref(&home))?;
                mesh.default_policy = flags.default_policy().or(mesh.default_policy);
                output.write(&consul::draw(&mesh, &Catalog::read(&client, &home, &mesh)?)?)
            }
            Self::Illumio { output, draft } => {
                reading("the policy and the workloads");
                let version = if draft { PolicyVersion::Draft } else { PolicyVersion::Active };
                let estate = Estate::load(&Client::from_environment()?, version)?;
                output.write(&illumio::draw(&estate, version)?)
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
        let Some(path) = &self.out else {
            say(text.trim_end());
            return Ok(ExitCode::SUCCESS);
        };
        write_whole(path, text)?;
        let (paths, findings) =
            (counted(map.edges.len(), "path"), counted(map.findings.len(), "finding"));
        say(format!("Wrote {} with {paths} and {findings}.", path.display()));
        for note in &map.notes {
            say(format!("Note: {}", plain_line(note)));
        }
        Ok(ExitCode::SUCCESS)
    }
}
