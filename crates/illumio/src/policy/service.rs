use anyhow::Result;
use palisade_model::{Check, Model};
use palisade_plugin::Plan;

use crate::fields::{Draft, External, Options, check_port_range};
use crate::kind::{self, Kind};
use crate::{Client, Object};

/// Ports, protocols or Windows processes that rules can name.
///
/// A change that leaves only `windows_egress_services` replaces the service.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(service_ports, windows_services), inert(name, description))]
#[access(unknown(process_name, windows_egress_services))]
pub struct Service {
    /// Its name, which need not be unique.
    #[field(required, short)]
    pub name: String,
    /// What it is for.
    pub description: String,
    /// The process that offers it.
    pub process_name: String,
    /// A protocol, with its ports or ICMP type.
    #[field(set, conflicts = &["windows_services"])]
    pub service_ports: Vec<ServicePort>,
    /// A Windows service or process that accepts connections.
    #[field(set)]
    pub windows_services: Vec<WindowsService>,
    /// A Windows service or process that opens connections.
    #[field(set)]
    pub windows_egress_services: Vec<WindowsProgram>,
    /// A page that describes it.
    #[field(computed)]
    pub description_url: String,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub draft: Draft,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(proto))]
pub struct ServicePort {
    /// The IANA protocol number, such as 6 for TCP and 17 for UDP; -1 is all.
    #[field(required, numeral, range = -1..=255)]
    pub proto: String,
    #[field(flatten)]
    pub detail: PortDetail,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(port, to_port, icmp_type, icmp_code))]
pub struct PortDetail {
    /// The port, or the first of a range. For TCP and UDP.
    #[field(numeral, range = -1..=65_535)]
    pub port: String,
    /// The last port of a range.
    #[field(numeral, range = -1..=65_535)]
    pub to_port: String,
    /// For ICMP (1) and ICMPv6 (58).
    #[field(numeral, range = 0..=255)]
    pub icmp_type: String,
    /// Narrows `icmp_type`.
    #[field(numeral, range = 0..=15)]
    pub icmp_code: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(proto))]
pub struct WindowsService {
    /// The IANA protocol number.
    #[field(numeral, range = -1..=255)]
    pub proto: String,
    #[field(flatten)]
    pub detail: PortDetail,
    #[field(flatten)]
    pub program: WindowsProgram,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(service_name, process_name))]
pub struct WindowsProgram {
    /// The name of a Windows service.
    pub service_name: String,
    /// The path of a program.
    pub process_name: String,
}

impl Object for Service {
    const TYPE: &str = "illumio-core_service";
    const KIND: &Kind = &kind::SERVICE;

    fn is_built_in(&self) -> bool {
        self.name == "All Services"
    }

    /// The PCE takes neither inbound list empty, so only a new service can be without both.
    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Client>) -> Result<()> {
        let Some(prior) = prior else { return Ok(()) };
        let is_known = plan.known("service_ports") && plan.known("windows_services");
        let is_outbound_only = !self.is_inbound() && !self.windows_egress_services.is_empty();
        if is_known && is_outbound_only && prior.is_inbound() {
            let has_ports = !prior.service_ports.is_empty();
            plan.replace(if has_ports { "service_ports" } else { "windows_services" });
        }
        Ok(())
    }

    fn validate(&self, check: &mut Check) {
        for (index, port) in self.service_ports.iter().enumerate() {
            port.detail.validate(check, &format!("service_ports.{index}"), &port.proto);
        }
        for (index, service) in self.windows_services.iter().enumerate() {
            service.detail.validate(check, &format!("windows_services.{index}"), &service.proto);
        }
    }
}

impl Service {
    fn is_inbound(&self) -> bool {
        !self.service_ports.is_empty() || !self.windows_services.is_empty()
    }
}

impl PortDetail {
    fn validate(&self, check: &mut Check, path: &str, proto: &str) {
        let proto = proto.parse::<i64>().ok();
        if !self.port.is_empty() && !matches!(proto, Some(6 | 17)) {
            check.error(path, "`port` needs `proto` 6 (TCP) or 17 (UDP).");
        }
        if !self.icmp_type.is_empty() && !matches!(proto, Some(1 | 58)) {
            check.error(path, "`icmp_type` needs `proto` 1 (ICMP) or 58 (ICMPv6).");
        }
        if !self.icmp_code.is_empty() && self.icmp_type.is_empty() {
            check.error(path, "`icmp_code` needs `icmp_type`.");
        }
        check_port_range(check, path, &self.port, &self.to_port);
    }
}
