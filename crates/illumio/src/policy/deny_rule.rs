use anyhow::Result;
use palisade_model::{Check, Model, Problem};
use palisade_plugin::Plan;

use super::actors::{IngressService, Selector, both_sides, validate_services};
use super::conditions::{
    Conditions, NETWORK_TYPES, check_network, ensure_none_is_lost, network_type,
};
use super::void::{self, Scoped};
use crate::fields::{Draft, Options};
use crate::kind::{self, Kind};
use crate::{Client, Feature, Object};

/// A rule that blocks traffic, in a rule set. Needs PCE 24.2.
///
/// Override deny rules come first, then allow rules, then plain deny rules.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(rule_set_href, enabled, r#override, providers, consumers, ingress_services))]
#[access(modelled(unscoped_consumers, network_type), inert(description))]
pub struct DenyRule {
    /// The rule set that holds it.
    #[field(required, replace, local, format = |text| kind::RULE_SET.parse(text), refers_to = "illumio-core_rule_set.href")]
    pub rule_set_href: String,
    /// Whether it has effect.
    #[field(default = true)]
    pub enabled: bool,
    /// Blocks even what a rule allows.
    #[field(default = false)]
    pub r#override: bool,
    /// What it is for.
    pub description: String,
    /// Who would accept the connection. One actor to a block.
    #[field(required, set, bare)]
    pub providers: Vec<Selector>,
    /// Who would open the connection. One actor to a block.
    #[field(required, set, bare)]
    pub consumers: Vec<Selector>,
    /// A service, or a protocol with ports.
    #[field(required, set)]
    pub ingress_services: Vec<IngressService>,
    /// Lets consumers lie outside the rule set's scope.
    #[field(default = false)]
    pub unscoped_consumers: bool,
    /// The networks on which it applies: corporate (`brn`, the default), others, or all.
    #[field(one_of = NETWORK_TYPES, format = network_type)]
    pub network_type: String,
    #[field(flatten)]
    pub conditions: Conditions,
    #[field(flatten)]
    pub draft: Draft,
}

impl DenyRule {
    /// The labels and groups that its rule set's scopes bear on.
    pub fn scoped(&self) -> Scoped<'_> {
        let consumers = self.consumers.iter().filter(|_| !self.unscoped_consumers);
        let actors = self.providers.iter().chain(consumers).filter(|_| self.enabled);
        actors.filter_map(|actor| actor.target.labelled()).collect()
    }
}

impl Object for DenyRule {
    const TYPE: &str = "illumio-core_deny_rule";
    const KIND: &Kind = &kind::DENY_RULE;
    const INHERITED: bool = false;

    fn validate(&self, check: &mut Check) {
        both_sides(&self.providers, &self.consumers)
            .for_each(|(path, selector)| selector.validate(check, &path, &[]));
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

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Client>) -> Result<()> {
        match prior {
            Some(prior) => ensure_none_is_lost(self, prior, plan)?,
            None => self.conditions.plan_new(plan),
        }
        let sides = [&self.providers, &self.consumers]
            .map(|side| side.iter().map(|selector| &selector.target).collect());
        check_network(&self.network_type, sides, plan)
    }

    fn vet(&self, pce: &Client, _prior: Option<&Self>, changes: bool) -> Result<Vec<Problem>> {
        void::vet_rule(pce, &self.rule_set_href, &self.scoped(), changes)
    }
}
