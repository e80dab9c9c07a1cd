//! Whole config entries, as JSON.

mod baseline;
pub(crate) mod bearings;
mod canonical;
mod checks;
mod echo;
mod guarded;
pub(super) mod managed;
mod resource;
mod scalar;
mod shapes;
mod spelling;
mod store;

pub use canonical::{canonical, presentable};
pub(super) use checks::check_entry;
pub use resource::ConfigEntry;
pub use store::EntryKey;
pub(crate) use store::{is_unknown_kind, list};

pub use crate::Tenancy;

pub const INTENTIONS: &str = "service-intentions";
const EXPORTS: &str = "exported-services";

/// The kinds that a secondary datacenter copies from the primary.
pub fn replicated_kinds() -> impl Iterator<Item = &'static str> {
    shapes::KINDS.iter().map(|(kind, _)| *kind).filter(|kind| *kind != EXPORTS)
}

#[cfg(test)]
mod tests;
