//! The enabled allow rules, deny rules and boundaries, brought into one form.

use std::collections::BTreeSet;

use palisade_access::Requests;
use palisade_model::Choice;
use serde::Serialize;

use super::Estate;
use super::estate::{Item, draft_key};
use super::ports::{on_networks, only_if};
use crate::policy::{
    Actor, Conditions, Everyone, IngressService, Rule, RuleSet, Scope, Selector, Target, void,
};

const EVERYWHERE: &[Scope] =
    &[Scope { label: Vec::new(), label_group: Vec::new(), exclusion: false }];

/// In the order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Effect {
    OverrideDeny,
    Allow,
    Deny,
    Boundary,
}

/// Allow rules, deny rules and boundaries in one form.
pub(super) struct Statement<'a> {
    pub effect: Effect,
    /// Its key in the estate.
    pub key: &'a str,
    /// Its href as the PCE gave it, in whichever policy version.
    pub href: &'a str,
    /// The name of its rule set, or of the boundary.
    pub name: &'a str,
    pub description: &'a str,
    /// Its rule set's scopes, except those in which the PCE ignores it.
    pub scopes: Vec<Members<'a>>,
    /// Whether its consumers may lie outside the scope.
    pub is_extra_scope: bool,
    pub consumers: Side<'a>,
    pub providers: Side<'a>,
    pub services: &'a [IngressService],
    /// What it requires beyond addresses and ports.
    pub conditions: Requests,
}

/// Labels and label groups, each with whether it is excluded.
pub(super) type Members<'a> = Vec<(&'a str, bool)>;

/// The consumers or the providers of a statement.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Side<'a> {
    pub has_all_workloads: bool,
    pub labels: Members<'a>,
    pub workloads: Vec<&'a str>,
    pub ip_lists: Vec<&'a str>,
    pub virtual_services: Vec<String>,
    /// The names of parties whose hosts are not known, such as virtual servers.
    pub opaque: Vec<String>,
    pub labels_skip_workloads: bool,
    pub labels_select_services: bool,
    pub uses_subnets: bool,
    /// Only the addresses of its IP lists count, as in an enforcement boundary.
    pub ignores_domain_names: bool,
    /// The key of its rule, if that sets `all_ips_except_for_in_…` for this side.
    pub inverted_by: Option<&'a str>,
}

impl Statement<'_> {
    /// Marks each side for which the rule sets `all_ips_except_for_in_…`.
    fn invert_sides(&mut self, conditions: &Conditions) {
        if conditions.all_ips_except_for_in_consumers {
            self.consumers.inverted_by = Some(self.key);
        }
        if conditions.all_ips_except_for_in_providers {
            self.providers.inverted_by = Some(self.key);
        }
    }
}

impl<'a> Side<'a> {
    fn of(targets: impl IntoIterator<Item = (&'a Target, bool)>) -> Self {
        let mut side = Self::default();
        for (target, is_excluded) in targets {
            match &target.actors {
                unset if unset.is_unset() => {}
                Everyone::AllWorkloads => side.has_all_workloads = true,
                other => side.opaque.push(format!("any {other}")),
            }
            side.labels.extend(target.labelled().map(|href| (href, is_excluded)));
            side.workloads.extend(target.workload.as_ref().map(|it| it.href.as_str()));
            side.ip_lists.extend(target.ip_list.as_ref().map(|it| it.href.as_str()));
        }
        side
    }

    fn of_boundary(targets: &'a [Target]) -> Self {
        Self { ignores_domain_names: true, ..Self::of(targets.iter().map(|it| (it, false))) }
    }

    fn of_selectors(selectors: impl IntoIterator<Item = &'a Selector>) -> Self {
        Self::of(selectors.into_iter().map(|it| (&it.target, it.exclusion)))
    }

    fn of_actors(actors: &'a [Actor], resolution: Option<&BTreeSet<String>>) -> Self {
        let mut side = Self::of_selectors(actors.iter().map(|actor| &actor.selector));
        for actor in actors {
            side.virtual_services
                .extend(actor.virtual_service.as_ref().map(|it| draft_key(&it.href)));
            let server = actor.virtual_server.as_ref().map(|it| draft_key(&it.href));
            side.opaque.extend(server.map(|href| format!("the virtual server {href}")));
        }
        side.labels_skip_workloads = resolution.is_some_and(|it| !it.contains("workloads"));
        side.labels_select_services = resolution.is_some_and(|it| it.contains("virtual_services"));
        side
    }

    /// Whether it has labels and other actors too.
    pub fn is_mixed(&self) -> bool {
        let has_others = self.has_all_workloads
            || !self.workloads.is_empty()
            || !self.ip_lists.is_empty()
            || !self.virtual_services.is_empty();
        !self.labels.is_empty() && has_others
    }
}

impl Estate {
    pub(super) fn statements(&self) -> impl Iterator<Item = Statement<'_>> {
        self.all().filter_map(|(key, item)| self.statement(key, item))
    }

    fn statement<'a>(&'a self, key: &'a str, item: &'a Item) -> Option<Statement<'a>> {
        let enabled_rule_set = |href: &str| match self.get(href)? {
            Item::RuleSet(rule_set) if rule_set.enabled => Some(rule_set.as_ref()),
            _ => None,
        };
        match item {
            Item::Rule(rule) if rule.enabled => {
                Some(self.allow(key, rule, enabled_rule_set(&rule.rule_set_href)?))
            }
            Item::DenyRule(rule) if rule.enabled => {
                let rule_set = enabled_rule_set(&rule.rule_set_href)?;
                let effect = if rule.r#override { Effect::OverrideDeny } else { Effect::Deny };
                let mut statement = Statement {
                    effect,
                    key,
                    href: &rule.draft.identity.href,
                    name: &rule_set.name,
                    description: &rule.description,
                    scopes: self.valid_scopes(&rule.scoped(), &rule_set.scopes),
                    is_extra_scope: rule.unscoped_consumers,
                    consumers: Side::of_selectors(&rule.consumers),
                    providers: Side::of_selectors(&rule.providers),
                    services: &rule.ingress_services,
                    conditions: on_networks(&rule.network_type)
                        .and(&programs(key, &rule.conditions)),
                };
                statement.invert_sides(&rule.conditions);
                Some(statement)
            }
            Item::Boundary(boundary) if boundary.enabled => Some(Statement {
                effect: Effect::Boundary,
                key,
                href: &boundary.draft.identity.href,
                name: &boundary.name,
                description: "",
                scopes: self.valid_scopes(&[], EVERYWHERE),
                is_extra_scope: false,
                consumers: Side::of_boundary(&boundary.consumers),
                providers: Side::of_boundary(&boundary.providers),
                services: &boundary.ingress_services,
                conditions: on_networks(&boundary.network_type),
            }),
            _ => None,
        }
    }

    fn allow<'a>(&'a self, key: &'a str, rule: &'a Rule, rule_set: &'a RuleSet) -> Statement<'a> {
        let (resolution, subnets) = (rule.resolve_labels_as.as_ref(), &rule.use_workload_subnets);
        let certificates =
            only_if("both hosts have machine certificates").or(&Requests::when(!rule.machine_auth));
        let mut statement = Statement {
            effect: Effect::Allow,
            key,
            href: &rule.draft.identity.href,
            name: &rule_set.name,
            description: &rule.description,
            scopes: self.valid_scopes(&rule.scoped(), &rule_set.scopes),
            is_extra_scope: rule.unscoped_consumers,
            consumers: Side {
                uses_subnets: subnets.contains("consumers"),
                ..Side::of_actors(&rule.consumers, resolution.map(|it| &it.consumers))
            },
            providers: Side {
                uses_subnets: subnets.contains("providers"),
                ..Side::of_actors(&rule.providers, resolution.map(|it| &it.providers))
            },
            services: &rule.ingress_services,
            conditions: Requests::intersection_of([
                on_networks(&rule.network_type),
                certificates,
                self.users(key, rule),
                programs(key, &rule.conditions),
            ]),
        };
        statement.invert_sides(&rule.conditions);
        statement
    }

    fn users(&self, key: &str, rule: &Rule) -> Requests {
        let groups: Vec<_> = match self.user_groups.get(key) {
            Some(names) => names.iter().map(String::as_str).collect(),
            None => rule.consuming_security_principals.iter().map(|it| it.href.as_str()).collect(),
        };
        if groups.is_empty() {
            return Requests::all();
        }
        Requests::union_of(
            groups.iter().map(|it| only_if(format!("the user is in the group {it}"))),
        )
    }

    fn valid_scopes<'a>(&'a self, scoped: &[&'a str], scopes: &'a [Scope]) -> Vec<Members<'a>> {
        let clashes = void::clashes(scoped, scopes, |href| self.key_of(href));
        let valid = scopes.iter().zip(clashes).filter(|(_, clash)| clash.is_none());
        valid.map(|(scope, _)| scope.members().collect()).collect()
    }
}

fn programs(key: &str, conditions: &Conditions) -> Requests {
    if conditions.egress_services.is_empty() {
        return Requests::all();
    }
    only_if(format!("the calling program is one that {key} names"))
}
