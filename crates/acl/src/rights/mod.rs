//! `can` and `who-can`, and the rights that a plan gives and takes.

mod can;
pub mod changes;
mod reason;
mod subject;
mod view;
mod who_can;

use anyhow::Result;
pub use can::Can;
use clap::Args;

use palisade_rules::Right;
pub use who_can::WhoCan;

/// Scripts read 1 as "denied", so an error has an exit code of its own.
pub const ERROR: u8 = 2;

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
