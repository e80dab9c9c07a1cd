//! `palisade map`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{Args, Subcommand, ValueEnum};
use palisade_access::plan::Plan;
use palisade_access::review::{Part, Reading, System};
use palisade_access::traffic::Evidence;
use palisade_access::{Secrets, map};
use palisade_consul::access::{self as consul, Catalog, ConsulSystem, Mesh, Service};
use palisade_illumio::Client;
use palisade_illumio::access::{self as illumio, Estate, IllumioSystem, PolicyVersion};
use palisade_output::{counted, plain_line, reading, say, write_whole};

use super::mesh::MeshFlags;
use super::plans::read_plan;
use crate::guardrails::Guardrails;
use crate::{systems, traffic};

/// A page is passed around, so it never repeats a header's value.
const SECRETS: Secrets = Secrets::Hidden;

#[derive(Subcommand)]
pub enum Map {
    /// The services of a Consul mesh
    Consul {
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        overlays: Overlays,
        #[command(flatten)]
        mesh: Box<MeshFlags>,
    },
    /// The workloads of the PCE that the ILLUMIO_* variables name, grouped as its rules treat them
    Illumio {
        #[command(flatten)]
        output: Output,
        #[command(flatten)]
        overlays: Overlays,
        /// Draw the draft policy in place of the active one
        #[arg(long, conflicts_with_all = ["plan", "guardrails"])]
        draft: bool,
    },
}

#[derive(Args)]
pub struct Output {
    /// The file to write [default: standard output]
    #[arg(long, value_name = "FILE", required_unless_present_any = ["format", "json"])]
    out: Option<PathBuf>,
    /// What to write [default: by the file's extension, else html]
    #[arg(long)]
    format: Option<Format>,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Args)]
pub struct Overlays {
    /// Draw the estate after this plan, from `terraform show -json`, and mark what it changes
    #[arg(long, value_name = "PLAN.json")]
    plan: Option<PathBuf>,
    /// Where the plan does not name its server, take it to be the one that the environment names
    #[arg(long, requires = "plan")]
    trust_environment: bool,
    /// Mark the calls of this traffic file, and the grants that none used; may be repeated
    #[arg(long, value_name = "FILE")]
    traffic: Vec<PathBuf>,
    /// Mark the breaches of the guardrails in this file or folder; may be repeated
    #[arg(long, value_name = "FILE")]
    guardrails: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One page that needs no network
    Html,
    #[value(alias = "gv")]
    Dot,
    #[value(alias = "mmd")]
    Mermaid,
    Json,
}

impl Map {
    pub fn run(self) -> Result<ExitCode> {
        let (Self::Consul { output, overlays, .. } | Self::Illumio { output, overlays, .. }) =
            &self;
        let place = |path: &PathBuf| format!("cannot read the plan {}", path.display());
        let text = overlays
            .plan
            .as_ref()
            .map(|it| read_plan(it).with_context(|| place(it)))
            .transpose()?;
        let plan = text.as_deref().zip(overlays.plan.as_ref());
        let plan =
            plan.map(|(text, path)| Plan::parse(text).with_context(|| place(path))).transpose()?;
        let guardrails = match overlays.guardrails.as_slice() {
            [] => None,
            files => Some(Guardrails::load(files)?),
        };
        let evidence = match overlays.traffic.as_slice() {
            [] => None,
            files => Some(traffic::load(files)?),
        };
        let trust = if overlays.trust_environment {
            Reading::TrustingEnvironment
        } else {
            Reading::AsPlanned
        };

        let (mut map, flags) = match &self {
            Self::Consul { mesh: flags, .. } => {
                (draw_mesh(plan.as_ref(), trust, flags)?, flags.as_ref())
            }
            Self::Illumio { draft, .. } => {
                let version = if *draft { PolicyVersion::Draft } else { PolicyVersion::Active };
                (draw_pce(plan.as_ref(), trust, version)?, &MeshFlags::default())
            }
        };
        if let Some(evidence) = &evidence {
            self.mark_traffic(&mut map, plan.as_ref(), trust, evidence)?;
        }
        if let Some(mut guardrails) = guardrails {
            guardrails.acl.clear();
            match self {
                Self::Consul { .. } => guardrails.illumio.clear(),
                Self::Illumio { .. } => guardrails.consul.clear(),
            }
            map.mark_breaches(&guardrails.verify(plan.as_ref(), trust, flags, SECRETS)?);
        }
        output.write(&map)
    }

    fn mark_traffic<'a>(
        &self,
        map: &mut map::Map,
        plan: Option<&'a Plan<'a>>,
        trust: Reading,
        evidence: &Evidence,
    ) -> Result<()> {
        let part = |provider: &str, arguments: &[&str]| match plan {
            Some(plan) => only_part(plan, provider, arguments),
            None => Ok(Part::of_environment()),
        };
        match self {
            Self::Consul { mesh: flags, .. } => {
                let part = part("consul", ConsulSystem::SERVER_ARGUMENTS)?;
                flags.system(trust)?.mark_traffic(map, &part, evidence)
            }
            Self::Illumio { draft, .. } => {
                let part = part("illumio-core", IllumioSystem::SERVER_ARGUMENTS)?;
                let version = if *draft { PolicyVersion::Draft } else { PolicyVersion::Active };
                IllumioSystem { reading: trust }.mark_traffic(map, &part, version, evidence)
            }
        }
    }
}

fn draw_mesh<'a>(
    plan: Option<&'a Plan<'a>>,
    trust: Reading,
    flags: &MeshFlags,
) -> Result<map::Map> {
    reading("the intentions and the catalog");
    if let Some(plan) = plan {
        let part = only_part(plan, "consul", ConsulSystem::SERVER_ARGUMENTS)?;
        return flags.system(trust)?.draw(&part, SECRETS);
    }
    let client = flags.connect()?;
    let home = Service::home(&client)?;
    let mut mesh = Mesh::load(&client, std::slice::from_ref(&home))?;
    mesh.default_policy = flags.default_policy().or(mesh.default_policy);
    consul::draw(&mesh, &Catalog::read(&client, &home, &mesh)?)
}

fn draw_pce<'a>(
    plan: Option<&'a Plan<'a>>,
    trust: Reading,
    version: PolicyVersion,
) -> Result<map::Map> {
    reading("the policy and the workloads");
    match plan {
        Some(plan) => {
            let part = only_part(plan, "illumio-core", IllumioSystem::SERVER_ARGUMENTS)?;
            IllumioSystem { reading: trust }.draw(&part, SECRETS)
        }
        None => illumio::draw(&Estate::load(&Client::from_environment()?, version)?, version),
    }
}

fn only_part<'a>(plan: &'a Plan<'a>, provider: &str, arguments: &[&str]) -> Result<Part<'a>> {
    let product = systems::product(provider).context("there is no such provider")?;
    match <[_; 1]>::try_from(product.parts(plan, arguments)?) {
        Ok([part]) => Ok(part),
        Err(parts) => bail!(
            "the plan writes to {} servers, and a map shows one. Plan with -target, or use \
             `palisade review`",
            parts.len()
        ),
    }
}

impl Output {
    fn write(&self, map: &map::Map) -> Result<ExitCode> {
        let by_extension =
            || Format::from_str(self.out.as_ref()?.extension()?.to_str()?, true).ok();
        let format = if self.json { Some(Format::Json) } else { self.format };
        let text = match format.or_else(by_extension) {
            None | Some(Format::Html) => map.page()?,
            Some(Format::Dot) => map.dot(),
            Some(Format::Mermaid) => map.mermaid(),
            Some(Format::Json) => serde_json::to_string_pretty(map)? + "\n",
        };
        let Some(path) = &self.out else {
            say(text.trim_end());
            return Ok(ExitCode::SUCCESS);
        };
        write_whole(path, text)?;
        let (paths, findings) =
            (counted(map.edges.len(), "path"), counted(map.findings.len(), "finding"));
        say(format!("Wrote {} with {paths} and {findings}.", path.display()));
        for note in &map.notes {
            say(format!("Note: {}", plain_line(note)));
        }
        Ok(ExitCode::SUCCESS)
    }
}
