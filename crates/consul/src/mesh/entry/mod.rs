//! Config entries as JSON: their shapes, spelling, checks and endpoints. It knows no resource.

pub(crate) mod bearings;
pub(super) mod canonical;
pub(super) mod checks;
pub(super) mod echo;
pub(super) mod placeholder;
mod scalar;
pub(super) mod shapes;
mod source;
pub(super) mod source_checks;
mod spelling;
pub(super) mod store;

pub use canonical::{canonical, presentable};
pub(super) use checks::check_entry;
pub use source::SourceId;
pub(crate) use source_checks::METHODS;
pub use store::EntryKey;
pub(crate) use store::{is_unknown_kind, list};

pub use crate::Tenancy;

pub const INTENTIONS: &str = "service-intentions";
pub(super) const EXPORTS: &str = "exported-services";

/// The kinds that a secondary datacenter copies from the primary.
pub fn replicated_kinds() -> impl Iterator<Item = &'static str> {
    shapes::KINDS.iter().map(|(kind, _)| *kind).filter(|kind| *kind != EXPORTS)
}

#[cfg(test)]
mod tests;
