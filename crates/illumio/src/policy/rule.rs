use std::collections::BTreeSet;

use anyhow::Result;
use palisade_model::{Check, Model, Problem};

use super::actors::{
    Actor, IngressService, NETWORK_TYPES, both_sides, network_type, validate_services,
};
use super::void::{self, Scoped};
use crate::fields::{Draft, External};
use crate::kind::{self, Kind};
use crate::{Client, Feature, Object};

/// A rule that allows traffic, in a rule set.
///
/// The PCE ignores a rule that uses a label key which its rule set's scope fixes. Such a rule is
/// refused; the provider's `ineffective_rules` softens that.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(rule_set_href, enabled, providers, consumers, ingress_services))]
#[access(modelled(resolve_labels_as, unscoped_consumers, machine_auth, use_workload_subnets))]
#[access(modelled(network_type), inert(description), unknown(sec_connect, stateless))]
pub struct Rule {
    /// The rule set that holds it.
    #[field(required, replace, local, format = |text| kind::RULE_SET.parse(text), refers_to = "illumio-core_rule_set.href")]
    pub rule_set_href: String,
    /// Whether it has effect.
    #[field(required, always)]
    pub enabled: bool,
    /// What it is for.
    pub description: String,
    /// Who accepts the connection. One actor to a block.
    #[field(required, set)]
    pub providers: Vec<Actor>,
    /// Who opens the connection. One actor to a block.
    #[field(required, set)]
    pub consumers: Vec<Actor>,
    /// A service, or a protocol with ports. Left out when providers resolve only as virtual services.
    #[field(set, always)]
    pub ingress_services: Vec<IngressService>,
    /// What the labels on each side stand for.
    #[field(required)]
    pub resolve_labels_as: Option<Resolution>,
    /// Lets consumers lie outside the rule set's scope.
    #[field(default = false)]
    pub unscoped_consumers: bool,
    /// Encrypts the traffic with IPsec.
    #[field(default = false, conflicts = &["stateless", "machine_auth"])]
    pub sec_connect: bool,
    /// Filters without tracking connections.
    #[field(default = false, conflicts = &["machine_auth"])]
    pub stateless: bool,
    /// Requires machine certificates.
    #[field(default = false)]
    pub machine_auth: bool,
    /// The sides on which workloads stand for their whole subnets. Needs PCE 22.3.
    #[field(one_of = &["providers", "consumers"])]
    pub use_workload_subnets: BTreeSet<String>,
    /// The networks on which it applies: corporate (`brn`), others, or all. Unset, a new rule is
    /// corporate and an existing one stays as it is.
    #[field(optional, computed, one_of = NETWORK_TYPES, format = network_type)]
    pub network_type: String,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub draft: Draft,
}

#[derive(Clone, Debug, Default, Model)]
#[access(modelled(providers, consumers))]
pub struct Resolution {
    /// What the providers' labels select.
    #[field(required, length = 1..=2, one_of = &["workloads", "virtual_services"])]
    pub providers: BTreeSet<String>,
    /// What the consumers' labels select.
    #[field(required, length = 1..=2, one_of = &["workloads", "virtual_services"])]
    pub consumers: BTreeSet<String>,
}

impl Rule {
    /// The labels and groups that its rule set's scopes bear on.
    pub fn scoped(&self) -> Scoped<'_> {
        let consumers = self.consumers.iter().filter(|_| !self.unscoped_consumers);
        let actors = self.providers.iter().chain(consumers).filter(|_| self.enabled);
        actors.filter_map(|actor| actor.selector.target.labelled()).collect()
    }
}

impl Object for Rule {
    const TYPE: &str = "illumio-core_security_rule";
    const KIND: &Kind = &kind::RULE;

    fn validate(&self, check: &mut Check) {
        both_sides(&self.providers, &self.consumers)
            .for_each(|(path, actor)| actor.validate(check, &path));
        validate_services(check, &self.ingress_services);
        let Some(resolution) =
            self.resolve_labels_as.as_ref().filter(|_| check.known("resolve_labels_as"))
        else {
            return;
        };
        match (resolution.providers.contains("workloads"), self.ingress_services.is_empty()) {
            (true, true) => check.error("ingress_services", "The rule needs at least one `ingress_services` block."),
            (false, false) => check.error("resolve_labels_as",
                "Providers that resolve only as virtual services bring their own ports; remove `ingress_services`.",
            ),
            _ => {}
        }
    }

    fn features(&self) -> Vec<Feature> {
        Feature::used([
            (
                self.providers.iter().chain(&self.consumers).any(|actor| actor.selector.exclusion),
                Feature::EXCLUSION,
            ),
            (!self.use_workload_subnets.is_empty(), Feature::WORKLOAD_SUBNETS),
        ])
    }

    fn vet(&self, pce: &Client, _prior: Option<&Self>, changes: bool) -> Result<Vec<Problem>> {
        void::vet_rule(pce, &self.rule_set_href, &self.scoped(), changes)
    }
}
