//! The Illumio Core client and provider.
//!
//! Each PCE object is one model that implements [`Object`]. From that come its resource, its data
//! sources and [`list`]. The layers use only those before them: `client`, then `provisioning`, then
//! `session`, then `object` and the models, then `resource`, `lookups` and `access`.

pub mod access;
mod client;
mod digest;
pub mod estate;
pub mod fields;
mod href;
mod kept_hosts;
pub mod kind;
mod lookups;
mod memo;
mod object;
pub mod policy;
mod port;
mod provider;
pub mod provisioning;
pub mod references;
mod resource;
mod row;
mod session;
pub mod settings;
pub mod traffic;
mod version;

pub use client::{Client, Saved};
pub use href::Href;
pub use object::{Object, Operation, list};
pub use port::{Port, Protocol};
pub use provider::Illumio;
pub use session::Session;
pub use version::{Feature, Version};
