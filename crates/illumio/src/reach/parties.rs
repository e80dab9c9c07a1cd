//! Sorts hosts into groups that the policy cannot tell apart, so that a whole estate can be judged.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

use super::matching::holds;
use super::{Endpoint, Estate};
use crate::estate::Workload;
use crate::policy::IpRange;

/// Workloads, or outside addresses, that are alike in each of several versions of an estate.
pub struct Party<'a> {
    pub name: String,
    /// The workloads' names, or the ranges of addresses.
    pub members: Vec<String>,
    /// One member, in each version where it exists.
    pub examples: Vec<Option<Endpoint<'a>>>,
}

impl Party<'_> {
    pub fn is_outside(&self) -> bool {
        self.examples.iter().flatten().all(|it| it.workload.is_none())
    }

    /// Policy has no say between outside addresses, nor within one host.
    pub fn can_call(&self, other: &Self) -> bool {
        let is_one_host = std::ptr::eq(self, other) && self.members.len() == 1;
        !(is_one_host || (self.is_outside() && other.is_outside()))
    }
}

/// All that a rule can ask about a host.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Traits<'a> {
    is_workload: bool,
    labels: BTreeSet<&'a str>,
    mode: Option<String>,
    ip_lists: Vec<&'a str>,
    /// Its name, where a rule or a binding singles it out.
    own_name: Option<String>,
}

pub fn parties<'a>(versions: &[&'a Estate]) -> Vec<Party<'a>> {
    let mut hosts: BTreeMap<&str, Vec<Option<Endpoint>>> = BTreeMap::new();
    for (place, estate) in versions.iter().enumerate() {
        for workload in &estate.objects().workloads {
            let examples =
                hosts.entry(&workload.facts.identity.href).or_insert(vec![None; versions.len()]);
            examples.get_mut(place).into_iter().for_each(|it| *it = Some(workload.into()));
        }
    }
    let workloads = hosts
        .into_values()
        .map(|it| (it.iter().flatten().last().map(Endpoint::name).unwrap_or_default(), it));
    let outside = address_ranges(versions).into_iter().map(|(first, last)| {
        let name = if first == last { first.to_string() } else { format!("{first}-{last}") };
        (name, vec![Some(Endpoint { workload: None, addresses: vec![first] }); versions.len()])
    });

    let singled_out: Vec<_> = versions.iter().map(|estate| estate.singled_out()).collect();
    let mut groups = BTreeMap::new();
    for (member, examples) in workloads.chain(outside) {
        let each = || versions.iter().zip(&singled_out).zip(&examples);
        let traits: Vec<_> = each()
            .map(|((estate, named), end)| Some(estate.traits(end.as_ref()?, named)))
            .collect();
        let name = versions
            .iter()
            .zip(&traits)
            .rev()
            .find_map(|(estate, it)| Some(estate.title(it.as_ref()?)));
        let party = Party { name: name.unwrap_or_default(), members: Vec::new(), examples };
        groups.entry(traits).or_insert(party).members.push(member);
    }
    let mut parties: Vec<_> = groups.into_values().collect();
    parties.sort_by(|a, b| a.name.cmp(&b.name));
    for namesakes in parties.chunk_by_mut(|a, b| a.name == b.name).filter(|it| it.len() > 1) {
        for party in namesakes {
            party.name = format!(
                "{} (like {})",
                party.name,
                party.members.first().map_or("", String::as_str)
            );
        }
    }
    parties
}

impl Estate {
    fn traits<'a>(&'a self, end: &Endpoint<'a>, singled_out: &BTreeSet<&str>) -> Traits<'a> {
        let lists = self.objects().ip_lists.iter();
        let lists = lists.filter(|list| end.addresses.iter().any(|it| holds(&list.ip_ranges, *it)));
        let labels = end.workload.iter().flat_map(|it| &it.placement.labels);
        let is_single = |it: &&Workload| {
            it.placement.labels.is_empty() || singled_out.contains(it.facts.identity.href.as_str())
        };
        Traits {
            is_workload: end.workload.is_some(),
            labels: labels.map(|label| label.href.as_str()).collect(),
            mode: end.mode().map(str::to_owned),
            ip_lists: lists.map(|list| list.name.as_str()).collect(),
            own_name: end.workload.filter(is_single).map(|_| end.name()),
        }
    }

    fn title(&self, traits: &Traits) -> String {
        if let Some(name) = &traits.own_name {
            return name.clone();
        }
        if !traits.is_workload {
            // The built-in list of all addresses says nothing about one of them.
            let lists: Vec<_> =
                traits.ip_lists.iter().copied().filter(|it| !it.starts_with("Any (")).collect();
            return if lists.is_empty() {
                "any other address".into()
            } else {
                format!("addresses in {}", lists.join(", "))
            };
        }
        let labels = self
            .objects()
            .labels
            .iter()
            .filter(|it| traits.labels.contains(it.identity.href.as_str()));
        let pairs: BTreeSet<_> = labels.map(|it| format!("{}={}", it.key, it.value)).collect();
        Vec::from_iter(pairs).join(" ")
    }

    /// The hrefs of workloads that are told apart by more than their labels.
    fn singled_out(&self) -> BTreeSet<&str> {
        let objects = self.objects();
        let mut hrefs: BTreeSet<_> = objects
            .bindings
            .iter()
            .filter_map(|it| Some(it.workload.as_ref()?.href.as_str()))
            .collect();
        for side in self.statements().flat_map(|statement| statement.sides) {
            if side.uses_subnets {
                return objects
                    .workloads
                    .iter()
                    .map(|it| it.facts.identity.href.as_str())
                    .collect();
            }
            hrefs.extend(
                side.targets.iter().filter_map(|(it, _)| Some(it.workload.as_ref()?.href.as_str())),
            );
        }
        hrefs
    }
}

/// Cuts both address families wherever a range of an IP list begins or ends.
fn address_ranges(versions: &[&Estate]) -> Vec<(IpAddr, IpAddr)> {
    let lists = versions.iter().flat_map(|estate| &estate.objects().ip_lists);
    let bounds = lists.flat_map(|list| &list.ip_ranges).filter_map(bounds);
    let mut starts =
        BTreeSet::<IpAddr>::from([Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()]);
    starts.extend(bounds.flat_map(|(first, last)| [Some(first), step(last, 1)]).flatten());
    let ends =
        starts.iter().skip(1).map(|next| step(*next, -1).unwrap_or(Ipv4Addr::BROADCAST.into()));
    starts.iter().copied().zip(ends.chain([Ipv6Addr::from_bits(u128::MAX).into()])).collect()
}

fn bounds(range: &IpRange) -> Option<(IpAddr, IpAddr)> {
    if let Ok(block) = range.from_ip.parse::<IpNet>() {
        return Some((block.network(), block.broadcast()));
    }
    let first = range.from_ip.parse().ok()?;
    Some((first, range.to_ip.parse().unwrap_or(first)))
}

fn step(address: IpAddr, by: i32) -> Option<IpAddr> {
    Some(match address {
        IpAddr::V4(it) => Ipv4Addr::from_bits(it.to_bits().checked_add_signed(by)?).into(),
        IpAddr::V6(it) => Ipv6Addr::from_bits(it.to_bits().checked_add_signed(by.into())?).into(),
    })
}
