use anyhow::Result;
use palisade_model::{Check, Model};
use palisade_plugin::Plan;

use super::actors::{IngressService, Target, both_sides, validate_services};
use super::conditions::{NetworkType, check_network, network_type};
use crate::fields::{DraftFields, FieldOptions};
use crate::kind::{self, Kind};
use crate::{Object, Session};

/// Traffic that workloads in `selective` mode block unless a rule allows it.
///
/// From PCE 24.2, deny rules (`illumio-core_deny_rule`) supersede enforcement boundaries.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(enabled, providers, consumers, ingress_services), inert(name))]
#[access(unknown(network_type))]
pub struct Boundary {
    /// The boundary's name, unique among enforcement boundaries.
    #[field(required, short)]
    pub name: String,
    /// A boundary that is not enabled stays in the policy, and blocks nothing.
    #[field(default = true)]
    pub enabled: bool,
    /// Who accepts the connection. One actor to a block.
    #[field(required, set)]
    pub providers: Vec<Target>,
    /// Who opens the connection. One actor to a block.
    #[field(required, set)]
    pub consumers: Vec<Target>,
    /// The traffic that it applies to: a service, or a protocol with ports.
    #[field(required, set)]
    pub ingress_services: Vec<IngressService>,
    /// The networks on which it applies: corporate (`brn`), others, or all. Unset, a new boundary
    /// is corporate and an existing one stays as it is.
    #[field(optional, computed, format = network_type)]
    pub network_type: NetworkType,
    /// What the API key may do to it, such as `write` or `provision`.
    #[field(computed)]
    pub caps: Vec<String>,
    #[field(flatten)]
    pub draft: DraftFields,
}

impl Object for Boundary {
    const TYPE: &str = "illumio-core_enforcement_boundary";
    const KIND: &Kind = &kind::BOUNDARY;

    fn validate(&self, check: &mut Check) {
        for (path, target) in both_sides(&self.providers, &self.consumers) {
            target.validate(check, &path, &[]);
        }
        validate_services(check, &self.ingress_services);
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Session>) -> Result<()> {
        let network = self.network_type.or_prior(prior.map(|it| &it.network_type));
        let sides = [&self.providers, &self.consumers].map(|side| side.iter().collect());
        check_network(network, sides, plan)
    }
}
