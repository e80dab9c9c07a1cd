//! Verdicts for many pairs of hosts and all ports. Each pair meets only the rules that can concern it.

use std::collections::BTreeSet;
use std::fmt;

use super::statements::Statement;
use super::verdict::judge;
use super::{Endpoint, Estate, Flow, Verdict};
use crate::policy::{IngressService, void};

const TCP: u8 = 6;
const UDP: u8 = 17;
/// Reserved by IANA, and so free to stand for every protocol that no rule names.
const OTHER_PROTOCOLS: u8 = 255;

pub struct Survey<'a> {
    estate: &'a Estate,
    statements: Vec<Statement<'a>>,
    hosts: Vec<Option<Host<'a>>>,
}

struct Host<'a> {
    endpoint: Endpoint<'a>,
    /// The statements that may have it as a consumer, and as a provider.
    roles: [BTreeSet<usize>; 2],
}

/// The protocols and ports at which a verdict can differ from the one before.
pub type Cuts = BTreeSet<(u8, u16)>;

/// Ports of one protocol that the rules treat alike.
#[derive(Clone, Copy)]
pub struct Ports {
    protocol: u8,
    first: u16,
    last: u16,
}

impl<'a> Survey<'a> {
    /// Hosts are then named by their place among `endpoints`.
    pub fn new(estate: &'a Estate, endpoints: impl Iterator<Item = Option<Endpoint<'a>>>) -> Self {
        let statements: Vec<_> = estate.statements().collect();
        let host = |endpoint: Endpoint<'a>| {
            let roles = [false, true].map(|provides| {
                let places = statements
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| estate.may_select(it, provides, &endpoint));
                places.map(|(place, _)| place).collect()
            });
            Host { endpoint, roles }
        };
        let hosts = endpoints.map(|it| it.map(host)).collect();
        Self { estate, statements, hosts }
    }

    /// Empty where no rule concerns the pair.
    pub fn cuts(&self, source: usize, destination: usize) -> Cuts {
        let mut cuts = Cuts::new();
        for statement in self.concerning(source, destination) {
            cuts.insert((TCP, 0));
            statement.services.iter().for_each(|it| self.estate.cut_at_service(it, &mut cuts));
            let [_, providers] = &statement.sides;
            if providers.labels_select_services || !providers.virtual_services.is_empty() {
                self.estate.cut_at_virtual_services(&mut cuts);
            }
        }
        cuts
    }

    /// `None` if either host does not exist.
    pub fn verdict(&self, source: usize, destination: usize, ports: Ports) -> Option<Verdict> {
        let flow = Flow {
            source: self.host(source)?.endpoint.clone(),
            destination: self.host(destination)?.endpoint.clone(),
            protocol: ports.protocol,
            port: ports.first,
        };
        Some(judge(&flow, self.estate.matches_among(self.concerning(source, destination), &flow)))
    }

    /// The href and the name of each rule that selects no host on one of its sides, with the cause.
    pub fn idle_rules(&self) -> Vec<(&'a str, &'a str, &'static str)> {
        let used = |role: fn(&[BTreeSet<usize>; 2]) -> &BTreeSet<usize>| -> BTreeSet<usize> {
            self.hosts.iter().flatten().flat_map(|host| role(&host.roles)).copied().collect()
        };
        let (consumed, provided) = (used(|[it, _]| it), used(|[_, it]| it));
        let idle = self.statements.iter().enumerate().filter_map(|(place, it)| {
            let clashes =
                void::clashes(&it.scoped, it.scopes, |href| Some(self.estate.selection(href)?.0));
            let cause = match () {
                () if clashes.into_iter().all(|clash| clash.is_some()) => {
                    "uses a kind of label that its scope fixes"
                }
                () if !consumed.contains(&place) => "has no consumer among the workloads",
                () if !provided.contains(&place) => "has no provider among the workloads",
                () => return None,
            };
            Some((it.draft.identity.href.as_str(), it.name, cause))
        });
        idle.collect()
    }

    fn host(&self, place: usize) -> Option<&Host<'a>> {
        self.hosts.get(place)?.as_ref()
    }

    fn concerning(
        &self,
        source: usize,
        destination: usize,
    ) -> impl Iterator<Item = &Statement<'a>> {
        let ends = self.host(source).zip(self.host(destination));
        let places =
            ends.into_iter().flat_map(|(from, to)| from.roles[0].intersection(&to.roles[1]));
        places.filter_map(|place| self.statements.get(*place))
    }
}

impl Estate {
    fn cut_at_service(&self, service: &IngressService, cuts: &mut Cuts) {
        cut(&service.proto, &service.port, &service.to_port, cuts);
        if let Some(named) = self.find(&self.objects().services, &service.href) {
            let plain = named.service_ports.iter().map(|it| (&it.proto, &it.detail));
            let windows = named.windows_services.iter().map(|it| (&it.proto, &it.detail));
            plain.chain(windows).for_each(|(proto, it)| cut(proto, &it.port, &it.to_port, cuts));
        }
    }

    fn cut_at_virtual_services(&self, cuts: &mut Cuts) {
        for service in &self.objects().virtual_services {
            service.service_ports.iter().for_each(|it| cut(&it.proto, &it.port, &it.to_port, cuts));
            if let Some(named) = &service.service {
                self.cut_at_service(
                    &IngressService { href: named.href.clone(), ..IngressService::default() },
                    cuts,
                );
            }
        }
        for moved in self.objects().bindings.iter().flat_map(|it| &it.port_overrides) {
            cut("", &moved.port.to_string(), "", cuts);
            cut(
                "",
                &moved.new_port.to_string(),
                &moved.new_to_port.max(moved.new_port).to_string(),
                cuts,
            );
        }
    }
}

/// An empty or negative number stands for any.
fn cut(proto: &str, first: &str, last: &str, cuts: &mut Cuts) {
    for protocol in proto.parse().map_or(vec![TCP, UDP], |it| vec![it]) {
        cuts.insert((protocol, 0));
        if let Ok(first) = first.parse::<u16>() {
            cuts.insert((protocol, first));
            cuts.extend(last.parse().unwrap_or(first).checked_add(1).map(|next| (protocol, next)));
        }
    }
}

impl Ports {
    /// All protocols and ports, in pieces.
    pub fn between(mut cuts: Cuts) -> Vec<Self> {
        cuts.extend([(TCP, 0), (UDP, 0), (OTHER_PROTOCOLS, 0)]);
        let following = cuts.iter().skip(1).map(Some).chain([None]);
        let piece = |(&(protocol, first), next): (_, Option<&(u8, u16)>)| {
            let last =
                next.filter(|it| it.0 == protocol).map_or(u16::MAX, |it| it.1.saturating_sub(1));
            Self { protocol, first, last }
        };
        cuts.iter().zip(following).map(piece).collect()
    }

    /// Some of the `total` pieces that [`Self::between`] gave, in words.
    pub fn describe(pieces: &[Self], total: usize) -> String {
        if pieces.len() == total {
            return "all ports".into();
        }
        let runs = pieces
            .chunk_by(|a, b| a.protocol == b.protocol && a.last.checked_add(1) == Some(b.first));
        let joined = runs
            .filter_map(|run| Some(Self { last: run.last()?.last, ..*run.first()? }.to_string()));
        joined.collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Ports {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let protocol = match self.protocol {
            TCP => "tcp",
            UDP => "udp",
            OTHER_PROTOCOLS => return out.write_str("other protocols"),
            number => return write!(out, "protocol {number}"),
        };
        match (self.first, self.last) {
            (0, u16::MAX) => write!(out, "all {protocol}"),
            (first, last) if first == last => write!(out, "{first}/{protocol}"),
            (first, last) => write!(out, "{first}-{last}/{protocol}"),
        }
    }
}
