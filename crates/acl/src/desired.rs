//! What the files ask for.

use std::collections::BTreeMap;

use palisade_consul::acl::{AuthMethod, BindingRule, Policy, Role, Token, names};
use palisade_model::Json;

use crate::files::{PolicyNames, Secret};
use crate::problem::Place;
use crate::prune_scope::PruneScope;

#[derive(Default)]
pub struct Desired {
    pub policies: Vec<Declared<Policy>>,
    pub roles: Vec<Declared<Role>>,
    pub tokens: Vec<Declared<WantedToken>>,
    pub auth_methods: Vec<Declared<WantedMethod>>,
    pub binding_rules: Vec<Declared<WantedRule>>,
    /// The address of an agent in each datacenter.
    pub datacenters: BTreeMap<String, String>,
    pub prune_scope: PruneScope,
    /// Some file is empty, as after a failed export or download. Pruning is then refused.
    pub has_empty_file: bool,
    pub legacy_connection: LegacyConnection,
    pub legacy_names: PolicyNames,
}

pub struct Declared<T> {
    pub place: Place,
    /// It has `state: absent`.
    pub is_absent: bool,
    /// Where an object that Consul does not replicate lives, if the files say.
    pub datacenter: Option<String>,
    pub object: T,
}

#[derive(Default)]
pub struct WantedToken {
    pub token: Token,
    pub secret: Option<Secret>,
    /// A duration, which counts from the token's creation.
    pub expiration_ttl: String,
    pub is_replication: bool,
    /// The accessors of the tokens that it replaces. When this is set, it is never matched by
    /// description.
    pub replaces: Option<Vec<String>>,
    /// The replaced tokens stay valid for now.
    pub keeps_old_secret: bool,
}

impl WantedToken {
    /// Whether more than its description identifies it.
    pub fn has_id(&self) -> bool {
        self.secret.is_some() || !self.token.accessor_id.is_empty()
    }
}

pub struct WantedMethod {
    /// The method without its configuration, which is in `config`.
    pub method: AuthMethod,
    pub config: BTreeMap<String, Setting>,
}

pub struct Setting {
    pub value: Json,
    pub is_secret: bool,
}

pub struct WantedRule {
    pub rule: BindingRule,
    /// Consul's binding rules have no name, so this one is kept at the start of the description.
    pub name: Option<String>,
}

/// The connection settings in the items of the legacy list. Flags and variables take precedence.
#[derive(Default)]
pub struct LegacyConnection {
    pub host: Option<String>,
    pub port: Option<String>,
    pub scheme: Option<String>,
    pub validate_certs: Option<bool>,
    pub token: Option<Secret>,
}

impl Desired {
    /// The number of objects that the files name.
    pub fn count(&self) -> usize {
        self.policies.len()
            + self.roles.len()
            + self.tokens.len()
            + self.auth_methods.len()
            + self.binding_rules.len()
    }

    pub fn marks_replication_token(&self) -> bool {
        present(&self.tokens).any(|it| it.object.is_replication)
    }

    /// The secret of the replication token, if the files mark exactly one and give its secret.
    pub fn replication_secret(&self) -> Option<&Secret> {
        let mut marked = present(&self.tokens).filter(|it| it.object.is_replication);
        match (marked.next(), marked.next()) {
            (Some(only), None) => only.object.secret.as_ref(),
            _ => None,
        }
    }

    pub fn management_secrets(&self) -> impl Iterator<Item = &Secret> {
        let tokens = present(&self.tokens).map(|it| &it.object);
        tokens
            .filter(|it| it.token.policies.contains(names::GLOBAL_MANAGEMENT))
            .filter_map(|it| it.secret.as_ref())
    }

    /// The datacenter of every object that Consul does not replicate, with that object's place.
    pub fn homes<'a>(&'a self, default: &'a str) -> impl Iterator<Item = (&'a Place, &'a str)> {
        let tokens = self
            .tokens
            .iter()
            .filter(|it| it.object.token.local)
            .map(|it| (&it.place, it.home(default)));
        let methods = self.auth_methods.iter().map(|it| (&it.place, it.home(default)));
        tokens
            .chain(methods)
            .chain(self.binding_rules.iter().map(|it| (&it.place, it.home(default))))
    }

    /// Every link from an object that is to exist, with that object's place.
    pub fn links(&self) -> impl Iterator<Item = (&Place, Link<'_>)> {
        let roles = present(&self.roles).flat_map(|role| {
            role.object.policies.iter().map(|name| (&role.place, Link::Policy(name)))
        });
        let tokens = present(&self.tokens).flat_map(|declared| {
            let Token { policies, roles, .. } = &declared.object.token;
            let links = policies
                .iter()
                .map(|name| Link::Policy(name))
                .chain(roles.iter().map(|name| Link::Role(name)));
            links.map(|link| (&declared.place, link))
        });
        let rules = present(&self.binding_rules)
            .map(|it| (&it.place, Link::AuthMethod(&it.object.rule.auth_method)));
        roles.chain(tokens).chain(rules)
    }
}

impl<T> Declared<T> {
    pub fn home<'a>(&'a self, default: &'a str) -> &'a str {
        self.datacenter.as_deref().unwrap_or(default)
    }
}

pub fn present<T>(declared: &[Declared<T>]) -> impl Iterator<Item = &Declared<T>> {
    declared.iter().filter(|declared| !declared.is_absent)
}

/// The name or id of what an object refers to.
#[derive(Clone, Copy)]
pub enum Link<'a> {
    Policy(&'a str),
    Role(&'a str),
    AuthMethod(&'a str),
}

impl<'a> Link<'a> {
    /// The kind of object, and its name.
    pub fn parts(self) -> (&'static str, &'a str) {
        match self {
            Self::Policy(name) => ("policy", name),
            Self::Role(name) => ("role", name),
            Self::AuthMethod(name) => ("auth method", name),
        }
    }

    /// Equal for links to one object. Consul's names ignore case.
    pub fn key(self) -> (&'static str, String) {
        let (kind, name) = self.parts();
        (kind, name.to_lowercase())
    }
}
