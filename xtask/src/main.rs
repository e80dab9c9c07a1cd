//! Development chores: `cargo xtask --help`.

mod bench;
mod demo;
mod dist;
mod pce;
mod test;

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure speed, and print the figures as tables
    Bench(bench::Bench),
    /// Serve a simulated Illumio PCE on loopback, and print the variables that point at it
    Pce(pce::Serve),
    /// Show three teams sharing one destination, with real Terraform and a throw-away Consul
    Demo,
    /// Build the release archive, and the provider zips in the Terraform Registry's layout
    Dist(dist::Dist),
    /// Rewrite docs/commands.md and the reference pages in docs/providers
    Docs,
    /// Run every test, first installing the programs that they drive
    Test(test::Test),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Bench(task) => task.run(),
        Task::Pce(task) => task.run(),
        Task::Demo => demo::run(),
        Task::Dist(task) => task.run(),
        Task::Docs => {
            run(cargo(&["test", "--workspace", "--test", "docs"]).env("PALISADE_WRITE_DOCS", "1"))
        }
        Task::Test(task) => task.run(),
    }
}

/// The Cargo that started this program, set to run at the root of the checkout.
fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(arguments).current_dir(palisade_testkit::repository());
    // Build scripts watch these, and would run again because `cargo run` set them.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            command.env_remove(name);
        }
    }
    command
}

fn run(command: &mut Command) -> Result<()> {
    let status =
        command.status().with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(status.success(), "{:?} ended with {status}", command.get_program());
    Ok(())
}

/// Builds the release binary, and returns where it is.
fn release_binary() -> Result<PathBuf> {
    run(&mut cargo(&["build", "--release", "--locked"]))?;
    let target = env::current_exe()?.ancestors().nth(2).context("no target folder")?.to_owned();
    Ok(target.join(format!("release/palisade{}", env::consts::EXE_SUFFIX)))
}
