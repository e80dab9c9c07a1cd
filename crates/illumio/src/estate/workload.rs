use anyhow::Result;
use palisade_model::{Check, Json, Model};

use super::workload_facts::Facts;
use crate::fields::{self, ENFORCEMENT_MODES, External, Link, Options};
use crate::kind::{self, Kind};
use crate::object::{Written, recognises};
use crate::references::LabelRef;
use crate::{Client, Object};

/// A host without a VEN, which rules can name but which enforces nothing itself.
#[derive(Clone, Debug, Default, Model)]
pub struct Workload {
    #[field(flatten)]
    pub placement: Placement,
    #[field(flatten)]
    pub host: Host,
    /// Interfaces that policy leaves alone.
    #[field(computed)]
    pub ignored_interface_names: Vec<String>,
    #[field(flatten)]
    pub facts: Facts,
}

/// What people decide about any workload.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(labels, enforcement_mode))]
#[access(inert(name, description, service_provider, data_center, data_center_zone))]
#[access(unknown(service_principal_name, agent_to_pce_certificate_authentication_id))]
pub struct Placement {
    /// Its name.
    #[field(short)]
    pub name: String,
    /// What it is for.
    pub description: String,
    /// One of its labels; at most one of each key.
    #[field(set)]
    pub labels: Vec<LabelRef>,
    /// How much of the policy its VEN enforces.
    #[field(default = "visibility_only", one_of = ENFORCEMENT_MODES)]
    pub enforcement_mode: String,
    /// Who hosts it.
    pub service_provider: String,
    /// Where it runs.
    pub data_center: String,
    /// The zone of that data center.
    pub data_center_zone: String,
    /// Its Kerberos service principal name.
    #[field(short)]
    pub service_principal_name: String,
    /// The id in the certificate with which its VEN authenticates.
    #[field(short)]
    pub agent_to_pce_certificate_authentication_id: String,
    #[field(flatten)]
    pub external: External,
}

/// What a VEN reports, and what people state where there is none.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(interfaces), inert(hostname, os_id, os_detail))]
#[access(unknown(public_ip, online, distinguished_name))]
pub struct Host {
    /// Its hostname.
    #[field(short)]
    pub hostname: String,
    /// One of its addresses.
    #[field(set)]
    pub interfaces: Vec<Interface>,
    /// Its public address.
    #[field(optional, computed, format = fields::address)]
    pub public_ip: String,
    /// Whether it is up.
    #[field(default = true)]
    pub online: bool,
    /// Its operating system.
    pub os_id: String,
    /// More about the operating system.
    pub os_detail: String,
    /// The subject of its X.509 certificate, for machine authentication.
    pub distinguished_name: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(address, cidr_block))]
#[access(inert(name, default_gateway_address, friendly_name, link_state))]
pub struct Interface {
    /// The interface's name. It repeats for each address.
    #[field(required, length = 0..=255)]
    pub name: String,
    /// The address.
    #[field(required, format = fields::address)]
    pub address: String,
    /// The length of the subnet's prefix.
    #[field(range = 0..=128)]
    pub cidr_block: i64,
    /// The subnet's gateway.
    #[field(format = fields::address)]
    pub default_gateway_address: String,
    /// A name for people.
    pub friendly_name: String,
    /// The state of the link.
    #[field(optional, computed, observed, one_of = &["up", "down", "unknown"])]
    pub link_state: String,
    /// Whether it is a loopback interface.
    #[field(computed)]
    pub loopback: bool,
    /// The `href` and name of its network.
    #[field(computed)]
    pub network: Link,
    /// How the PCE chose that network.
    #[field(computed)]
    pub network_detection_mode: String,
}

pub(super) fn has_ven(answer: &Json) -> bool {
    answer["managed"] == true || answer["ven"]["href"].is_string()
}

impl Object for Workload {
    const TYPE: &str = "illumio-core_unmanaged_workload";
    const KIND: &Kind = &kind::WORKLOAD;

    fn validate(&self, check: &mut Check) {
        if self.placement.name.is_empty()
            && self.host.hostname.is_empty()
            && check.known("hostname")
        {
            check.error("name", "A workload needs a `name` or a `hostname`.");
        }
    }

    fn covers(answer: &Json) -> bool {
        !has_ven(answer)
    }

    fn create(&self, pce: &Client) -> Result<Written> {
        pce.create_workload(self.to_api(), &recognises(self))
    }
}
