//! How long to wait for HCP's operations.

use std::time::Duration;

use palisade_model::{Model, duration, format};

#[derive(Clone, Default, Model)]
pub struct Timeouts {
    /// For creating the object.
    #[field(format = format::duration)]
    create: Option<String>,
    /// For changing it.
    #[field(format = format::duration)]
    update: Option<String>,
    /// For deleting it.
    #[field(format = format::duration)]
    delete: Option<String>,
    /// For any of these that is not set.
    #[field(format = format::duration)]
    default: Option<String>,
}

pub enum Step {
    Create,
    Update,
    Delete,
}

pub fn limit(timeouts: Option<&Timeouts>, step: Step, usual: Duration) -> Duration {
    let chosen = timeouts.and_then(|it| {
        let own = match step {
            Step::Create => &it.create,
            Step::Update => &it.update,
            Step::Delete => &it.delete,
        };
        duration::parse_std(own.as_ref().or(it.default.as_ref())?)
    });
    chosen.unwrap_or(usual)
}
