use anyhow::Result;
use palisade_model::{Model, Problem};

use super::workload::Interface;
use super::workload_facts::Named;
use crate::fields::{History, Identity, Link};
use crate::kind::{self, Kind};
use crate::references::LabelRef;
use crate::{Href, Object, Operation, Session};

/// The agent on a managed workload. Pairing creates it, so it can only be imported, and destroying
/// the resource leaves it paired.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown, inert(name, description))]
pub struct Ven {
    /// Whether the VEN is at work (`active`), or enforces nothing (`suspended`).
    #[field(required)]
    pub status: VenStatus,
    /// The VEN's name in the web console.
    pub name: String,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// The PCE of a supercluster that it is to move to.
    pub target_pce_fqdn: String,
    #[field(flatten)]
    pub identity: Identity,
    #[field(flatten, volatile)]
    pub report: VenReport,
    #[field(flatten)]
    pub history: History,
}

#[derive(Clone, Debug, Model)]
pub enum VenStatus {
    Active,
    Suspended,
    Other(String),
}

#[derive(Clone, Debug, Default, Model)]
pub struct VenReport {
    /// The hostname that the VEN reports.
    pub hostname: String,
    /// The unique id that the VEN reports for its host.
    pub uid: String,
    /// The release of the VEN software on the host.
    pub version: String,
    /// How it proved itself when it paired, such as `pairing_key`.
    pub activation_type: String,
    /// The PCE that it talks to.
    pub active_pce_fqdn: String,
    /// The PCE's id for the host's operating system.
    pub os_id: String,
    /// The release and build of the operating system, in free text.
    pub os_detail: String,
    /// The family of the operating system.
    pub os_platform: String,
    /// When it last reported to the PCE, as an RFC 3339 time.
    pub last_heartbeat_at: String,
    /// When it last told the PCE that it was stopping, as an RFC 3339 time.
    pub last_goodbye_at: String,
    /// Whether it can be unpaired.
    pub unpair_allowed: bool,
    /// What the API key may do to it, such as `write` or `provision`.
    pub caps: Vec<String>,
    /// The labels of its workload.
    pub labels: Vec<LabelRef>,
    /// The host's network interfaces, one entry for each address.
    pub interfaces: Vec<StoredInterface>,
    /// The workloads that it manages.
    pub workloads: Vec<VenWorkload>,
    /// The container cluster that its host is a node of.
    pub container_cluster: Vec<Named>,
    /// The settings with which it encrypts traffic by IPsec.
    pub secure_connect: Vec<SecureConnect>,
    /// The health problems that it now has; empty if there are none.
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct StoredInterface {
    /// The path by which the PCE refers to the interface.
    pub href: Href,
    #[field(flatten)]
    pub interface: Interface,
}

#[derive(Clone, Debug, Default, Model)]
pub struct VenWorkload {
    #[field(flatten)]
    pub named: Named,
    /// The hostname that the VEN reports for the workload.
    pub hostname: String,
    /// The labels by which rules select the workload.
    pub labels: Vec<LabelRef>,
    /// The workload's network interfaces, one entry for each address.
    #[field(set)]
    pub interfaces: Vec<Interface>,
    /// The IP address from which the PCE sees the workload.
    pub public_ip: String,
    /// Whether the PCE counts the workload as online.
    pub online: bool,
    /// The PCE's id for the host's operating system.
    pub os_id: String,
    /// The release and build of the operating system, in free text.
    pub os_detail: String,
    /// How much of the policy it enforces: `idle`, `visibility_only`, `selective` or `full`.
    pub enforcement_mode: String,
    /// The name that older PCEs have for that mode, such as `illuminated`.
    pub mode: String,
    /// How much of its traffic is reported to the PCE, such as `flow_summary`.
    pub visibility_level: String,
    /// When it last received policy from the PCE, as an RFC 3339 time.
    pub security_policy_received_at: String,
    /// When it last put policy into its firewall, as an RFC 3339 time.
    pub security_policy_applied_at: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct SecureConnect {
    /// The issuer of the certificate that it uses.
    pub matching_issuer_name: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Condition {
    /// When the problem was first reported, as an RFC 3339 time.
    pub first_reported_timestamp: String,
    /// The most recent event that reported the problem.
    pub latest_event: Vec<Event>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Event {
    /// The path of the event in the PCE's event log.
    pub href: Href,
    /// The PCE's code for what happened.
    pub notification_type: String,
    /// The PCE's rating of the event, such as `warning`.
    pub severity: String,
    /// When it happened, as an RFC 3339 time.
    pub timestamp: String,
    /// The details that the event carries.
    pub info: Vec<EventInfo>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct EventInfo {
    /// The `href` and names of the agent that the event is about.
    pub agent: Link,
}

pub(super) fn require_import(type_name: &str, operation: Operation) -> Vec<Problem> {
    let message = format!(
        "Only pairing can create what {type_name} manages. Pair the host, then import it by its href, \
         name or hostname. If it was unpaired, remove the resource."
    );
    if operation == Operation::Create { vec![Problem::error("", message)] } else { Vec::new() }
}

impl Object for Ven {
    const TYPE: &str = "illumio-core_ven";
    const KIND: &Kind = &kind::VEN;

    fn preflight(&self, _: &Session, operation: Operation) -> Result<Vec<Problem>> {
        Ok(require_import(Self::TYPE, operation))
    }

    fn outlives_destroy(&self) -> bool {
        true
    }

    fn destroy_warning(&self) -> Option<String> {
        Some("The VEN stays paired; Terraform only forgets it.".into())
    }
}
