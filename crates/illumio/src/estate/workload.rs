use anyhow::Result;
use palisade_model::{Check, Json, Model, field};

use super::workload_facts::Facts;
use crate::fields::{self, EnforcementMode, External, FieldOptions, Link};
use crate::kind::{self, Kind};
use crate::object::recognises;
use crate::references::LabelRef;
use crate::{Client, Object, Saved};

/// A host without a VEN, which rules can name but which enforces nothing itself.
#[derive(Clone, Debug, Default, Model)]
pub struct Workload {
    #[field(flatten)]
    pub placement: Placement,
    #[field(flatten)]
    pub host: Host,
    /// The names of interfaces, such as `eth1`, on which no policy is enforced.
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
    /// The workload's name in the web console. It need not be unique.
    #[field(short)]
    pub name: String,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// A label by which rules and scopes select it; at most one of each key.
    #[field(set)]
    pub labels: Vec<LabelRef>,
    /// What its VEN blocks: nothing (`idle`, `visibility_only`), what boundaries and deny rules
    /// name (`selective`), or also all that no rule allows (`full`).
    #[field(default = "visibility_only")]
    pub enforcement_mode: EnforcementMode,
    /// The company or cloud that hosts it, in free text. It has no effect on access.
    pub service_provider: String,
    /// The data center or region that it runs in, in free text. It has no effect on access.
    pub data_center: String,
    /// The zone within `data_center`, in free text. It has no effect on access.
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
    /// The host's own name, by which an import can also find it.
    #[field(short)]
    pub hostname: String,
    /// An address of the host. Rules that select the workload apply to these addresses.
    #[field(set)]
    pub interfaces: Vec<Interface>,
    /// The IP address at which it is seen from outside its network. Unset, it stays as it is.
    #[field(optional, computed, format = fields::address)]
    pub public_ip: String,
    /// Whether the PCE counts the workload as online.
    #[field(default = true)]
    pub online: bool,
    /// The PCE's id for the host's operating system.
    pub os_id: String,
    /// The release and build of the operating system, in free text.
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
    /// An IPv4 or IPv6 address of the interface, without a prefix length.
    #[field(required, format = fields::address)]
    pub address: String,
    /// The length of the subnet's prefix in bits, such as 24. Rules with `use_workload_subnets` use
    /// it.
    #[field(range = 0..=128)]
    pub cidr_block: i64,
    /// The IP address of the subnet's default gateway.
    #[field(format = fields::address)]
    pub default_gateway_address: String,
    /// A name to show beside the interface's own, as Windows has them.
    pub friendly_name: String,
    /// Whether the link is `up`, `down` or `unknown`. Unset, it stays as it is.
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
            && check.known(field!(self.host.hostname))
        {
            check.error(field!(self.placement.name), "A workload needs a `name` or a `hostname`.");
        }
    }

    fn covers(answer: &Json) -> bool {
        !has_ven(answer)
    }

    fn create(&self, pce: &Client) -> Result<Saved> {
        pce.create_workload(self.to_api(), &recognises(self))
    }
}
