use std::collections::BTreeSet;

use palisade_model::{Check, Json, Model, field};

use crate::fields::{
    self, DraftFields, External, FieldOptions, PORTS, check_one_of, check_port_range,
};
use crate::kind::{self, Kind};
use crate::references::{LabelRef, Reference, ServiceRef};
use crate::{Object, Port, Protocol};

/// A labelled service that rules can name apart from the workloads bound to it.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(service, service_ports, labels), inert(name, description))]
#[access(unknown(apply_to, ip_overrides, service_addresses))]
pub struct VirtualService {
    /// The virtual service's name, unique among virtual services.
    #[field(required, short)]
    pub name: String,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// Whether its rules apply to the host, or to a bridge network on the host.
    #[field(required, one_of = &["host_only", "internal_bridge_network"])]
    pub apply_to: String,
    /// The service that it offers, in place of `service_ports`.
    #[field(conflicts = &["service_ports"])]
    pub service: Option<ServiceRef>,
    /// A protocol and the ports that it offers, in place of `service`.
    #[field(set)]
    pub service_ports: Vec<Ports>,
    /// A label by which rules and scopes select it; at most one of each key.
    #[field(set)]
    pub labels: Vec<LabelRef>,
    /// Addresses or CIDR blocks that rules use in place of the bound workloads' own.
    #[field(format = fields::network)]
    pub ip_overrides: BTreeSet<String>,
    /// An address at which it is reached: an `fqdn`, or an `ip` with a `port` or a `network`.
    #[field(set)]
    pub service_addresses: Vec<ServiceAddress>,
    /// The PCE of a supercluster that owns it.
    #[field(computed)]
    pub pce_fqdn: String,
    /// What the API key may do to it, such as `write` or `provision`.
    #[field(computed)]
    pub caps: Vec<String>,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub draft: DraftFields,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(proto, port, to_port))]
pub struct Ports {
    /// 6 for TCP or 17 for UDP.
    #[field(required, numeral, one_of = &["6", "17"])]
    pub proto: Protocol,
    /// The port that it offers, or the first of a range. Unset or -1, it is every port.
    #[field(numeral, range = -1..=65_535)]
    pub port: Port,
    /// The last port of a range that starts at `port`, itself included.
    #[field(numeral, range = PORTS)]
    pub to_port: Port,
}

#[derive(Clone, Debug, Default, Model)]
pub struct ServiceAddress {
    /// The domain name at which it is reached, in place of `ip`.
    #[field(format = palisade_model::format::any_case)]
    pub fqdn: String,
    /// A note on the domain name. It has no effect on access.
    pub description: String,
    /// The IP address at which it is reached. It needs a `port` or a `network`.
    #[field(format = fields::address)]
    pub ip: String,
    /// The port at which it is reached on `ip`.
    #[field(numeral, range = -1..=65_535)]
    pub port: Port,
    /// The PCE's network that `ip` belongs to.
    #[field(set)]
    pub network: Option<Reference>,
}

impl Object for VirtualService {
    const TYPE: &str = "illumio-core_virtual_service";
    const KIND: &Kind = &kind::VIRTUAL_SERVICE;
    const SCHEMA_VERSION: i64 = 2;

    fn validate(&self, check: &mut Check) {
        if self.service.is_none()
            && self.service_ports.is_empty()
            && check.known(field!(self.service_ports))
        {
            check.error(
                field!(self.service),
                "A virtual service needs a `service` block or `service_ports` blocks.",
            );
        }
        for (index, ports) in
            self.service_ports.iter().enumerate().filter(|(_, it)| it.port != it.to_port)
        {
            check_port_range(check, &format!("service_ports.{index}"), &ports.port, &ports.to_port);
        }
        for (index, address) in self.service_addresses.iter().enumerate() {
            let path = format!("service_addresses.{index}");
            check_one_of(
                check,
                &path,
                &[
                    (field!(address.fqdn), !address.fqdn.is_empty()),
                    (field!(address.ip), !address.ip.is_empty()),
                ],
            );
            if !address.ip.is_empty() && !address.port.is_set() && address.network.is_none() {
                check.error(&path, "`ip` needs a `port` or a `network`.");
            }
        }
    }

    /// Version 1 held `network_href` in place of the `network` block.
    fn upgrade(state: &mut Json) {
        let addresses = state.get_mut("service_addresses").and_then(Json::as_array_mut);
        for address in addresses.into_iter().flatten().filter_map(Json::as_object_mut) {
            if let Some(href) =
                address.remove("network_href").filter(|href| !fields::text(href).is_empty())
            {
                address.insert("network".into(), serde_json::json!([{"href": href}]));
            }
        }
    }
}
