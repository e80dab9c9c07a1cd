//! `cargo xtask bench`.

mod acl;
mod illumio;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Bench {
    /// `palisade acl`, beside Ansible's community.general modules
    Acl(acl::Acl),
    /// The Illumio provider, against the PCE simulator
    Illumio(illumio::Illumio),
}

impl Bench {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Acl(bench) => bench.run(),
            Self::Illumio(bench) => bench.run(),
        }
    }
}
