//! The Consul client and provider.

mod client;
mod connection;
pub mod mesh;
mod provider;
mod scope;

pub use client::{Consul, Routed};
pub use connection::Connection;
pub use provider::ConsulProvider;
pub use scope::{Scope, Target, tenancy_name};
