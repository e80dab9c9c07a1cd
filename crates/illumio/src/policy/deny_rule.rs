use anyhow::Result;
use palisade_model::{Check, Model, Problem};
use palisade_plugin::Plan;

use super::actors::{IngressService, Selector, both_sides, validate_services};
use super::conditions::{
    Conditions, NetworkType, check_network, ensure_none_is_lost, network_type,
};
use super::void::{self, Scoped};
use crate::fields::{DraftFields, FieldOptions};
use crate::kind::{self, Kind};
use crate::{Feature, Href, Object, Operation, Session};

/// A rule that blocks traffic, in a rule set. Needs PCE 24.2.
///
/// Override deny rules come first, then allow rules, then plain deny rules.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(rule_set_href, enabled, r#override, providers, consumers, ingress_services))]
#[access(modelled(unscoped_consumers, network_type), inert(description))]
pub struct DenyRule {
    /// The `href` of its rule set, whose scopes limit where it applies.
    #[field(required, replace, local, format = |text| kind::RULE_SET.format(text), refers_to = "illumio-core_rule_set.href")]
    pub rule_set_href: Href,
    /// A deny rule that is not enabled stays in its rule set, and blocks nothing.
    #[field(default = true)]
    pub enabled: bool,
    /// Makes it an override deny rule, which blocks even what a rule allows. Without it, an allow
    /// rule wins.
    #[field(default = false)]
    pub r#override: bool,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// Who would accept the connection. One actor to a block.
    #[field(required, set, bare)]
    pub providers: Vec<Selector>,
    /// Who would open the connection. One actor to a block.
    #[field(required, set, bare)]
    pub consumers: Vec<Selector>,
    /// The traffic that it applies to: a service, or a protocol with ports.
    #[field(required, set)]
    pub ingress_services: Vec<IngressService>,
    /// Lets consumers lie outside the rule set's scope.
    #[field(default = false)]
    pub unscoped_consumers: bool,
    /// The networks on which it applies: corporate (`brn`, the default), others, or all.
    #[field(format = network_type)]
    pub network_type: NetworkType,
    #[field(flatten)]
    pub conditions: Conditions,
    #[field(flatten)]
    pub draft: DraftFields,
}

impl DenyRule {
    /// The labels and groups in it that must lie within its rule set's scopes.
    pub fn scoped(&self) -> Scoped<'_> {
        if !self.enabled {
            return Vec::new();
        }
        let consumers = if self.unscoped_consumers { &[] } else { self.consumers.as_slice() };
        self.providers.iter().chain(consumers).filter_map(|actor| actor.target.labelled()).collect()
    }
}

impl Object for DenyRule {
    const TYPE: &str = "illumio-core_deny_rule";
    const KIND: &Kind = &kind::DENY_RULE;
    const INHERITED: bool = false;

    fn validate(&self, check: &mut Check) {
        for (path, selector) in both_sides(&self.providers, &self.consumers) {
            selector.validate(check, &path, &[]);
        }
        validate_services(check, &self.ingress_services);
    }

    fn features(&self) -> Vec<Feature> {
        let excludes =
            self.providers.iter().chain(&self.consumers).any(|selector| selector.exclusion);
        Feature::used([
            (true, Feature::DENY_RULES),
            (excludes, Feature::DENY_EXCLUSION),
            self.conditions.feature(),
        ])
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Session>) -> Result<()> {
        match prior {
            Some(prior) => ensure_none_is_lost(self, prior, plan)?,
            None => self.conditions.plan_new(plan),
        }
        let sides = [&self.providers, &self.consumers]
            .map(|side| side.iter().map(|selector| &selector.target).collect());
        check_network(&self.network_type, sides, plan)
    }

    fn preflight(&self, session: &Session, operation: Operation) -> Result<Vec<Problem>> {
        void::check_rule(session, &self.rule_set_href, &self.scoped(), operation)
    }
}
