//! The places in a project that belong to one provider under one registry's host.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::package::{archive, archive_name, platform};
use super::{Cli, Project, Provider, Version, files};

/// Tells a provider's folder that Palisade wrote from one that the user did.
const MARKER: &str = ".palisade";

pub struct Slot {
    pub provider: Provider,
    pub cli: Cli,
    pub address: String,
    /// In `terraform.d/plugins`, where `init` looks before any registry.
    pub mirror: PathBuf,
    /// In `.terraform/providers`, from where Terraform runs it.
    pub initialised: PathBuf,
    /// In `terraform.d/palisade`: what the switch displaced.
    saved: PathBuf,
}

/// A package that fails to install on purpose, with advice in the error. It stands under upstream's
/// own version number in the project's mirror.
///
/// `init` must find that number there. But it must never install Palisade under it, since that
/// would replace upstream in a shared plugin cache.
pub enum Stopper<'a> {
    /// Fails only when it is checked against the lock file, so use it only where `init` would not
    /// choose it without one.
    WhileLocked,
    /// Always fails, but shows this advice only where the lock file has no checksum.
    Always(&'a str),
}

impl Slot {
    pub fn new(project: &Project, provider: Provider, cli: Cli) -> Self {
        let address = provider.address(cli);
        let place: PathBuf = address.split('/').collect();
        Self {
            mirror: project.dir.join("terraform.d").join("plugins").join(&place),
            initialised: project.data_dir.join("providers").join(&place),
            saved: project.records().join(&place),
            provider,
            cli,
            address,
        }
    }

    /// The file that keeps the old lock entry. If it exists, a switch was begun.
    pub fn saved_lock_entry(&self) -> PathBuf {
        self.saved.join("lock-entry.hcl")
    }

    pub fn is_touched(&self) -> bool {
        self.is_ours() || self.saved_lock_entry().exists() || files::exists(&self.saved_mirror())
    }

    pub fn is_ours(&self) -> bool {
        !self.mirror.is_symlink() && self.mirror.join(MARKER).exists()
    }

    /// Writing through a link to a shared folder would switch every project that shares it.
    pub fn refuse_shared_folders(&self, project: &Project) -> Result<()> {
        let above_mirror = self.mirror.ancestors().skip(1).take_while(|it| *it != project.dir);
        let above_copy =
            self.initialised.ancestors().skip(1).take_while(|it| *it != project.data_dir);
        for folder in above_mirror.chain(above_copy) {
            ensure!(
                !folder.is_symlink(),
                "{} is a link to a folder that other projects may share. Make it a folder of this \
                 project's own",
                folder.display()
            );
        }
        Ok(())
    }

    /// Takes over the provider's folder in the mirror, and empties it but for the archives of
    /// `kept_version`. A provider that the user keeps there is moved aside.
    pub fn claim(&self, kept_version: &str) -> Result<()> {
        if !self.is_ours() {
            if files::exists(&self.mirror) && !files::exists(&self.saved_mirror()) {
                files::rename(&self.mirror, &self.saved_mirror())?;
            }
            self.discard_mirror()?;
            // The folder appears with its marker, or not at all.
            let fresh = self.saved.join("fresh");
            files::write(&fresh.join(MARKER), "Written by `palisade install`.\n")?;
            files::rename(&fresh, &self.mirror)?;
        }
        let kept = format!("_{kept_version}_");
        for path in files::children(&self.mirror) {
            if files::name(&path) != MARKER && !files::name(&path).contains(&kept) {
                files::remove(&path)?;
            }
        }
        Ok(())
    }

    /// Gives the mirror back as it was, and forgets the switch.
    pub fn release(&self, project: &Project) -> Result<()> {
        let has_users_mirror = files::exists(&self.saved_mirror());
        if self.is_ours() || has_users_mirror {
            self.discard_mirror()?;
        }
        if has_users_mirror {
            files::rename(&self.saved_mirror(), &self.mirror)?;
        }
        files::remove(&self.saved)?;
        files::prune(&self.saved, &project.dir);
        Ok(())
    }

    pub fn put_stopper(&self, version: Version, stopper: &Stopper) -> Result<()> {
        let advice = match stopper {
            #[cfg(unix)]
            Stopper::WhileLocked => {
                // Reading a link to a folder fails, and the error shows the link's name.
                let package = self.mirror.join(version.to_string()).join(platform());
                let folder = self.mirror.join(".empty");
                fs::create_dir_all(&package).and_then(|()| fs::create_dir_all(folder))?;
                let link = package.join(super::RERUN);
                return Ok(std::os::unix::fs::symlink("../../.empty", link)?);
            }
            #[cfg(not(unix))]
            Stopper::WhileLocked => super::RERUN,
            Stopper::Always(advice) => advice,
        };
        // No archive may hold a path outside itself, and the error shows that path.
        let name = archive_name(self.provider, &version.to_string(), &platform());
        files::write(&self.mirror.join(name), archive(&format!("../{advice}"), &[])?)
    }

    /// `init` puts a link to an unpacked provider in a plugin cache. Left there, it would lead
    /// nowhere for every project that uses the cache.
    pub fn unlink_from_caches(&self, caches: &[PathBuf]) -> Result<()> {
        let Ok(mirror) = self.mirror.canonicalize() else { return Ok(()) };
        let mut entries: Vec<_> =
            caches.iter().flat_map(|it| packages(&it.join(&self.address))).collect();
        // The project's own copy is a link to the entry in whichever cache `init` used.
        entries.extend(packages(&self.initialised).iter().filter_map(|it| fs::read_link(it).ok()));
        for entry in entries {
            if entry.is_symlink() && entry.canonicalize().is_ok_and(|it| it.starts_with(&mirror)) {
                files::remove(&entry)?;
            }
        }
        Ok(())
    }

    /// Removes the folder by renaming it first, so that a half-removed one is never taken for the
    /// user's.
    fn discard_mirror(&self) -> Result<()> {
        let discarded = self.saved.join("discarded");
        files::remove(&discarded)?;
        if files::exists(&self.mirror) {
            files::rename(&self.mirror, &discarded)?;
        }
        files::remove(&discarded)
    }

    fn saved_mirror(&self) -> PathBuf {
        self.saved.join("plugins")
    }
}

/// Each `VERSION/PLATFORM` under a provider's folder.
fn packages(provider: &Path) -> Vec<PathBuf> {
    files::children(provider).iter().flat_map(|version| files::children(version)).collect()
}
