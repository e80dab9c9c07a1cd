//! ACL objects, reduced to what gives rights.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use palisade_rules::Rules;

use super::Estate;
use crate::acl::{BindingRule, Identities, Policy, Role, Token, names};

/// What tells an object from all others: its id, or a stand-in while it has none.
pub type Key = String;

/// Objects with names, which Consul looks up whatever their case.
#[derive(Clone)]
pub struct Named<T> {
    objects: BTreeMap<Key, Arc<T>>,
    keys: BTreeMap<String, Key>,
}

#[derive(Clone, PartialEq)]
pub struct StoredPolicy {
    pub name: String,
    pub rules: PolicyRules,
    /// Empty if it applies everywhere.
    pub datacenters: BTreeSet<String>,
}

#[derive(Clone, PartialEq)]
pub enum PolicyRules {
    Known(Arc<Rules>),
    /// The server has them, and they can still be read.
    Unread,
    /// The text describes them, such as `the rules of policy "a", which are not known until apply`.
    Unknown(String),
}

#[derive(Clone, PartialEq)]
pub struct StoredRole {
    pub name: String,
    pub links: Links,
}

#[derive(Clone, Default, PartialEq)]
pub struct StoredToken {
    /// Empty until Consul has chosen it.
    pub accessor: String,
    pub description: String,
    pub links: Links,
    /// The datacenter of a local token.
    pub home: Option<String>,
    pub expires: Option<jiff::Timestamp>,
}

#[derive(Clone)]
pub struct StoredBinding {
    pub rule: BindingRule,
    /// The datacenter in which its logins are valid; `None` for all, or if that is not known.
    pub home: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Links {
    pub policies: BTreeSet<Key>,
    pub roles: BTreeSet<Key>,
    pub identities: Identities,
    /// The rules of a legacy token.
    pub own_rules: Option<Arc<Rules>>,
    /// Other rules that it may have, each described as in [`PolicyRules::Unknown`].
    pub unknown: BTreeSet<String>,
}

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self { objects: BTreeMap::new(), keys: BTreeMap::new() }
    }
}

impl<T> Named<T> {
    pub fn get(&self, key: &str) -> Option<&T> {
        self.objects.get(key).map(Arc::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &T)> {
        self.objects.iter().map(|(key, object)| (key, object.as_ref()))
    }

    /// The key of the object with this key or name.
    pub fn find(&self, link: &str) -> Option<&Key> {
        let by_key = |key: &str| self.objects.get_key_value(key).map(|(key, _)| key);
        by_key(link).or_else(|| by_key(self.keys.get(&link.to_lowercase())?))
    }

    /// Links to it lead nowhere from then on, as in Consul.
    pub fn remove(&mut self, key: &str) {
        self.objects.remove(key);
    }

    /// Copies the objects that it lacks from `other`, except those for which `is_new` is true.
    pub(super) fn adopt(&mut self, other: &Self, is_new: impl Fn(&str) -> bool) {
        for (key, object) in other.objects.iter().filter(|(key, _)| !is_new(key)) {
            self.objects.entry(key.clone()).or_insert_with(|| object.clone());
        }
    }

    fn insert(&mut self, key: &str, name: &str, object: T) {
        self.keys.insert(name.to_lowercase(), key.into());
        self.objects.insert(key.into(), Arc::new(object));
    }
}

impl PolicyRules {
    pub fn parse(policy: &str, text: &str) -> Self {
        let parsed = palisade_rules::parse(text);
        if parsed.is_refused() {
            let digest = names::derived_id(text).as_fields().0;
            return Self::Unknown(format!(
                "the rules of policy {policy:?}, which Palisade cannot parse (version {digest:08x})"
            ));
        }
        Self::Known(parsed.rules.into())
    }
}

impl Estate {
    pub fn put_policy(&mut self, key: &str, policy: &Policy) {
        self.put_policy_with(key, policy, PolicyRules::parse(&policy.name, &policy.rules));
    }

    pub fn put_policy_with(&mut self, key: &str, policy: &Policy, rules: PolicyRules) {
        let (name, datacenters) = (policy.name.clone(), policy.datacenters.clone());
        self.policies.insert(key, &policy.name, StoredPolicy { name, rules, datacenters });
    }

    /// Add its policies to the estate first.
    pub fn put_role(&mut self, key: &str, role: &Role) {
        let links = self.links(&role.policies, &BTreeSet::new(), &role.identities);
        self.put_role_with(key, &role.name, links);
    }

    pub(super) fn put_role_with(&mut self, key: &str, name: &str, links: Links) {
        self.roles.insert(key, name, StoredRole { name: name.into(), links });
    }

    /// Add its policies and roles to the estate first. `datacenter` matters only for a local token.
    pub fn put_token(&mut self, key: &str, token: &Token, datacenter: Option<&str>) {
        let stored = StoredToken {
            accessor: token.accessor_id.clone(),
            description: token.description.clone(),
            links: self.links(&token.policies, &token.roles, &token.identities),
            home: if token.local { datacenter.map(String::from) } else { None },
            expires: token.expiration_time.parse().ok(),
        };
        self.tokens.insert(key.into(), stored.into());
    }

    pub fn put_binding(&mut self, key: &str, rule: &BindingRule, home: Option<&str>) {
        let binding = StoredBinding { rule: rule.clone(), home: home.map(String::from) };
        self.bindings.insert(key.into(), binding.into());
    }

    /// Gives a legacy token its rules, or says that it has some that were not read.
    pub fn put_legacy_rules(&mut self, key: &str, text: Option<&str>) {
        let Some(links) = self.links_of_token(key) else { return };
        match text.map(palisade_rules::parse) {
            Some(parsed) if !parsed.is_refused() => {
                links.own_rules = Some(parsed.rules.into_prefix_rules().into());
            }
            _ => _ = links.unknown.insert("its legacy rules, which were not read".into()),
        }
    }

    /// A local token's key includes its datacenter, because local tokens of two datacenters may
    /// share an accessor.
    pub fn token_key(token: &Token, datacenter: &str) -> Key {
        let accessor = &token.accessor_id;
        if token.local { format!("{accessor} in {datacenter}") } else { accessor.clone() }
    }

    pub(super) fn links_of_token(&mut self, key: &str) -> Option<&mut Links> {
        Some(&mut Arc::make_mut(self.tokens.get_mut(key)?).links)
    }

    pub(super) fn links_of_role(&mut self, key: &str) -> Option<&mut Links> {
        Some(&mut Arc::make_mut(self.roles.objects.get_mut(key)?).links)
    }

    pub(super) fn links(
        &mut self,
        policies: &BTreeSet<String>,
        roles: &BTreeSet<String>,
        identities: &Identities,
    ) -> Links {
        Links {
            policies: policies.iter().map(|link| self.policy_key(link)).collect(),
            roles: roles.iter().map(|link| self.role_key(link)).collect(),
            identities: identities.clone(),
            ..Links::default()
        }
    }

    /// A policy that the estate lacks is added: with its rules if it is built in, else as unknown.
    pub fn policy_key(&mut self, link: &str) -> Key {
        if let Some(key) = self.policies.find(link) {
            return key.clone();
        }
        let unknown =
            || PolicyRules::Unknown(format!("the rules of policy {link:?}, which were not read"));
        let rules = super::implied::builtin_policy(link)
            .map_or_else(unknown, |rules| PolicyRules::Known(rules.into()));
        let key = stand_in("policy", link);
        self.put_policy_with(&key, &Policy { name: link.into(), ..Policy::default() }, rules);
        key
    }

    /// A role that the estate lacks is added as unknown.
    pub(super) fn role_key(&mut self, link: &str) -> Key {
        if let Some(key) = self.roles.find(link) {
            return key.clone();
        }
        let unknown = [format!("the rules of role {link:?}, which were not read")].into();
        let key = stand_in("role", link);
        self.put_role_with(&key, link, Links { unknown, ..Links::default() });
        key
    }
}

fn stand_in(noun: &str, link: &str) -> Key {
    if names::is_uuid(link) { link.into() } else { format!("{noun} {}", link.to_lowercase()) }
}
