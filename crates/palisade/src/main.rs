//! Terraform providers and a command line for Consul and Illumio access policy.

mod commands;
mod guardrails;
mod install;
mod providers;
mod systems;
mod traffic;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use palisade_output::{exit_code, report_error, say};

fn main() -> ExitCode {
    let outcome = match providers::started_as() {
        Some(provider) => palisade_plugin::serve(provider).map(|()| ExitCode::SUCCESS),
        None => run_command(env::args_os().collect()),
    };
    report_error(outcome, 1)
}

fn run_command(arguments: Vec<OsString>) -> anyhow::Result<ExitCode> {
    if let Some(task) = palisade_acl::ansible::task_arguments(&arguments) {
        say(palisade_acl::ansible::run(task).to_string());
        return Ok(exit_code(ExitCode::SUCCESS, ExitCode::FAILURE));
    }
    commands::Cli::from_arguments(arguments).run()
}
