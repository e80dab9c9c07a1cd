//! How one project is to be switched: in which mode, under which version, for which CLI.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use super::lock_file::{Entry, LockFile};
use super::module::Required;
use super::package::RELEASE;
use super::version::{TAG, is_spare};
use super::{Cli, Project, Provider, Version};

/// No one way serves every project. Under `-chdir` Terraform does not look in the project, so the
/// lock file must name a version that the registry has. A copy of the project has no `.terraform`,
/// so there the lock file must name one that is safe to put in a shared plugin cache.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Mode {
    /// Palisade goes into .terraform, under upstream's version. This works with -chdir
    Local,
    /// `init` installs it from terraform.d, under a version of its own. This works in a copy
    Portable,
}

/// What the command line asks for. What it leaves out follows from the project.
#[derive(Default)]
pub struct Wishes {
    pub providers: Vec<Provider>,
    pub versions: Vec<Version>,
    pub mode: Option<Mode>,
    pub cli: Option<Cli>,
}

pub struct Choice {
    pub provider: Provider,
    pub mode: Mode,
    pub upstream_version: Version,
    /// The CLIs that get an entry in the lock file. `-lockfile=readonly` refuses a file with an
    /// unused entry.
    pub clis: Vec<Cli>,
    /// Whether `init` is sure to choose the spare version (see [`Version::spare`]) when there is no
    /// lock file.
    pub prefers_spare: bool,
    pub pins: BTreeMap<String, Required>,
}

impl Choice {
    pub fn new(project: &Project, provider: Provider, wishes: &Wishes) -> Result<Self> {
        let lock = LockFile::read(&project.dir)?;
        let entries: Vec<_> =
            Cli::BOTH.iter().filter_map(|it| lock.entry(&provider.address(*it))).collect();
        let mode = wishes.mode.unwrap_or_else(|| usual_mode(project, &entries));
        let mut pins = project.requirements.of_root(provider);
        let fixed = project.requirements.fixed_constraints(provider);

        let replaced = pins.values().map(|pin| pin.constraint.as_str());
        let constraints: Vec<_> = replaced.chain(fixed.iter().copied()).collect();
        let locked = entries.iter().filter_map(|entry| Version::behind(&entry.version));
        let near = constraints.iter().flat_map(|constraint| Version::near(constraint));
        let version = (wishes.versions.iter().copied().chain(locked))
            .chain([provider.version()])
            .chain(near)
            .find(|version| constraints.iter().all(|constraint| version.meets(constraint)))
            .with_context(|| format!("no version of {provider} meets all of {constraints:?}"))?;
        if mode == Mode::Portable {
            for constraint in &fixed {
                ensure!(
                    version.meets_when_tagged(constraint),
                    "a module or a provider block pins {provider} to exactly {constraint:?}, which \
                     a portable install cannot meet. Write \"~> {version}\" there, or serve \
                     Palisade with `palisade mirror`"
                );
            }
        }

        if pins.is_empty() {
            pins.insert(
                free_name(project, provider),
                Required { source: provider.to_string(), constraint: String::new() },
            );
        }
        for pin in pins.values_mut() {
            pin.constraint = match mode {
                Mode::Local => version.with_spare_only(),
                Mode::Portable => version.tagged(RELEASE),
            };
        }
        let prefers_spare = project.requirements.is_complete()
            && fixed.iter().all(|constraint| version.next_patch().meets_when_tagged(constraint));
        let clis = wishes.cli.map_or_else(|| usual_clis(project, provider, &lock), |cli| vec![cli]);
        Ok(Self { provider, mode, upstream_version: version, clis, prefers_spare, pins })
    }

    /// The version as the lock file names it.
    pub fn version(&self) -> String {
        match self.mode {
            Mode::Local => self.upstream_version.to_string(),
            Mode::Portable => self.upstream_version.tagged(RELEASE),
        }
    }
}

fn usual_mode(project: &Project, entries: &[&Entry]) -> Mode {
    let was_portable = entries.iter().any(|it| it.version.contains(TAG) && !is_spare(&it.version));
    let is_hosted = project.requirements.roots.iter().any(|module| module.is_hosted);
    if was_portable || is_hosted || project.requirements.is_terragrunt {
        Mode::Portable
    } else {
        Mode::Local
    }
}

/// The CLIs that the project appears to use. The strongest evidence decides: a lock entry for this
/// provider, then a source with a registry's host, then any other lock entry.
fn usual_clis(project: &Project, provider: Provider, lock: &LockFile) -> Vec<Cli> {
    let is_locked = |cli: &Cli| lock.entry(&provider.address(*cli)).is_some();
    let is_spelt_out =
        |cli: &Cli| project.requirements.sources().any(|it| it == provider.address(*cli));
    let locks_another =
        |cli: &Cli| lock.entries.iter().any(|it| it.address.starts_with(cli.host()));
    let evidence: [&dyn Fn(&Cli) -> bool; 3] = [&is_locked, &is_spelt_out, &locks_another];
    let mut found =
        evidence.iter().map(|shows| Cli::BOTH.into_iter().filter(shows).collect::<Vec<_>>());
    found.find(|clis| !clis.is_empty()).unwrap_or(Cli::BOTH.into())
}

/// A name for the provider that the root module does not give to another.
fn free_name(project: &Project, provider: Provider) -> String {
    let roots = &project.requirements.roots;
    let is_taken = roots.iter().any(|module| module.required.contains_key(provider.name()));
    if is_taken { format!("palisade-{}", provider.name()) } else { provider.name().into() }
}
