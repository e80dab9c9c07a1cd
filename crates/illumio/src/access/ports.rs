//! Services as sets of connections.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use palisade_access::{Dimension, Example, Requests, Sample, Value};

use super::Estate;
use super::estate::Item;
use crate::estate::Binding;
use crate::policy::{IngressService, NetworkType, PortDetail, VirtualService};
use crate::{Port, Protocol};

const ICMP: u8 = Protocol::ICMP;
const TCP: u8 = Protocol::TCP;
const UDP: u8 = Protocol::UDP;
const ICMPV6: u8 = Protocol::ICMPV6;
const LAST: u32 = 0xFF_FFFF;

/// A connection as one 24-bit number. The high byte is the protocol. The other two are the port or,
/// for ICMP, the type and the code.
pub(super) static PORT: LazyLock<Dimension> = LazyLock::new(|| Dimension::number("port", LAST));
pub(super) static OFF_NETWORK: LazyLock<Dimension> =
    LazyLock::new(|| Dimension::flag("the host is off the corporate network"));

/// The connections that a question asks about. A part that is `None` matches anything.
#[derive(Clone, Copy)]
pub struct Flow {
    /// The IANA protocol number.
    pub protocol: u8,
    pub port: Option<u16>,
    pub icmp_type: Option<u8>,
    pub icmp_code: Option<u8>,
    pub network: Network,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Network {
    Corporate,
    NonCorporate,
}

impl Flow {
    pub fn has_ports(&self) -> bool {
        [TCP, UDP].contains(&self.protocol)
    }

    pub fn is_icmp(&self) -> bool {
        [ICMP, ICMPV6].contains(&self.protocol)
    }

    pub(super) fn requests(&self) -> Requests {
        let low = match self.port {
            Some(port) if self.has_ports() => port..=port,
            _ if self.is_icmp() => icmp(self.icmp_type, self.icmp_code),
            _ => 0..=u16::MAX,
        };
        of_protocol(self.protocol, &low).and(&self.network.requests())
    }

    pub(super) fn describe(&self) -> String {
        let protocol = match self.protocol {
            TCP => "TCP".to_owned(),
            UDP => "UDP".to_owned(),
            number => format!("protocol {number}"),
        };
        let detail = match (self.port, self.icmp_type) {
            (Some(port), _) if self.has_ports() => format!(" {port}"),
            (_, Some(icmp_type)) => format!(" type {icmp_type}"),
            _ => String::new(),
        };
        let network =
            if self.network == Network::Corporate { "" } else { " off the corporate network" };
        format!("{protocol}{detail}{network}")
    }
}

impl Network {
    pub fn requests(self) -> Requests {
        if self == Self::Corporate {
            OFF_NETWORK.raised().complement()
        } else {
            OFF_NETWORK.raised()
        }
    }
}

/// Reads a protocol's name or number. The error tells the user what to write.
pub fn parse_protocol(text: &str) -> Result<u8, &'static str> {
    match text.to_lowercase().as_str() {
        "icmp" => Ok(ICMP),
        "tcp" => Ok(TCP),
        "udp" => Ok(UDP),
        "icmpv6" => Ok(ICMPV6),
        number => {
            number.parse().map_err(|_| "give tcp, udp, icmp, icmpv6, or a number from 0 to 255")
        }
    }
}

/// The connections by these protocols on these ports. An empty list stands for all.
pub fn connections(
    protocols: &[u8],
    ports: &[RangeInclusive<u16>],
) -> Result<Requests, &'static str> {
    if !ports.is_empty() && !protocols.iter().all(|it| [TCP, UDP].contains(it)) {
        return Err("give ports only with tcp or udp");
    }
    let ports = if ports.is_empty() { &[0..=u16::MAX] } else { ports };
    let each =
        protocols.iter().flat_map(|protocol| ports.iter().map(|it| of_protocol(*protocol, it)));
    Ok(Requests::union_of(each).or(&Requests::when(protocols.is_empty())))
}

/// The connections that make the best examples, best first.
pub(super) fn ordinary() -> Vec<Requests> {
    [TCP, UDP].map(|it| of_protocol(it, &(1..=u16::MAX))).into()
}

/// The connections on the networks that a rule's `network_type` names.
pub(super) fn on_networks(network_type: &NetworkType) -> Requests {
    match network_type {
        corporate if corporate.is_corporate() => Network::Corporate.requests(),
        NetworkType::NonCorporate => Network::NonCorporate.requests(),
        NetworkType::All => Requests::all(),
        other => Requests::doubt(format!("the connection is on a network of the type {other}")),
    }
}

/// The connections that meet a condition which ports do not show, such as "the user is in the group
/// x".
pub(super) fn only_if(condition: impl Into<String>) -> Requests {
    Dimension::flag(condition).raised()
}

impl Estate {
    pub(super) fn covered_by(&self, services: &[IngressService]) -> Requests {
        Requests::union_of(services.iter().map(|it| match it.href.as_str() {
            "" => span(&it.proto, &it.port, &it.to_port),
            href => self.named_service(href),
        }))
    }

    /// The ports on which a virtual service is offered. A binding may replace some of them with
    /// others.
    pub(super) fn offered_by(
        &self,
        service: &VirtualService,
        binding: Option<&Binding>,
    ) -> Requests {
        let own = match &service.service {
            Some(named) => self.named_service(&named.href),
            None => Requests::union_of(
                service.service_ports.iter().map(|it| span(&it.proto, &it.port, &it.to_port)),
            ),
        };
        let (mut replaced, mut moved) = (Vec::new(), Vec::new());
        for change in binding.iter().flat_map(|it| &it.port_overrides) {
            let port = |number: i64| u16::try_from(number).unwrap_or(u16::MAX);
            let new_ports = port(change.new_port)..=port(change.new_to_port.max(change.new_port));
            for protocol in
                [TCP, UDP].into_iter().filter(|it| [0, i64::from(*it)].contains(&change.proto))
            {
                let old = port(change.port);
                let (old_ports, is_offered) = match old {
                    0 => (0..=u16::MAX, Ok(Requests::all())),
                    _ => (old..=old, own.given(&PORT, &Value::Number(number(protocol, old)))),
                };
                replaced.push(of_protocol(protocol, &old_ports));
                moved.push(
                    of_protocol(protocol, &new_ports)
                        .and(&is_offered.unwrap_or_else(|_| Requests::all())),
                );
            }
        }
        own.without(&Requests::union_of(replaced)).or(&Requests::union_of(moved))
    }

    fn named_service(&self, href: &str) -> Requests {
        let Some(Item::Service(service)) = self.get(href) else { return Requests::none() };
        let plain = service.service_ports.iter().map(|it| detailed(&it.proto, &it.detail));
        let windows = service.windows_services.iter().map(|it| {
            let names = [
                ("process", &it.program.process_name),
                ("Windows service", &it.program.service_name),
            ];
            let set = names.into_iter().filter(|(_, name)| !name.is_empty());
            let conditions =
                set.map(|(kind, name)| only_if(format!("the {kind} that listens is {name}")));
            detailed(&it.proto, &it.detail).and(&Requests::intersection_of(conditions))
        });
        Requests::union_of(plain.chain(windows))
    }
}

fn detailed(proto: &Protocol, detail: &PortDetail) -> Requests {
    match proto.number() {
        Some(protocol @ (ICMP | ICMPV6)) => of_protocol(
            protocol,
            &icmp(detail.icmp_type.parse().ok(), detail.icmp_code.parse().ok()),
        ),
        _ => span(proto, &detail.port, &detail.to_port),
    }
}

/// The connections of a protocol on a range of ports. An empty or negative number stands for any.
fn span(proto: &Protocol, first: &Port, last: &Port) -> Requests {
    let ports = first.number().map(|first| first..=last.number().unwrap_or(first).max(first));
    match (proto.number(), ports) {
        (Some(protocol @ (TCP | UDP)), Some(ports)) => of_protocol(protocol, &ports),
        (Some(protocol), _) => of_protocol(protocol, &(0..=u16::MAX)),
        (None, Some(ports)) => of_protocol(TCP, &ports).or(&of_protocol(UDP, &ports)),
        (None, None) => Requests::all(),
    }
}

fn icmp(icmp_type: Option<u8>, code: Option<u8>) -> RangeInclusive<u16> {
    let Some(icmp_type) = icmp_type else { return 0..=u16::MAX };
    let with = |code| u16::from_be_bytes([icmp_type, code]);
    with(code.unwrap_or(0))..=with(code.unwrap_or(u8::MAX))
}

fn number(protocol: u8, low: u16) -> u32 {
    u32::from(protocol) << 16 | u32::from(low)
}

fn parts(number: u32) -> (u8, u16) {
    let [_, protocol, high, low] = number.to_be_bytes();
    (protocol, u16::from_be_bytes([high, low]))
}

fn of_protocol(protocol: u8, low: &RangeInclusive<u16>) -> Requests {
    PORT.within(number(protocol, *low.start())..=number(protocol, *low.end()))
}

/// Describes ranges of [`PORT`], which must be in ascending order, in words such as `80-90/tcp`.
pub(super) fn describe(ranges: &[RangeInclusive<u32>]) -> String {
    let (mut words, mut whole_protocols) = (Vec::new(), Vec::new());
    for run in ranges.chunk_by(|a, b| a.end() + 1 == *b.start()) {
        let (Some(first), Some(last)) = (run.first(), run.last()) else { continue };
        if (*first.start(), *last.end()) == (0, LAST) {
            return "all ports".into();
        }
        let (start, end) = (parts(*first.start()), parts(*last.end()));
        for protocol in start.0..=end.0 {
            let from = if protocol == start.0 { start.1 } else { 0 };
            let to = if protocol == end.0 { end.1 } else { u16::MAX };
            if (from, to) == (0, u16::MAX) && ![TCP, UDP].contains(&protocol) {
                whole_protocols.push(protocol);
            } else {
                words.push(describe_one(protocol, from, to));
            }
        }
    }
    if whole_protocols.len() > 100 {
        words.push("other protocols".into());
    } else {
        words.extend(whole_protocols.into_iter().map(|it| format!("all {}", protocol_name(it))));
    }
    words.join(", ")
}

fn describe_one(protocol: u8, first: u16, last: u16) -> String {
    let name = protocol_name(protocol);
    let is_icmp = [ICMP, ICMPV6].contains(&protocol);
    match (first.to_be_bytes(), last.to_be_bytes()) {
        ([0, 0], [u8::MAX, u8::MAX]) => format!("all {name}"),
        ([from, 0], [to, u8::MAX]) if is_icmp && from == to => format!("{name} type {from}"),
        ([from, 0], [to, u8::MAX]) if is_icmp => format!("{name} types {from}-{to}"),
        ([from, code], _) if is_icmp && first == last => format!("{name} type {from} code {code}"),
        ([from, first], [to, last]) if is_icmp => {
            format!("{name} type {from} code {first} to type {to} code {last}")
        }
        _ if first == last => format!("{first}/{name}"),
        _ => format!("{first}-{last}/{name}"),
    }
}

fn protocol_name(protocol: u8) -> String {
    match protocol {
        TCP => "tcp".into(),
        UDP => "udp".into(),
        ICMP => "icmp".into(),
        ICMPV6 => "icmpv6".into(),
        number => format!("protocol {number}"),
    }
}

/// The value in a range that makes the best example: a TCP port other than 0, if it has one.
pub(super) fn plainest(range: &RangeInclusive<u32>) -> u32 {
    let preferred = [number(TCP, 1), number(UDP, 1)];
    preferred.into_iter().find(|it| range.contains(it)).unwrap_or(*range.start())
}

pub(super) fn sample(example: &Example) -> Sample {
    let (protocol, low) = match example.get(&PORT) {
        Some(Value::Number(number)) => parts(*number),
        _ => (TCP, 1),
    };
    let mut request = BTreeMap::from([("protocol".to_owned(), protocol.to_string())]);
    let mut text = match protocol {
        TCP | UDP | ICMP | ICMPV6 => describe_one(protocol, low, low),
        _ => protocol_name(protocol),
    };
    if [TCP, UDP].contains(&protocol) {
        request.insert("port".into(), low.to_string());
    } else if [ICMP, ICMPV6].contains(&protocol) {
        let [icmp_type, code] = low.to_be_bytes().map(|it| it.to_string());
        request.extend([("icmp_type".into(), icmp_type), ("icmp_code".into(), code)]);
    }
    let raised = example.values().filter(|(_, value)| **value == Value::Flag(true));
    let conditions = raised.map(|(it, _)| it.name()).collect::<Vec<_>>().join(" and ");
    if !conditions.is_empty() {
        text += &format!(", when {conditions}");
        request.insert("when".into(), conditions);
    }
    Sample { text, request }
}
