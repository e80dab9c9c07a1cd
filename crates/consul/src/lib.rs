//! The Consul client and provider.

mod catalog;
mod client;
mod connection;
mod feature;
mod kv;
pub mod mesh;
mod operator;
mod peering;
mod provider;
mod scope;
mod site;
mod tenancy;
mod txn;

pub use client::{Consul, Routed};
pub use connection::Connection;
pub use provider::ConsulProvider;
pub use scope::{Scope, Target, tenancy_name};
