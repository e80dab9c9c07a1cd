//! The command line: one module per command.

mod install;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(name = "palisade", version, about)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Make a Terraform or OpenTofu project use Palisade in place of the upstream providers
    Install(install::Install),
    /// Give a project its upstream providers back
    Uninstall(install::Uninstall),
}

impl Cli {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self.command {
            Command::Install(command) => command.run(),
            Command::Uninstall(command) => command.run(),
        }
    }
}
