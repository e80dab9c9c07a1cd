//! The command line: one module per command.

mod arguments;
mod export;
mod folder;
mod install;
mod map;
mod mesh;
mod mirror;
mod needs;
mod plans;
mod projects;
mod provision;
mod reach;
mod review;
mod status;
mod suggest;
mod traffic;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use palisade_output::{exit_code, log, print_styled};

pub use mesh::MeshFlags;
pub use plans::read_plan;

/// The exit code of an error, in the commands for which 1 is a verdict.
const ERROR: u8 = 2;

#[derive(Parser)]
#[command(name = "palisade", version, about)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log each request, retry and wait to standard error
    #[arg(short, long, global = true)]
    verbose: bool,
}

/// The arguments under the name `provision`.
#[derive(Parser)]
#[command(name = "provision", version)]
struct ProvisionAlone {
    #[command(flatten)]
    provision: provision::Provision,
    /// Log each request, retry and wait to standard error
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Keep Consul's ACLs in YAML files, and say who may do what
    #[command(subcommand)]
    Acl(Acl),
    /// Print a completion script for a shell
    Completions {
        /// The shell to write the script for
        shell: clap_complete::Shell,
    },
    /// Make a Terraform or OpenTofu project use Palisade in place of the upstream providers
    Install(install::Install),
    /// Give a project its upstream providers back
    Uninstall(install::Uninstall),
    Status(status::Status),
    Mirror(mirror::Mirror),
    Provision(provision::Provision),
    /// Say whether one party can reach another, and why
    #[command(subcommand)]
    Reach(reach::Reach),
    /// Show the paths that a Terraform plan opens and closes
    Review(Box<review::Review>),
    /// Check the live estate, or a plan, against guardrails: rules about access
    Verify(Box<verify::Verify>),
    /// Collect who called whom
    #[command(subcommand)]
    Traffic(traffic::Traffic),
    /// Write the least grants that keep the seen calls working under default deny
    Suggest(Box<suggest::Suggest>),
    /// Write a live estate as Terraform configuration with import blocks
    #[command(subcommand)]
    Export(export::Export),
    /// Draw who may reach whom
    #[command(subcommand)]
    Map(map::Map),
}

#[derive(Subcommand)]
enum Acl {
    #[command(flatten)]
    Objects(Box<palisade_acl::Command>),
    Needs(needs::Needs),
}

impl Cli {
    /// Under the name `provision`, the binary is that command, as upstream's program of that name.
    pub fn from_arguments(arguments: Vec<OsString>) -> Self {
        let program = arguments.first().map(std::path::PathBuf::from).unwrap_or_default();
        if program.file_stem().is_some_and(|name| name.eq_ignore_ascii_case("provision")) {
            let ProvisionAlone { provision, verbose } = arguments::parse(arguments);
            return Self { command: Command::Provision(provision), verbose };
        }
        arguments::parse(arguments)
    }

    pub fn run(self) -> anyhow::Result<ExitCode> {
        if self.verbose {
            log::turn_on();
        }
        let on_failure = self.command.failure_code();
        Ok(exit_code(self.command.run()?, on_failure))
    }
}

impl Command {
    /// For the commands that give a verdict, 1 is one of the verdicts.
    fn failure_code(&self) -> ExitCode {
        match self {
            Self::Reach(_) | Self::Review(_) | Self::Verify(_) | Self::Status(_) => {
                ExitCode::from(ERROR)
            }
            Self::Acl(Acl::Objects(command)) if !command.gives_verdict() => ExitCode::FAILURE,
            Self::Acl(_) => ExitCode::from(ERROR),
            _ => ExitCode::FAILURE,
        }
    }

    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::Acl(Acl::Objects(command)) => command.run(),
            Command::Acl(Acl::Needs(command)) => Ok(command.run()),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "palisade", &mut script);
                print_styled(&String::from_utf8_lossy(&script));
                Ok(ExitCode::SUCCESS)
            }
            Command::Install(command) => command.run(),
            Command::Uninstall(command) => command.run(),
            Command::Status(command) => Ok(command.run()),
            Command::Mirror(command) => command.run(),
            Command::Provision(command) => command.run(),
            Command::Reach(command) => Ok(command.run()),
            Command::Review(command) => Ok(command.run()),
            Command::Verify(command) => Ok(command.run()),
            Command::Traffic(command) => command.run(),
            Command::Suggest(command) => command.run(),
            Command::Export(command) => command.run(),
            Command::Map(command) => command.run(),
        }
    }
}
