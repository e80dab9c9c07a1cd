//! What the resources of a plan do to an estate.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use palisade_access::review::{Causes, Change, Written};
use palisade_model::{Attribute, Value};
use palisade_plugin::Resource;

use super::holding::link_key;
use super::{Estate, Key, Links, PolicyRules, StoredToken};
use crate::acl::{
    BindingRule, Identities, Policy, Role, RolePolicy, Token, TokenPolicy, TokenRole,
};

/// In the order in which they are laid over an estate: what is linked to comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Policy,
    Role,
    Token,
    Binding,
    RolePolicy,
    TokenPolicy,
    TokenRole,
}

/// One resource, before and after the plan. Where it does not exist, it is null.
pub(super) struct Edit<'a> {
    written: Written<'a>,
    kind: Kind,
    before: Value,
    after: Value,
    is_inferred: bool,
}

/// An estate with a plan laid over it.
pub(super) struct Overlay {
    pub after: Estate,
    pub causes: Causes,
    pub unproved: BTreeMap<String, &'static str>,
}

/// Whether a change to this type of resource is worked out here.
pub(crate) fn is_modelled(type_name: &str) -> bool {
    Kind::of(type_name).is_some()
}

impl Kind {
    fn of(type_name: &str) -> Option<Self> {
        Some(match type_name {
            Policy::NAME => Self::Policy,
            Role::NAME => Self::Role,
            Token::NAME => Self::Token,
            BindingRule::NAME => Self::Binding,
            RolePolicy::NAME => Self::RolePolicy,
            TokenPolicy::NAME => Self::TokenPolicy,
            TokenRole::NAME => Self::TokenRole,
            _ => return None,
        })
    }

    /// For an attachment: the arguments that name its parent, and what it links to.
    fn ends(self) -> Option<[&'static str; 2]> {
        match self {
            Self::RolePolicy => Some(["role_id", "policy"]),
            Self::TokenPolicy => Some(["token_id", "policy"]),
            Self::TokenRole => Some(["token_id", "role"]),
            _ => None,
        }
    }
}

impl<'a> Edit<'a> {
    /// Those of `resources` that are about ACLs, in the order of their kinds.
    pub fn all(resources: &[Written<'a>]) -> Result<Vec<Self>> {
        let mut edits = Vec::new();
        for &written in resources {
            let Some(kind) = Kind::of(&written.resource.type_name) else { continue };
            let resolved = written.resolved(&["id", "accessor_id", "name"])?;
            let (after, is_inferred) = (resolved.object, resolved.is_inferred);
            edits.push(Self { written, kind, before: written.before()?, after, is_inferred });
        }
        edits.sort_by_key(|it| it.kind);
        Ok(edits)
    }

    pub fn changes_rights(&self) -> bool {
        let Written { resource, schema, .. } = self.written;
        let is_changed =
            resource.is_written() && schema.changes_modelled(&self.before, &self.after);
        is_changed || resource.is_created() || resource.is_deleted()
    }

    /// An unknown change if the resource is in another namespace or partition than `home`, since
    /// the ACLs there were not read.
    pub fn elsewhere(&self, home: &crate::Scope) -> Option<Change> {
        let differs = |object: &Value, field: &str, home: &str| match object.get(field) {
            Value::String(name) if name.is_empty() || name == home => false,
            Value::String(name) => !(name == "default" && home.is_empty()),
            other => !other.is_null(),
        };
        let is_elsewhere = [&self.before, &self.after].into_iter().any(|it| {
            differs(it, "namespace", &home.namespace) || differs(it, "partition", &home.partition)
        });
        let cause =
            "it is in another namespace or partition than its provider's, whose ACLs were not read";
        is_elsewhere.then(|| Change::unknown(self.address(), cause))
    }

    fn address(&self) -> &str {
        &self.written.resource.address
    }

    fn old_key(&self, estate: &Estate, datacenter: Option<&str>) -> Key {
        let id = self.before.text_in("id");
        if self.kind == Kind::Token { estate.key_of_accessor(id, datacenter) } else { id.into() }
    }

    /// Adds the object as the state has it, if `estate` lacks it.
    fn add_prior_state(&self, estate: &mut Estate, datacenter: Option<&str>) {
        if self.before.is_null() {
            return;
        }
        let (key, before) = (self.old_key(estate, datacenter), self.before.clone());
        match self.kind {
            Kind::Policy if estate.policies.get(&key).is_none() => {
                estate.put_policy(&key, &Policy::from_value(before));
            }
            Kind::Role if estate.roles.get(&key).is_none() => {
                estate.put_role(&key, &Role::from_value(before));
            }
            Kind::Token if !estate.tokens.contains_key(&key) => {
                estate.put_token(&key, &Token::from_value(before), datacenter);
            }
            Kind::Binding if !estate.bindings.contains_key(&key) => {
                estate.put_binding(&key, &BindingRule::from_value(before), None);
            }
            Kind::RolePolicy | Kind::TokenPolicy | Kind::TokenRole => {
                if let Some((parent, child)) = self.link(&self.before, estate, datacenter)
                    && let Some(links) = self.links_mut(estate, &parent)
                {
                    links.insert(child);
                }
            }
            _ => {}
        }
    }

    /// The keys of the two objects that an attachment joins. Any that `estate` lacks is added as unknown.
    fn link(
        &self,
        object: &Value,
        estate: &mut Estate,
        datacenter: Option<&str>,
    ) -> Option<(Key, Key)> {
        let [parent, child] = self.kind.ends()?.map(|field| object.get(field).as_str());
        let (parent, child) = (parent?, child?);
        let parent = match self.kind {
            Kind::RolePolicy => estate.role_key(parent),
            _ => estate.token_or_unread(parent, datacenter),
        };
        let child = match self.kind {
            Kind::TokenRole => estate.role_key(child),
            _ => estate.policy_key(child),
        };
        Some((parent, child))
    }

    fn links_mut<'e>(&self, estate: &'e mut Estate, parent: &str) -> Option<&'e mut BTreeSet<Key>> {
        Some(match self.kind {
            Kind::RolePolicy => &mut estate.links_of_role(parent)?.policies,
            Kind::TokenRole => &mut estate.links_of_token(parent)?.roles,
            _ => &mut estate.links_of_token(parent)?.policies,
        })
    }
}

/// Adds the plan's prior state to `before`, and applies the plan to a copy of it. Local objects go
/// to `datacenter`.
pub(super) fn apply(edits: &[Edit], before: &mut Estate, datacenter: Option<&str>) -> Overlay {
    for edit in edits {
        // The state of a resource that the plan leaves alone may be older than what was read.
        if edit.changes_rights() || before.gap.is_some() {
            edit.add_prior_state(before, datacenter);
        }
    }
    let overlay =
        Overlay { after: before.clone(), causes: Causes::new(), unproved: BTreeMap::new() };
    let mut layer = Layer { before, overlay, datacenter };
    let changing: Vec<_> = edits.iter().filter(|it| it.changes_rights()).collect();
    for edit in changing.iter().filter(|it| it.written.resource.is_deleted()) {
        layer.delete(edit);
    }
    for edit in changing.iter().filter(|it| !it.after.is_null()) {
        layer.write(edit);
    }
    layer.finish()
}

struct Layer<'a> {
    before: &'a mut Estate,
    overlay: Overlay,
    datacenter: Option<&'a str>,
}

impl Layer<'_> {
    fn delete(&mut self, edit: &Edit) {
        let (mut key, after) =
            (edit.old_key(self.before, self.datacenter), &mut self.overlay.after);
        match edit.kind {
            Kind::Policy => after.policies.remove(&key),
            Kind::Role => after.roles.remove(&key),
            Kind::Token => _ = after.tokens.remove(&key),
            Kind::Binding => _ = after.bindings.remove(&key),
            Kind::RolePolicy | Kind::TokenPolicy | Kind::TokenRole => {
                let Some((parent, child)) = edit.link(&edit.before, self.before, self.datacenter)
                else {
                    return;
                };
                if let Some(links) = edit.links_mut(after, &parent) {
                    links.remove(&child);
                }
                key = link_key(&parent, &child);
            }
        }
        self.blame(key, edit);
    }

    fn write(&mut self, edit: &Edit) {
        let is_new = edit.written.resource.is_created();
        let mut key =
            if is_new { edit.address().into() } else { edit.old_key(self.before, self.datacenter) };
        let mut object = edit.after.clone();
        if *object.get("name") == Value::Unknown {
            object.set("name", edit.address().into());
            self.doubt(edit, "its name is not known until apply, and a binding rule may name it");
        }
        match edit.kind {
            Kind::Policy => {
                let is_known = ["rules", "datacenters"].iter().all(|it| object.get(it).is_known());
                let mut policy = Policy::from_value(object);
                let mut rules = PolicyRules::parse(&policy.name, &policy.rules);
                if !is_known {
                    (rules, policy.datacenters) =
                        (PolicyRules::Unknown(not_known(edit)), [].into());
                }
                self.overlay.after.put_policy_with(&key, &policy, rules);
            }
            Kind::Role => {
                let held = self.overlay.after.roles.get(&key).map(|it| it.links.clone());
                let links = self.relinked(edit, held);
                self.overlay.after.put_role_with(&key, object.text_in("name"), links);
            }
            Kind::Token => {
                let held = self.overlay.after.tokens.get(&key).map(|it| it.links.clone());
                let links = self.relinked(edit, held);
                let token =
                    Token { policies: [].into(), roles: [].into(), ..Token::from_value(object) };
                self.overlay.after.put_token(&key, &token, self.datacenter);
                if let Some(slot) = self.overlay.after.links_of_token(&key) {
                    *slot = links;
                }
            }
            Kind::Binding if edit.written.schema.has_known_arguments(&object) => {
                let rule = BindingRule::from_value(object);
                let mut siblings = self.before.bindings.values();
                let sibling = siblings.find(|it| {
                    let is_here = it.home.is_none() || it.home.as_deref() == self.datacenter;
                    is_here && it.rule.auth_method.eq_ignore_ascii_case(&rule.auth_method)
                });
                self.overlay.after.put_binding(
                    &key,
                    &rule,
                    sibling.and_then(|it| it.home.as_deref()),
                );
            }
            Kind::Binding => self.doubt(edit, "what it binds is not known until apply"),
            Kind::RolePolicy | Kind::TokenPolicy | Kind::TokenRole => {
                let after = &mut self.overlay.after;
                let Some((parent, child)) = edit.link(&object, after, self.datacenter) else {
                    return self.doubt(edit, "what it attaches is not known until apply");
                };
                key = link_key(&parent, &child);
                if let Some(links) = edit.links_mut(after, &parent) {
                    links.insert(child);
                }
            }
        }
        if edit.is_inferred {
            self.doubt(edit, "the plan does not tell for certain which new object it refers to");
        }
        self.blame(key, edit);
    }

    /// A write changes only the links that its plan shows, since attachments own the others.
    fn relinked(&mut self, edit: &Edit, held: Option<Links>) -> Links {
        let names = |object: &Value, field: &str| -> BTreeSet<String> {
            object.get(field).items().iter().filter_map(Value::as_str).map(String::from).collect()
        };
        let links_in = |estate: &mut Estate, object: &Value| {
            let identities = Identities::from_value(object.clone());
            estate.links(&names(object, "policies"), &names(object, "roles"), &identities)
        };
        let mut links = links_in(&mut self.overlay.after, &edit.after);
        if let Some(held) = held {
            let old = links_in(self.before, &edit.before);
            // A link that the plan leaves alone stays as it is.
            links.policies.retain(|it| !old.policies.contains(it) || held.policies.contains(it));
            links.roles.retain(|it| !old.roles.contains(it) || held.roles.contains(it));
            links.policies.extend(held.policies.difference(&old.policies).cloned());
            links.roles.extend(held.roles.difference(&old.roles).cloned());
        }
        let fields =
            ["policies", "roles", "service_identities", "node_identities", "templated_policies"];
        if !fields.iter().all(|it| edit.after.get(it).is_known()) {
            links.unknown.insert(not_known(edit));
        }
        links
    }

    /// Copies into `before` the objects that the plan refers to but does not write, since they
    /// existed before it too.
    fn finish(self) -> Overlay {
        let Overlay { after, causes, .. } = &self.overlay;
        self.before.policies.adopt(&after.policies, |key| causes.contains_key(key));
        self.before.roles.adopt(&after.roles, |key| causes.contains_key(key));
        for key in after.tokens.keys().filter(|key| !causes.contains_key(*key)) {
            self.before.token_or_unread(key, self.datacenter);
        }
        self.overlay
    }

    fn blame(&mut self, key: Key, edit: &Edit) {
        self.overlay.causes.entry(key).or_default().insert(edit.address().into());
    }

    fn doubt(&mut self, edit: &Edit, cause: &'static str) {
        self.overlay.unproved.insert(edit.address().into(), cause);
    }
}

impl Estate {
    fn key_of_accessor(&self, accessor: &str, datacenter: Option<&str>) -> Key {
        let token = Token { accessor_id: accessor.into(), local: true, ..Token::default() };
        let local = Self::token_key(&token, datacenter.unwrap_or_default());
        if self.tokens.contains_key(&local) { local } else { accessor.into() }
    }

    fn token_or_unread(&mut self, accessor: &str, datacenter: Option<&str>) -> Key {
        let key = self.key_of_accessor(accessor, datacenter);
        if self.tokens.contains_key(&key) {
            return key;
        }
        // A new token whose accessor is chosen in the configuration.
        if let Some((key, _)) = self.tokens.iter().find(|(_, it)| it.accessor == accessor) {
            return key.clone();
        }
        let unknown = ["its other rules, which were not read".to_owned()].into();
        let links = Links { unknown, ..Links::default() };
        let token = StoredToken { accessor: accessor.into(), links, ..StoredToken::default() };
        self.tokens.insert(key.clone(), token.into());
        key
    }
}

fn not_known(edit: &Edit) -> String {
    format!("the rules from {}, which are not known until apply", edit.address())
}
