//! Conditions of a rule that upstream has no argument for. A configuration that leaves one out keeps
//! what the PCE holds, since dropping it would make the rule match more.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use palisade_model::{Choice, Model, Problem, field};
use palisade_plugin::Plan;

use super::{Rule, Target};
use crate::fields::field_of;
use crate::{Feature, Href, Object, Session, kind};

/// The networks on which a rule applies. The first is what the PCE takes when none is sent.
#[derive(Clone, Debug, PartialEq, Model)]
pub enum NetworkType {
    #[field(word = "brn")]
    Corporate,
    #[field(word = "non_brn")]
    NonCorporate,
    All,
    Other(String),
}

impl NetworkType {
    pub fn is_corporate(&self) -> bool {
        *self == Self::Corporate || self.is_unset()
    }

    /// The type after the apply: the configured one or, if none is configured, the prior one.
    pub(super) fn or_prior<'a>(&'a self, prior: Option<&'a Self>) -> &'a Self {
        match prior {
            Some(prior) if self.is_unset() => prior,
            _ => self,
        }
    }
}

/// Treats `brn` as unset: it is the default, and older PCEs refuse the key.
pub(super) fn network_type(text: &str) -> Result<String, String> {
    Ok(if text == "brn" { String::new() } else { text.to_owned() })
}

/// What allow rules and deny rules share.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown)]
pub struct Conditions {
    /// The hrefs of the services that may open the connection. Unset, they stay as they are.
    #[field(optional, computed, link = "href", format = |text| kind::SERVICE.format(text), refers_to = "illumio-core_service.href")]
    pub egress_services: BTreeSet<Href>,
    /// Makes the consumers all addresses but those named. Needs PCE 26. Unset, it stays as it is.
    #[field(optional, computed)]
    pub all_ips_except_for_in_consumers: bool,
    /// Makes the providers all addresses but those named. Needs PCE 26. Unset, it stays as it is.
    #[field(optional, computed)]
    pub all_ips_except_for_in_providers: bool,
}

impl Conditions {
    pub(super) fn feature(&self) -> (bool, Feature) {
        let is_used = self.all_ips_except_for_in_consumers || self.all_ips_except_for_in_providers;
        (is_used, Feature::ALL_IPS_EXCEPT)
    }

    /// A new rule has only what is configured, so nothing here is left to be known after apply.
    pub(super) fn plan_new(&self, plan: &mut Plan<Session>) {
        if plan.known(field!(self.egress_services)) {
            plan.set(field!(self.egress_services), &self.egress_services);
        }
        for (name, flag) in [
            (field!(self.all_ips_except_for_in_consumers), self.all_ips_except_for_in_consumers),
            (field!(self.all_ips_except_for_in_providers), self.all_ips_except_for_in_providers),
        ] {
            if plan.known(name) {
                plan.set(name, &flag);
            }
        }
    }
}

// Deny rules have these fields under the same names, and so do boundaries but for the first.
const RULE_SET_HREF: &str = field_of!(Rule.rule_set_href);
const NETWORK_TYPE: &str = field_of!(Rule.network_type);
const SIDES: [&str; 2] = [field_of!(Rule.providers), field_of!(Rule.consumers)];

/// Fails if moving a rule to another rule set would drop a condition that only the PCE holds. Such
/// a move replaces the rule, and the new one has only what is configured.
pub(super) fn ensure_none_is_lost<T: Object>(
    config: &T,
    prior: &T,
    plan: &Plan<Session>,
) -> Result<()> {
    if !plan.changes(RULE_SET_HREF) {
        return Ok(());
    }
    let (config, prior) = (config.to_value(), prior.to_value());
    for field in T::schema().fields.iter().filter(|it| it.computed && !it.is_output()) {
        let (name, held) = (field.name, prior.get(field.name));
        let is_held = !held.is_zero() && held.as_str() != Some("brn");
        if is_held && config.get(name).is_zero() && !plan.changes(name) {
            let message = format!(
                "The PCE holds `{name}` for this rule, which its replacement in another rule set \
                 would lose. Add it to the configuration: `terraform state show` gives its value."
            );
            bail!(Problem::error(RULE_SET_HREF, message));
        }
    }
    Ok(())
}

/// The PCE refuses a rule off the corporate network unless one side holds only IP lists. A rule that
/// does not change is not checked.
pub(super) fn check_network(
    network_type: &NetworkType,
    sides: [Vec<&Target>; 2],
    plan: &Plan<Session>,
) -> Result<()> {
    let changes = plan.changes(NETWORK_TYPE) || SIDES.iter().any(|side| plan.changes(side));
    if !changes || !plan.known(NETWORK_TYPE) || network_type.is_corporate() {
        return Ok(());
    }
    let may_fit = SIDES.into_iter().zip(sides).any(|(side, targets)| {
        let may_be_ip_list = |(index, target): (usize, &&Target)| {
            target.ip_list.is_some()
                || !plan.known(&format!("{side}.{index}.{}", field!(target.ip_list)))
        };
        targets.iter().enumerate().all(may_be_ip_list)
    });
    let message = format!(
        "With the network type \"{network_type}\", the PCE needs all `consumers` or all `providers` \
         to be IP lists. Name only IP lists on one side, or set `network_type = \"brn\"`."
    );
    ensure!(may_fit, Problem::error(NETWORK_TYPE, message));
    Ok(())
}
