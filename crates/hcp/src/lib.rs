//! The provider for HCP's Consul clusters and the networks that they run in.

mod client;
mod cluster;
mod formats;
mod hvn;
mod location;
mod login;
mod phase;
mod provider;
mod root_token;
mod timeouts;
mod versions;

pub use provider::HcpProvider;
