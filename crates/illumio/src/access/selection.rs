//! Finds the hosts that one side of a rule selects. Indexes keep the cost below hosts times rules.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use palisade_access::{Requests, glob_matches};

use super::Estate;
use super::estate::{Item, draft_key};
use super::hosts::{Hosts, Identity, of_block, opaque_name};
use super::machine::Machine;
use super::statements::{Members, Side};
use crate::estate::Binding;
use crate::policy::{Fqdn, IpList, VirtualService};

/// Hosts that a side selects in the same way.
pub(super) struct Selected<'a> {
    pub hosts: BTreeSet<usize>,
    /// Which instance of the scope they are in: their labels for the keys that the scope fixes. A
    /// label group in a scope makes one instance for each of its labels, and a rule connects two
    /// hosts only within one instance. `None` where scopes do not apply, as for addresses.
    pub instance: Option<Vec<&'a str>>,
    pub way: Way,
}

/// How a rule selects a host.
#[derive(Clone)]
pub(super) enum Way {
    /// Directly or by its labels, so that the rule reaches its VEN.
    Itself,
    /// By its address only. The rule does not reach the host's VEN.
    Address,
    /// Like [`Way::Address`], but only if a domain name resolves to the address, which `doubt`
    /// states. With `only_for_denies`, allow rules skip it: an allow of addresses already shows on
    /// those addresses.
    Resolution { doubt: Requests, only_for_denies: bool },
    /// Through a virtual service, which offers these ports.
    Service(Requests),
    /// Like [`Way::Itself`], but only if the PCE reads the rule as this doubt states.
    Doubted(Requests),
}

pub(super) struct HostSelector<'a> {
    estate: &'a Estate,
    hosts: &'a Hosts,
    machines: Vec<(usize, &'a Machine)>,
    /// Indexes into `machines`, by a label's href.
    by_label: HashMap<&'a str, Vec<usize>>,
    by_href: HashMap<&'a str, Vec<usize>>,
    bindings: BTreeMap<String, Vec<&'a Binding>>,
    services: Vec<(&'a str, &'a VirtualService)>,
    /// The places of domain names, opaque parties and the addresses that a question names, by name.
    named: BTreeMap<&'a str, usize>,
}

/// What a list of labels requires of a workload, key by key. Labels of one key are alternatives,
/// and every key must be met. To meet an exclusion, a workload needs another label of that key.
pub(super) struct Filter<'a>(pub Vec<KeyFilter<'a>>);

#[derive(Default)]
pub(super) struct KeyFilter<'a> {
    pub key: &'a str,
    /// `None` for any label of the key.
    pub included: Option<BTreeSet<&'a str>>,
    pub excluded: BTreeSet<&'a str>,
}

impl<'a> Filter<'a> {
    /// `None` if a member does not exist.
    pub fn of(estate: &'a Estate, members: &Members<'a>) -> Option<Self> {
        let mut keys = BTreeMap::<_, KeyFilter>::new();
        for &(href, is_excluded) in members {
            let key = estate.key_of(href)?;
            let filter = keys.entry(key).or_insert(KeyFilter { key, ..KeyFilter::default() });
            let labels = if is_excluded {
                &mut filter.excluded
            } else {
                filter.included.get_or_insert_default()
            };
            labels.extend(estate.labels_of(href));
        }
        Some(Self(keys.into_values().collect()))
    }

    /// If `labels` meet the filter, returns those among them that it asks for by name.
    fn instance(&self, estate: &Estate, labels: &[&'a str]) -> Option<Vec<&'a str>> {
        let mut fixed = Vec::new();
        for KeyFilter { key, included, excluded } in &self.0 {
            let own = match included {
                Some(included) => *labels.iter().find(|it| included.contains(**it))?,
                None => *labels.iter().find(|it| estate.key_of(it) == Some(key))?,
            };
            if included.is_some() {
                fixed.push(own);
            }
            if excluded.contains(own) {
                return None;
            }
        }
        Some(fixed)
    }
}

impl<'a> HostSelector<'a> {
    pub fn new(estate: &'a Estate, hosts: &'a Hosts) -> Self {
        let places = || hosts.all.iter().enumerate();
        let machines: Vec<_> =
            places().filter_map(|(place, host)| Some((place, host.machine(estate)?))).collect();
        let (mut by_label, mut by_href) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (number, (_, machine)) in machines.iter().enumerate() {
            by_href.entry(machine.href.as_str()).or_default().push(number);
            for label in &machine.labels {
                by_label.entry(label.href.as_str()).or_default().push(number);
            }
        }
        let (mut bindings, mut services) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for (href, item) in estate.all() {
            match item {
                Item::VirtualService(service) => services.push((href, service.as_ref())),
                Item::Binding(binding) if let Some(service) = &binding.virtual_service => {
                    bindings.entry(draft_key(&service.href)).or_default().push(binding.as_ref());
                }
                _ => {}
            }
        }
        let named = places().filter(|(_, it)| {
            matches!(it.identity, Identity::Domain | Identity::Opaque | Identity::Address)
        });
        let named = named.map(|(place, host)| (&*host.name, place)).collect();
        Self { estate, hosts, machines, by_label, by_href, bindings, services, named }
    }

    /// The hosts that `side` selects within `scope`. Without a scope, every `instance` is `None`.
    pub fn select(&self, side: &Side<'a>, scope: Option<&Members<'a>>) -> Vec<Selected<'a>> {
        let mut selected = Vec::new();
        if let Some(filter) = Filter::of(self.estate, scope.unwrap_or(&Vec::new())) {
            let labels = Filter::of(self.estate, &side.labels).filter(|it| !it.0.is_empty());
            self.select_workloads(side, labels.as_ref(), &filter, &mut selected);
            self.select_services(side, labels.as_ref(), &filter, &mut selected);
        }
        if scope.is_none() {
            for group in &mut selected {
                group.instance = None;
            }
        }
        for href in &side.ip_lists {
            if let Some(Item::IpList(list)) = self.estate.get(href) {
                let names = if side.ignores_domain_names { &[] } else { list.fqdns.as_slice() };
                self.select_addresses(list, names, &mut selected);
            }
        }
        let opaque = side.opaque.iter().filter_map(|name| self.named.get(name.as_str())).copied();
        selected.push(Selected { hosts: opaque.collect(), instance: None, way: Way::Itself });
        if let Some(rule) = side.inverted_by {
            selected = self.inverted(rule, &selected);
        }
        selected.retain(|it| !it.hosts.is_empty());
        selected
    }

    /// Illumio does not document whom `all_ips_except_for_in_…` selects, so every host is in doubt.
    /// The hosts that the side names get a different doubt from the others, so that a review
    /// notices when a host moves from one set to the other.
    fn inverted(&self, rule: &str, named: &[Selected]) -> Vec<Selected<'a>> {
        let named: BTreeSet<_> = named.iter().flat_map(|it| &it.hosts).copied().collect();
        let others = (0..self.hosts.all.len()).filter(|it| !named.contains(it)).collect();
        let doubted = |hosts, whom: &str| {
            let doubt = Requests::doubt(format!("`all_ips_except` in {rule} selects {whom}"));
            Selected { hosts, instance: None, way: Way::Doubted(doubt) }
        };
        vec![doubted(others, "the hosts that it does not name"), doubted(named, "those it names")]
    }

    fn select_workloads(
        &self,
        side: &Side,
        labels: Option<&Filter<'a>>,
        scope: &Filter<'a>,
        selected: &mut Vec<Selected<'a>>,
    ) {
        let of_href = |href: &&str| self.by_href.get(*href).into_iter().flatten().copied();
        let mut numbers: Vec<_> = side.workloads.iter().flat_map(of_href).collect();
        match labels {
            _ if side.labels_skip_workloads => {}
            _ if side.has_all_workloads => numbers.extend(self.candidates(&[scope])),
            Some(labels) => {
                let is_met = |number: &usize| {
                    labels.instance(self.estate, &self.labels_of(*number)).is_some()
                };
                numbers.extend(self.candidates(&[labels, scope]).into_iter().filter(is_met));
            }
            None => {}
        }
        let mut instances = BTreeMap::<_, Vec<_>>::new();
        for number in numbers {
            if let Some(instance) = scope.instance(self.estate, &self.labels_of(number)) {
                instances.entry(instance).or_default().push(self.machines[number]);
            }
        }
        for (instance, machines) in instances {
            let instance = Some(instance);
            if side.uses_subnets {
                let subnets: BTreeSet<_> =
                    machines.iter().flat_map(|(_, it)| it.subnets()).map(|it| it.trunc()).collect();
                let neighbours = subnets
                    .into_iter()
                    .flat_map(|it| self.hosts.within(&of_block(it)).collect::<Vec<_>>());
                selected.push(Selected {
                    hosts: neighbours.map(|(_, place)| place).collect(),
                    instance: instance.clone(),
                    way: Way::Address,
                });
            }
            selected.push(Selected {
                hosts: machines.iter().map(|(place, _)| *place).collect(),
                instance,
                way: Way::Itself,
            });
        }
    }

    fn select_services(
        &self,
        side: &Side,
        labels: Option<&Filter<'a>>,
        scope: &Filter<'a>,
        selected: &mut Vec<Selected<'a>>,
    ) {
        if side.virtual_services.is_empty() && !side.labels_select_services {
            return;
        }
        for (href, service) in &self.services {
            let own: Vec<_> = service.labels.iter().map(|it| it.href.as_str()).collect();
            let by_labels = side.has_all_workloads
                || labels.is_some_and(|it| it.instance(self.estate, &own).is_some());
            let is_selected = side.virtual_services.iter().any(|it| it == href)
                || (side.labels_select_services && by_labels);
            if !is_selected {
                continue;
            }
            let Some(instance) = scope.instance(self.estate, &own) else {
                continue;
            };
            let mut add = |hosts, binding| {
                let way = Way::Service(self.estate.offered_by(service, binding));
                selected.push(Selected { hosts, instance: Some(instance.clone()), way });
            };
            let mut plain: BTreeSet<_> =
                self.named.get(opaque_name(href).as_str()).copied().into_iter().collect();
            for binding in self.bindings.get(*href).into_iter().flatten() {
                let numbers = binding
                    .workload
                    .iter()
                    .filter_map(|it| self.by_href.get(it.href.as_str()))
                    .flatten();
                let hosts = numbers.map(|it| self.machines[*it].0);
                if binding.port_overrides.is_empty() {
                    plain.extend(hosts);
                } else {
                    add(hosts.collect(), Some(*binding));
                }
            }
            add(plain, None);
        }
    }

    /// Selects the hosts at the list's addresses, and those with one of the domain names `names`.
    fn select_addresses(&self, list: &IpList, names: &[Fqdn], selected: &mut Vec<Selected<'a>>) {
        let mut hosts = self.hosts.listed_in(list);
        let holds_all = list.ip_ranges.iter().any(|it| it.from_ip == "0.0.0.0/0")
            && list.ip_ranges.iter().all(|it| !it.exclusion);
        let (mut domains, mut asked) = (BTreeSet::new(), BTreeSet::new());
        for (name, &place) in &self.named {
            match self.hosts.all[place].identity {
                Identity::Domain
                    if holds_all
                        || names.iter().any(|it| glob_matches(&it.fqdn.to_lowercase(), name)) =>
                {
                    hosts.insert(place);
                }
                Identity::Domain if !list.ip_ranges.is_empty() => {
                    domains.insert(place);
                }
                Identity::Address if !names.is_empty() && !hosts.contains(&place) => {
                    asked.insert(place);
                }
                _ => {}
            }
        }
        let ranges: Vec<_> =
            list.ip_ranges.iter().map(|it| (&it.from_ip, &it.to_ip, it.exclusion)).collect();
        let digest = crate::digest::short_digest(&format!("{ranges:?}"), 4);
        let doubt =
            Requests::doubt(format!("the name resolves to an address in {} ({digest})", list.name));
        selected.push(Selected {
            hosts: domains,
            instance: None,
            way: Way::Resolution { doubt, only_for_denies: true },
        });
        let doubt =
            Requests::doubt(format!("a domain name in {} resolves to the address", list.name));
        selected.push(Selected {
            hosts: asked,
            instance: None,
            way: Way::Resolution { doubt, only_for_denies: false },
        });
        selected.push(Selected { hosts, instance: None, way: Way::Address });
    }

    /// The workloads that may meet the filters: those that meet the most selective key, or all if
    /// the filters include no label.
    fn candidates(&self, filters: &[&Filter<'a>]) -> Vec<usize> {
        let carriers = |labels: &BTreeSet<&'a str>| -> Vec<_> {
            labels.iter().filter_map(|it| self.by_label.get(it)).collect()
        };
        let fixed = filters.iter().flat_map(|it| &it.0).filter_map(|it| it.included.as_ref());
        match fixed.map(carriers).min_by_key(|lists| lists.iter().map(|it| it.len()).sum::<usize>())
        {
            Some(lists) => lists.into_iter().flatten().copied().collect(),
            None => (0..self.machines.len()).collect(),
        }
    }

    fn labels_of(&self, number: usize) -> Vec<&'a str> {
        self.machines[number].1.labels.iter().map(|it| it.href.as_str()).collect()
    }
}
