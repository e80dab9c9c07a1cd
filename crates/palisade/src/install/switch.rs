//! Switches one provider of a project to Palisade, and back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use ring::digest::{SHA256, digest};

use super::choice::{Choice, Mode};
use super::lock_file::{self, LockFile, entry_text};
use super::package::{Build, platform};
use super::pin_file::PinFile;
use super::slot::{Slot, Stopper};
use super::version::TAG;
use super::{Project, Provider, RERUN, Version, files, hcl};

/// The builds to install. In local mode, only the running one.
pub struct Builds {
    pub running: Build,
    /// Builds from `--platform`. One for this platform is used in place of the running one.
    pub given: Vec<Build>,
}

impl Project {
    pub fn install(&self, choice: &Choice, builds: &mut Builds, caches: &[PathBuf]) -> Result<()> {
        let (provider, slots) = (choice.provider, self.slots(choice.provider));
        for slot in &slots {
            slot.refuse_shared_folders(self)?;
        }
        let is_pinned = PinFile::read(&self.dir)?.constraint_on(provider).is_some();
        self.begin()?;
        // Undo a switch that has no pin before starting again. Release 0.1.0 left such a one, and
        // so does a run that was killed early.
        if !is_pinned && self.has(provider)? {
            self.give_back(provider, caches)?;
        }
        lock_file::unshare(&self.dir)?;
        let own_hash = builds.running.unpacked_hash(provider);
        for slot in &slots {
            if !slot.saved_lock_entry().exists() {
                files::write(&slot.saved_lock_entry(), self.upstreams_entry(slot, &own_hash)?)?;
            }
        }
        PinFile::read(&self.dir)?.replace(provider, choice.pins.clone())?;
        for slot in &slots {
            if slot.is_ours() {
                slot.unlink_from_caches(caches)?;
            }
            slot.claim(&choice.upstream_version.tagged(&builds.running.release))?;
            // `init` keeps a provider that it has already, whatever the mirror holds.
            files::remove(&slot.initialised)?;
            let hashes = match choice.mode {
                Mode::Local => self.fill_local(slot, choice, &mut builds.running)?,
                Mode::Portable => self.fill_portable(slot, choice, builds)?,
            };
            let entry = entry_text(&slot.address, &choice.version(), &hashes);
            let entry = if choice.clis.contains(&slot.cli) { &entry } else { "" };
            LockFile::read(&self.dir)?.replace(&slot.address, entry)?;
        }
        Ok(())
    }

    pub fn uninstall(&self, provider: Provider, caches: &[PathBuf]) -> Result<()> {
        self.begin()?;
        self.give_back(provider, caches)
    }

    /// Installs in local mode, and returns the hashes for the lock file. A copy in `.terraform`
    /// that matches the lock file keeps `init` away from every other source, and from the plugin
    /// cache.
    fn fill_local(
        &self,
        slot: &Slot,
        choice: &Choice,
        build: &mut Build,
    ) -> Result<BTreeSet<String>> {
        let version = choice.upstream_version;
        let for_this_cli = format!("{RERUN}-with--cli-{}", slot.cli.name());
        let stopper = if !choice.clis.contains(&slot.cli) {
            Stopper::Always(&for_this_cli)
        } else if choice.prefers_spare {
            Stopper::WhileLocked
        } else {
            Stopper::Always(RERUN)
        };
        slot.put_stopper(version, &stopper)?;
        // A cache links to this folder, so no other project may have the same version.
        let id = hex::encode(digest(&SHA256, self.dir.as_os_str().as_encoded_bytes()));
        let spare = version.spare(id.get(..8).unwrap_or_default());
        build.unpack_into(&slot.mirror.join(spare).join(platform()), slot.provider)?;
        if choice.clis.contains(&slot.cli) {
            build.unpack_into(
                &slot.initialised.join(choice.version()).join(platform()),
                slot.provider,
            )?;
        }
        Ok([build.unpacked_hash(slot.provider)].into())
    }

    /// Installs in portable mode, and returns the hashes for the lock file. It writes archives,
    /// since Terragrunt adds a file to every folder that it copies. The hashes of platforms that
    /// someone else added are kept.
    fn fill_portable(
        &self,
        slot: &Slot,
        choice: &Choice,
        builds: &mut Builds,
    ) -> Result<BTreeSet<String>> {
        let (lock, version) = (LockFile::read(&self.dir)?, choice.version());
        let earlier = lock.entry(&slot.address).filter(|entry| entry.version == version);
        let mut hashes = earlier.map(|entry| entry.hashes.clone()).unwrap_or_default();
        let is_replaced = builds.given.iter().any(|it| it.platform == builds.running.platform);
        let running = if is_replaced { None } else { Some(&mut builds.running) };
        for build in builds.given.iter_mut().chain(running) {
            build.pack_into(&slot.mirror, slot.provider, &version)?;
            hashes.insert(build.packed_hash(slot.provider));
        }
        Ok(hashes)
    }

    fn give_back(&self, provider: Provider, caches: &[PathBuf]) -> Result<()> {
        let slots = self.slots(provider);
        let is_pinned = PinFile::read(&self.dir)?.constraint_on(provider).is_some();
        for slot in slots.iter().filter(|slot| is_pinned || slot.is_touched()) {
            let entry = if slot.saved_lock_entry().exists() {
                hcl::read(&slot.saved_lock_entry())?
            } else {
                self.upstreams_entry(slot, "")?
            };
            LockFile::read(&self.dir)?.replace(&slot.address, &entry)?;
            if slot.is_ours() {
                slot.unlink_from_caches(caches)?;
            }
            files::remove(&slot.initialised)?;
            files::prune(&slot.initialised, &self.dir);
        }
        PinFile::read(&self.dir)?.replace(provider, BTreeMap::new())?;
        for slot in &slots {
            slot.release(self)?;
        }
        Ok(())
    }

    /// The lock entry that `uninstall` restores. If a teammate's `install` wrote the current one,
    /// only its version is kept.
    fn upstreams_entry(&self, slot: &Slot, own_hash: &str) -> Result<String> {
        let lock = LockFile::read(&self.dir)?;
        let Some(entry) = lock.entry(&slot.address) else { return Ok(String::new()) };
        let is_palisades = entry.version.contains(TAG)
            || entry.hashes.contains(own_hash)
            || PinFile::read(&self.dir)?.constraint_on(slot.provider).is_some();
        if !is_palisades {
            return Ok(lock.text_of(entry).into());
        }
        let version = Version::behind(&entry.version).unwrap_or(slot.provider.version());
        Ok(entry_text(&slot.address, &version.to_string(), &BTreeSet::new()))
    }
}
