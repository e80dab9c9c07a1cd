use anyhow::Result;
use palisade_model::{Model, Problem};

use crate::fields::SEVERITIES;
use crate::kind::{self, Kind};
use crate::{Client, Object};

/// How the PCE keeps audit events. What is left out stays as it is, and so does everything on
/// destroy. Illumio's hosted (SaaS) PCEs do not offer these settings.
#[derive(Clone, Debug, Default, Model)]
#[access(inert)]
pub struct EventSettings {
    /// For how long events are kept.
    #[field(optional, computed, range = 86_400..=17_280_000)]
    pub audit_event_retention_seconds: i64,
    /// The least severe events that are kept.
    #[field(optional, computed, one_of = SEVERITIES)]
    pub audit_event_min_severity: String,
    /// The format of exported events.
    #[field(optional, computed, one_of = &["JSON", "CEF", "LEEF"])]
    pub format: String,
    /// The path of the settings.
    #[field(computed, api = "href")]
    pub id: String,
}

/// No flag announces a hosted PCE, but it refuses even to show these settings.
pub(super) fn require_on_premises(pce: &Client, exists: bool) -> Result<Vec<Problem>> {
    match (!exists).then(|| pce.fetch(&pce.path(kind::EVENT_SETTINGS.collection))) {
        Some(Err(error))
            if crate::client::token(&error).as_deref()
                == Some("method_not_allowed_on_saas_cluster") =>
        {
            let message = "This PCE is hosted by Illumio (SaaS), where event and syslog settings cannot be read \
                           or changed. Remove the resource.";
            Ok(vec![Problem::error("", message)])
        }
        _ => Ok(Vec::new()),
    }
}

impl Object for EventSettings {
    const TYPE: &str = "illumio-core_organization_settings";
    const KIND: &Kind = &kind::EVENT_SETTINGS;

    fn vet(&self, pce: &Client, prior: Option<&Self>, _changes: bool) -> Result<Vec<Problem>> {
        require_on_premises(pce, prior.is_some())
    }
}
