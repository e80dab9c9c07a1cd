//! A static provider mirror, in the one layout that serves over HTTPS and from a folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::{Build, Cli, Provider, Version, files};

pub struct Mirror<'a> {
    pub dir: &'a Path,
    pub providers: &'a [Provider],
    /// More of upstream's version numbers to answer to.
    pub versions: &'a [Version],
}

impl Mirror<'_> {
    /// Adds to what the folder holds, so that a lock file of an earlier release keeps working.
    pub fn write(&self, builds: &mut [Build]) -> Result<()> {
        let platforms: BTreeSet<_> = builds.iter().map(|it| (&it.release, &it.platform)).collect();
        ensure!(platforms.len() == builds.len(), "two builds are for the same platform");
        for &provider in self.providers {
            for build in builds.iter_mut() {
                for cli in Cli::BOTH {
                    let versions = self.upstream_versions(provider, &build.release);
                    self.publish(&provider.address(cli), provider, &versions, build)?;
                }
                let own_version = [build.release.clone()];
                self.publish(&provider.own_address(), provider, &own_version, build)?;
            }
        }
        Ok(())
    }

    /// Every address that the mirror serves.
    pub fn addresses(&self) -> Vec<String> {
        let of = |provider: &Provider| {
            Cli::BOTH.map(|cli| provider.address(cli)).into_iter().chain([provider.own_address()])
        };
        self.providers.iter().flat_map(of).collect()
    }

    /// The versions to serve under upstream's address. Upstream's own number meets exact pins, and
    /// the tagged one is for a portable `install`. The tagged next patch outranks both, so a
    /// version range resolves to a version that is visibly Palisade's and has its own cache entry.
    fn upstream_versions(&self, provider: Provider, release: &str) -> Vec<String> {
        let numbers = self.versions.iter().copied().chain([provider.version()]);
        let of =
            |it: Version| [it.to_string(), it.tagged(release), it.next_patch().tagged(release)];
        numbers.flat_map(of).collect::<BTreeSet<_>>().into_iter().collect()
    }

    fn publish(
        &self,
        address: &str,
        provider: Provider,
        versions: &[String],
        build: &mut Build,
    ) -> Result<()> {
        let folder = self.dir.join(address);
        for version in versions {
            let name = build.pack_into(&folder, provider, version)?;
            // Some static hosts read a plus as a space.
            let archive =
                json!({"url": name.replace('+', "%2B"), "hashes": [build.packed_hash(provider)]});
            add_to(&folder.join(format!("{version}.json")), "archives", &build.platform, archive)?;
            add_to(&folder.join("index.json"), "versions", version, json!({}))?;
        }
        Ok(())
    }
}

/// Sets one member of the one object that a mirror's JSON file holds.
fn add_to(path: &Path, list: &str, key: &str, value: Value) -> Result<()> {
    let mut members = Map::new();
    if path.exists() {
        let held = serde_json::from_slice::<Value>(&fs::read(path)?).ok();
        members = held.and_then(|it| it.get(list)?.as_object().cloned()).with_context(|| {
            format!("{} is not a provider mirror's; choose another folder", path.display())
        })?;
    }
    members.insert(key.into(), value);
    files::write(path, format!("{:#}\n", json!({list: members})))
}
