//! Which implementation each provider of a project resolves to, and why.

use std::fs;
use std::path::Path;

use anyhow::Result;
use ring::digest::{SHA256, digest};
use serde::Serialize;

use super::lock_file::{Entry, LockFile};
use super::package::{archive_name, package_hash, platform};
use super::pin_file::{self, PinFile};
use super::slot::Slot;
use super::version::{TAG, is_spare};
use super::{CliSettings, Project, Provider, files};

/// Every build of Palisade holds this text, and upstream's providers do not.
const SIGNATURE: &[u8] = b"PALISADE_RETRY_TIMEOUT";

#[derive(Serialize)]
pub struct ProviderStatus {
    pub provider: String,
    pub implementation: Implementation,
    /// As the lock file names it.
    pub version: Option<String>,
    pub half_done: bool,
    pub reason: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Implementation {
    Palisade,
    Upstream,
    Unknown,
}

enum Resolution {
    Runs(Implementation, String),
    HalfDone(String),
}

impl Project {
    /// The status of each provider that the project uses or that was switched.
    pub fn status(&self, settings: &CliSettings) -> Result<Vec<ProviderStatus>> {
        let lock = LockFile::read(&self.dir)?;
        let mut statuses = Vec::new();
        for provider in Provider::ALL {
            let own = provider.own_address();
            if self.requirements.sources().any(|it| it == own) || lock.entry(&own).is_some() {
                let resolution = palisade("the project names Palisade's own address");
                statuses.push(ProviderStatus::new(own.clone(), lock.entry(&own), resolution));
            }
            if !self.uses(provider, &lock) && !self.has(provider)? {
                continue;
            }
            let slots = self.slots(provider);
            let locked: Vec<_> =
                slots.iter().filter_map(|it| Some((it, lock.entry(&it.address)?))).collect();
            let resolution = self.resolution(provider, &locked, settings)?;
            statuses.push(ProviderStatus::new(
                provider.to_string(),
                locked.first().map(|it| it.1),
                resolution,
            ));
        }
        Ok(statuses)
    }

    fn resolution(
        &self,
        provider: Provider,
        locked: &[(&Slot, &Entry)],
        settings: &CliSettings,
    ) -> Result<Resolution> {
        if self.is_unfinished() {
            return Ok(half_done("an `install` or `uninstall` did not finish"));
        }
        let is_switched = self.has(provider)?;
        if let Some((file, folder)) = settings.override_of(provider) {
            let reason =
                format!("`dev_overrides` in {} names {}", file.display(), folder.display());
            return Ok(match Installed::read(&folder) {
                Some(found) if found.implementation == Implementation::Palisade => {
                    palisade(&reason)
                }
                _ if is_switched => Resolution::HalfDone(format!(
                    "{reason}, which is not Palisade. Remove that line"
                )),
                _ => Resolution::Runs(Implementation::Upstream, reason),
            });
        }
        if is_switched {
            return self.verdict_when_switched(provider, locked, settings);
        }
        for (slot, entry) in locked {
            if let Some(found) =
                Installed::of(slot, entry).filter(|it| entry.hashes.contains(&it.hash))
            {
                let reason = "`init` installed it, and `palisade install` has not been run here";
                return Ok(Resolution::Runs(found.implementation, reason.into()));
            }
            if entry.version.contains(TAG) && settings.hiding_project_mirror().is_some() {
                return Ok(palisade(
                    "the lock file names a version of Palisade's, for a mirror to serve",
                ));
            }
            if entry.version.contains(TAG) {
                return Ok(half_done(
                    "the lock file names a version of Palisade's that nothing here serves",
                ));
            }
        }
        Ok(match settings.hiding_project_mirror() {
            Some(file) => {
                let reason = format!(
                    "`init` has not been run, and {} decides what it installs",
                    file.display()
                );
                Resolution::Runs(Implementation::Unknown, reason)
            }
            None => Resolution::Runs(
                Implementation::Upstream,
                "`palisade install` has not been run here".into(),
            ),
        })
    }

    fn verdict_when_switched(
        &self,
        provider: Provider,
        locked: &[(&Slot, &Entry)],
        settings: &CliSettings,
    ) -> Result<Resolution> {
        let slots = self.slots(provider);
        if !slots.iter().all(Slot::is_ours) {
            return Ok(half_done("terraform.d does not hold Palisade"));
        }
        let pins = PinFile::read(&self.dir)?;
        let Some(pin) = pins.constraint_on(provider) else {
            return Ok(half_done(&format!(
                "{} is missing, as after an install by 0.1.0",
                pin_file::NAME
            )));
        };
        if pin.contains(',') {
            return Ok(local_resolution(locked));
        }
        let archive = archive_name(provider, pin, &platform());
        if !slots.iter().all(|slot| slot.mirror.join(&archive).exists()) {
            return Ok(half_done(&format!("terraform.d does not hold {pin} for this platform")));
        }
        if locked.iter().any(|(_, entry)| entry.version != pin) {
            return Ok(half_done(&format!("the lock file names another version than {pin}")));
        }
        if let Some(file) = settings.hiding_project_mirror() {
            return Ok(Resolution::HalfDone(CliSettings::advice_on_hiding(file)));
        }
        Ok(palisade("the project pins a version that only Palisade has, and terraform.d holds it"))
    }
}

fn local_resolution(locked: &[(&Slot, &Entry)]) -> Resolution {
    if locked.is_empty() {
        return half_done("the lock file has no entry for it");
    }
    for (slot, entry) in locked {
        let spare = slot.mirror.join(&entry.version).join(platform());
        let found = if is_spare(&entry.version) {
            Installed::read(&spare)
        } else {
            Installed::of(slot, entry)
        };
        match found {
            None => return half_done("its copy of Palisade is gone"),
            Some(found) if found.implementation != Implementation::Palisade => {
                return half_done("`init` has put upstream in Palisade's place");
            }
            Some(found) if !entry.hashes.contains(&found.hash) => {
                return half_done("the lock file does not accept its copy of Palisade");
            }
            Some(_) => {}
        }
    }
    palisade("the project holds it, and the lock file accepts nothing else")
}

fn palisade(reason: &str) -> Resolution {
    Resolution::Runs(Implementation::Palisade, reason.into())
}

fn half_done(fault: &str) -> Resolution {
    Resolution::HalfDone(format!("{fault}. Run `palisade install` or `palisade uninstall`"))
}

impl ProviderStatus {
    fn new(provider: String, entry: Option<&Entry>, resolution: Resolution) -> Self {
        let version = entry.map(|entry| entry.version.clone());
        let (implementation, half_done, reason) = match resolution {
            Resolution::Runs(implementation, reason) => (implementation, false, reason),
            Resolution::HalfDone(reason) => (Implementation::Unknown, true, reason),
        };
        Self { provider, implementation, version, half_done, reason }
    }

    /// One line for a person.
    pub fn line(&self) -> String {
        let outcome = match self.implementation {
            _ if self.half_done => "is half switched",
            Implementation::Palisade => "is Palisade",
            Implementation::Upstream => "is upstream",
            Implementation::Unknown => "is not known yet",
        };
        let version = self.version.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
        format!("{}{version} {outcome}: {}.", self.provider, self.reason)
    }
}

/// An unpacked provider.
struct Installed {
    implementation: Implementation,
    hash: String,
}

impl Installed {
    fn of(slot: &Slot, entry: &Entry) -> Option<Self> {
        Self::read(&slot.initialised.join(&entry.version).join(platform()))
    }

    fn read(folder: &Path) -> Option<Self> {
        let (mut implementation, mut checksums) = (None, Vec::new());
        for path in files::children(folder).iter().filter(|path| path.is_file()) {
            let (name, content) = (files::name(path), fs::read(path).ok()?);
            if name.starts_with("terraform-provider-") && implementation.is_none() {
                let is_palisade = memchr::memmem::find(&content, SIGNATURE).is_some();
                implementation = Some(if is_palisade {
                    Implementation::Palisade
                } else {
                    Implementation::Upstream
                });
            }
            checksums.push((name.to_owned(), digest(&SHA256, &content)));
        }
        Some(Self { implementation: implementation?, hash: package_hash(checksums) })
    }
}
