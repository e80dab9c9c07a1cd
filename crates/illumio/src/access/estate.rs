//! One version of the policy, with the workloads that it applies to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use palisade_model::{Attribute, Bearing, Json, Model, Schema, Value};

use super::machine::Machine;
use crate::estate::Binding;
use crate::fields::{items, text};
use crate::policy::{
    Boundary, DenyRule, IpList, Label, LabelGroup, Rule, RuleSet, Service, VirtualService,
};
use crate::row::Row;
use crate::{Client, Href, Object, kind};

#[derive(Clone, Copy, PartialEq)]
pub enum PolicyVersion {
    Active,
    Draft,
}

/// Objects are keyed by their draft hrefs. One that a plan creates has no href yet, so its key is
/// its resource's address.
#[derive(Clone, Default)]
pub struct Estate {
    pub(super) items: BTreeMap<String, Arc<Item>>,
    /// Managed and unmanaged workloads alike.
    pub(super) workloads: BTreeMap<String, Arc<Machine>>,
    /// For each rule with user groups, their names. A rule's own fields have only their hrefs.
    pub(super) user_groups: BTreeMap<String, Vec<String>>,
    /// The drafts that are not provisioned, deletions included.
    pub(super) pending: BTreeSet<String>,
}

macro_rules! items {
    ($($model:ident),*) => {
        pub(super) enum Item { $($model(Box<$model>)),* }

        impl Item {
            /// The function that makes an item from a resource of this type, if the type is one of
            /// these.
            pub fn maker(type_name: &str) -> Option<fn(Value) -> Self> {
                $(if type_name == $model::TYPE {
                    return Some(|object| Self::$model(Box::new($model::from_value(object))));
                })*
                None
            }

            /// The draft hrefs of the objects that it refers to.
            pub fn references(&self) -> Vec<String> {
                match self { $(Self::$model(it) => references($model::schema(), &it.to_value())),* }
            }
        }

        $(impl From<$model> for Item {
            fn from(object: $model) -> Self {
                Self::$model(Box::new(object))
            }
        })*
    };
}

items!(
    Label,
    LabelGroup,
    IpList,
    Service,
    VirtualService,
    Binding,
    RuleSet,
    Rule,
    DenyRule,
    Boundary
);

impl PolicyVersion {
    pub(super) fn word(self) -> &'static str {
        if self == Self::Draft { "draft" } else { "active" }
    }
}

impl Estate {
    pub fn load(pce: &Client, version: PolicyVersion) -> Result<Self> {
        let mut estate = Self::load_policy(pce, version)?;
        estate.list::<Label>(pce, version)?;
        estate.list::<Binding>(pce, version)?;
        let workloads: Vec<Machine> = pce.list_as(&pce.collection(&kind::WORKLOAD, ""))?;
        let living = workloads.into_iter().filter(|it| !it.deleted);
        estate.workloads = living.map(|it| (it.href.clone(), Arc::new(it))).collect();
        Ok(estate)
    }

    /// Reads only the objects that need provisioning: no labels, bindings or workloads.
    pub(super) fn load_policy(pce: &Client, version: PolicyVersion) -> Result<Self> {
        let mut estate = Self::default();
        estate.list::<LabelGroup>(pce, version)?;
        estate.list::<IpList>(pce, version)?;
        estate.list::<Service>(pce, version)?;
        estate.list::<VirtualService>(pce, version)?;
        estate.list::<Boundary>(pce, version)?;
        for rule_set in estate.list::<RuleSet>(pce, version)? {
            for rule in items(&rule_set["rules"]) {
                estate.add::<Rule>(rule)?;
            }
            for rule in items(&rule_set["deny_rules"]) {
                estate.add::<DenyRule>(rule)?;
            }
        }
        Ok(estate)
    }

    fn list<T: Object + Into<Item>>(
        &mut self,
        pce: &Client,
        version: PolicyVersion,
    ) -> Result<Vec<Json>> {
        let answers = pce.list(&pce.collection(T::KIND, "").in_version(version.word()), &[])?;
        for answer in &answers {
            self.add::<T>(answer)?;
        }
        Ok(answers)
    }

    pub(super) fn add<T: Object + Into<Item>>(&mut self, answer: &Json) -> Result<()> {
        let key = draft_key(text(&answer["href"]));
        if answer.pending().is_some() {
            self.pending.insert(key.clone());
        }
        if answer.is_marked_for_deletion() {
            return Ok(());
        }
        let group = |it: &Json| text(it.get("name").unwrap_or(&it["href"])).to_owned();
        let groups = items(&answer["consuming_security_principals"]);
        if !groups.is_empty() {
            self.user_groups.insert(key.clone(), groups.iter().map(group).collect());
        }
        self.items.insert(key, Arc::new(T::default().with_answer(answer)?.into()));
        Ok(())
    }

    /// Replaces one object with its copy in `other`, or removes it if `other` has none.
    pub(super) fn copy(&mut self, key: &str, other: &Self) {
        match other.items.get(key) {
            Some(item) => self.items.insert(key.to_owned(), item.clone()),
            None => self.items.remove(key),
        };
        match other.user_groups.get(key) {
            Some(names) => self.user_groups.insert(key.to_owned(), names.clone()),
            None => self.user_groups.remove(key),
        };
    }

    /// Finds an object by its href in any policy version.
    pub(super) fn get(&self, href: &str) -> Option<&Item> {
        self.items.get(&draft_key(href)).map(Arc::as_ref)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&str, &Item)> {
        self.items.iter().map(|(href, item)| (href.as_str(), item.as_ref()))
    }

    /// The key of a label or a label group.
    pub(super) fn key_of(&self, href: &str) -> Option<&str> {
        match self.get(href)? {
            Item::Label(label) => Some(&label.key),
            Item::LabelGroup(group) => Some(&group.key),
            _ => None,
        }
    }

    /// The labels that an href stands for: the label itself, or all those in a group and its
    /// subgroups.
    pub(super) fn labels_of<'a>(&'a self, href: &'a str) -> BTreeSet<&'a str> {
        let (mut labels, mut seen, mut waiting) = (BTreeSet::new(), BTreeSet::new(), vec![href]);
        while let Some(href) = waiting.pop() {
            match self.get(href) {
                Some(Item::Label(_)) => {
                    labels.insert(href);
                }
                Some(Item::LabelGroup(group)) if seen.insert(href) => {
                    labels.extend(group.labels.iter().map(|it| it.href.as_str()));
                    waiting.extend(group.sub_groups.iter().map(|it| it.href.as_str()));
                }
                _ => {}
            }
        }
        labels
    }

    /// A label as text, such as `app=shop`.
    pub(super) fn label_text(&self, href: &str) -> Option<String> {
        match self.get(href)? {
            Item::Label(label) => Some(format!("{}={}", label.key, label.value)),
            _ => None,
        }
    }

    /// `hrefs`, and every object that they refer to, directly or through others.
    pub(super) fn closure(&self, hrefs: impl IntoIterator<Item = String>) -> BTreeSet<String> {
        let (mut found, mut waiting) = (BTreeSet::new(), Vec::from_iter(hrefs));
        while let Some(href) = waiting.pop() {
            if !found.contains(&href) {
                waiting.extend(self.get(&href).map(Item::references).unwrap_or_default());
                found.insert(href);
            }
        }
        found
    }

    /// One sentence for each part of this policy that verdicts do not take into account.
    pub(super) fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        for (href, item) in self.all() {
            if let Item::RuleSet(rule_set) = item
                && rule_set.enabled
                && rule_set.ip_tables_rules.iter().any(|rule| rule.enabled)
            {
                caveats.push(format!("The custom iptables rules of {href} are not evaluated."));
            }
        }
        caveats
    }
}

/// The key under which an estate keeps an object, given its href or the address of its new
/// resource.
pub(super) fn draft_key(reference: &str) -> String {
    Href::from(reference).draft().into()
}

/// The draft hrefs that an object refers to, in those arguments whose effect on access is modelled.
pub(super) fn references(schema: &Schema, object: &Value) -> Vec<String> {
    let mut hrefs = Vec::new();
    for field in schema.fields.iter().filter(|it| it.bearing == Some(Bearing::Modelled)) {
        match (field.block(), object.get(field.name)) {
            (Some(block), blocks) => {
                hrefs.extend(blocks.items().iter().flat_map(|it| references(block, it)))
            }
            (None, Value::String(href))
                if field.refers_to.is_some_and(|it| it.ends_with(".href")) && !href.is_empty() =>
            {
                hrefs.push(draft_key(href));
            }
            _ => {}
        }
    }
    hrefs
}
