//! Intentions. Consul keeps all of a destination's sources in one entry, so every change to one
//! goes through [`queue`].

mod change;
mod checks;
mod commit;
mod destination;
mod grant;
mod identity;
mod intention;
mod legacy;
mod legacy_ids;
mod names;
pub(super) mod placeholder;
mod queue;
mod service_intention;
mod source_intentions;
#[cfg(test)]
mod tests;
pub mod whole;

pub(crate) use change::Author;
pub(super) use checks::source_faults;
pub use destination::all_entries;
pub use grant::{Claim, Grant, HttpPermission, Jwt, JwtProvider, Permission};
pub use identity::{Caller, DestinationScope, SourceId, precedence};
pub use intention::Intention;
pub use legacy_ids::LegacyIds;
pub use placeholder::is_placeholder;
pub use service_intention::ServiceIntention;
pub use source_intentions::SourceIntentions;
