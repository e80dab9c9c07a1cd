//! `cargo xtask bench`.

mod acl;
mod classes;
mod consul;
mod illumio;
mod reach;
mod traffic;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, CommandFactory, Parser};

#[derive(Args)]
pub struct Bench {
    /// Measure this binary, in place of a new release build
    #[arg(long, global = true)]
    binary: Option<PathBuf>,
    /// With none, every part runs
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(Parser)]
enum Part {
    /// The Consul provider, beside hashicorp/consul
    Consul(consul::Comparison),
    /// The Consul provider's CPU time and memory at ten times the size
    Growth(consul::Growth),
    /// `palisade acl`, beside Ansible's community.general modules
    Acl(acl::Acl),
    /// The Illumio provider, against the PCE simulator
    Illumio(illumio::Illumio),
    /// `reach`, `export`, `review`, `map` and `verify` on a large mesh
    Reach(reach::Reach),
    /// `review` and `map` where a small policy speaks of very many pairs
    Classes(classes::Classes),
    /// `traffic consul` on long access logs
    Traffic(traffic::Traffic),
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let binary = self.binary.map_or_else(crate::release_binary, Ok)?;
        let binary =
            binary.canonicalize().with_context(|| format!("there is no {}", binary.display()))?;
        if let Some(part) = self.part {
            return part.run(&binary);
        }
        for part in Part::command().get_subcommands() {
            println!("\n## {}\n", part.get_about().unwrap_or_default());
            Part::try_parse_from(["bench", part.get_name()])?.run(&binary)?;
        }
        Ok(())
    }
}

impl Part {
    fn run(self, binary: &Path) -> Result<()> {
        match self {
            Self::Consul(part) => part.run(binary),
            Self::Growth(part) => part.run(binary),
            Self::Acl(part) => part.run(binary),
            Self::Illumio(part) => part.run(binary),
            Self::Reach(part) => part.run(binary),
            Self::Classes(part) => part.run(binary),
            Self::Traffic(part) => part.run(binary),
        }
    }
}
