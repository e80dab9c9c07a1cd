use anyhow::Result;
use palisade_model::{Model, Problem};

use crate::client::Refusal;
use crate::kind::{self, Kind};
use crate::{Client, Href, Object, Operation, Session};

/// How the PCE keeps audit events. What is left out stays as it is, and so does everything on
/// destroy. Illumio's hosted (SaaS) PCEs do not offer these settings.
#[derive(Clone, Debug, Default, Model)]
#[access(inert)]
pub struct EventSettings {
    /// For how many seconds the PCE keeps an event: from 1 to 200 days.
    #[field(optional, computed, range = 86_400..=17_280_000)]
    pub audit_event_retention_seconds: i64,
    /// The least severe events that are kept.
    #[field(optional, computed)]
    pub audit_event_min_severity: Severity,
    /// The format in which events are sent to syslog destinations.
    #[field(optional, computed, one_of = &["JSON", "CEF", "LEEF"])]
    pub format: String,
    /// The path of the settings.
    #[field(computed, api = "href")]
    pub id: Href,
}

#[derive(Clone, Debug, Model)]
pub enum Severity {
    Error,
    Warning,
    Informational,
    Other(String),
}

/// Refuses to create the settings on a hosted PCE. The only sign of one is that it refuses to show
/// its event settings.
pub(super) fn require_on_premises(pce: &Client, operation: Operation) -> Vec<Problem> {
    if operation == Operation::Create
        && let Err(error) = pce.fetch(&pce.path(kind::EVENT_SETTINGS.collection))
        && Refusal::of(&error) == Some(Refusal::HostedPce)
    {
        let message = "This PCE is hosted by Illumio (SaaS), where event and syslog settings cannot \
                       be read or changed. Remove the resource.";
        return vec![Problem::error("", message)];
    }
    Vec::new()
}

impl Object for EventSettings {
    const TYPE: &str = "illumio-core_organization_settings";
    const KIND: &Kind = &kind::EVENT_SETTINGS;

    fn preflight(&self, session: &Session, operation: Operation) -> Result<Vec<Problem>> {
        Ok(require_on_premises(&session.pce, operation))
    }
}
