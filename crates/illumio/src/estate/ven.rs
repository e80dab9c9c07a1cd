use anyhow::Result;
use palisade_model::{Model, Problem};
use palisade_plugin::Context;

use super::workload::Interface;
use super::workload_facts::Named;
use crate::fields::{History, Identity, Link};
use crate::kind::{self, Kind};
use crate::references::LabelRef;
use crate::{Client, Object};

/// The agent on a managed workload. Pairing creates it, so it can only be imported, and destroying
/// the resource leaves it paired.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown, inert(name, description))]
pub struct Ven {
    /// A suspended VEN enforces nothing.
    #[field(required, one_of = &["active", "suspended"])]
    pub status: String,
    /// Its name.
    pub name: String,
    /// What it is for.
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

#[derive(Clone, Debug, Default, Model)]
pub struct VenReport {
    /// The host's name.
    pub hostname: String,
    /// The host's unique id.
    pub uid: String,
    /// The VEN's version.
    pub version: String,
    /// How it was paired.
    pub activation_type: String,
    /// The PCE that it talks to.
    pub active_pce_fqdn: String,
    /// The operating system.
    pub os_id: String,
    /// More about the operating system.
    pub os_detail: String,
    /// The family of the operating system.
    pub os_platform: String,
    /// When it last reported.
    pub last_heartbeat_at: String,
    /// When it last signed off.
    pub last_goodbye_at: String,
    /// Whether it can be unpaired.
    pub unpair_allowed: bool,
    /// What the API key may do to it.
    pub caps: Vec<String>,
    /// Its labels.
    pub labels: Vec<LabelRef>,
    /// The host's addresses.
    pub interfaces: Vec<StoredInterface>,
    /// The workloads that it manages.
    pub workloads: Vec<VenWorkload>,
    /// The container cluster that its host is a node of.
    pub container_cluster: Vec<Named>,
    /// Its IPsec settings.
    pub secure_connect: Vec<SecureConnect>,
    /// What is wrong with it.
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct StoredInterface {
    /// Its URI.
    pub href: String,
    #[field(flatten)]
    pub interface: Interface,
}

#[derive(Clone, Debug, Default, Model)]
pub struct VenWorkload {
    #[field(flatten)]
    pub named: Named,
    /// Its hostname.
    pub hostname: String,
    /// Its labels.
    pub labels: Vec<LabelRef>,
    /// Its addresses.
    #[field(set)]
    pub interfaces: Vec<Interface>,
    /// Its public address.
    pub public_ip: String,
    /// Whether it is up.
    pub online: bool,
    /// The operating system.
    pub os_id: String,
    /// More about the operating system.
    pub os_detail: String,
    /// How much of the policy is enforced.
    pub enforcement_mode: String,
    /// The older name of that mode.
    pub mode: String,
    /// How much of its traffic is reported.
    pub visibility_level: String,
    /// When it last received policy.
    pub security_policy_received_at: String,
    /// When it last applied policy.
    pub security_policy_applied_at: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct SecureConnect {
    /// The issuer of the certificate that it uses.
    pub matching_issuer_name: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Condition {
    /// When it began.
    pub first_reported_timestamp: String,
    /// Its last report.
    pub latest_event: Vec<Event>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Event {
    /// Its URI.
    pub href: String,
    /// What happened.
    pub notification_type: String,
    /// How bad it is.
    pub severity: String,
    /// When it happened.
    pub timestamp: String,
    /// Whom it concerns.
    pub info: Vec<EventInfo>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct EventInfo {
    /// The agent.
    pub agent: Link,
}

pub(super) fn require_import(type_name: &str, exists: bool) -> Vec<Problem> {
    let message = format!(
        "Only pairing can create what {type_name} manages. Pair the host, then import it by its href, \
         name or hostname. If it was unpaired, remove the resource."
    );
    if exists { Vec::new() } else { vec![Problem::error("", message)] }
}

impl Object for Ven {
    const TYPE: &str = "illumio-core_ven";
    const KIND: &Kind = &kind::VEN;

    fn vet(&self, _: &Client, prior: Option<&Self>, _changes: bool) -> Result<Vec<Problem>> {
        Ok(require_import(Self::TYPE, prior.is_some()))
    }

    fn outlives_destroy(&self) -> bool {
        true
    }

    fn destroy_warning(&self) -> Option<String> {
        Some("The VEN stays paired; Terraform only forgets it.".into())
    }

    fn delete(&self, _: &str, _: &mut Context<Client>) -> Result<()> {
        Ok(())
    }
}
