//! What the resources of a plan do to the active policy, once they are provisioned.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use palisade_access::review::{Causes, Change, Written};
use palisade_model::{Attribute, Value};
use palisade_plugin::Resource;

use super::estate::{Item, draft_key, references};
use super::machine::Machine;
use super::rulebook::Void;
use super::selection::Filter;
use super::{Estate, Rulebook};
use crate::estate::{Binding, ManagedWorkload, Workload};
use crate::fields::{HREF, ID, UPDATE_TYPE, field_of};
use crate::policy::{Label, RuleSet};
use crate::provisioning::Revision;
use crate::resource::Provisioning;
use crate::{Href, Object};

/// The changes that a plan makes to policy objects and workloads.
#[derive(Default)]
pub(super) struct Edits {
    /// The new content of each object, by its key in the estate. `None` means that it is deleted.
    items: BTreeMap<String, Option<Arc<Item>>>,
    workloads: BTreeMap<String, Option<Machine>>,
    /// Drafts outside the plan that its provisioning resource will make active as they are.
    provisioned: BTreeSet<String>,
    /// The objects that the plan has a resource for.
    in_plan: BTreeSet<String>,
    /// Drafts that the plan writes without changing access. They are still provisioned.
    pub touched: BTreeSet<String>,
    /// For each resource's address, the objects that it refers to after the plan.
    named: BTreeMap<String, Vec<String>>,
    pub causes: Causes,
    /// The resources that may change access.
    pub addresses: BTreeSet<String>,
    /// The resources in which a reference to a new object had to be guessed.
    pub inferred: BTreeSet<String>,
    pub unknown: Vec<Change>,
}

impl Edits {
    pub fn of(resources: &[Written]) -> Result<Self> {
        let mut edits = Self::default();
        let is_workload = |it: &str| [Workload::TYPE, ManagedWorkload::TYPE].contains(&it);
        for written in resources {
            let type_name = written.resource.type_name.as_str();
            if Item::maker(type_name).is_some() || is_workload(type_name) {
                edits.add(written)?;
            } else if written.resource.is_written() && type_name != Provisioning::NAME {
                edits.unknown.extend(written.lacking_a_model());
            }
        }
        for written in resources.iter().filter(|it| it.resource.type_name == Provisioning::NAME) {
            edits.provision(written)?;
        }
        edits.unknown.extend(changed_kept_hosts(resources)?);
        Ok(edits)
    }

    /// Notes the drafts that a provisioning resource will make active.
    fn provision(&mut self, written: &Written) -> Result<()> {
        let (before, after) = (written.before()?, written.after()?);
        if !written.resource.is_written() || after.is_null() {
            return Ok(());
        }
        let listed = |object: &Value| -> BTreeSet<_> {
            object
                .get(field_of!(Provisioning.objects))
                .items()
                .iter()
                .filter_map(|it| Some(Revision::parse(it.as_str()?)?.to_string()))
                .collect()
        };
        let (old, new) = (listed(&before), listed(&after));
        let revised = old
            .symmetric_difference(&new)
            .filter_map(|it| Some(String::from(Revision::parse(it)?.href)));
        let waiting = before
            .get(field_of!(Provisioning.pending))
            .items()
            .iter()
            .filter_map(Value::as_str)
            .map(draft_key);
        for key in revised.chain(waiting).filter(|it| !self.in_plan.contains(it)) {
            self.causes.entry(key.clone()).or_default().insert(written.resource.address.clone());
            self.addresses.insert(written.resource.address.clone());
            self.provisioned.insert(key);
        }
        Ok(())
    }

    fn add(&mut self, written: &Written) -> Result<()> {
        let Written { resource, schema, .. } = written;
        let (address, old) = (&resource.address, written.before()?);
        let resolved = written.resolved(&[HREF, ID])?;
        let mut new = resolved.object;
        // An earlier apply may have left its draft unprovisioned.
        let is_waiting = !old.get(UPDATE_TYPE).is_zero() && !new.is_null();
        let is_changed =
            resource.is_created() || resource.is_deleted() || schema.changes_modelled(&old, &new);
        let old_key = old.get(HREF).as_str().map(draft_key);
        self.in_plan.extend(old_key.clone());
        let may_change_access = is_waiting || (resource.is_written() && is_changed);
        if !may_change_access {
            // Even a new description makes the draft be provisioned, and with it the rest of its
            // rule set.
            if let Some(key) = old_key
                && resource.is_written()
                && Href::from(key.as_str()).subset_key().is_some()
            {
                self.touched.insert(key);
            }
            return Ok(());
        }
        if resource.type_name == ManagedWorkload::TYPE && resource.is_deleted() {
            if *old.get(field_of!(ManagedWorkload.unpair_on_destroy)) != Value::Bool(false) {
                self.unknown.push(Change::unknown(
                    address,
                    "it unpairs the VEN, which then enforces nothing",
                ));
            }
            return Ok(());
        }
        if !new.is_null() && !schema.has_known_arguments(&new) {
            self.unknown.push(Change::unknown(
                address,
                "it refers to something that is not known until apply",
            ));
            return Ok(());
        }
        let has_iptables =
            |object: &Value| !object.get(field_of!(RuleSet.ip_tables_rules)).is_zero();
        if is_changed && (has_iptables(&old) || has_iptables(&new)) {
            self.unknown.push(Change::unknown(
                address,
                "it holds custom iptables rules, which are not modelled",
            ));
        }
        if resolved.is_inferred {
            self.inferred.insert(address.clone());
        }
        // A label by itself gives no access.
        if resource.type_name != Label::TYPE {
            self.addresses.insert(address.clone());
        }
        let make = Item::maker(&resource.type_name);
        let new_key = match &old_key {
            Some(key) if !resource.is_created() => key.clone(),
            _ => address.clone(),
        };
        for key in old_key.iter().chain([&new_key]) {
            self.causes.entry(key.clone()).or_default().insert(address.clone());
        }
        if let Some(key) = old_key {
            if make.is_some() {
                self.items.insert(key, None);
            } else {
                self.workloads.insert(key, None);
            }
        }
        let bound = [&old, &new].map(bound_service);
        for service in bound.into_iter().flatten() {
            self.causes.entry(draft_key(service)).or_default().insert(address.clone());
        }
        if new.is_null() {
            return Ok(());
        }
        schema.fill_defaults(&mut new);
        new.set(HREF, new_key.as_str().into());
        self.named.insert(address.clone(), references(schema, &new));
        if let Some(make) = make {
            self.items.insert(new_key, Some(Arc::new(make(new))));
        } else {
            let machine = serde_json::from_value(Workload::from_value(new).to_value().to_json());
            self.workloads.insert(
                new_key,
                Some(machine.with_context(|| format!("cannot read the values of {address}"))?),
            );
        }
        Ok(())
    }

    /// The active policy after the plan. The drafts named in `along` are copied from `draft`, as if
    /// they were provisioned with it.
    pub fn apply(&self, active: &Estate, draft: &Estate, along: &BTreeSet<String>) -> Estate {
        let mut after = active.clone();
        for key in self.provisioned.iter().chain(along) {
            after.copy(key, draft);
        }
        for (key, item) in &self.items {
            match item {
                Some(item) => after.items.insert(key.clone(), item.clone()),
                None => after.items.remove(key),
            };
        }
        for (key, machine) in &self.workloads {
            let live = after.workloads.remove(key);
            let Some(mut machine) = machine.clone() else { continue };
            if let Some(live) = live.filter(|it| it.ven.is_some()) {
                (machine.ven, machine.interfaces) = (live.ven.clone(), live.interfaces.clone());
            }
            after.workloads.insert(key.clone(), Arc::new(machine));
        }
        // An object that has never been provisioned becomes active with the first one that refers
        // to it.
        let mut waiting: Vec<_> =
            self.items.keys().chain(&self.provisioned).chain(along).cloned().collect();
        while let Some(key) = waiting.pop() {
            for needed in after.get(&key).map(Item::references).unwrap_or_default() {
                let is_only_a_draft = after.get(&needed).is_none() && draft.get(&needed).is_some();
                if is_only_a_draft && !self.items.contains_key(&needed) {
                    after.copy(&needed, draft);
                    waiting.push(needed);
                }
            }
        }
        after
    }

    /// Other people's drafts that may be provisioned together with the plan's. The PCE provisions a
    /// rule set whole, so these are the pending rules of the rule sets that the plan writes, and
    /// the pending objects that any of that refers to.
    pub fn drafts_in_the_way(&self, after: &Estate, draft: &Estate) -> BTreeSet<String> {
        let own =
            after.closure(self.items.keys().chain(&self.provisioned).chain(&self.touched).cloned());
        let unit = |key: &String| Href::from(key.as_str()).unit();
        let units: BTreeSet<_> = own.iter().map(unit).collect();
        let inside = draft.pending.iter().filter(|it| units.contains(&unit(it))).cloned();
        let mut drafts = draft.closure(inside);
        drafts.retain(|it| {
            draft.pending.contains(it)
                && !self.items.contains_key(it)
                && !self.provisioned.contains(it)
        });
        drafts
    }

    /// The resources that name an object which neither the PCE nor the plan has.
    pub fn dangling(&self, after: &Estate) -> Vec<Change> {
        let is_missing = |key: &&String| {
            after.get(key).is_none() && !after.workloads.contains_key(*key) && key.starts_with('/')
        };
        let change = |(address, named): (&String, &Vec<String>)| {
            let missing = named.iter().find(is_missing)?;
            Some(Change::unknown(
                address,
                format!("it names {missing}, which the PCE did not list"),
            ))
        };
        self.named.iter().filter_map(change).collect()
    }

    /// Makes up a workload for each side of a written rule that selects none yet. Without it the
    /// rule would pass a review, and open its path later, when a host is paired or relabelled.
    pub fn future_workloads(&self, after: &Estate, rules: &Rulebook) -> Vec<Machine> {
        let is_idle = |it: &&super::rulebook::RuleSummary| {
            matches!(it.void, Some(Void::NoConsumer | Void::NoProvider))
                && it.objects.iter().any(|it| self.items.contains_key(it))
        };
        let idle: BTreeMap<_, _> =
            rules.rules.iter().filter(is_idle).map(|it| (it.key.as_str(), it.void)).collect();
        let mut machines = BTreeMap::new();
        for statement in after.statements().filter(|it| idle.contains_key(it.key)) {
            let has_consumer = idle.get(statement.key) == Some(&Some(Void::NoProvider));
            for scope in &statement.scopes {
                let consumers_scope = if statement.is_extra_scope { &Vec::new() } else { scope };
                for (role, side, scope) in [
                    ("consumer", &statement.consumers, consumers_scope),
                    ("provider", &statement.providers, scope),
                ] {
                    let selects_by_label = side.has_all_workloads || !side.labels.is_empty();
                    if !selects_by_label || (role == "consumer" && has_consumer) {
                        continue;
                    }
                    let members = [side.labels.as_slice(), scope].concat();
                    if let Some(labels) = labels_that_meet(after, &members) {
                        let href = format!("future {role} {}", labels.join(" "));
                        let machine = Machine::future(href, format!("a future {role}"), &labels);
                        machines.insert(machine.href.clone(), machine);
                    }
                }
            }
        }
        machines.into_values().collect()
    }
}

/// The href of the virtual service, if `object` is a binding.
fn bound_service(object: &Value) -> Option<&str> {
    object.get(field_of!(Binding.virtual_service)).items().first()?.get(HREF).as_str()
}

/// Reports as unknown the hosts that stay paired when their resources are destroyed, but may
/// change. Such a host loses the labels that the run destroys. It may also leave full enforcement
/// when those labels or the policy go; that depends on private state, which a plan does not show.
fn changed_kept_hosts(resources: &[Written]) -> Result<Vec<Change>> {
    let (mut hosts, mut labels, mut is_policy_going) = (Vec::new(), BTreeSet::new(), false);
    for written in resources.iter().filter(|it| it.resource.is_deleted()) {
        match written.resource.type_name.as_str() {
            ManagedWorkload::TYPE => {
                hosts.push((
                    &written.resource.address,
                    ManagedWorkload::from_value(written.before()?),
                ));
            }
            Label::TYPE => {
                labels.insert(Label::from_value(written.before()?).identity.href);
            }
            RuleSet::TYPE | Provisioning::NAME => is_policy_going = true,
            _ => {}
        }
    }
    let mut changes = Vec::new();
    for (address, host) in hosts.iter().filter(|(_, host)| host.outlives_destroy()) {
        if host.placement.labels.iter().any(|label| labels.contains(&label.href)) {
            let cause = "the host stays paired, but loses the labels that this plan destroys";
            changes.push(Change::unknown(address, cause));
        } else if is_policy_going && host.is_in_full() {
            let cause = "the host stays paired, but may leave full enforcement with the policy";
            changes.push(Change::unknown(address, cause));
        }
    }
    Ok(changes)
}

/// One label for each key of `members`, such that a workload with all of them is selected.
fn labels_that_meet<'a>(
    estate: &'a Estate,
    members: &super::statements::Members<'a>,
) -> Option<Vec<&'a str>> {
    let mut labels = Vec::new();
    for filter in Filter::of(estate, members)?.0 {
        let of_key = || {
            estate
                .all()
                .filter(|(_, it)| matches!(it, Item::Label(it) if it.key == filter.key))
                .map(|(href, _)| href)
                .collect()
        };
        let choices = filter.included.clone().unwrap_or_else(of_key);
        labels.push(*choices.difference(&filter.excluded).next()?);
    }
    Some(labels)
}
