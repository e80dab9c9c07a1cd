//! Guardrail files, and each system's verdict on its share of them.

mod acl;
mod consul;
mod file;
mod groups;
mod illumio;
#[cfg(test)]
mod tests;

use anyhow::Result;
use palisade_access::Secrets;
use palisade_access::guardrails::{Guardrail, Report};
use palisade_access::plan::Plan;
use palisade_access::review::{Part, Reading, System};
use palisade_consul::access::{self as mesh, ConsulSystem};
use palisade_consul::rights::{self, RightsSystem};
use palisade_illumio::access::{self as pce, IllumioSystem};

use crate::commands::MeshFlags;
use crate::systems;

pub const SCHEMA: &str = include_str!("../../guardrails.schema.json");

/// The guardrails of some files, by system.
#[derive(Default)]
pub struct Guardrails {
    pub consul: Vec<Guardrail<mesh::Member>>,
    pub illumio: Vec<Guardrail<pce::Member>>,
    pub acl: Vec<Guardrail<rights::Member>>,
    /// The names of all guardrails, in the order of the files.
    names: Vec<String>,
    /// Warnings from reading the files, such as that an exception has expired.
    warnings: Vec<String>,
}

impl Guardrails {
    /// Reads only the servers that some guardrail is about.
    pub fn verify<'a>(
        &self,
        plan: Option<&'a Plan<'a>>,
        reading: Reading,
        flags: &MeshFlags,
        secrets: Secrets,
    ) -> Result<Report> {
        let mut report =
            Report { has_plan: plan.is_some(), notes: self.warnings.clone(), ..Report::default() };
        let mut add = |provider,
                       arguments,
                       verify: &dyn Fn(&Part) -> Result<Report>|
         -> Result<()> {
            let parts = match (plan, systems::product(provider)) {
                (Some(plan), Some(product)) => product.parts(plan, arguments)?,
                _ => vec![Part::of_environment()],
            };
            report.extend(Report::across_servers(parts.iter().map(verify).collect::<Result<_>>()?));
            Ok(())
        };
        if !self.consul.is_empty() {
            let system = flags.system(reading)?;
            add("consul", ConsulSystem::SERVER_ARGUMENTS, &|it| {
                system.verify(&self.consul, it, secrets)
            })?;
        }
        if !self.acl.is_empty() {
            let system = RightsSystem(flags.system(reading)?);
            add("consul", RightsSystem::SERVER_ARGUMENTS, &|it| system.verify(&self.acl, it))?;
        }
        if !self.illumio.is_empty() {
            let system = IllumioSystem { reading };
            add("illumio-core", IllumioSystem::SERVER_ARGUMENTS, &|it| {
                system.verify(&self.illumio, it)
            })?;
        }
        let order: std::collections::HashMap<_, _> = self.names.iter().zip(0_usize..).collect();
        report.guardrails.sort_by_key(|it| order.get(&it.name).copied());
        Ok(report)
    }
}
