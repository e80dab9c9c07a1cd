use anyhow::Result;
use palisade_model::{Check, Model, field};
use palisade_plugin::Plan;

use crate::fields::{DraftFields, External, FieldOptions, check_port_range};
use crate::kind::{self, Kind};
use crate::{Object, Port, Protocol, Session};

/// Ports, protocols or Windows processes that rules can name.
///
/// A change that leaves only `windows_egress_services` replaces the service.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(service_ports, windows_services), inert(name, description))]
#[access(unknown(process_name, windows_egress_services))]
pub struct Service {
    /// The service's name in the web console. It need not be unique.
    #[field(required, short)]
    pub name: String,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// The path of the process that offers it.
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
    /// The URL of a page that describes it, if the PCE has one.
    #[field(computed)]
    pub description_url: String,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub draft: DraftFields,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(proto))]
pub struct ServicePort {
    /// The IANA protocol number, such as 6 for TCP and 17 for UDP; -1 is all.
    #[field(required, numeral, range = -1..=255)]
    pub proto: Protocol,
    #[field(flatten)]
    pub detail: PortDetail,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(port, to_port, icmp_type, icmp_code))]
pub struct PortDetail {
    /// The TCP or UDP port, or the first of a range. Unset or -1, it is every port.
    #[field(numeral, range = -1..=65_535)]
    pub port: Port,
    /// The last port of a range that starts at `port`, itself included.
    #[field(numeral, range = -1..=65_535)]
    pub to_port: Port,
    /// The type of message, such as 8 for an echo request, with `proto` 1 (ICMP) or 58 (ICMPv6).
    /// Unset, it is every type.
    #[field(numeral, range = 0..=255)]
    pub icmp_type: String,
    /// The code within `icmp_type`. Unset, it is every code.
    #[field(numeral, range = 0..=15)]
    pub icmp_code: String,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(proto))]
pub struct WindowsService {
    /// The IANA protocol number, such as 6 for TCP and 17 for UDP. Unset or -1, it is every
    /// protocol.
    #[field(numeral, range = -1..=255)]
    pub proto: Protocol,
    #[field(flatten)]
    pub detail: PortDetail,
    #[field(flatten)]
    pub program: WindowsProgram,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(service_name, process_name))]
pub struct WindowsProgram {
    /// Limits it to the Windows service of this name.
    pub service_name: String,
    /// Limits it to the program at this path.
    pub process_name: String,
}

impl Object for Service {
    const TYPE: &str = "illumio-core_service";
    const KIND: &Kind = &kind::SERVICE;

    fn is_built_in(&self) -> bool {
        self.name == "All Services"
    }

    /// The PCE refuses an update that empties `service_ports` or `windows_services`, so a service
    /// that loses both has to be replaced.
    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Session>) -> Result<()> {
        let Some(prior) = prior else { return Ok(()) };
        let is_known =
            plan.known(field!(self.service_ports)) && plan.known(field!(self.windows_services));
        let is_outbound_only = !self.is_inbound() && !self.windows_egress_services.is_empty();
        if is_known && is_outbound_only && prior.is_inbound() {
            let has_ports = !prior.service_ports.is_empty();
            plan.replace(if has_ports {
                field!(self.service_ports)
            } else {
                field!(self.windows_services)
            });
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
    fn validate(&self, check: &mut Check, path: &str, proto: &Protocol) {
        if self.port.is_set() && !proto.has_ports() {
            check.error(path, "`port` needs `proto` 6 (TCP) or 17 (UDP).");
        }
        if !self.icmp_type.is_empty() && !proto.is_icmp() {
            check.error(path, "`icmp_type` needs `proto` 1 (ICMP) or 58 (ICMPv6).");
        }
        if !self.icmp_code.is_empty() && self.icmp_type.is_empty() {
            check.error(path, "`icmp_code` needs `icmp_type`.");
        }
        check_port_range(check, path, &self.port, &self.to_port);
    }
}
