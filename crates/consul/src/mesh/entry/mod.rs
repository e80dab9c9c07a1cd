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

#[cfg(test)]
mod tests;
