//! The Illumio Core client and provider.
//!
//! Each PCE object is one model that implements [`Object`]. From that come its resource, its data
//! sources and [`list`].

pub mod access;
mod client;
pub mod estate;
pub mod fields;
pub mod href;
mod import;
pub mod kind;
mod lookups;
mod object;
pub mod policy;
mod provider;
pub mod provisioning;
pub mod references;
mod resource;
pub mod settings;
mod version;

pub use client::Client;
pub use object::{Object, Written, list};
pub use provider::Illumio;
pub use version::{Feature, Version};
