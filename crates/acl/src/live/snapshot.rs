//! What one datacenter holds. It is read from lists, and object by object only where a list lacks
//! something.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};
use palisade_consul::acl::{
    AUTH_METHODS, AuthMethod, BINDING_RULES, BindingRule, Collection, POLICIES, Policy, ROLES,
    Role, Route, TOKENS, Token, names,
};
use palisade_consul::parallel;
use palisade_model::{Json, Model, text_of};

use crate::files::{Secret, SecretExport};

#[derive(Default)]
pub struct Snapshot {
    pub name: String,
    pub is_enterprise: bool,
    pub policies: Vec<Policy>,
    /// The ids of the policies whose rules were not needed, and are left empty.
    pub unread_policies: HashSet<String>,
    pub roles: Vec<Role>,
    pub tokens: Vec<LiveToken>,
    pub auth_methods: Vec<AuthMethod>,
    pub binding_rules: Vec<BindingRule>,
    pub versions: Versions,
}

/// The `ModifyIndex` of each object, by its id.
#[derive(Default)]
pub struct Versions(HashMap<String, Option<u64>>);

impl Versions {
    fn note(&mut self, kind: &Collection, object: &Json) {
        self.0.insert(kind.id_of(object).into(), modify_index(object));
    }

    /// Whether this is the version of the object that was noted.
    pub fn has(&self, kind: &Collection, object: &Json) -> bool {
        self.0.get(kind.id_of(object)) == Some(&modify_index(object))
    }
}

fn modify_index(object: &Json) -> Option<u64> {
    object.get("ModifyIndex")?.as_u64()
}

pub struct LiveToken {
    pub token: Token,
    /// `None` if Consul does not show it, and the files do not identify it.
    pub secret: Option<Secret>,
    /// Set for a token from a login.
    pub auth_method: String,
    /// It has rules of its own.
    pub is_legacy: bool,
    pub legacy_rules: String,
}

/// How much is needed of a policy's rules, which Consul's list leaves out.
pub enum RulesNeed<'a> {
    None,
    /// They are expected to be this text, which the hash in the list can confirm without a request.
    Expected(&'a str),
    Read,
}

fn visible_secret(token: &Json) -> Option<Secret> {
    Some(text_of(token, "SecretID"))
        .filter(|it| !it.is_empty() && *it != names::HIDDEN_SECRET)
        .map(Secret::new)
}

impl Snapshot {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Whether Consul made this policy itself.
    pub fn is_builtin(&self, policy: &Policy) -> bool {
        names::is_builtin_policy(&policy.id)
            || (self.is_enterprise && policy.name == names::NAMESPACE_MANAGEMENT)
    }

    pub fn read_policies_and_roles<'a>(
        &mut self,
        route: Route,
        need: impl Fn(&str) -> RulesNeed<'a>,
    ) -> Result<()> {
        let mut unconfirmed = Vec::new();
        POLICIES.visit(route, |stub| {
            self.is_enterprise |= stub.get("Namespace").is_some();
            self.versions.note(&POLICIES, &stub);
            let policy = Policy::from_api(&stub)?;
            match need(&policy.name) {
                RulesNeed::None => {
                    self.unread_policies.insert(policy.id.clone());
                    self.policies.push(policy);
                }
                RulesNeed::Expected(rules) if Policy::stub_has_rules(&stub, rules) => {
                    self.policies.push(Policy { rules: rules.into(), ..policy })
                }
                _ => unconfirmed.push(policy.id),
            }
            Ok(())
        })?;
        self.policies.extend(read_whole(&POLICIES, route, &unconfirmed)?);
        ROLES.visit(route, |role| {
            self.versions.note(&ROLES, &role);
            self.roles.push(Role::from_api(&role)?);
            Ok(())
        })
    }

    /// Reads the tokens, and drops the links to ids for which `is_alive` is false.
    pub fn read_tokens(&mut self, route: Route, is_alive: impl Fn(&str) -> bool) -> Result<()> {
        TOKENS.visit(route, |mut stub| {
            self.versions.note(&TOKENS, &stub);
            for key in ["Policies", "Roles"] {
                if let Some(Json::Array(links)) = stub.get_mut(key) {
                    links.retain(|link| is_alive(text_of(link, "ID")));
                }
            }
            let live = LiveToken {
                token: Token::from_api(&stub)?,
                secret: visible_secret(&stub),
                auth_method: text_of(&stub, "AuthMethod").into(),
                is_legacy: stub.get("Legacy") == Some(&Json::Bool(true)),
                legacy_rules: String::new(),
            };
            // Skip a legacy token that was just created, and has not got its accessor yet.
            if !live.token.accessor_id.is_empty() {
                self.tokens.push(live);
            }
            Ok(())
        })
    }

    pub fn read_logins(&mut self, route: Route) -> Result<()> {
        let mut names = Vec::new();
        for stub in AUTH_METHODS.list(route)? {
            self.versions.note(&AUTH_METHODS, &stub);
            names.push(AUTH_METHODS.id_of(&stub).to_owned());
        }
        self.auth_methods = read_whole(&AUTH_METHODS, route, &names)?;
        BINDING_RULES.visit(route, |rule| {
            self.versions.note(&BINDING_RULES, &rule);
            self.binding_rules.push(BindingRule::from_api(&rule)?);
            Ok(())
        })
    }

    /// Finds the owners of these secrets. Lists show secrets only since 1.10, and only to writers.
    pub fn identify<'a>(
        &mut self,
        route: Route,
        secrets: impl Iterator<Item = &'a Secret>,
    ) -> Result<()> {
        if self.tokens.iter().all(|it| it.secret.is_some()) {
            return Ok(());
        }
        let accessors: HashSet<_> =
            self.tokens.iter().map(|it| it.token.accessor_id.as_str()).collect();
        let (derived, unknown): (Vec<_>, Vec<_>) = secrets
            .map(|secret| (names::derived_id(secret.expose()).to_string(), secret))
            .partition(|(accessor, _)| accessors.contains(accessor.as_str()));
        let asked = parallel::map(&unknown, |&(_, secret)| {
            Ok(route
                .with_token(secret.expose())
                .own_token()?
                .map(|token| (TOKENS.id_of(&token).to_owned(), secret)))
        })?;
        let owners: HashMap<_, _> =
            derived.into_iter().chain(asked.into_iter().flatten()).collect();
        for live in &mut self.tokens {
            live.secret = owners
                .get(&live.token.accessor_id)
                .map(|secret| (*secret).clone())
                .or(live.secret.take());
        }
        Ok(())
    }

    /// For an export: the rules of legacy tokens and, if asked, every secret.
    pub fn complete_tokens(&mut self, route: Route, secrets: SecretExport) -> Result<()> {
        let with_secrets = secrets == SecretExport::Written;
        let is_partial = |it: &&mut LiveToken| {
            it.auth_method.is_empty() && (it.is_legacy || (with_secrets && it.secret.is_none()))
        };
        let partial: Vec<_> = self.tokens.iter_mut().filter(is_partial).collect();
        let answers =
            parallel::map(&partial, |live| TOKENS.read_copy(route, &live.token.accessor_id))?;
        for (live, answer) in
            partial.into_iter().zip(answers).filter_map(|(live, answer)| Some((live, answer?)))
        {
            (live.secret, live.legacy_rules) =
                (visible_secret(&answer), text_of(&answer, "Rules").into());
            ensure!(
                !with_secrets || live.secret.is_some(),
                "Consul hides secrets from a token without `acl = \"write\"`"
            );
        }
        Ok(())
    }
}

fn read_whole<T: Model + Send>(kind: &Collection, route: Route, ids: &[String]) -> Result<Vec<T>> {
    let objects = parallel::map(ids, |id| {
        Ok(kind.read_copy(route, id)?.map(|answer| T::from_api(&answer)).transpose()?)
    })?;
    Ok(objects.into_iter().flatten().collect())
}

/// The id and hash of each replicated object that only one of two datacenters has.
pub fn differences(secondary: Route, primary: Route) -> Result<HashSet<String>> {
    let mut differing = HashSet::new();
    for route in [secondary, primary] {
        for kind in [&POLICIES, &ROLES, &TOKENS] {
            kind.visit(route, |object| {
                let version =
                    format!("{} {} {}", kind.noun, kind.id_of(&object), text_of(&object, "Hash"));
                if object.get("Local") != Some(&Json::Bool(true)) && !differing.remove(&version) {
                    differing.insert(version);
                }
                Ok(())
            })?;
        }
    }
    Ok(differing)
}
