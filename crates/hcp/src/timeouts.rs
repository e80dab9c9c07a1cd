//! How long to wait for HCP's operations.

use std::time::Duration;

use palisade_model::{Model, duration, format};

#[derive(Clone, Default, Model)]
pub struct Timeouts {
    /// How long to wait for HCP to build it, as a duration such as `45m`.
    #[field(format = format::duration)]
    create: Option<String>,
    /// How long to wait for HCP to finish a change, as a duration such as `45m`.
    #[field(format = format::duration)]
    update: Option<String>,
    /// How long to wait for HCP to delete it, as a duration such as `45m`.
    #[field(format = format::duration)]
    delete: Option<String>,
    /// The limit for each of the other three that is not set, as a duration such as `45m`.
    #[field(format = format::duration)]
    default: Option<String>,
}

pub enum Action {
    Create,
    Update,
    Delete,
}

/// The configured limit of an action, or else the configured `default`, or else `usual`.
pub fn time_limit(timeouts: Option<&Timeouts>, action: Action, usual: Duration) -> Duration {
    let chosen = timeouts.and_then(|it| {
        let own = match action {
            Action::Create => &it.create,
            Action::Update => &it.update,
            Action::Delete => &it.delete,
        };
        duration::parse_std(own.as_ref().or(it.default.as_ref())?)
    });
    chosen.unwrap_or(usual)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_actions_own_limit_comes_before_the_default() {
        let (create, default) = (Some("1m".into()), Some("2m".into()));
        let timeouts = Timeouts { create, default, ..Timeouts::default() };
        let seconds =
            |timeouts, action| time_limit(timeouts, action, Duration::from_secs(9)).as_secs();
        assert_eq!(seconds(Some(&timeouts), Action::Create), 60);
        assert_eq!(seconds(Some(&timeouts), Action::Delete), 120);
        assert_eq!(seconds(None, Action::Update), 9);
    }
}
