//! Terraform providers and a command line for Consul and Illumio access policy.

mod commands;
mod install;
mod providers;

use std::process::ExitCode;

fn main() -> ExitCode {
    let outcome = match providers::started_as() {
        Some(provider) => palisade_plugin::serve(provider).map(|()| ExitCode::SUCCESS),
        None => commands::Cli::from_arguments().run(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
