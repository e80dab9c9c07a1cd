use std::collections::BTreeSet;

use anyhow::Result;
use palisade_model::{Check, Json, Model, Problem};
use palisade_plugin::Plan;

use super::actors::{Actor, IngressService, both_sides, validate_services};
use super::conditions::{
    Conditions, NETWORK_TYPES, check_network, effective_network, ensure_none_is_lost, network_type,
};
use super::void::{self, Scoped};
use crate::fields::{Draft, External};
use crate::kind::{self, Kind};
use crate::object::{Written, changes, put_changes};
use crate::references::UserGroupRef;
use crate::{Client, Feature, Object};

const USER_GROUPS: &str = "consuming_security_principals";
/// In private state: the configuration that was last applied named user groups.
const OWNS_USER_GROUPS: &str = "owns_user_groups";

/// A rule that allows traffic, in a rule set.
///
/// The PCE ignores a rule that uses a label key which its rule set's scope fixes. Such a rule is
/// refused; the provider's `ineffective_rules` softens that.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(rule_set_href, enabled, providers, consumers, ingress_services))]
#[access(modelled(resolve_labels_as, unscoped_consumers, machine_auth, use_workload_subnets))]
#[access(modelled(network_type), inert(description), unknown(sec_connect, stateless))]
#[access(unknown(consuming_security_principals))]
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
    /// A user group to which the consumers are limited. Groups that were set outside Terraform stay
    /// when there is no such block.
    #[field(set, optional, computed)]
    pub consuming_security_principals: Vec<UserGroupRef>,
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
    pub conditions: Conditions,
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

    /// Blocks cannot say "none", so leaving them out lifts only a limit that Terraform set.
    fn plan_user_groups(&self, prior: Option<&Self>, plan: &mut Plan<Client>) {
        if !self.consuming_security_principals.is_empty() || !plan.known(USER_GROUPS) {
            plan.private().insert(OWNS_USER_GROUPS.into(), true.into());
            return;
        }
        let owned_them = plan.private().remove(OWNS_USER_GROUPS).is_some();
        let Some(prior) = prior else {
            return plan.set(USER_GROUPS, &self.consuming_security_principals);
        };
        match prior.consuming_security_principals.as_slice() {
            [] => {}
            _ if owned_them => plan.set(USER_GROUPS, &self.consuming_security_principals),
            [first, ..] => plan.warn(
                "",
                format!(
                    "The rule stays limited to user groups. The PCE holds {}, which is not \
                     configured. Add a `{USER_GROUPS}` block for each group, or lift the limit in \
                     the PCE.",
                    first.href
                ),
            ),
        }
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
            self.conditions.feature(),
        ])
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Client>) -> Result<()> {
        match prior {
            Some(prior) => ensure_none_is_lost(self, prior, plan)?,
            None => self.conditions.plan_new(plan),
        }
        self.plan_user_groups(prior, plan);
        let network = effective_network(&self.network_type, prior.map(|it| &*it.network_type));
        let sides = [&self.providers, &self.consumers]
            .map(|side| side.iter().map(|actor| &actor.selector.target).collect());
        check_network(network, sides, plan)
    }

    fn update(&self, pce: &Client, prior: &Self) -> Result<Written> {
        let mut changes = changes(prior, self);
        let lifts_limit = self.consuming_security_principals.is_empty()
            && !prior.consuming_security_principals.is_empty();
        if lifts_limit && let Some(keys) = changes.as_object_mut() {
            keys.insert(USER_GROUPS.into(), Json::Array(Vec::new()));
        }
        put_changes(pce, prior, changes)
    }

    fn vet(&self, pce: &Client, _prior: Option<&Self>, changes: bool) -> Result<Vec<Problem>> {
        void::vet_rule(pce, &self.rule_set_href, &self.scoped(), changes)
    }
}
