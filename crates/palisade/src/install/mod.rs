//! Makes Terraform run this binary in place of upstream's providers: in one project, or from a
//! mirror. `docs/guides/installing.md` says what is written, and why.
//!
//! Every step can be repeated, so a run that was killed is finished by the next.

mod choice;
mod cli_settings;
mod discovery;
mod files;
pub mod hcl;
mod lock_file;
mod mirror;
mod module;
mod package;
mod pin_file;
mod provider;
mod requirements;
mod slot;
mod status;
mod switch;
mod terragrunt;
mod version;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

pub use choice::{Choice, Mode, Wishes};
pub use cli_settings::CliSettings;
pub use discovery::projects_under;
use lock_file::LockFile;
pub use mirror::Mirror;
pub use package::{Build, RELEASE, platform};
use pin_file::PinFile;
pub use provider::{Cli, Provider};
use requirements::Requirements;
use slot::Slot;
pub use status::ProviderStatus;
pub use switch::Builds;
pub use version::Version;

/// Advice for the user. It is used as a file name, which then appears in one of Terraform's errors.
const RERUN: &str = "run-palisade-install-again";

/// The folder in which a user runs Terraform or Terragrunt.
pub struct Project {
    dir: PathBuf,
    /// Terraform's own `.terraform`.
    data_dir: PathBuf,
    requirements: Requirements,
}

impl Project {
    pub fn open(dir: &Path) -> Result<Self> {
        ensure!(
            dir.is_dir(),
            "{} is not a folder; name the one in which you run Terraform",
            dir.display()
        );
        let dir = dunce::canonicalize(dir)?;
        let data_dir = env::var_os("TF_DATA_DIR").filter(|name| !name.is_empty());
        let data_dir = dir.join(data_dir.unwrap_or(".terraform".into()));
        let requirements = Requirements::of_project(&dir, &data_dir);
        Ok(Self { dir, data_dir, requirements })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn unreadable_files(&self) -> impl Iterator<Item = &anyhow::Error> {
        self.requirements.unreadable()
    }

    /// Whether a switch of this provider was begun, here or by a teammate.
    pub fn has(&self, provider: Provider) -> Result<bool> {
        let is_pinned = PinFile::read(&self.dir)?.constraint_on(provider).is_some();
        Ok(is_pinned || self.slots(provider).iter().any(Slot::is_touched))
    }

    /// The providers to switch when none is named: those that it uses, or that were named before.
    pub fn providers_to_switch(&self) -> Result<Vec<Provider>> {
        let (lock, pins) = (LockFile::read(&self.dir)?, PinFile::read(&self.dir)?);
        let mut found = Vec::new();
        for provider in Provider::ALL {
            let may_be_switched = Provider::COMPLETE.contains(&provider) || self.has(provider)?;
            if pins.constraint_on(provider).is_some()
                || (may_be_switched && self.uses(provider, &lock))
            {
                found.push(provider);
            }
        }
        if found.is_empty() && self.requirements.is_empty() {
            bail!(
                "it holds no Terraform configuration. For the projects under it, add --recursive"
            );
        }
        if found.is_empty() && self.may_use_more()? {
            bail!(
                "cannot tell which providers it uses, since a module is not downloaded or cannot \
                 be read. Name them with --provider"
            );
        }
        Ok(found)
    }

    /// Whether a module that was not read may use a provider that no lock file shows.
    pub fn may_use_more(&self) -> Result<bool> {
        Ok(!self.requirements.is_complete() && LockFile::read(&self.dir)?.entries.is_empty())
    }

    /// Ends a run of [`Self::install`] and [`Self::uninstall`], and tidies up after killed ones.
    pub fn finish(&self) -> Result<()> {
        if self.is_unfinished() {
            if PinFile::read(&self.dir)?.is_empty() {
                lock_file::share_again(&self.dir)?;
            }
            let drafts = [files::children(&self.dir), files::children(&self.records())].concat();
            for draft in drafts.iter().filter(|path| palisade_output::is_draft(path)) {
                files::remove(draft)?;
            }
            for slot in Provider::ALL.into_iter().flat_map(|provider| self.slots(provider)) {
                if !slot.is_touched() {
                    slot.release(self)?;
                    files::prune(&slot.mirror, &self.dir);
                }
            }
            files::remove(&self.unfinished_mark())?;
        }
        files::prune(&self.records(), &self.dir);
        Ok(())
    }

    fn begin(&self) -> Result<()> {
        files::write(&self.unfinished_mark(), "")
    }

    fn is_unfinished(&self) -> bool {
        let records = files::children(&self.records());
        self.unfinished_mark().exists() || records.iter().any(|it| palisade_output::is_draft(it))
    }

    fn unfinished_mark(&self) -> PathBuf {
        self.records().join("unfinished")
    }

    fn uses(&self, provider: Provider, lock: &LockFile) -> bool {
        let is_locked = Cli::BOTH.iter().any(|cli| lock.entry(&provider.address(*cli)).is_some());
        is_locked || self.requirements.uses(provider)
    }

    /// The folder in which `install` keeps what it replaced, for `uninstall`.
    fn records(&self) -> PathBuf {
        self.dir.join("terraform.d").join("palisade")
    }

    fn slots(&self, provider: Provider) -> [Slot; 2] {
        Cli::BOTH.map(|cli| Slot::new(self, provider, cli))
    }
}
