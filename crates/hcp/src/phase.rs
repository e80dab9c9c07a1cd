//! Where a network or a cluster is in its life.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Building,
    /// HCP could not build it.
    Failed,
    /// Any state of an object that came up, such as `RUNNING`, `STABLE` or `UPDATING`.
    Built,
    Deleting,
    Deleted,
}

impl Phase {
    /// From the object's `state`.
    pub fn of(state: &str) -> Self {
        match state {
            "PENDING" | "CREATING" => Self::Building,
            "FAILED" => Self::Failed,
            "DELETING" => Self::Deleting,
            "DELETED" => Self::Deleted,
            _ => Self::Built,
        }
    }
}
