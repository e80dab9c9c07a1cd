use std::collections::BTreeSet;

use anyhow::Result;
use palisade_model::{Check, Model, Problem, field};
use palisade_plugin::Plan;

use super::actors::{Actor, IngressService, both_sides, validate_services};
use super::conditions::{
    Conditions, NetworkType, check_network, ensure_none_is_lost, network_type,
};
use super::void::{self, Scoped};
use crate::fields::{DraftFields, External, field_of};
use crate::kind::{self, Kind};
use crate::object::{changes, clear_list, put_changes};
use crate::references::UserGroupRef;
use crate::{Client, Feature, Href, Object, Operation, Saved, Session};

const USER_GROUPS: &str = field_of!(Rule.consuming_security_principals);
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
    /// The `href` of its rule set, whose scopes limit where it applies.
    #[field(required, replace, local, format = |text| kind::RULE_SET.format(text), refers_to = "illumio-core_rule_set.href")]
    pub rule_set_href: Href,
    /// A rule that is not enabled stays in its rule set, and allows nothing.
    #[field(required, always)]
    pub enabled: bool,
    /// Free text that the web console shows with it. It has no effect on access.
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
    /// Makes the firewall filter this traffic packet by packet, without tracking connections.
    #[field(default = false, conflicts = &["machine_auth"])]
    pub stateless: bool,
    /// Allows the traffic only between hosts that prove who they are with machine certificates.
    #[field(default = false)]
    pub machine_auth: bool,
    /// The sides on which workloads stand for their whole subnets. Needs PCE 22.3.
    #[field(one_of = &["providers", "consumers"])]
    pub use_workload_subnets: BTreeSet<String>,
    /// The networks on which it applies: corporate (`brn`), others, or all. Unset, a new rule is
    /// corporate and an existing one stays as it is.
    #[field(optional, computed, format = network_type)]
    pub network_type: NetworkType,
    #[field(flatten)]
    pub conditions: Conditions,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub draft: DraftFields,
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
    /// The labels and groups in it that must lie within its rule set's scopes.
    pub fn scoped(&self) -> Scoped<'_> {
        if !self.enabled {
            return Vec::new();
        }
        let consumers = if self.unscoped_consumers { &[] } else { self.consumers.as_slice() };
        self.providers
            .iter()
            .chain(consumers)
            .filter_map(|actor| actor.selector.target.labelled())
            .collect()
    }

    /// Leaving the blocks out removes the user groups only if Terraform had set them.
    fn plan_user_groups(&self, prior: Option<&Self>, plan: &mut Plan<Session>) {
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
        for (path, actor) in both_sides(&self.providers, &self.consumers) {
            actor.validate(check, &path);
        }
        validate_services(check, &self.ingress_services);
        let Some(resolution) = &self.resolve_labels_as else { return };
        if !check.known(field!(self.resolve_labels_as)) {
            return;
        }
        let serves_workloads = resolution.providers.contains("workloads");
        let has_services = !self.ingress_services.is_empty();
        if serves_workloads && !has_services {
            let message = "The rule needs at least one `ingress_services` block.";
            check.error(field!(self.ingress_services), message);
        } else if !serves_workloads && has_services {
            let message = "Providers that resolve only as virtual services bring their own ports; \
                           remove `ingress_services`.";
            check.error(field!(self.resolve_labels_as), message);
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

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Session>) -> Result<()> {
        match prior {
            Some(prior) => ensure_none_is_lost(self, prior, plan)?,
            None => self.conditions.plan_new(plan),
        }
        self.plan_user_groups(prior, plan);
        let network = self.network_type.or_prior(prior.map(|it| &it.network_type));
        let sides = [&self.providers, &self.consumers]
            .map(|side| side.iter().map(|actor| &actor.selector.target).collect());
        check_network(network, sides, plan)
    }

    fn update(&self, pce: &Client, prior: &Self) -> Result<Saved> {
        let mut changes = changes(prior, self);
        let lifts_limit = self.consuming_security_principals.is_empty()
            && !prior.consuming_security_principals.is_empty();
        if lifts_limit {
            clear_list(&mut changes, USER_GROUPS);
        }
        put_changes(pce, prior, changes)
    }

    fn preflight(&self, session: &Session, operation: Operation) -> Result<Vec<Problem>> {
        void::check_rule(session, &self.rule_set_href, &self.scoped(), operation)
    }
}
