//! `palisade export`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use palisade_export::{Estate, Filter, consul, illumio};
use palisade_output::{counted, reading, say, warn};
use serde_json::json;

use super::folder::write_files;

/// The files are written, but a type could not be read in full.
const INCOMPLETE: u8 = 3;

#[derive(Subcommand)]
pub enum Export {
    /// Export Consul's ACLs, intentions, config entries and external catalog
    Consul {
        #[command(flatten)]
        output: Output,
        /// Also export the KV store, values included
        #[arg(long)]
        kv: bool,
        /// Write plain allows as one consul_source_intentions per caller
        #[arg(long)]
        by_source: bool,
        #[command(flatten)]
        connection: Box<palisade_consul::ConnectionFlags>,
    },
    /// Export the draft policy, labels and workloads of the PCE that the ILLUMIO_* variables name
    Illumio(Output),
}

#[derive(Args)]
#[command(
    after_help = "The exit code is 1 on an error, and 3 if the files are written but a type could not be read in full."
)]
pub struct Output {
    /// The folder to write to
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Export only this resource type; may be repeated
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,
    /// Export only objects whose name contains this; may be repeated
    #[arg(long = "name", value_name = "TEXT")]
    names: Vec<String>,
    /// Overwrite files in the folder that have the names of exported ones
    #[arg(long)]
    force: bool,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Export {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Consul { output, kv, by_source, connection } => {
                let options = consul::Options { kv, by_source };
                output.write(&consul::read(
                    &connection.connect()?,
                    &output.filter(),
                    &options,
                    &reading,
                )?)
            }
            Self::Illumio(output) => {
                let pce = palisade_illumio::Session::from_environment()?;
                output.write(&illumio::read(&pce, &output.filter(), &reading)?)
            }
        }
    }
}

impl Output {
    fn filter(&self) -> Filter {
        Filter { types: self.types.clone(), names: self.names.clone() }
    }

    fn write(&self, estate: &Estate) -> Result<ExitCode> {
        let (counts, files) = (estate.counts(), estate.files());
        if let Some((type_name, cause)) = estate.failure() {
            bail!("nothing was exported; cannot read {type_name}: {cause}");
        }
        if let Some(taken) =
            files.keys().map(|name| self.out.join(name)).find(|it| !self.force && it.exists())
        {
            bail!("{} exists already; choose another folder, or give --force", taken.display());
        }
        write_files(&self.out, &files)?;

        if self.json {
            let unread: serde_json::Value = estate.unread.iter().cloned().collect();
            let files: Vec<_> = files.keys().collect();
            let summary = json!({"resources": counts, "files": files, "unread": unread, "notes": estate.notes});
            say(format!("{summary:#}"));
        } else {
            for (type_name, count) in &counts {
                say(format!("{count:6}  {type_name}"));
            }
            for line in &estate.notes {
                say(line);
            }
            for (type_name, cause) in &estate.unread {
                warn(format!("warning: cannot read all of {type_name}: {cause}"));
            }
            let (total, folder) = (counted(counts.values().sum(), "resource"), self.out.display());
            say(format!(
                "Wrote {total} to {folder}. There, run `palisade install`, `terraform init` and `terraform plan`."
            ));
        }
        Ok(if estate.unread.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(INCOMPLETE) })
    }
}
