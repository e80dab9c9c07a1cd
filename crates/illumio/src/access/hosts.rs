//! Every party that rules can name, gathered from all the versions of an estate that are compared.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;
use std::sync::Arc;

use ipnet::IpNet;

use super::Estate;
use super::estate::Item;
use super::machine::Machine;
use crate::policy::{IpList, IpRange};

/// A host, identified by its index in [`Hosts::all`].
#[derive(Clone)]
pub struct Party {
    pub(super) place: usize,
    name: Arc<str>,
}

pub(super) struct Host {
    pub name: Arc<str>,
    pub identity: Identity,
    /// In a version without its workload, the host is just these addresses. A range of addresses is
    /// represented by its first.
    pub addresses: Vec<IpAddr>,
    /// A workload's labels, or the names of the IP lists that hold a range. They come from the last
    /// version that has any.
    pub tags: BTreeSet<String>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Identity {
    /// A workload, by its href.
    Workload(String),
    /// A range of addresses that no rule divides.
    Addresses,
    /// The one address that a question names, to which a domain name may or may not resolve.
    Address,
    /// A domain name of an IP list, which may have wildcards.
    Domain,
    /// A party whose hosts are not known, such as a virtual server. It is treated as being in full
    /// enforcement, so that every rule for it makes a difference.
    Opaque,
}

pub(super) struct Hosts {
    pub all: Vec<Host>,
    /// Each address with the place of its host, sorted by address.
    by_address: Vec<(IpAddr, usize)>,
}

impl Hosts {
    /// The hosts of all `versions`, followed by those that a question names (`asked`).
    pub fn of(versions: &[&Estate], asked: Vec<Host>) -> Self {
        let mut all = workloads(versions);
        for (first, last) in address_ranges(versions) {
            let name = if first == last { first.to_string() } else { format!("{first}-{last}") };
            all.push(Host::new(&name, Identity::Addresses, vec![first]));
        }
        let (mut domains, mut opaque) = (BTreeSet::new(), BTreeSet::new());
        for estate in versions {
            domains.extend(
                estate.ip_lists().flat_map(|it| &it.fqdns).map(|it| it.fqdn.to_lowercase()),
            );
            opaque.extend(
                estate
                    .statements()
                    .flat_map(|it| [it.consumers.opaque, it.providers.opaque])
                    .flatten(),
            );
            opaque.extend(estate.services_with_own_hosts().map(opaque_name));
        }
        all.extend(domains.iter().map(|it| Host::new(it, Identity::Domain, Vec::new())));
        all.extend(opaque.iter().map(|it| Host::new(it, Identity::Opaque, Vec::new())));
        all.extend(asked);

        let addresses = all
            .iter()
            .enumerate()
            .flat_map(|(place, host)| host.addresses.iter().map(move |it| (*it, place)));
        let mut by_address: Vec<_> = addresses.collect();
        by_address.sort();
        let mut hosts = Self { all, by_address };
        hosts.tag_with_lists(versions);
        hosts
    }

    pub fn party(&self, place: usize) -> Party {
        Party { place, name: self.all[place].name.clone() }
    }

    /// Whether policy applies between the two. It does not within one host, or between outside
    /// addresses.
    pub fn is_pair(&self, source: &Party, destination: &Party) -> bool {
        let (from, to) = (&self.all[source.place], &self.all[destination.place]);
        let is_one_host = source.place == destination.place
            || (matches!(from.identity, Identity::Workload(_)) && from.identity == to.identity);
        !(is_one_host || (from.is_outside() && to.is_outside()))
    }

    /// The known addresses in `range`, each with the place of its host.
    pub fn within(&self, range: &RangeInclusive<IpAddr>) -> impl Iterator<Item = (IpAddr, usize)> {
        let first = self.by_address.partition_point(|(address, _)| address < range.start());
        self.by_address
            .iter()
            .skip(first)
            .take_while(|(address, _)| address <= range.end())
            .copied()
    }

    /// The hosts that have an address in the list.
    pub fn listed_in(&self, list: &IpList) -> BTreeSet<usize> {
        let addresses = |is_excluded: bool| -> BTreeSet<_> {
            let ranges =
                list.ip_ranges.iter().filter(|it| it.exclusion == is_excluded).filter_map(bounds);
            ranges.flat_map(|range| self.within(&range).collect::<Vec<_>>()).collect()
        };
        addresses(false).difference(&addresses(true)).map(|(_, place)| *place).collect()
    }

    fn tag_with_lists(&mut self, versions: &[&Estate]) {
        for estate in versions {
            let mut names = BTreeMap::<_, BTreeSet<_>>::new();
            // Skip the built-in list of all addresses, whose name would tell the reader nothing.
            for list in estate.ip_lists().filter(|it| !crate::Object::is_built_in(*it)) {
                for place in self.listed_in(list) {
                    names.entry(place).or_default().insert(list.name.clone());
                }
            }
            for (place, names) in names {
                if self.all[place].identity == Identity::Addresses {
                    self.all[place].tags = names;
                }
            }
        }
    }
}

impl Host {
    pub fn new(name: &str, identity: Identity, addresses: Vec<IpAddr>) -> Self {
        Self { name: name.into(), identity, addresses, tags: BTreeSet::new() }
    }

    /// The host's workload in this version, provided that it has the host's addresses there.
    pub fn machine<'a>(&self, estate: &'a Estate) -> Option<&'a Machine> {
        let Identity::Workload(href) = &self.identity else { return None };
        let machine = estate.workloads.get(href)?;
        let has_addresses =
            self.addresses.first().is_none_or(|first| machine.addresses().any(|it| it == *first));
        if has_addresses { Some(machine) } else { None }
    }

    /// Its labels as `key=value`. An outside host has none: its tags name IP lists.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        let labels = if self.is_outside() { None } else { Some(&self.tags) };
        labels.into_iter().flatten().map(String::as_str)
    }

    pub fn is_outside(&self) -> bool {
        matches!(self.identity, Identity::Addresses | Identity::Address | Identity::Domain)
    }
}

impl Estate {
    pub(super) fn ip_lists(&self) -> impl Iterator<Item = &IpList> {
        self.all().filter_map(|(_, item)| {
            if let Item::IpList(list) = item { Some(list.as_ref()) } else { None }
        })
    }

    /// The virtual services that have addresses or containers besides their bound workloads.
    fn services_with_own_hosts(&self) -> impl Iterator<Item = &str> {
        self.all().filter_map(|(href, item)| match item {
            Item::VirtualService(it)
                if !it.ip_overrides.is_empty() || !it.service_addresses.is_empty() =>
            {
                Some(href)
            }
            Item::Binding(it) if it.container_workload.is_some() => {
                Some(it.virtual_service.as_ref()?.href.as_str())
            }
            _ => None,
        })
    }
}

/// The name of the host that stands for a virtual service's own addresses and containers.
pub(super) fn opaque_name(service: &str) -> String {
    format!("the addresses and containers of {}", super::estate::draft_key(service))
}

/// One host for each workload. If its addresses differ between the versions, it is split into up to
/// three: the addresses that stay, the old ones and the new ones.
fn workloads(versions: &[&Estate]) -> Vec<Host> {
    let mut machines = BTreeMap::<&str, Vec<(&Estate, &Machine)>>::new();
    for estate in versions {
        for (href, machine) in &estate.workloads {
            machines.entry(href).or_default().push((estate, machine));
        }
    }
    let mut namesakes = BTreeMap::<_, usize>::new();
    for (_, machine) in machines.values().filter_map(|it| it.last()) {
        *namesakes.entry(machine.title()).or_default() += 1;
    }
    let mut hosts = Vec::new();
    for (href, copies) in &machines {
        let Some((estate, last)) = copies.last() else { continue };
        let is_ambiguous = namesakes.get(last.title()).is_some_and(|count| *count > 1);
        let name = if is_ambiguous {
            format!("{} [{href}]", last.title())
        } else {
            last.title().to_owned()
        };
        // Group the addresses by which versions have them.
        let mut by_presence = BTreeMap::<Vec<bool>, Vec<IpAddr>>::new();
        for address in copies.iter().flat_map(|(_, it)| it.addresses()).collect::<BTreeSet<_>>() {
            let presence = copies.iter().map(|(_, it)| it.addresses().any(|it| it == address));
            by_presence.entry(presence.collect()).or_default().push(address);
        }
        if by_presence.is_empty() {
            by_presence.insert(Vec::new(), Vec::new());
        }
        for (presence, addresses) in by_presence {
            let name = match addresses.first() {
                Some(first) if presence.contains(&false) => format!("{name} at {first}"),
                _ => name.clone(),
            };
            let tags = last.labels.iter().filter_map(|it| estate.label_text(&it.href)).collect();
            hosts.push(Host {
                tags,
                ..Host::new(&name, Identity::Workload((*href).to_owned()), addresses)
            });
        }
    }
    hosts.sort_by(|a, b| a.name.cmp(&b.name));
    hosts
}

/// Splits all IPv4 and IPv6 addresses into ranges, at every bound of an IP list. The workloads'
/// subnets are bounds too, if any rule uses subnets.
fn address_ranges(versions: &[&Estate]) -> Vec<(IpAddr, IpAddr)> {
    let mut starts =
        BTreeSet::<IpAddr>::from([Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()]);
    for estate in versions {
        let mut ranges: Vec<_> =
            estate.ip_lists().flat_map(|it| &it.ip_ranges).filter_map(bounds).collect();
        if estate.statements().any(|it| it.consumers.uses_subnets || it.providers.uses_subnets) {
            ranges.extend(estate.workloads.values().flat_map(|it| it.subnets()).map(of_block));
        }
        for range in ranges {
            starts.insert(*range.start());
            starts.extend(step(*range.end(), 1));
        }
    }
    // The first IPv6 address has none before it, so the range before it ends with IPv4.
    let ends =
        starts.iter().skip(1).map(|next| step(*next, -1).unwrap_or(Ipv4Addr::BROADCAST.into()));
    starts.iter().copied().zip(ends.chain([Ipv6Addr::from_bits(u128::MAX).into()])).collect()
}

pub(super) fn of_block(block: IpNet) -> RangeInclusive<IpAddr> {
    block.network()..=block.broadcast()
}

fn bounds(range: &IpRange) -> Option<RangeInclusive<IpAddr>> {
    let first = match range.from_ip.parse::<IpNet>() {
        Ok(block) => of_block(block),
        Err(_) => {
            let address: IpAddr = range.from_ip.parse().ok()?;
            address..=address
        }
    };
    Some(*first.start()..=range.to_ip.parse().unwrap_or(*first.end()))
}

fn step(address: IpAddr, by: i32) -> Option<IpAddr> {
    Some(match address {
        IpAddr::V4(it) => Ipv4Addr::from_bits(it.to_bits().checked_add_signed(by)?).into(),
        IpAddr::V6(it) => Ipv6Addr::from_bits(it.to_bits().checked_add_signed(by.into())?).into(),
    })
}

impl fmt::Display for Party {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)
    }
}
