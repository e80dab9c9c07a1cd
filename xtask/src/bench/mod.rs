//! `cargo xtask bench`.

mod illumio;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Bench {
    /// The Illumio provider, against the PCE simulator
    Illumio(illumio::Illumio),
}

impl Bench {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Illumio(bench) => bench.run(),
        }
    }
}
