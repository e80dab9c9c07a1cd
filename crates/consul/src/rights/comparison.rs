//! The rights in which one holder differs between two versions of an estate.

use std::collections::BTreeSet;

use palisade_access::{Outcome, Requests};
use palisade_rules::{Access, Label, Resource, Right, Rules};

use super::holding::{Holding, Source};
use super::search::Labels;
use super::{Basis, Decision, Estate, Holder, Login, Party};

type Region = (Resource, Option<Label>);

pub(super) struct Comparison<'a> {
    versions: [&'a Estate; 2],
    holder: &'a Holder,
    holdings: [Option<Holding>; 2],
    /// The anonymous token's holding. It is set only if the plan creates or deletes the holder.
    anonymous: Option<Holding>,
}

impl<'a> Comparison<'a> {
    pub fn of(versions: [&'a Estate; 2], holder: &'a Holder) -> Self {
        let holdings = versions.map(|it| it.holding(holder, ""));
        let comes_or_goes = holdings.iter().any(Option::is_none);
        let anonymous = comes_or_goes
            .then(|| versions[0].holding(&Holder::anonymous(), "").unwrap_or_default());
        Self { versions, holder, holdings, anonymous }
    }

    fn all_holdings(&self) -> impl Iterator<Item = &Holding> {
        self.holdings.iter().flatten().chain(&self.anonymous)
    }

    pub fn changed_rights(&self) -> Vec<Party> {
        let mut rights = Vec::new();
        let [before, after] = self.versions;
        let home = if self.holdings[1].is_some() { after } else { before };
        let datacenters = home.datacenters(self.holder, self.all_holdings());
        for (resource, label) in self.regions() {
            let (name, heading) = self.example(resource, label.as_ref());
            let changes: Vec<_> = datacenters
                .iter()
                .map(|it| (it, self.changed_accesses(resource, &name, it.as_deref())))
                .collect();
            let is_uniform = changes.windows(2).all(|pair| pair[0].1 == pair[1].1);
            for (datacenter, accesses) in changes {
                let place = match datacenter {
                    _ if is_uniform => String::new(),
                    Some(name) => format!(" in {name}"),
                    None => " in other datacenters".into(),
                };
                for group in accesses {
                    let Some(&strongest) = group.last() else { continue };
                    let words: Vec<_> = group.iter().map(|it| it.name()).collect();
                    rights.push(Party::Region {
                        right: Right::new(strongest, resource, &name),
                        datacenter: datacenter.clone(),
                        title: format!("{} {heading}{place}", words.join("/")),
                    });
                }
                if is_uniform {
                    break;
                }
            }
        }
        if self.has_unmodelled_change() {
            rights.push(Party::Unmodelled);
        }
        rights
    }

    fn has_unmodelled_change(&self) -> bool {
        let parts = |version: usize| {
            let holding = self.holdings[version].as_ref();
            holding.map(|it| self.versions[version].unmodelled(it).parts).unwrap_or_default()
        };
        self.holdings[1].is_some()
            && !matches!(self.holder, Holder::Logins(_))
            && parts(0) != parts(1)
    }

    /// The regions of names in which a decision may differ: those of the rules that changed, and
    /// all narrower ones inside them.
    fn regions(&self) -> BTreeSet<Region> {
        let mut regions = BTreeSet::new();
        for (resource, label) in self.touched() {
            let affected = match resource {
                Resource::Scope => &[][..],
                Resource::Service | Resource::Intentions => {
                    &[Resource::Service, Resource::Intentions]
                }
                Resource::Operator => &[Resource::Operator, Resource::Mesh, Resource::Peering],
                _ => &[resource],
            };
            let within = match &label {
                Some(label) if label.is_prefix => self.labels(resource).under(&label.name),
                _ => BTreeSet::new(),
            };
            for &resource in affected {
                regions.insert((resource, label.clone()));
                regions.extend(within.iter().map(|it| (resource, Some((*it).clone()))));
            }
        }
        regions
    }

    /// The labels of the rules that the two versions do not share.
    fn touched(&self) -> BTreeSet<Region> {
        let none = Holding::default();
        let [before, after] = self.holdings.each_ref().map(|it| it.as_ref().unwrap_or(&none));
        if before.expired != after.expired {
            let whole = |it: Resource| (it, it.has_names().then(|| Label::prefix("")));
            return Resource::all().map(whole).collect();
        }
        let no_rules = Rules::default();
        let mut targets = Vec::new();
        for (one, other) in [(before, after), (after, before)] {
            for source in &one.sources {
                let is_twin = |it: &&Source| {
                    (&it.chain.steps, &it.datacenters) == (&source.chain.steps, &source.datacenters)
                };
                let twin = other.sources.iter().find(is_twin).map_or(&no_rules, |it| &it.rules);
                if !std::ptr::eq(twin, source.rules.as_ref()) {
                    targets.extend(source.rules.differing_targets(twin));
                }
            }
        }
        for source in self.anonymous.iter().flat_map(|it| &it.sources) {
            targets.extend(source.rules.iter().map(|(target, _)| target));
        }
        targets.into_iter().map(|it| (it.resource, it.label.clone())).collect()
    }

    fn labels(&self, resource: Resource) -> Labels<'_> {
        Labels::of(self.all_holdings(), resource)
    }

    /// An example name in the region, and the region as a rule would write it, such as
    /// `key_prefix "app/"`.
    fn example(&self, resource: Resource, label: Option<&Label>) -> (String, String) {
        let Some(label) = label else { return (String::new(), resource.noun().into()) };
        let name = if label.is_prefix {
            self.labels(resource).fresh_name(&label.name)
        } else {
            label.name.clone()
        };
        (name, label.after(resource.noun()))
    }

    /// The accesses that change, weakest first. Those that change in the same way are grouped.
    fn changed_accesses(
        &self,
        resource: Resource,
        name: &str,
        datacenter: Option<&str>,
    ) -> Vec<Vec<Access>> {
        let change = |access: &Access| {
            Some((*access, self.change(&Right::new(*access, resource, name), datacenter)?))
        };
        let changes: Vec<_> = resource.accesses().iter().filter_map(change).collect();
        let groups = changes.chunk_by(|a, b| a.1 == b.1);
        groups.map(|group| group.iter().map(|(access, _)| *access).collect()).collect()
    }

    /// Whether the right is allowed before and after. `None` if the change is not worth a line in
    /// the review.
    fn change(&self, right: &Right, datacenter: Option<&str>) -> Option<[Requests; 2]> {
        let decisions = self.decisions(right, datacenter);
        let sets = sets_of(&decisions);
        if sets[0] == sets[1] || self.is_given_to_anyone(&decisions, right, datacenter) {
            return None;
        }
        // A change in the unknown rules has one line of its own, and not one for each region.
        if self.has_unmodelled_change() && sets[0].as_read() == sets[1].as_read() {
            return None;
        }
        // Reading intentions follows from reading the service, so it needs no line of its own
        // unless a rule names it.
        let is_set_apart =
            |it: &Decision| matches!(&it.basis, Basis::Rule(rule) if !rule.is_implied);
        if (right.access, right.resource) == (Access::Read, Resource::Intentions)
            && !decisions.iter().any(is_set_apart)
        {
            let service = Right { resource: Resource::Service, ..right.clone() };
            if sets_of(&self.decisions(&service, datacenter)) == sets {
                return None;
            }
        }
        if let Holder::Logins(both) = self.holder {
            let shows_it_alone = |login: &Login| {
                let alone = Holder::Login(login.clone());
                self.versions.map(|it| it.decide(&alone, right, datacenter).allowed) == sets
            };
            if both.iter().any(shows_it_alone) {
                return None;
            }
        }
        Some(sets)
    }

    /// Whether the default policy gives this right to anyone. A holder that is created or deleted
    /// neither gains nor loses such a right.
    fn is_given_to_anyone(
        &self,
        decisions: &[Decision; 2],
        right: &Right,
        datacenter: Option<&str>,
    ) -> bool {
        let Some(anonymous) = &self.anonymous else { return false };
        if !decisions.iter().any(|it| matches!(it.basis, Basis::DefaultPolicy(_))) {
            return false;
        }
        let anyones =
            self.versions[0].decide_on(&Holder::anonymous(), Some(anonymous), right, datacenter);
        matches!(anyones.basis, Basis::DefaultPolicy(_)) || anyones.outcome() == Outcome::Allowed
    }

    fn decisions(&self, right: &Right, datacenter: Option<&str>) -> [Decision; 2] {
        [0, 1].map(|version| {
            let (estate, holding) = (self.versions[version], self.holdings[version].as_ref());
            estate.decide_reusing(self.holder, holding, right, datacenter)
        })
    }
}

fn sets_of(decisions: &[Decision; 2]) -> [Requests; 2] {
    decisions.each_ref().map(|it| it.allowed.clone())
}
