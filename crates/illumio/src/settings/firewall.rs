use palisade_model::{Check, Model, field};

use crate::fields::DraftFields;
use crate::kind::{self, Kind};
use crate::policy::{SCOPES, Scope};
use crate::references::LabelRef;
use crate::{Feature, Object};

/// How VENs run the host's firewall. The blocks of one name replace that list on the PCE. What is
/// left out stays as it is, and so does everything on destroy.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown)]
pub struct FirewallSettings {
    /// How workloads authenticate each other for IPsec.
    #[field(optional, computed, one_of = &["psk", "certificate"])]
    pub ike_authentication_type: String,
    #[field(flatten, optional, computed, unordered, codec = SCOPES)]
    pub scopes: FirewallScopes,
    /// Workloads whose VEN shares the firewall with other software.
    #[field(optional, computed, unordered)]
    pub firewall_coexistence: Vec<Coexistence>,
    #[field(flatten)]
    pub draft: DraftFields,
}

#[derive(Clone, Debug, Default, Model)]
pub struct FirewallScopes {
    /// Workloads that hold new policy back until it is applied by hand.
    pub static_policy_scopes: Vec<Scope>,
    /// Workloads whose containers get the host's policy.
    pub containers_inherit_host_policy_scopes: Vec<Scope>,
    /// Workloads whose loopback interfaces are subject to policy.
    pub loopback_interfaces_in_policy_scopes: Vec<Scope>,
    /// Workloads that reject blocked connections in place of dropping them. An empty block is every workload.
    pub blocked_connection_reject_scopes: Vec<Scope>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Coexistence {
    /// A label that the workloads have.
    #[field(required, unordered)]
    pub scope: Vec<LabelRef>,
    /// Whether Illumio's rules come first.
    #[field(required, always)]
    pub illumio_primary: bool,
    /// Narrows it to workloads in this mode.
    #[field(one_of = &["illuminated", "enforced"])]
    pub workload_mode: String,
}

impl FirewallScopes {
    /// Each scope with the name of its list and its place there.
    fn each(&self) -> impl Iterator<Item = (&'static str, usize, &Scope)> {
        [
            (field!(self.static_policy_scopes), &self.static_policy_scopes),
            (
                field!(self.containers_inherit_host_policy_scopes),
                &self.containers_inherit_host_policy_scopes,
            ),
            (
                field!(self.loopback_interfaces_in_policy_scopes),
                &self.loopback_interfaces_in_policy_scopes,
            ),
            (field!(self.blocked_connection_reject_scopes), &self.blocked_connection_reject_scopes),
        ]
        .into_iter()
        .flat_map(|(name, scopes)| {
            scopes.iter().enumerate().map(move |(index, scope)| (name, index, scope))
        })
    }
}

impl Object for FirewallSettings {
    const TYPE: &str = "illumio-core_firewall_settings";
    const KIND: &Kind = &kind::FIREWALL_SETTINGS;

    fn validate(&self, check: &mut Check) {
        for (name, index, scope) in self.scopes.each() {
            let path = format!("{name}.{index}");
            scope.validate(check, &path);
            let may_be_empty = name == field!(self.scopes.blocked_connection_reject_scopes);
            if scope.members().next().is_none() && !may_be_empty {
                check.error(
                    &path,
                    format!("Each `{name}` block needs a `label` or a `label_group`."),
                );
            }
        }
    }

    fn features(&self) -> Vec<Feature> {
        Feature::used([(
            self.scopes.each().any(|(.., scope)| scope.excludes()),
            Feature::EXCLUSION,
        )])
    }
}
