//! Terraform's plugin protocol and the engine that plans and applies resources.
//!
//! A provider implements the traits here over plain Rust types. Wire messages and unknown values
//! never leave this crate.

mod advice;
mod catalog;
mod context;
mod engine;
mod resource;
mod server;
mod traits;
mod wire;

pub use advice::{already_exists, already_exists_text, changed_since_plan, ensure_as_planned};
pub use anyhow::{Error, Result};
pub use catalog::{
    Catalog, DataSourceType, Definition, EphemeralType, FunctionType, Listed, ResourceType, Types,
};
pub use context::{Context, Plan, Private};
pub use engine::custody::Successor;
pub use resource::{List, Origin, Resource};
pub use server::serve;
pub use tokio_util::sync::CancellationToken as Interrupt;
pub use traits::{DataSource, Ephemeral, Function, Provider};
