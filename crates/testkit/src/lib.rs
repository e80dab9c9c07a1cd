//! Runs real Terraform and real Consul for the tests, the demo and the benchmarks.
//!
//! Nothing here depends on the product's crates, so a fault in them cannot hide itself.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how this crate fails a test"
)]

pub mod browser;
pub mod consul;
mod files;
pub mod hcp;
mod json;
mod lifecycle;
pub mod map_page;
pub mod relay;
mod schema;
pub mod server;
pub mod terraform;
pub mod tools;
mod wait;

pub use consul::Consul;
pub use files::{example, repository};
pub use json::assert_includes;
pub use lifecycle::Lifecycle;
pub use relay::{Fault, Relay};
pub use schema::assert_schema_superset;
pub use server::{Reply, Request, Server};
pub use terraform::{Action, Cli, Project, Provider, Run};
pub use wait::wait_until;
