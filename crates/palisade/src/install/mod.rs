//! Puts this binary where one project's Terraform looks for providers before any registry.
//!
//! `terraform.d/plugins` holds the binary under upstream's address. `terraform.d/palisade` holds
//! what that displaced. Every step can be repeated, so an interrupted run can be too.

pub mod cli_settings;
mod hcl;
mod lock_file;
mod provider;
mod requirements;

use std::collections::BTreeSet;
use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use ring::digest::{SHA256, digest};

use lock_file::{LockFile, package_hash};
use provider::HOSTS;
pub use provider::{Provider, Version};
use requirements::Requirements;

/// Tells a provider's folder that Palisade wrote from one that the user did.
const MARKER: &str = ".palisade";

/// The folder in which a user runs Terraform.
pub struct Project {
    dir: PathBuf,
    /// Terraform's own `.terraform`.
    data_dir: PathBuf,
    requirements: Requirements,
}

/// The places that belong to one provider under one registry host.
struct Slot {
    address: String,
    mirror: PathBuf,
    initialised: PathBuf,
    saved_mirror: PathBuf,
    saved_lock_entry: PathBuf,
}

impl Project {
    pub fn open(dir: &Path) -> Result<Self> {
        ensure!(
            dir.is_dir(),
            "{} is not a folder; name the one in which you run Terraform",
            dir.display()
        );
        let dir = std::path::absolute(dir)?;
        let data_dir = env::var_os("TF_DATA_DIR").filter(|name| !name.is_empty());
        let data_dir = dir.join(data_dir.unwrap_or(".terraform".into()));
        let requirements = Requirements::of_project(&dir, &data_dir);
        Ok(Self { dir, data_dir, requirements })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn warnings(&self) -> Vec<String> {
        if self.requirements.files == 0 {
            return vec![format!("{} holds no Terraform configuration", self.dir.display())];
        }
        let skipped = |error| format!("{error:#}; name any version pinned there with --as-version");
        self.requirements.unreadable.iter().map(skipped).collect()
    }

    pub fn has(&self, provider: Provider) -> bool {
        self.slots(provider).iter().any(|slot| slot.is_ours() || slot.saved_mirror.exists())
    }

    /// Returns the versions that Palisade answers to: upstream's latest, and any that is pinned.
    pub fn install(&self, provider: Provider, more: &[Version]) -> Result<BTreeSet<Version>> {
        let is_served =
            crate::providers::PROVIDERS.iter().any(|(name, _)| *name == provider.name());
        ensure!(is_served, "this build of Palisade does not serve {provider}");
        let (slots, lock) = (self.slots(provider), LockFile::read(&self.dir)?);
        let latest = provider.version();
        let constraints = self.requirements.constraints_on(provider);
        let versions: BTreeSet<_> = constraints
            .flat_map(|constraint| latest.alternatives(constraint))
            .chain(slots.iter().filter_map(|slot| lock.entry(&slot.address)?.version))
            .chain(more.iter().copied().chain([latest]))
            .collect();

        // A copy, not a link: a later Palisade would no longer match the locked checksum.
        let source = env::current_exe().context("cannot find the running program")?;
        let content = digest(&SHA256, &fs::read(&source)?);
        let staged = self.dir.join("terraform.d").join("palisade.new");
        copy(&source, &staged)?;
        for slot in &slots {
            slot.claim().with_context(|| format!("cannot prepare {}", slot.mirror.display()))?;
            for version in &versions {
                let package = slot.mirror.join(version.to_string()).join(platform());
                link_or_copy(&staged, &package.join(file_name(provider, *version)))?;
            }
            self.pin(slot, |version| package_hash(&file_name(provider, version), &content))?;
            // `init` keeps a provider that it has already, whatever the mirror holds.
            remove_tree(&slot.initialised)?;
        }
        fs::remove_file(staged)?;
        Ok(versions)
    }

    pub fn uninstall(&self, provider: Provider) -> Result<()> {
        for slot in self.slots(provider) {
            if slot.is_ours() {
                let saved = hcl::read(&slot.saved_lock_entry)?;
                LockFile::read(&self.dir)?.replace(&slot.address, &saved)?;
                remove_tree(&slot.initialised)?;
                remove_tree(&slot.mirror)?;
            }
            if slot.saved_mirror.exists() {
                fs::rename(&slot.saved_mirror, &slot.mirror)
                    .with_context(|| format!("cannot restore {}", slot.mirror.display()))?;
            }
            let saved = slot.saved_mirror.with_file_name("");
            remove_tree(&saved)?;
            for left in [saved, slot.mirror] {
                let parents = left.ancestors().skip(1).take_while(|dir| *dir != self.dir);
                // Succeeds only for a folder that is now empty.
                parents.for_each(|dir| drop(fs::remove_dir(dir)));
            }
        }
        Ok(())
    }

    /// Locks the provider to this binary, so that `init` can never silently install another.
    fn pin(&self, slot: &Slot, hash_of: impl Fn(Version) -> String) -> Result<()> {
        let lock = LockFile::read(&self.dir)?;
        let entry = lock.entry(&slot.address);
        let pinned = entry.and_then(|entry| Some((entry, hash_of(entry.version?))));
        if !slot.saved_lock_entry.exists() {
            // A teammate may have committed an entry that is Palisade's already.
            let upstream =
                pinned.as_ref().filter(|(entry, hash)| !lock.text_of(entry).contains(hash));
            write_whole(
                &slot.saved_lock_entry,
                upstream.map_or("", |(entry, _)| lock.text_of(entry)).as_bytes(),
            )?;
        }
        pinned.map_or(Ok(()), |(entry, hash)| lock.pin(entry, &hash))
    }

    fn slots(&self, provider: Provider) -> [Slot; 2] {
        HOSTS.map(|host| {
            let place: PathBuf = [host, provider.namespace(), provider.name()].iter().collect();
            let saved = self.dir.join("terraform.d").join("palisade").join(&place);
            Slot {
                address: format!("{host}/{provider}"),
                mirror: self.dir.join("terraform.d").join("plugins").join(&place),
                initialised: self.data_dir.join("providers").join(&place),
                saved_mirror: saved.join("plugins"),
                saved_lock_entry: saved.join("lock-entry.hcl"),
            }
        })
    }
}

impl Slot {
    fn is_ours(&self) -> bool {
        self.mirror.join(MARKER).exists()
    }

    /// Leaves the mirror empty and ours. A provider that the user keeps there is moved aside.
    fn claim(&self) -> Result<()> {
        create_parent(&self.saved_mirror)?;
        if self.is_ours() {
            remove_tree(&self.mirror)?;
        } else if self.mirror.exists() {
            fs::rename(&self.mirror, &self.saved_mirror)?;
        }
        write_whole(&self.mirror.join(MARKER), b"Written by `palisade install`.\n")
    }
}

fn file_name(provider: Provider, version: Version) -> String {
    format!("terraform-provider-{}_v{version}{EXE_SUFFIX}", provider.name())
}

/// This platform, by Go's names.
fn platform() -> String {
    let os = if OS == "macos" { "darwin" } else { OS };
    let arch = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{os}_{arch}")
}

fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    fs::hard_link(from, to).or_else(|_| copy(from, to))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    // What an interrupted run left may be linked to providers in use.
    let _ = fs::remove_file(to);
    fs::copy(from, to).map(drop).with_context(|| format!("cannot write {}", to.display()))
}

fn write_whole(path: &Path, content: &[u8]) -> Result<()> {
    create_parent(path)?;
    palisade_output::write_whole(path, content)
}

fn create_parent(path: &Path) -> Result<()> {
    let dir = path.with_file_name("");
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))
}

fn remove_tree(dir: &Path) -> Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", dir.display()))
        }
        _ => Ok(()),
    }
}
