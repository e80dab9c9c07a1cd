//! Traffic files, and each system's verdict on its share of them.

use std::path::PathBuf;

use anyhow::{Context, Result};
use palisade_access::plan::Plan;
use palisade_access::review::{Part, Reading, System};
use palisade_access::traffic::{Breakage, Evidence};
use palisade_consul::access::ConsulSystem;
use palisade_illumio::access::IllumioSystem;

use crate::commands::{MeshFlags, read_plan};
use crate::systems;

/// Merges the files.
pub fn load(paths: &[PathBuf]) -> Result<Evidence> {
    let mut evidence = Evidence::new(Vec::new());
    for path in paths {
        let read = read_plan(path).and_then(|text| Evidence::parse(&text));
        evidence.merge(
            read.with_context(|| format!("cannot read the traffic file {}", path.display()))?,
        );
    }
    Ok(evidence)
}

pub fn breakage<'a>(
    plan: &'a Plan<'a>,
    evidence: &Evidence,
    reading: Reading,
    flags: &MeshFlags,
) -> Result<Breakage> {
    let parts = |provider: &str, arguments: &[&str]| -> Result<Vec<Part<'a>>> {
        systems::product(provider).context("there is no such provider")?.parts(plan, arguments)
    };
    let sources = evidence.sources.iter().map(|it| it.summary()).collect();
    let mut breakage = Breakage { sources, ..Breakage::default() };
    let mesh = flags.system(reading)?;
    for part in parts("consul", ConsulSystem::SERVER_ARGUMENTS)? {
        // ACLs decide who may change the mesh, and not who may call.
        breakage.add_part(&mesh, &part, evidence, |it| !it.starts_with("consul_acl_"))?;
    }
    for part in parts("illumio-core", IllumioSystem::SERVER_ARGUMENTS)? {
        breakage.add_part(&IllumioSystem { reading }, &part, evidence, |_| true)?;
    }
    Ok(breakage)
}
