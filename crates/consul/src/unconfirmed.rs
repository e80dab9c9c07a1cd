//! Creates that end, by Ctrl-C or a long outage, before it is known whether they took effect.

use std::collections::HashMap;

use anyhow::{Error, Result};
use palisade_http::Request;
use palisade_model::{Attribute, Json};
use palisade_plugin::Context;
use parking_lot::Mutex;

use crate::Consul;

pub fn may_have_landed(error: &Error) -> bool {
    error.downcast_ref::<palisade_http::Error>().is_some_and(|it| it.may_have_landed)
}

/// Saves `object` to the state if the create may have taken effect, so that no grant is left
/// without an owner. The next refresh keeps it only if Consul has it with this content.
pub fn record<T>(
    outcome: Result<T>,
    object: &impl Attribute,
    cx: &mut Context<Consul>,
) -> Result<T> {
    record_since(Since::default(), outcome, object, cx)
}

/// [`record`], for a type whose `recover` has to tell the object from older ones.
pub fn record_since<T>(
    since: Since,
    outcome: Result<T>,
    object: &impl Attribute,
    cx: &mut Context<Consul>,
) -> Result<T> {
    if outcome.as_ref().is_err_and(may_have_landed) {
        cx.checkpoint_unconfirmed(object, since.0.into());
    }
    outcome
}

/// A moment in Consul's history, as a Raft index.
#[derive(Clone, Copy, Default)]
pub struct Since(u64);

#[derive(Default)]
struct FirstSeen(Mutex<HashMap<String, Since>>);

impl Since {
    pub fn from_clue(clue: &Json) -> Self {
        Self(clue.as_u64().unwrap_or_default())
    }

    /// The current index of `list`. Everything that the list holds now was created at or before it.
    pub fn now(list: &Request) -> Result<Self> {
        let answer = list.send()?;
        Ok(Self(answer.header("x-consul-index").and_then(|it| it.parse().ok()).unwrap_or_default()))
    }

    /// [`Self::now`], asked once for each list and then remembered. That is enough for objects with
    /// unique names.
    pub fn this_run(consul: &Consul, list: &Request) -> Result<Self> {
        let shared = consul.shared::<FirstSeen>();
        let mut known = shared.0.lock();
        match known.get(&list.cache_key()) {
            Some(since) => Ok(*since),
            None => Ok(*known.entry(list.cache_key()).or_insert(Self::now(list)?)),
        }
    }

    pub fn precedes(self, object: &Json) -> bool {
        object.get("CreateIndex").and_then(Json::as_u64).is_some_and(|index| index > self.0)
    }
}
