//! `cargo xtask test`.

use std::env;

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
        let mut command = crate::cargo(&["test", "--workspace", "--no-fail-fast"]);
        for tool in Tool::ALL {
            let path = tool.locate()?;
            eprintln!("{}={}", tool.variable(), path.display());
            command.env(tool.variable(), path);
        }
        crate::run(command.args(&self.arguments))?;
        if self.arguments.is_empty() && env::var_os("PALISADE_TEST_PCE_SCHEMAS").is_some() {
            crate::run(&mut crate::cargo(&[
                "test",
                "--workspace",
                "--test",
                "simulator",
                "--",
                "--ignored",
            ]))?;
        }
        Ok(())
    }
}
