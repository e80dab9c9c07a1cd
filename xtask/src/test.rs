//! `cargo xtask test`.

use std::{env, thread};

use anyhow::Result;
use clap::Args;
use palisade_testkit::tools::Tool;

#[derive(Args)]
pub struct Test {
    /// Passed on to `cargo test`, such as a part of a test's name
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Test {
    pub fn run(self) -> Result<()> {
        let mut programs = Vec::new();
        for tool in Tool::ALL {
            let path = tool.locate()?;
            eprintln!("{}={}", tool.variable(), path.display());
            programs.push((tool.variable(), path));
        }
        let mut command = crate::cargo(&["test", "--workspace", "--no-fail-fast"]);
        command.envs(programs).args(&self.arguments);
        // Many tests spend their time waiting for a server or a retry.
        if env::var_os("RUST_TEST_THREADS").is_none() {
            let cores = thread::available_parallelism().map_or(1, usize::from);
            command.env("RUST_TEST_THREADS", (2 * cores).to_string());
        }
        if self.arguments.is_empty() {
            command.args(["--", "--include-ignored"]);
            for (test, reason) in unavailable() {
                eprintln!("skipped: {test} ({reason})");
                command.args(["--skip", test]);
            }
        }
        crate::run(&mut command)
    }
}

/// Those of the `#[ignore]` tests that cannot run here, and why.
fn unavailable() -> impl Iterator<Item = (&'static str, &'static str)> {
    let consul = palisade_testkit::consul::real_version();
    let old_consul = consul < (1, 8);
    let no_schemas = env::var_os("PALISADE_TEST_PCE_SCHEMAS").is_none();
    let no_upstream = env::var_os("PALISADE_TEST_ILLUMIO_UPSTREAM").is_none();
    let tests = [
        (old_consul, "a_real_jwt_", "needs Consul 1.8"),
        (consul != (1, 16), "a_real_1_16_", "needs Consul 1.16"),
        (consul >= (1, 11), "through_the_legacy_api_", "needs a Consul before 1.11"),
        (palisade_testkit::tools::terragrunt().is_err(), "real_terragrunt", "needs Terragrunt"),
        (palisade_testkit::tools::prometheus().is_err(), "real_prometheus", "needs Prometheus"),
        (no_schemas, "illumios_schemas", "needs PALISADE_TEST_PCE_SCHEMAS"),
        (no_upstream, "upstream_takes_its_state_back", "needs PALISADE_TEST_ILLUMIO_UPSTREAM"),
        (true, "six_", "starts six servers; run it by name with `-- --ignored`"),
        (true, "100_000_questions", "takes a minute; run it by name with `-- --ignored`"),
        (true, "so_it_is_for_every_example", "takes minutes on Consul 1.16; run it likewise"),
    ];
    tests.into_iter().filter(|(skipped, ..)| *skipped).map(|(_, test, reason)| (test, reason))
}
