//! Whole config entries, as JSON.

mod canonical;
mod checks;
pub(super) mod managed;
mod resource;
mod shapes;
mod store;

pub use canonical::{Tenancy, canonical};
pub(super) use checks::check_entry;
pub use resource::ConfigEntry;
pub use store::EntryKey;
pub(super) use store::{is_unknown_kind, list};

pub const INTENTIONS: &str = "service-intentions";

#[cfg(test)]
mod tests;
