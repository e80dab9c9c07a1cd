//! The Consul client and provider.

pub mod access;
pub mod acl;
mod catalog;
mod client;
mod client_config;
mod conflict;
mod connection;
mod existing;
mod feature;
mod holding;
mod kv;
mod login;
pub mod mesh;
pub mod needs;
mod operator;
pub mod parallel;
mod peering;
mod placement;
mod provider;
mod refusal;
pub mod rights;
mod scope;
mod secrecy;
mod site;
mod tenancy;
mod third_party;
mod txn;
mod unconfirmed;

pub use client::{Consul, Routed};
pub use connection::Connection;
pub use existing::OnExisting;
pub use feature::is_missing_feature;
pub use placement::{Placement, Tenancy, plan_scope};
pub use provider::ConsulProvider;
pub use refusal::{Refusal, Says};
pub use scope::{Scope, Target, tenancy_name};
