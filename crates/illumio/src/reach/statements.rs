//! The rules that are in effect, whatever their kind.

use std::collections::BTreeSet;

use super::{Effect, Estate};
use crate::fields::Draft;
use crate::policy::{Actor, IngressService, RuleSet, Scope, Selector, Target};

/// Allow rules, deny rules and boundaries in one form.
pub(super) struct Statement<'a> {
    pub effect: Effect,
    pub draft: &'a Draft,
    pub name: &'a str,
    pub description: &'a str,
    pub scopes: &'a [Scope],
    /// The labels that a scope must leave free.
    pub scoped: Vec<&'a str>,
    pub is_extra_scope: bool,
    /// Consumers, then providers.
    pub sides: [Side<'a>; 2],
    pub services: &'a [IngressService],
    pub needs_certificates: bool,
}

#[derive(Default)]
pub(super) struct Side<'a> {
    /// Each with whether it is excluded.
    pub targets: Vec<(&'a Target, bool)>,
    pub virtual_services: Vec<&'a str>,
    pub labels_skip_workloads: bool,
    pub labels_select_services: bool,
    pub uses_subnets: bool,
}

impl<'a> Side<'a> {
    fn of(selectors: impl IntoIterator<Item = &'a Selector>) -> Self {
        Self {
            targets: selectors.into_iter().map(|it| (&it.target, it.exclusion)).collect(),
            ..Self::default()
        }
    }

    fn of_actors(
        actors: &'a [Actor],
        resolution: Option<&BTreeSet<String>>,
        uses_subnets: bool,
    ) -> Self {
        Self {
            virtual_services: actors
                .iter()
                .filter_map(|it| Some(it.virtual_service.as_ref()?.href.as_str()))
                .collect(),
            labels_skip_workloads: resolution.is_some_and(|it| !it.contains("workloads")),
            labels_select_services: resolution.is_some_and(|it| it.contains("virtual_services")),
            uses_subnets,
            ..Self::of(actors.iter().map(|actor| &actor.selector))
        }
    }

    pub fn labels(&self) -> impl Iterator<Item = (&'a str, bool)> {
        self.targets.iter().filter_map(|(target, excluded)| Some((target.labelled()?, *excluded)))
    }
}

impl Estate {
    pub(super) fn statements(&self) -> impl Iterator<Item = Statement<'_>> {
        const EVERYWHERE: &[Scope] =
            &[Scope { label: Vec::new(), label_group: Vec::new(), exclusion: false }];
        let objects = self.objects();
        let holder = |href: &str, enabled: bool, network: &str| -> Option<&RuleSet> {
            self.find(&objects.rule_sets, href)
                .filter(|rule_set| rule_set.enabled && enabled && network != "non_brn")
        };
        let allows = objects.rules.iter().filter_map(move |rule| {
            let rule_set = holder(&rule.rule_set_href, rule.enabled, &rule.network_type)?;
            let (resolution, subnets) =
                (rule.resolve_labels_as.as_ref(), &rule.use_workload_subnets);
            Some(Statement {
                effect: Effect::Allow,
                draft: &rule.draft,
                name: &rule_set.name,
                description: &rule.description,
                scopes: &rule_set.scopes,
                scoped: rule.scoped(),
                is_extra_scope: rule.unscoped_consumers,
                sides: [
                    Side::of_actors(
                        &rule.consumers,
                        resolution.map(|it| &it.consumers),
                        subnets.contains("consumers"),
                    ),
                    Side::of_actors(
                        &rule.providers,
                        resolution.map(|it| &it.providers),
                        subnets.contains("providers"),
                    ),
                ],
                services: &rule.ingress_services,
                needs_certificates: rule.machine_auth,
            })
        });
        let denies = objects.deny_rules.iter().filter_map(move |rule| {
            let rule_set = holder(&rule.rule_set_href, rule.enabled, &rule.network_type)?;
            Some(Statement {
                effect: if rule.r#override { Effect::OverrideDeny } else { Effect::Deny },
                draft: &rule.draft,
                name: &rule_set.name,
                description: &rule.description,
                scopes: &rule_set.scopes,
                scoped: rule.scoped(),
                is_extra_scope: rule.unscoped_consumers,
                sides: [Side::of(&rule.consumers), Side::of(&rule.providers)],
                services: &rule.ingress_services,
                needs_certificates: false,
            })
        });
        let boundaries =
            objects.boundaries.iter().filter(|boundary| boundary.enabled).map(|boundary| {
                Statement {
                    effect: Effect::Boundary,
                    draft: &boundary.draft,
                    name: &boundary.name,
                    description: "",
                    scopes: EVERYWHERE,
                    scoped: Vec::new(),
                    is_extra_scope: false,
                    sides: [&boundary.consumers, &boundary.providers].map(|side| Side {
                        targets: side.iter().map(|it| (it, false)).collect(),
                        ..Side::default()
                    }),
                    services: &boundary.ingress_services,
                    needs_certificates: false,
                }
            });
        allows.chain(denies).chain(boundaries)
    }
}
