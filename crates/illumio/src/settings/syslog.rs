use std::collections::BTreeSet;

use anyhow::Result;
use palisade_model::{Check, Model, Problem};

use crate::fields::{Identity, SEVERITIES};
use crate::kind::{self, Kind};
use crate::{Client, Object};

/// Where the PCE sends its events. Illumio's hosted (SaaS) PCEs do not offer this.
#[derive(Clone, Debug, Default, Model)]
#[access(inert)]
pub struct SyslogDestination {
    /// What it is for.
    #[field(required, always)]
    pub description: String,
    /// The PCE's own syslog, or another.
    #[field(required, one_of = &["local_syslog", "remote_syslog"])]
    pub r#type: String,
    /// The names of the PCEs that send to it.
    #[field(required, always)]
    pub pce_scope: BTreeSet<String>,
    /// The server, for the type `remote_syslog`.
    pub remote_syslog: Option<Remote>,
    /// Which audit events are sent.
    #[field(required, presence)]
    pub audit_event_logger: Option<AuditEvents>,
    /// Which traffic flows are sent.
    #[field(required, presence)]
    pub traffic_event_logger: Option<TrafficEvents>,
    /// Whether the health of PCE nodes is sent.
    #[field(required, presence)]
    pub node_status_logger: Option<NodeEvents>,
    #[field(flatten)]
    pub identity: Identity,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Remote {
    /// Its name or address.
    #[field(required)]
    pub address: String,
    /// Its port.
    #[field(required, range = 1..=65_535)]
    pub port: i64,
    /// 6 for TCP or 17 for UDP.
    #[field(required)]
    pub protocol: i64,
    /// Whether to use TLS.
    #[field(required, always)]
    pub tls_enabled: bool,
    /// Whether to verify its certificate.
    #[field(required, always)]
    pub tls_verify_cert: bool,
    /// The authorities to trust, as PEM.
    #[field(format = |text| Ok(text.trim().replace('\r', "")))]
    pub tls_ca_bundle: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct AuditEvents {
    /// Changes of configuration.
    #[field(required, always)]
    pub configuration_event_included: bool,
    /// Events of the system.
    #[field(required, always)]
    pub system_event_included: bool,
    /// The least severe events that are sent.
    #[field(required, one_of = SEVERITIES)]
    pub min_severity: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct TrafficEvents {
    /// Allowed flows.
    #[field(required, always)]
    pub traffic_flow_allowed_event_included: bool,
    /// Flows that full enforcement would block.
    #[field(required, always)]
    pub traffic_flow_potentially_blocked_event_included: bool,
    /// Blocked flows.
    #[field(required, always)]
    pub traffic_flow_blocked_event_included: bool,
}

#[derive(Clone, Debug, Default, Model)]
pub struct NodeEvents {
    /// The status of each node.
    #[field(required, always)]
    pub node_status_included: bool,
}

impl Object for SyslogDestination {
    const TYPE: &str = "illumio-core_syslog_destination";
    const KIND: &Kind = &kind::SYSLOG;

    fn validate(&self, check: &mut Check) {
        if check.known("type") && (self.r#type == "remote_syslog") != self.remote_syslog.is_some() {
            check.error(
                "remote_syslog",
                "A `remote_syslog` block goes with `type = \"remote_syslog\"`, and only with it.",
            );
        }
        if self.remote_syslog.as_ref().is_some_and(|remote| !matches!(remote.protocol, 6 | 17)) {
            check.error("remote_syslog.0.protocol", "`protocol` must be 6 (TCP) or 17 (UDP).");
        }
    }

    fn vet(&self, pce: &Client, prior: Option<&Self>, _changes: bool) -> Result<Vec<Problem>> {
        super::events::require_on_premises(pce, prior.is_some())
    }
}
