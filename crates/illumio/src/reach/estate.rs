//! One version of the policy, with the workloads that it applies to.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use anyhow::{Result, bail};

use crate::estate::{Binding, Workload};
use crate::fields::items;
use crate::object::members;
use crate::policy::{
    Boundary, DenyRule, IpList, Label, LabelGroup, Rule, RuleSet, Service, VirtualService,
};
use crate::{Client, Object, href, kind, list};

#[derive(Clone, Default)]
pub struct Objects {
    pub labels: Vec<Label>,
    pub label_groups: Vec<LabelGroup>,
    pub ip_lists: Vec<IpList>,
    pub services: Vec<Service>,
    pub virtual_services: Vec<VirtualService>,
    pub bindings: Vec<Binding>,
    /// With and without a VEN.
    pub workloads: Vec<Workload>,
    pub rule_sets: Vec<RuleSet>,
    pub rules: Vec<Rule>,
    pub deny_rules: Vec<DenyRule>,
    pub boundaries: Vec<Boundary>,
}

pub struct Estate {
    objects: Objects,
    /// Where each object stands in its list, by its draft href.
    places: BTreeMap<String, usize>,
    /// The key of each label and group, and the labels that it stands for, by its draft href.
    selections: BTreeMap<String, (String, BTreeSet<String>)>,
}

/// One end of a flow.
#[derive(Clone)]
pub struct Endpoint<'a> {
    pub workload: Option<&'a Workload>,
    pub addresses: Vec<IpAddr>,
}

impl<'a> From<&'a Workload> for Endpoint<'a> {
    fn from(workload: &'a Workload) -> Self {
        let addresses =
            workload.host.interfaces.iter().filter_map(|interface| interface.address.parse().ok());
        Self { workload: Some(workload), addresses: addresses.collect() }
    }
}

impl Endpoint<'_> {
    pub fn name(&self) -> String {
        let names = self
            .workload
            .into_iter()
            .flat_map(|it| [&it.placement.name, &it.host.hostname, &it.facts.identity.href]);
        let name = names.into_iter().find(|name| !name.is_empty()).cloned();
        name.or_else(|| self.addresses.first().map(IpAddr::to_string)).unwrap_or_default()
    }

    /// The enforcement mode of its VEN, if it has one at work.
    pub fn mode(&self) -> Option<&str> {
        let has_agent = |it: &&Workload| {
            it.facts.ven.contains_key("href")
                && it.facts.ven.get("status").is_none_or(|it| it != "suspended")
        };
        self.workload.filter(has_agent).map(|workload| workload.placement.enforcement_mode.as_str())
    }
}

impl Estate {
    /// `version` is `draft`, `active` or a version's number.
    pub fn load(pce: &Client, version: &str) -> Result<Self> {
        fn decode<'a, T: Object>(
            answers: impl IntoIterator<Item = &'a palisade_model::Json>,
        ) -> Result<Vec<T>> {
            answers
                .into_iter()
                .filter(|it| it["update_type"] != "delete")
                .map(|it| T::default().absorb(it))
                .collect()
        }
        let rule_sets = members(pce, &kind::RULE_SET, version)?;
        let embedded =
            |key: &'static str| rule_sets.iter().flat_map(move |rule_set| items(&rule_set[key]));
        Ok(Self::new(Objects {
            labels: list(pce, version)?,
            label_groups: list(pce, version)?,
            ip_lists: list(pce, version)?,
            services: list(pce, version)?,
            virtual_services: list(pce, version)?,
            bindings: list(pce, version)?,
            workloads: decode(&members(pce, &kind::WORKLOAD, version)?)?,
            rule_sets: decode(&rule_sets)?,
            rules: decode(embedded("rules"))?,
            deny_rules: decode(embedded("deny_rules"))?,
            boundaries: list(pce, version)?,
        }))
    }

    pub fn new(objects: Objects) -> Self {
        let Objects { label_groups, ip_lists, services, virtual_services, rule_sets, .. } =
            &objects;
        let places = (label_groups.iter().map(|it| &it.draft).enumerate())
            .chain(ip_lists.iter().map(|it| &it.draft).enumerate())
            .chain(services.iter().map(|it| &it.draft).enumerate())
            .chain(virtual_services.iter().map(|it| &it.draft).enumerate())
            .chain(rule_sets.iter().map(|it| &it.draft).enumerate())
            .map(|(place, draft)| (href::draft(&draft.identity.href), place))
            .collect();
        let mut estate = Self { objects, places, selections: BTreeMap::new() };
        let labels = estate.objects.labels.iter().map(|it| {
            (it.identity.href.clone(), (it.key.clone(), [it.identity.href.clone()].into()))
        });
        let groups =
            estate.objects.label_groups.iter().map(|it| {
                (href::draft(&it.draft.identity.href), (it.key.clone(), estate.flatten(it)))
            });
        estate.selections = labels.chain(groups).collect();
        estate
    }

    pub fn objects(&self) -> &Objects {
        &self.objects
    }

    /// A workload by its href, name, hostname or address, or else an address outside the estate.
    pub fn endpoint(&self, text: &str) -> Result<Endpoint<'_>> {
        let address = text.parse::<IpAddr>().ok();
        let names = |it: &Workload| {
            [it.facts.identity.href.clone(), it.placement.name.clone(), it.host.hostname.clone()]
        };
        let is_meant = |it: &&Workload| match address {
            Some(address) => Endpoint::from(*it).addresses.contains(&address),
            None => !text.is_empty() && names(it).iter().any(|name| name == text),
        };
        match (
            self.objects.workloads.iter().filter(is_meant).collect::<Vec<_>>().as_slice(),
            address,
        ) {
            ([workload], None) => Ok(Endpoint::from(*workload)),
            (found @ ([] | [_]), Some(address)) => {
                Ok(Endpoint { workload: found.first().copied(), addresses: vec![address] })
            }
            ([], None) => {
                let known: Vec<_> = self.objects.workloads.iter().flat_map(names).collect();
                let guess = palisade_model::closest(
                    text,
                    known.iter().map(String::as_str).filter(|name| !name.is_empty()),
                );
                let hint =
                    guess.map(|guess| format!("; the nearest is {guess:?}")).unwrap_or_default();
                bail!(
                    "{text:?} is neither an IP address nor the name, hostname or href of a workload{hint}"
                )
            }
            (several, _) => {
                let hrefs: Vec<_> =
                    several.iter().map(|it| it.facts.identity.href.as_str()).collect();
                bail!(
                    "{text:?} is more than one workload; give one of these hrefs: {}",
                    hrefs.join(", ")
                )
            }
        }
    }

    /// The member of one of the estate's own lists that has this href, in any version.
    pub(super) fn find<'a, T>(&self, list: &'a [T], href: &str) -> Option<&'a T> {
        list.get(*self.places.get(&href::draft(href))?)
    }

    pub(super) fn selection(&self, href: &str) -> Option<(&str, &BTreeSet<String>)> {
        self.selections.get(&href::draft(href)).map(|(key, labels)| (key.as_str(), labels))
    }

    fn flatten(&self, group: &LabelGroup) -> BTreeSet<String> {
        let (mut labels, mut seen, mut groups) = (BTreeSet::new(), BTreeSet::new(), vec![group]);
        while let Some(group) = groups.pop() {
            labels.extend(group.labels.iter().map(|label| label.href.clone()));
            let unseen = group.sub_groups.iter().filter(|member| seen.insert(&member.href));
            groups.extend(
                unseen.filter_map(|member| self.find(&self.objects.label_groups, &member.href)),
            );
        }
        labels
    }
}
