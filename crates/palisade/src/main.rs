//! Terraform providers and a command line for Consul and Illumio access policy.

mod commands;
mod install;
mod providers;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

fn main() -> ExitCode {
    let outcome = match providers::started_as() {
        Some(provider) => palisade_plugin::serve(provider).map(|()| ExitCode::SUCCESS),
        None => run_command(env::args_os().collect()),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run_command(arguments: Vec<OsString>) -> anyhow::Result<ExitCode> {
    if let Some(task) = palisade_acl::ansible::task_arguments(&arguments) {
        println!("{}", palisade_acl::ansible::run(task));
        return Ok(ExitCode::SUCCESS);
    }
    commands::Cli::from_arguments(arguments).run()
}
