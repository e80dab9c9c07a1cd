//! `can` and `who-can`, and the rights that a plan gives and takes.

mod can;
pub mod changes;
mod reason;
mod subject;
mod view;
mod who_can;

use std::process::ExitCode;

use anyhow::Result;
pub use can::Can;
use clap::Args;
use palisade_output::warn;
use palisade_rules::Right;
pub use who_can::WhoCan;

const ERROR: u8 = 2;

#[derive(Args)]
struct Question {
    /// read or write; for a key also list, and write-prefix for a recursive delete
    access: String,
    /// acl, agent, event, intention, key, keyring, mesh, node, operator, peering, query, service or session
    resource: String,
    /// The key, service or other name, for a resource that has names
    name: Option<String>,
}

impl Question {
    fn right(&self) -> Result<Right> {
        Right::parse(&self.access, &self.resource, self.name.as_deref()).map_err(anyhow::Error::msg)
    }
}

/// Scripts read 1 as "denied", so an error has a code of its own.
pub fn with_own_error_code(outcome: Result<ExitCode>) -> ExitCode {
    outcome.unwrap_or_else(|error| {
        warn(format!("error: {error:#}"));
        ExitCode::from(ERROR)
    })
}
