//! What the PCE knows about a workload and nobody writes.

use palisade_model::{Codec, Model};

use crate::fields::{Deletion, History, Identity, Link};
use crate::references::Reference;

#[derive(Clone, Debug, Default, Model)]
pub struct Facts {
    #[field(flatten)]
    pub identity: Identity,
    /// The `href` of its VEN.
    #[field(computed)]
    pub ven: Link,
    /// How much of its traffic is reported.
    #[field(volatile)]
    pub visibility_level: String,
    /// Whether blocked connections are dropped or rejected.
    #[field(volatile)]
    pub blocked_connection_action: String,
    /// Whether its containers get its own policy.
    #[field(volatile)]
    pub containers_inherit_host_policy: bool,
    /// The container cluster that it is a node of.
    #[field(computed)]
    pub container_cluster: Vec<Named>,
    /// Whether its VEN shares the firewall with other software.
    #[field(volatile)]
    pub firewall_coexistence: Vec<Coexistence>,
    /// The certificate that it uses for IPsec.
    #[field(computed)]
    pub ike_authentication_certificate: Link,
    /// The services that it enforces in `selective` mode.
    #[field(volatile)]
    pub selectively_enforced_services: Vec<EnforcedService>,
    /// What listens on it.
    #[field(volatile)]
    pub services: Vec<Listeners>,
    /// The totals of its vulnerabilities.
    #[field(volatile)]
    pub vulnerabilities_summary: Vec<VulnerabilitySummary>,
    /// Its vulnerabilities.
    #[field(volatile, codec = FINDINGS)]
    pub detected_vulnerabilities: Vec<Finding>,
    /// What the API key may do to it.
    #[field(volatile)]
    pub caps: Vec<String>,
    /// Whether it has been deleted.
    #[field(computed)]
    pub deleted: bool,
    #[field(flatten)]
    pub history: History,
    #[field(flatten)]
    pub deletion: Deletion,
}

/// Newer PCEs wrap the list together with a summary.
const FINDINGS: Codec = Codec {
    encode: |json| json,
    decode: |json| json.get("workload_detected_vulnerabilities").cloned().unwrap_or(json),
};

#[derive(Clone, Debug, Default, Model)]
pub struct Named {
    /// Its URI.
    pub href: String,
    /// Its name.
    pub name: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Coexistence {
    /// Whether Illumio's rules come first.
    pub illumio_primary: bool,
}

#[derive(Clone, Debug, Default, Model)]
pub struct EnforcedService {
    /// The href of a service.
    pub href: String,
    /// The IANA protocol number.
    pub proto: i64,
    /// The port, or the first of a range.
    pub port: i64,
    /// The last port of a range.
    pub to_port: i64,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Listeners {
    /// When they were reported.
    pub created_at: String,
    /// How long the host had been up.
    pub uptime_seconds: i64,
    /// The open ports.
    pub open_service_ports: Vec<Listener>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Listener {
    /// The local address.
    pub address: String,
    /// The port.
    pub port: i64,
    /// The IANA protocol number.
    pub protocol: i64,
    /// The process.
    pub process_name: String,
    /// The account that it runs as.
    pub user: String,
    /// The package that it comes from.
    pub package: String,
    /// The Windows service.
    pub win_service_name: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct VulnerabilitySummary {
    /// How many there are.
    pub num_vulnerabilities: i64,
    /// The sum of their scores.
    pub vulnerability_score: i64,
    /// The highest score.
    pub max_vulnerability_score: i64,
    /// Their scores weighted by exposure.
    pub vulnerability_exposure_score: i64,
    /// How many workloads can reach a vulnerable port.
    pub vulnerable_port_exposure: i64,
    /// Who else can.
    pub vulnerable_port_wide_exposure: Vec<WideExposure>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct WideExposure {
    /// Any address can reach it.
    pub any: bool,
    /// An IP list can reach it.
    pub ip_list: bool,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Finding {
    /// The address at which it was found.
    pub ip_address: String,
    /// The port.
    pub port: i64,
    /// The IANA protocol number.
    pub proto: i64,
    /// How many workloads can reach the port.
    pub port_exposure: i64,
    /// Who else can.
    pub port_wide_exposure: Vec<WideExposure>,
    /// The vulnerability.
    #[field(set)]
    pub vulnerability: Vec<Scored>,
    /// The report that names it.
    #[field(set)]
    pub vulnerability_report: Vec<Reference>,
    /// The workload.
    pub workload: Vec<Reference>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Scored {
    #[field(flatten)]
    pub named: Named,
    /// Its severity, from 0 to 100.
    pub score: i64,
}
