//! How a secondary datacenter's replication is going.

use std::time::Duration;

use anyhow::Result;
use palisade_model::{Json, text_of};

use super::Route;

#[derive(Clone, Copy, PartialEq)]
pub struct Replication {
    /// How its last attempt went.
    pub state: ReplicationState,
    /// Whether it replicates tokens. If not, it has no local tokens or auth methods, and asks the
    /// primary about each token.
    pub copies_tokens: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ReplicationState {
    Working,
    Failing,
    /// It has no replication token.
    NeverTried,
}

impl Replication {
    /// Needs no token. It gives up soon, so it also tells whether the datacenter can be reached.
    pub fn read(route: Route) -> Result<Self> {
        let request = route.get("/v1/acl/replication").retry_for(Duration::from_secs(3));
        let status: Json = request.fetch()?;
        let time = |key| {
            let time = text_of(&status, key).parse::<jiff::Timestamp>().ok();
            time.filter(|time| time.as_second() > 0)
        };
        // Go by the times. The replicated indexes mislead: they keep their old, higher values after
        // a loss of data.
        let state = match (time("LastSuccess"), time("LastError")) {
            (None, None) => ReplicationState::NeverTried,
            (success, error) if success > error => ReplicationState::Working,
            _ => ReplicationState::Failing,
        };
        Ok(Self { state, copies_tokens: text_of(&status, "ReplicationType") == "tokens" })
    }
}
