use std::collections::BTreeSet;

use anyhow::Result;
use palisade_model::{Check, Model, Problem, field};

use super::events::{Severity, require_on_premises};
use crate::fields::Identity;
use crate::kind::{self, Kind};
use crate::{Object, Operation, Session};

/// Where the PCE sends its events. Illumio's hosted (SaaS) PCEs do not offer this.
#[derive(Clone, Debug, Default, Model)]
#[access(inert)]
pub struct SyslogDestination {
    /// What the destination is for. An import can find it by this text.
    #[field(required, always)]
    pub description: String,
    /// Whether events go to the PCE's own syslog (`local_syslog`) or to a server (`remote_syslog`).
    #[field(required)]
    pub r#type: SyslogType,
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

#[derive(Clone, Debug, PartialEq, Model)]
pub enum SyslogType {
    LocalSyslog,
    RemoteSyslog,
    Other(String),
}

#[derive(Clone, Debug, Default, Model)]
pub struct Remote {
    /// The hostname or IP address of the syslog server.
    #[field(required)]
    pub address: String,
    /// The port on which the server listens, usually 514, or 6514 with TLS.
    #[field(required, range = 1..=65_535)]
    pub port: i64,
    /// The transport: 6 for TCP or 17 for UDP.
    #[field(required)]
    pub protocol: i64,
    /// Whether the PCE encrypts the connection with TLS.
    #[field(required, always)]
    pub tls_enabled: bool,
    /// Whether the PCE checks the server's certificate, against `tls_ca_bundle` if that is set.
    #[field(required, always)]
    pub tls_verify_cert: bool,
    /// The authorities to trust, as PEM.
    #[field(format = |text| Ok(text.trim().replace('\r', "")))]
    pub tls_ca_bundle: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct AuditEvents {
    /// Whether events about changes of configuration are sent.
    #[field(required, always)]
    pub configuration_event_included: bool,
    /// Whether events about the PCE's own operation are sent.
    #[field(required, always)]
    pub system_event_included: bool,
    /// The least severe events that are sent.
    #[field(required)]
    pub min_severity: Severity,
}

#[derive(Clone, Debug, Default, Model)]
pub struct TrafficEvents {
    /// Whether flows that a rule allowed are sent.
    #[field(required, always)]
    pub traffic_flow_allowed_event_included: bool,
    /// Whether flows that passed, but that full enforcement would block, are sent.
    #[field(required, always)]
    pub traffic_flow_potentially_blocked_event_included: bool,
    /// Whether flows that a VEN blocked are sent.
    #[field(required, always)]
    pub traffic_flow_blocked_event_included: bool,
}

#[derive(Clone, Debug, Default, Model)]
pub struct NodeEvents {
    /// Whether the status messages of each PCE node are sent.
    #[field(required, always)]
    pub node_status_included: bool,
}

impl Object for SyslogDestination {
    const TYPE: &str = "illumio-core_syslog_destination";
    const KIND: &Kind = &kind::SYSLOG;

    fn validate(&self, check: &mut Check) {
        let is_remote = self.r#type == SyslogType::RemoteSyslog;
        if check.known(field!(self.r#type)) && is_remote != self.remote_syslog.is_some() {
            check.error(
                field!(self.remote_syslog),
                "A `remote_syslog` block goes with `type = \"remote_syslog\"`, and only with it.",
            );
        }
        if self.remote_syslog.as_ref().is_some_and(|remote| !matches!(remote.protocol, 6 | 17)) {
            check.error("remote_syslog.0.protocol", "`protocol` must be 6 (TCP) or 17 (UDP).");
        }
    }

    fn preflight(&self, session: &Session, operation: Operation) -> Result<Vec<Problem>> {
        Ok(require_on_premises(&session.pce, operation))
    }
}
