//! What logins get from binding rules.
//!
//! Selectors are not evaluated. Each distinct selector stands for the logins that it matches, and a
//! `${…}` in a bound name may be any text.

use std::collections::BTreeSet;
use std::fmt;

use palisade_access::glob_matches;
use palisade_rules::quote;

use super::implied::{NODE_TEMPLATE, SERVICE_TEMPLATE, SIDECAR_SUFFIX};
use super::{Estate, Key, StoredBinding};
use crate::acl::BindType;
use crate::acl::names;

/// Replaces a `${…}` in example names.
const EXAMPLE: &str = "example";

/// The logins that one selector of an auth method matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Login {
    pub home: Option<String>,
    pub auth_method: String,
    /// Empty for all.
    pub selector: String,
    /// Set for a binding rule whose bound name depends on the login.
    variable: Option<Variable>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Variable {
    /// What the rule binds, as written, with `${…}` in its name.
    written: Bound,
    /// For a role or policy: the existing one that the name is assumed to expand to.
    chosen: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bound {
    pub kind: BoundKind,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum BoundKind {
    Role,
    Policy,
    /// An identity counts as the template with the same rules.
    Template(String),
}

impl StoredBinding {
    fn bound(&self) -> Bound {
        let rule = &self.rule;
        let variable = rule.bind_vars.as_ref().map(|it| it.name.clone()).unwrap_or_default();
        let (kind, name) = match &rule.bind_type {
            BindType::Role => (BoundKind::Role, rule.bind_name.clone()),
            BindType::Policy => (BoundKind::Policy, rule.bind_name.clone()),
            BindType::Service => {
                (BoundKind::Template(SERVICE_TEMPLATE.into()), rule.bind_name.clone())
            }
            BindType::Node => (BoundKind::Template(NODE_TEMPLATE.into()), rule.bind_name.clone()),
            BindType::TemplatedPolicy => (BoundKind::Template(rule.bind_name.clone()), variable),
            BindType::Other(newer) => {
                (BoundKind::Template(newer.as_str().into()), rule.bind_name.clone())
            }
        };
        Bound { kind, name }
    }

    pub fn title(&self) -> String {
        let rule = &self.rule;
        format!("binding rule for {} {}", rule.bind_type, quote(&rule.bind_name))
    }

    fn matches(&self, login: &Login) -> bool {
        let selector = self.rule.selector.trim();
        self.rule.auth_method.eq_ignore_ascii_case(&login.auth_method)
            && self.home == login.home
            && (selector.is_empty() || selector == login.selector)
    }
}

impl Bound {
    /// Its name with `*` for each `${…}`, if it has any.
    fn glob(&self) -> Option<String> {
        let (head, rest) = self.name.split_once("${")?;
        let literals = rest.split("${").map(|it| it.rsplit_once('}').map_or("", |(_, tail)| tail));
        Some([head].into_iter().chain(literals).collect::<Vec<_>>().join("*").to_lowercase())
    }
}

impl Login {
    /// The names of the services or nodes that it can log in as, where those depend on the login.
    pub(super) fn identity_glob(&self) -> Option<String> {
        let variable = self.variable.as_ref()?;
        if variable.chosen.is_some() { None } else { variable.written.glob() }
    }

    /// Whether a single login may match both, and get something through `self` that it does not get
    /// through `other`.
    pub(super) fn adds_to(&self, other: &Self) -> bool {
        let is_implied = self.selector.is_empty() || self.selector == other.selector;
        let has_own_variable = match (&self.variable, &other.variable) {
            (Some(own), Some(others)) => own.written != others.written,
            (own, _) => own.is_some(),
        };
        (&self.home, &self.auth_method) == (&other.home, &other.auth_method)
            && (has_own_variable || !is_implied)
    }

    /// Expands the `${…}` in a bound name for this login. An identity takes the name that is asked
    /// about, if that fits the pattern.
    fn resolve(&self, bound: Bound, asked: &str) -> Option<Bound> {
        let Some(glob) = bound.glob() else { return Some(bound) };
        let variable = self.variable.as_ref()?;
        if variable.written != bound {
            return None;
        }
        let fits = |name: &&str| glob_matches(&glob, name) && names::identity(name).is_ok();
        let fitting = [Some(asked), asked.strip_suffix(SIDECAR_SUFFIX)].into_iter().flatten();
        let name = variable.chosen.as_deref().or(fitting.into_iter().find(fits));
        Some(Bound { name: name.map_or_else(|| glob.replace('*', EXAMPLE), String::from), ..bound })
    }
}

impl Estate {
    pub(super) fn logins(&self) -> BTreeSet<Login> {
        self.bindings.values().flat_map(|binding| self.logins_through(binding)).collect()
    }

    /// The logins through one binding rule: one for each existing role or policy that its name can
    /// expand to, or a single one if the name is fixed or binds an identity.
    pub fn logins_through(&self, binding: &StoredBinding) -> Vec<Login> {
        let login = |variable| Login {
            home: binding.home.clone(),
            auth_method: binding.rule.auth_method.to_lowercase(),
            selector: binding.rule.selector.trim().into(),
            variable,
        };
        let written = binding.bound();
        let Some(glob) = written.glob() else { return vec![login(None)] };
        let names: Vec<_> = match written.kind {
            BoundKind::Role => self.roles.iter().map(|(_, it)| &it.name).collect(),
            BoundKind::Policy => self.policies.iter().map(|(_, it)| &it.name).collect(),
            BoundKind::Template(_) => return vec![login(Some(Variable { written, chosen: None }))],
        };
        let fitting = names.into_iter().filter(|name| glob_matches(&glob, &name.to_lowercase()));
        let variable =
            |name: &String| Variable { written: written.clone(), chosen: Some(name.clone()) };
        fitting.map(|name| login(Some(variable(name)))).collect()
    }

    /// The estate as it would be with no other binding rule, and no tokens.
    pub fn with_only_binding(&self, key: &str) -> Self {
        let binding = self.bindings.get_key_value(key);
        Self {
            bindings: binding.map(|(key, it)| (key.clone(), it.clone())).into_iter().collect(),
            tokens: Default::default(),
            ..self.clone()
        }
    }

    /// What each rule that surely matches the login binds.
    pub(super) fn bound_to<'a>(
        &'a self,
        login: &'a Login,
        asked: &'a str,
    ) -> impl Iterator<Item = (&'a Key, &'a StoredBinding, Bound)> {
        let matching = self.bindings.iter().filter(|(_, binding)| binding.matches(login));
        matching.filter_map(|(key, it)| Some((key, it.as_ref(), login.resolve(it.bound(), asked)?)))
    }
}

impl fmt::Display for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "through {}", quote(&self.auth_method))?;
        if let Some(home) = &self.home {
            write!(f, " of {home}")?;
        }
        if !self.selector.is_empty() {
            write!(f, " where {}", self.selector)?;
        }
        match &self.variable {
            Some(Variable { chosen: Some(name), .. }) => write!(f, ", as {}", quote(name)),
            Some(Variable { written, .. }) => write!(f, ", as {}", written.name),
            None => Ok(()),
        }
    }
}
