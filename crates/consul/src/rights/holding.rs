//! All the rules that one holder has, and how it comes by them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use palisade_rules::{Rules, quote};

use super::implied::{NODE_TEMPLATE, SERVICE_TEMPLATE, known_template};
use super::logins::{Bound, BoundKind};
use super::{Estate, Holder, Key, Links, Login, MixedIdentity, PolicyRules};

#[derive(Default, PartialEq)]
pub(super) struct Holding {
    /// In the order in which Consul merges them.
    pub sources: Vec<Source>,
    /// Rules that it has and that are not known, each with the objects that bring them.
    pub unknown: BTreeMap<String, BTreeSet<Key>>,
    /// The policies whose rules have yet to be read.
    pub unread: BTreeSet<Key>,
    /// The time at which it expired.
    pub expired: Option<jiff::Timestamp>,
}

/// One policy or identity.
#[derive(Clone, PartialEq)]
pub(super) struct Source {
    pub rules: Arc<Rules>,
    /// Empty if it applies everywhere.
    pub datacenters: BTreeSet<String>,
    pub chain: Chain,
    kind: SourceKind,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum SourceKind {
    Policy(Key),
    ServiceIdentity(String),
    Other,
}

/// The way from a holder to some rules.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Chain {
    /// Such as `role "deploy"`, then `policy "app"`.
    pub steps: Vec<String>,
    /// The objects on the way, and the links between them.
    pub objects: BTreeSet<Key>,
    last: Option<Key>,
}

/// The key of one link in [`Chain::objects`].
pub(super) fn link_key(parent: &str, child: &str) -> Key {
    format!("{parent} > {child}")
}

impl Chain {
    fn then(&self, step: String) -> Self {
        let mut longer = self.clone();
        longer.steps.push(step);
        longer
    }

    fn through(mut self, object: &str) -> Self {
        if let Some(parent) = self.last.replace(object.into()) {
            self.objects.insert(link_key(&parent, object));
        }
        self.objects.insert(object.into());
        self
    }
}

impl Source {
    /// `None` stands for a datacenter that no rule names.
    pub fn applies_in(&self, datacenter: Option<&str>) -> bool {
        self.datacenters.is_empty() || datacenter.is_some_and(|it| self.datacenters.contains(it))
    }
}

impl Estate {
    /// `None` if the estate has no such holder. `asked` is the name that a question is about.
    pub(super) fn holding(&self, holder: &Holder, asked: &str) -> Option<Holding> {
        let mut collector = Collector { estate: self, holding: Holding::default() };
        collector.holder(holder, asked)?;
        if !matches!(holder, Holder::Role(_) | Holder::Policy(_)) {
            let chain = Chain::default().then("the namespace's defaults".into());
            collector.links(&self.namespace_defaults, &chain);
        }
        let mut holding = collector.holding;
        holding.sources.sort_by(|a, b| a.kind.cmp(&b.kind));
        let mut disputed = Vec::new();
        holding.sources.dedup_by(|later, earlier| {
            if later.kind != earlier.kind || later.kind == SourceKind::Other {
                return false;
            }
            let is_mixed = later.datacenters.is_empty() != earlier.datacenters.is_empty();
            earlier.datacenters.append(&mut later.datacenters);
            earlier.chain.objects.append(&mut later.chain.objects);
            match self.mixed_identity {
                Some(MixedIdentity::Unlimited) if is_mixed => earlier.datacenters.clear(),
                None if is_mixed => disputed.push(earlier.chain.clone()),
                _ => {}
            }
            true
        });
        for Chain { steps, objects, .. } in disputed {
            let identity = steps.last().map_or("", String::as_str);
            let what = format!(
                "the rules of {identity}, which it has both with and without a limit of datacenters"
            );
            holding.unknown.insert(what, objects);
        }
        Some(holding)
    }

    /// The policies of these holders whose rules have yet to be read.
    pub fn unread_policies<'a>(
        &self,
        holders: impl IntoIterator<Item = &'a Holder>,
    ) -> BTreeSet<Key> {
        let holdings = holders.into_iter().filter_map(|holder| self.holding(holder, ""));
        holdings.flat_map(|holding| holding.unread).collect()
    }
}

struct Collector<'a> {
    estate: &'a Estate,
    holding: Holding,
}

impl Collector<'_> {
    fn holder(&mut self, holder: &Holder, asked: &str) -> Option<()> {
        let start = Chain::default();
        match holder {
            Holder::Token(key) => {
                let token = self.estate.tokens.get(key)?;
                self.holding.expired = token.expires.filter(|end| *end < self.estate.now);
                self.links(&token.links, &start.through(key));
            }
            Holder::Role(key) => self.role(key, &start)?,
            Holder::Policy(key) => self.policy(key, &start)?,
            Holder::Login(login) => self.login(login, asked)?,
            Holder::Logins(both) => {
                let [first, second] = both.each_ref().map(|login| self.login(login, asked));
                first.or(second)?;
            }
            Holder::Unread(held) => {
                // The unread token still exists if the role or policy is deleted, and keeps its
                // other rules.
                let _is_there = self.holder(held, asked);
                self.unknown("its other rules, which were not read", &start);
            }
        }
        Some(())
    }

    /// Consul refuses a login to which nothing is bound.
    fn login(&mut self, login: &Login, asked: &str) -> Option<()> {
        let mut is_bound = false;
        for (key, binding, Bound { kind, name }) in self.estate.bound_to(login, asked) {
            let chain = Chain::default().then(binding.title()).through(key);
            let found = match &kind {
                BoundKind::Role => {
                    self.estate.roles.find(&name).and_then(|it| self.role(it, &chain))
                }
                BoundKind::Policy => {
                    self.estate.policies.find(&name).and_then(|it| self.policy(it, &chain))
                }
                BoundKind::Template(template) => {
                    self.template(template, &name, &BTreeSet::new(), &chain);
                    Some(())
                }
            };
            is_bound |= found.is_some();
        }
        is_bound.then_some(())
    }

    fn role(&mut self, key: &str, chain: &Chain) -> Option<()> {
        let role = self.estate.roles.get(key)?;
        self.links(&role.links, &chain.then(format!("role {}", quote(&role.name))).through(key));
        Some(())
    }

    fn policy(&mut self, key: &str, chain: &Chain) -> Option<()> {
        let policy = self.estate.policies.get(key)?;
        let chain = chain.then(format!("policy {}", quote(&policy.name))).through(key);
        if policy.rules == PolicyRules::Unread {
            self.holding.unread.insert(key.into());
        }
        self.add(&policy.rules, &policy.datacenters, chain, SourceKind::Policy(key.into()));
        Some(())
    }

    /// A link to an object that has been deleted gives nothing.
    fn links(&mut self, links: &Links, chain: &Chain) {
        for key in &links.policies {
            self.policy(key, chain);
        }
        for key in &links.roles {
            self.role(key, chain);
        }
        for identity in &links.identities.service_identities {
            let name = &identity.service_name;
            let chain = chain.then(format!("service identity {}", quote(name)));
            let kind = SourceKind::ServiceIdentity(name.clone());
            self.add(&identity_rules(SERVICE_TEMPLATE, name), &identity.datacenters, chain, kind);
        }
        for identity in &links.identities.node_identities {
            let chain = chain.then(format!("node identity {}", quote(&identity.node_name)));
            let rules = identity_rules(NODE_TEMPLATE, &identity.node_name);
            self.add(&rules, &[identity.datacenter.clone()].into(), chain, SourceKind::Other);
        }
        for policy in &links.identities.templated_policies {
            let name = policy.template_variables.as_ref().map_or("", |it| &it.name);
            self.template(&policy.template_name, name, &policy.datacenters, chain);
        }
        if let Some(rules) = &links.own_rules {
            let (rules, chain) =
                (PolicyRules::Known(rules.clone()), chain.then("legacy rules".into()));
            self.add(&rules, &BTreeSet::new(), chain, SourceKind::Other);
        }
        for what in &links.unknown {
            self.unknown(what, chain);
        }
    }

    fn template(&mut self, template: &str, name: &str, limit: &BTreeSet<String>, chain: &Chain) {
        let step = match name {
            "" => template.to_owned(),
            name => format!("{template} {}", quote(name)),
        };
        self.add(&self.estate.template(template, name), limit, chain.then(step), SourceKind::Other);
    }

    fn add(
        &mut self,
        rules: &PolicyRules,
        limit: &BTreeSet<String>,
        chain: Chain,
        kind: SourceKind,
    ) {
        let what = match rules {
            PolicyRules::Known(rules) => {
                let (rules, datacenters) = (rules.clone(), limit.clone());
                return self.holding.sources.push(Source { rules, datacenters, chain, kind });
            }
            PolicyRules::Unread => {
                let policy = chain.steps.last().map_or("", String::as_str);
                format!("the rules of {policy}, which were not read")
            }
            PolicyRules::Unknown(what) => what.clone(),
        };
        // Name the datacenters too, so that the same rules under another limit count as another
        // doubt.
        let places: String = limit.iter().map(|name| format!(", in {name}")).collect();
        self.unknown(&(what + &places), &chain);
    }

    fn unknown(&mut self, what: &str, chain: &Chain) {
        self.holding.unknown.entry(what.into()).or_default().extend(chain.objects.iter().cloned());
    }
}

fn identity_rules(template: &str, name: &str) -> PolicyRules {
    PolicyRules::Known(known_template(template, name).unwrap_or_default().into())
}
