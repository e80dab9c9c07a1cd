//! The ways in which a guardrail names hosts, and which hosts each of them matches.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use ipnet::IpNet;
use palisade_access::glob_matches;
use palisade_access::guardrails::{Extent, Membership, Presence, Role, Roster};
use palisade_model::closest;

use super::future;
use crate::access::estate::Item;
use crate::access::hosts::{Host, Hosts, Identity, Party, of_block};
use crate::access::machine::Machine;
use crate::access::{Estate, Rulebook};

#[derive(Clone)]
pub enum Member {
    /// Every workload. When read at its widest, also every address outside them.
    Anyone,
    /// The workloads that have one of these values for each key.
    Labels(BTreeMap<String, BTreeSet<String>>),
    Addresses(RangeInclusive<IpAddr>),
    /// A workload's name, hostname or href, or a domain name. A `*` matches any text.
    Name(String),
}

/// Tells which hosts a guardrail's member matches, in one version of the estate.
pub struct Census<'a> {
    estate: &'a Estate,
    hosts: &'a Hosts,
    /// Indexed by the host's place. `None` for a host that is not a workload in this version.
    workloads: Vec<Option<Workload<'a>>>,
}

/// A workload, with the key and the value of each of its labels.
type Workload<'a> = (&'a Machine, Vec<(&'a str, &'a str)>);

impl Member {
    /// Reads `*`, comma-separated `key=value` labels, an address, a CIDR block, a range, or a name.
    pub fn parse(text: &str) -> Result<Self> {
        let address = |text: &str| text.trim().parse::<IpAddr>().ok();
        if text == "*" {
            return Ok(Self::Anyone);
        }
        if text.contains('=') {
            let mut pairs = Vec::new();
            for label in text.split(',') {
                let pair = label.split_once('=').filter(|(_, value)| !value.contains('='));
                let Some((key, value)) = pair else {
                    anyhow::bail!("write labels as `key=value`, with commas between them");
                };
                pairs.push((key.trim().to_owned(), value.trim().to_owned()));
            }
            return Self::labels(pairs);
        }
        if let Ok(block) = text.parse::<IpNet>() {
            return Ok(Self::Addresses(of_block(block)));
        }
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        if let (Some(first), Some(last)) = (address(first), address(last)) {
            ensure!(
                first <= last && first.is_ipv4() == last.is_ipv4(),
                "a range runs from its lowest address to its highest"
            );
            return Ok(Self::Addresses(first..=last));
        }
        let is_numeric = text.contains('.')
            && text.chars().all(|it| it.is_ascii_digit() || "./-* ".contains(it));
        ensure!(!is_numeric, "write addresses as `10.0.0.7`, `10.0.0.0/8` or `10.0.0.1-10.0.0.9`");
        Ok(Self::Name(text.to_owned()))
    }

    /// A member that matches by labels. Several values of one key are alternatives.
    pub fn labels(pairs: Vec<(String, String)>) -> Result<Self> {
        let mut keys = BTreeMap::<_, BTreeSet<_>>::new();
        for (key, value) in pairs {
            ensure!(!key.is_empty() && !value.is_empty(), "a label has a key and a value");
            ensure!(
                !key.contains('*') && !value.contains('*'),
                "a label cannot have a *; list the values"
            );
            keys.entry(key).or_default().insert(value);
        }
        Ok(Self::Labels(keys))
    }
}

impl<'a> Census<'a> {
    pub fn new(estate: &'a Estate, rules: &'a Rulebook) -> Self {
        let label = |href: &str| match estate.get(href)? {
            Item::Label(label) => Some((label.key.as_str(), label.value.as_str())),
            _ => None,
        };
        let workload = |host: &Host| {
            let machine = host.machine(estate)?;
            Some((machine, machine.labels.iter().filter_map(|it| label(&it.href)).collect()))
        };
        Self {
            estate,
            hosts: &rules.hosts,
            workloads: rules.hosts.all.iter().map(workload).collect(),
        }
    }

    fn of_host(&self, member: &Member, place: usize, extent: Extent) -> Membership {
        let (host, workload) = (&self.hosts.all[place], self.workloads[place].as_ref());
        match member {
            Member::Anyone => Membership::of(extent == Extent::Widest || workload.is_some()),
            Member::Labels(keys) => {
                let Some((_, labels)) = workload else { return Membership::Out };
                let has_one_of = |(key, values): (&String, &BTreeSet<String>)| {
                    labels.iter().any(|(own_key, value)| own_key == key && values.contains(*value))
                };
                Membership::of(keys.iter().all(has_one_of))
            }
            Member::Addresses(range) => among_addresses(host, range, extent),
            Member::Name(_) if future::is_future(host) => Membership::Out,
            Member::Name(glob) => Membership::of(match workload {
                Some((machine, _)) => machine.names().any(|name| glob_matches(glob, name)),
                None => is_named_domain(host, &glob.to_lowercase(), extent),
            }),
        }
    }
}

/// At the widest extent, a host such as `*.example.com` also counts for a name that it covers.
fn is_named_domain(host: &Host, glob: &str, extent: Extent) -> bool {
    let covers_the_name =
        extent == Extent::Widest && glob.contains('.') && glob_matches(&host.name, glob);
    host.identity == Identity::Domain && (glob_matches(glob, &host.name) || covers_the_name)
}

impl Roster for Census<'_> {
    type Party = Party;
    type Member = Member;

    fn membership(&self, member: &Member, party: &Party, _: Role, extent: Extent) -> Membership {
        self.of_host(member, party.place, extent)
    }

    fn presence(&self, member: &Member) -> Presence {
        let mut existing =
            (0..self.workloads.len()).filter(|it| !future::is_future(&self.hosts.all[*it]));
        let is_member = |place: usize| {
            self.workloads[place].is_some()
                && self.of_host(member, place, Extent::Widest) == Membership::In
        };
        let mut domains =
            self.estate.ip_lists().flat_map(|it| &it.fqdns).map(|it| it.fqdn.to_lowercase());
        match member {
            Member::Anyone | Member::Addresses(_) => Presence::Present,
            _ if existing.any(is_member) => Presence::Present,
            Member::Name(glob)
                if domains.any(|it| glob_matches(glob, &it) || glob_matches(&it, glob)) =>
            {
                Presence::Present
            }
            Member::Name(name) => {
                let real =
                    self.estate.workloads.values().filter(|it| !future::is_made_up(&it.href));
                Presence::Absent(closest(name, real.flat_map(|it| it.names())).map(String::from))
            }
            Member::Labels(keys) => {
                let real = self.estate.all().filter(|(href, _)| !future::is_made_up(href));
                let known: Vec<_> =
                    real.filter_map(|(href, _)| self.estate.label_text(href)).collect();
                let named = keys
                    .iter()
                    .flat_map(|(key, values)| values.iter().map(move |it| format!("{key}={it}")));
                let mut missing = named.filter(|it| !known.contains(it));
                Presence::Absent(missing.find_map(|it| {
                    closest(&it, known.iter().map(String::as_str)).map(String::from)
                }))
            }
        }
    }

    fn can_call(&self, source: &Party, destination: &Party) -> bool {
        self.hosts.is_pair(source, destination)
    }

    fn objects(&self, party: &Party) -> Vec<String> {
        let labels = self.workloads[party.place].iter().flat_map(|(machine, _)| &machine.labels);
        labels.map(|it| it.href.clone()).collect()
    }
}

/// Whether a host lies in a range of addresses. The PCE does not know the addresses of a domain
/// name or a virtual server, so those only may.
fn among_addresses(host: &Host, range: &RangeInclusive<IpAddr>, extent: Extent) -> Membership {
    let is_inside = |address: &IpAddr| range.contains(address);
    let is_everything =
        [Ipv4Addr::UNSPECIFIED, Ipv4Addr::BROADCAST].iter().all(|it| is_inside(&(*it).into()));
    match (&host.identity, extent) {
        (Identity::Domain | Identity::Opaque, _) if is_everything => Membership::In,
        (Identity::Domain | Identity::Opaque, Extent::Widest) => Membership::Perhaps,
        (_, Extent::Widest) => Membership::of(host.addresses.iter().any(is_inside)),
        (_, Extent::Narrowest) => {
            Membership::of(!host.addresses.is_empty() && host.addresses.iter().all(is_inside))
        }
    }
}
