//! Creates that end, by Ctrl-C or a long outage, before it is known whether they took effect.

use anyhow::{Error, Result};
use palisade_model::Attribute;
use palisade_plugin::Context;

use crate::Consul;

pub fn may_have_landed(error: &Error) -> bool {
    error.downcast_ref::<palisade_http::Error>().is_some_and(|it| it.may_have_landed)
}

/// For a failure of the read that was to say whether a write landed.
pub fn left_open(mut error: Error) -> Error {
    if let Some(failure) = error.downcast_mut::<palisade_http::Error>() {
        failure.may_have_landed = true;
    }
    error
}

/// Puts `object` in the state if `outcome` leaves that open, so that no grant is left without an
/// owner. If the write did not land, the next refresh drops it again.
pub fn record<T>(
    outcome: Result<T>,
    object: &impl Attribute,
    cx: &mut Context<Consul>,
) -> Result<T> {
    if outcome.as_ref().is_err_and(may_have_landed) {
        cx.checkpoint(object);
    }
    outcome
}
