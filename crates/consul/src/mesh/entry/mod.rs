//! Whole config entries, as JSON.

mod canonical;
mod checks;
mod echo;
pub(super) mod managed;
mod resource;
mod shapes;
mod store;

pub use canonical::canonical;
pub(super) use checks::check_entry;
pub use resource::ConfigEntry;
pub use store::EntryKey;
pub(super) use store::{is_unknown_kind, list};

pub use crate::Tenancy;

pub const INTENTIONS: &str = "service-intentions";

#[cfg(test)]
mod tests;
