use anyhow::Result;
use palisade_model::{Check, Model};
use palisade_plugin::Plan;

use super::actors::{IngressService, Target, both_sides, validate_services};
use super::conditions::{NETWORK_TYPES, check_network, effective_network, network_type};
use crate::fields::{Draft, Options};
use crate::kind::{self, Kind};
use crate::{Client, Object};

/// Traffic that workloads in `selective` mode block unless a rule allows it.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(enabled, providers, consumers, ingress_services), inert(name))]
#[access(unknown(network_type))]
pub struct Boundary {
    /// Its name.
    #[field(required, short)]
    pub name: String,
    /// Whether it has effect.
    #[field(default = true)]
    pub enabled: bool,
    /// Who accepts the connection. One actor to a block.
    #[field(required, set)]
    pub providers: Vec<Target>,
    /// Who opens the connection. One actor to a block.
    #[field(required, set)]
    pub consumers: Vec<Target>,
    /// A service, or a protocol with ports.
    #[field(required, set)]
    pub ingress_services: Vec<IngressService>,
    /// The networks on which it applies: corporate (`brn`), others, or all. Unset, a new boundary
    /// is corporate and an existing one stays as it is.
    #[field(optional, computed, one_of = NETWORK_TYPES, format = network_type)]
    pub network_type: String,
    /// What the API key may do to it.
    #[field(computed)]
    pub caps: Vec<String>,
    #[field(flatten)]
    pub draft: Draft,
}

impl Object for Boundary {
    const TYPE: &str = "illumio-core_enforcement_boundary";
    const KIND: &Kind = &kind::BOUNDARY;

    fn validate(&self, check: &mut Check) {
        both_sides(&self.providers, &self.consumers)
            .for_each(|(path, target)| target.validate(check, &path, &[]));
        validate_services(check, &self.ingress_services);
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Client>) -> Result<()> {
        let network = effective_network(&self.network_type, prior.map(|it| &*it.network_type));
        let sides = [&self.providers, &self.consumers].map(|side| side.iter().collect());
        check_network(network, sides, plan)
    }
}
