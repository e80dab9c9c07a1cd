use palisade_model::{Check, Model};

use super::actors::{IngressService, Target, both_sides, validate_services};
use crate::Object;
use crate::fields::{Draft, Options};
use crate::kind::{self, Kind};

/// Traffic that workloads in `selective` mode block unless a rule allows it.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(enabled, providers, consumers, ingress_services), inert(name))]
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
}
