//! The read-only fields of a workload.

use palisade_model::{Codec, Model};

use crate::Href;
use crate::fields::{Deletion, History, Identity, Link};
use crate::references::Reference;

#[derive(Clone, Debug, Default, Model)]
pub struct Facts {
    #[field(flatten)]
    pub identity: Identity,
    /// The `href` of its VEN; empty for an unmanaged workload.
    #[field(computed)]
    pub ven: Link,
    /// How much of its traffic is reported to the PCE, such as `flow_summary`.
    #[field(volatile)]
    pub visibility_level: String,
    /// Whether its VEN drops blocked connections (`drop`, the default) or rejects them.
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
    pub firewall_coexistence: Vec<ReportedCoexistence>,
    /// The certificate that it uses for IPsec.
    #[field(computed)]
    pub ike_authentication_certificate: Link,
    /// The services that it enforces in `selective` mode.
    #[field(volatile)]
    pub selectively_enforced_services: Vec<EnforcedService>,
    /// The processes that listen on it, as its VEN reports them.
    #[field(volatile)]
    pub services: Vec<Listeners>,
    /// The totals of its vulnerabilities.
    #[field(volatile)]
    pub vulnerabilities_summary: Vec<VulnerabilitySummary>,
    /// What vulnerability reports have found on it.
    #[field(volatile, codec = VULNERABILITY_LIST)]
    pub detected_vulnerabilities: Vec<DetectedVulnerability>,
    /// What the API key may do to it, such as `write` or `provision`.
    #[field(volatile)]
    pub caps: Vec<String>,
    /// Whether it is deleted. The PCE goes on showing such objects when asked to.
    #[field(computed)]
    pub deleted: bool,
    #[field(flatten)]
    pub history: History,
    #[field(flatten)]
    pub deletion: Deletion,
}

/// Newer PCEs wrap the list together with a summary.
const VULNERABILITY_LIST: Codec = Codec {
    encode: |json| json,
    decode: |json| json.get("workload_detected_vulnerabilities").cloned().unwrap_or(json),
};

#[derive(Clone, Debug, Default, Model)]
pub struct Named {
    /// The path by which the PCE and other resources refer to it.
    pub href: Href,
    /// The name that the web console shows for it.
    pub name: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct ReportedCoexistence {
    /// Whether Illumio's rules come first.
    pub illumio_primary: bool,
}

#[derive(Clone, Debug, Default, Model)]
pub struct EnforcedService {
    /// The href of a service, where it is not given by `proto` and ports.
    pub href: Href,
    /// The IANA protocol number, such as 6 for TCP and 17 for UDP.
    pub proto: i64,
    /// The port, or the first of a range.
    pub port: i64,
    /// The last port of a range that starts at `port`, itself included.
    pub to_port: i64,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Listeners {
    /// When the VEN made this report, as an RFC 3339 time.
    pub created_at: String,
    /// For how many seconds the host had been up by then.
    pub uptime_seconds: i64,
    /// One entry for each port on which a process listens.
    pub open_service_ports: Vec<Listener>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Listener {
    /// The local IP address that the process is bound to.
    pub address: String,
    /// The TCP or UDP port on which the process listens.
    pub port: i64,
    /// The IANA protocol number: 6 for TCP or 17 for UDP.
    pub protocol: i64,
    /// The name of the process that listens.
    pub process_name: String,
    /// The account that it runs as.
    pub user: String,
    /// The package that it comes from.
    pub package: String,
    /// On Windows, the service that the process belongs to.
    pub win_service_name: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct VulnerabilitySummary {
    /// How many vulnerabilities were found on the workload.
    pub num_vulnerabilities: i64,
    /// The sum of their scores.
    pub vulnerability_score: i64,
    /// The score of the most severe one, from 0 to 100.
    pub max_vulnerability_score: i64,
    /// Their scores weighted by exposure.
    pub vulnerability_exposure_score: i64,
    /// How many workloads can reach a vulnerable port.
    pub vulnerable_port_exposure: i64,
    /// Whether addresses other than workloads can reach a vulnerable port.
    pub vulnerable_port_wide_exposure: Vec<WideExposure>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct WideExposure {
    /// Whether a rule opens the port to every address.
    pub any: bool,
    /// Whether a rule opens the port to an IP list.
    pub ip_list: bool,
}

#[derive(Clone, Debug, Default, Model)]
pub struct DetectedVulnerability {
    /// The address at which it was found.
    pub ip_address: String,
    /// The port on which it was found; 0 if it is tied to none.
    pub port: i64,
    /// The IANA protocol number of that port, such as 6 for TCP.
    pub proto: i64,
    /// How many workloads can reach the port.
    pub port_exposure: i64,
    /// Whether addresses other than workloads can reach the port.
    pub port_wide_exposure: Vec<WideExposure>,
    /// The definition of what was found.
    #[field(set)]
    pub vulnerability: Vec<Scored>,
    /// The report that names it.
    #[field(set)]
    pub vulnerability_report: Vec<Reference>,
    /// The workload on which it was found.
    pub workload: Vec<Reference>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Scored {
    #[field(flatten)]
    pub named: Named,
    /// Its severity, from 0 to 100.
    pub score: i64,
}
