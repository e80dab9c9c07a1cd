//! Intentions. Consul keeps all of a destination's sources in one entry, so every change to one
//! goes through [`queue`].

pub(super) mod change;
mod commit;
pub(super) mod destination;
mod grant;
mod identity;
mod intention;
mod legacy;
mod legacy_ids;
pub(super) mod names;
pub(super) mod queue;
mod service_intention;
mod source_intentions;
#[cfg(test)]
mod tests;

pub(crate) use change::Author;
pub use destination::all_entries;
pub use grant::{Claim, Grant, GrantAction, HttpPermission, Jwt, JwtProvider, Permission};
pub use identity::{Caller, DestinationScope, precedence};
pub use intention::Intention;
pub use legacy_ids::LegacyIds;
pub use service_intention::ServiceIntention;
pub use source_intentions::SourceIntentions;

pub use super::entry::SourceId;
pub use super::entry::placeholder::is_placeholder;
