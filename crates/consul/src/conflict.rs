//! Why a write is refused before it is sent: it would undo someone else's.

use anyhow::Result;

#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    /// The object exists already. The text is the whole message, with the import block to use.
    #[error("{0}")]
    Exists(String),
    #[error(
        "{0} has changed since this plan was made, so it was left as it is. Plan again to see the \
         change."
    )]
    Changed(String),
    #[error(
        "Consul would drop the ids of the intentions to {destination} from {sources}. A team that \
         manages one with hashicorp/consul's `consul_intention` could then no longer change or revoke \
         it, and its `meta` would be lost.\n\n\
         Only plain allows and denies of local services can be written beside such ids. Once those \
         teams use Palisade, set `drop_legacy_ids = true` here."
    )]
    LegacyIds { destination: String, sources: String },
}

/// For a check during a plan: only a conflict fails it, and a server that cannot be asked does not.
/// The apply checks again.
pub fn best_effort(outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.is::<Conflict>() => Err(error),
        _ => Ok(()),
    }
}
