//! Live objects as the sections of a file. Nothing here does I/O.

use std::collections::HashSet;

use palisade_consul::acl::{AuthMethod, Policy, Token, is_secret_setting, names};
use palisade_model::{Model, Schema, Value};

use super::yaml::Yaml;
use crate::files::{PolicyNames, Secret, SecretExport};
use crate::live::{LiveToken, Snapshot};

/// Fields of the provider's models that the files lack, or that are written by hand.
const LEFT_OUT: [&str; 5] = ["id", "namespace", "partition", "config", "config_json"];

type Entries = Vec<(String, Yaml)>;

#[derive(Default)]
pub struct Sections {
    pub policies: Vec<Yaml>,
    pub roles: Vec<Yaml>,
    pub tokens: Vec<Yaml>,
    pub auth_methods: Vec<Yaml>,
    pub binding_rules: Vec<Yaml>,
    /// Each secret's path, relative to the YAML files. `None` when secrets are left out.
    pub secrets: Option<Vec<(String, Secret)>>,
    pub legacy_tokens: usize,
    legacy_names: PolicyNames,
}

impl Sections {
    pub fn new(export: SecretExport) -> Self {
        let secrets = match export {
            SecretExport::Written => Some(Vec::new()),
            SecretExport::LeftOut => None,
        };
        Self { secrets, ..Self::default() }
    }

    pub fn add_policies_and_roles(&mut self, snapshot: &Snapshot) {
        let policies = snapshot.policies.iter().filter(|it| !snapshot.is_builtin(it));
        for policy in sorted(policies, |it| &it.name) {
            self.add_policy(policy);
        }
        let roles = sorted(snapshot.roles.iter(), |it| &it.name);
        self.roles.extend(roles.map(|role| Yaml::Map(entries(role))));
    }

    pub fn add_global_tokens(&mut self, snapshot: &Snapshot) {
        self.add_tokens(snapshot.tokens.iter().filter(|it| !it.token.local), None);
    }

    /// Adds a datacenter's local tokens, auth methods and binding rules. `home` is its name, or
    /// `None` for the primary.
    pub fn add_local(&mut self, snapshot: &Snapshot, home: Option<&str>) {
        self.add_tokens(snapshot.tokens.iter().filter(|it| it.token.local), home);
        for method in sorted(snapshot.auth_methods.iter(), |it| &it.name) {
            let mut entries = entries(method);
            entries.push(("config".into(), self.config(method, &snapshot.name)));
            self.auth_methods.push(at_home(entries, home));
        }
        let mut seen = HashSet::new();
        for rule in sorted(snapshot.binding_rules.iter(), |it| {
            (&it.auth_method, &it.description, &it.bind_name)
        }) {
            // Export identical rules once. The files could not tell them apart, and a second one
            // grants nothing more.
            if seen.insert(rule.to_api().to_string()) {
                self.binding_rules.push(at_home(entries(rule), home));
            }
        }
    }

    fn add_policy(&mut self, policy: &Policy) {
        let mut entries = entries(policy);
        if !palisade_rules::parse(&policy.rules).findings.is_empty() {
            entries.push(("allow_ignored_rules".into(), Yaml::Bare("true".into())));
        }
        self.policies.push(Yaml::Map(entries));
    }

    /// Leaves out the tokens that logins made.
    fn add_tokens<'a>(&mut self, tokens: impl Iterator<Item = &'a LiveToken>, home: Option<&str>) {
        let tokens = tokens.filter(|it| it.auth_method.is_empty());
        for live in sorted(tokens, |it| (&it.token.description, &it.token.accessor_id)) {
            let token = self.converted(live);
            let is_anonymous = token.accessor_id == names::ANONYMOUS_TOKEN;
            let mut entries = entries(&token);
            if is_anonymous
                && entries.iter().all(|(key, _)| key == "accessor_id" || key == "description")
            {
                continue;
            }
            if !is_anonymous && let Some(secret) = live.secret.clone() {
                entries.extend(
                    self.secret(&token.accessor_id, secret)
                        .map(|source| ("secret_id".into(), source)),
                );
            }
            self.tokens.push(at_home(entries, home));
        }
    }

    /// A legacy token has rules of its own, which become a policy.
    fn converted(&mut self, live: &LiveToken) -> Token {
        let mut token = live.token.clone();
        if live.is_legacy {
            let name = self.legacy_names.next(&token.description, &token.accessor_id);
            let rules =
                palisade_rules::parse(&live.legacy_rules).rules.into_prefix_rules().to_string();
            token.policies.insert(name.clone());
            self.add_policy(&Policy { name, rules, ..Policy::default() });
            self.legacy_tokens += 1;
        }
        token
    }

    fn config(&mut self, method: &AuthMethod, datacenter: &str) -> Yaml {
        let mut entries = Vec::new();
        for (key, value) in method.settings() {
            let yaml = match value.as_str() {
                Some(secret) if is_secret_setting(&key) && !secret.is_empty() => {
                    let name = format!("{datacenter}.{}.{key}", method.name);
                    self.secret(&name, Secret::new(secret))
                }
                _ => Some(Yaml::from(&value)),
            };
            entries.extend(yaml.map(|yaml| (key, yaml)));
        }
        Yaml::Map(entries)
    }

    /// Adds a file for a secret, and returns the `{file: PATH}` for it. `None` if secrets are left
    /// out.
    fn secret(&mut self, name: &str, secret: Secret) -> Option<Yaml> {
        let name: String = name
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() || "-_.".contains(c) { c } else { '_' })
            .collect();
        let path = format!("{}/{name}", super::SECRETS_FOLDER);
        self.secrets.as_mut()?.push((path.clone(), secret));
        Some(Yaml::Map(vec![("file".into(), Yaml::Text(path))]))
    }
}

fn sorted<'a, T: 'a, K: Ord>(
    items: impl Iterator<Item = &'a T>,
    key: fn(&'a T) -> K,
) -> impl Iterator<Item = &'a T> {
    let mut items: Vec<_> = items.collect();
    items.sort_by_key(|item| key(item));
    items.into_iter()
}

fn at_home(mut entries: Entries, home: Option<&str>) -> Yaml {
    entries.extend(home.map(|name| ("datacenter".into(), Yaml::Text(name.into()))));
    Yaml::Map(entries)
}

fn entries<T: Model>(object: &T) -> Entries {
    let mut entries = fields(T::schema(), &object.to_value());
    entries.retain(|(key, _)| !LEFT_OUT.contains(&key.as_str()));
    for (key, _) in entries.iter_mut() {
        *key = crate::files::field_name(key).into();
    }
    entries
}

fn fields(schema: &Schema, object: &Value) -> Entries {
    let set = schema
        .fields
        .iter()
        .map(|field| (field, object.get(field.name)))
        .filter(|(_, value)| !value.is_zero());
    set.map(|(field, value)| {
        let yaml = match (field.ty.object(), value.items()) {
            (Some(block), [only]) if field.single => Yaml::Map(fields(block, only)),
            (Some(block), items) => {
                Yaml::List(items.iter().map(|item| Yaml::Map(fields(block, item))).collect())
            }
            (None, _) => Yaml::from(&value.to_json()),
        };
        (field.name.to_owned(), yaml)
    })
    .collect()
}
