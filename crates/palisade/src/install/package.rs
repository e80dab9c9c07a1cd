//! Builds of Palisade, and the provider packages that are made of them.

use std::collections::BTreeMap;
use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs::{self, File};
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{Digest, SHA256, digest};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{Provider, files};

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

const MAX_PROGRAM_BYTES: u64 = 512 << 20;

/// The binary for one platform.
pub struct Build {
    pub platform: String,
    /// Its version of Palisade.
    pub release: String,
    program: Vec<u8>,
    checksum: Digest,
    /// Where each form of it (unpacked, or packed for one provider) was first written. Later copies
    /// are hard links to that.
    written: BTreeMap<Option<Provider>, PathBuf>,
}

impl Build {
    pub fn running() -> Result<Self> {
        let path = std::env::current_exe().context("cannot find the running program")?;
        Ok(Self::new(&platform(), RELEASE, fs::read(path)?))
    }

    /// Reads a release archive, or `OS_ARCH=FILE` for a binary of this release.
    pub fn named(argument: &str) -> Result<Self> {
        Self::read(argument).with_context(|| format!("cannot take a build from {argument}"))
    }

    fn read(argument: &str) -> Result<Self> {
        let (stated, path) = match argument.split_once('=') {
            Some((platform, path)) if is_platform(platform) => (Some(platform), Path::new(path)),
            _ => (None, Path::new(argument)),
        };
        let stem =
            files::name(path).strip_prefix("palisade_").and_then(|it| it.strip_suffix(".zip"));
        let Some((release, platform)) = stem.and_then(|stem| stem.split_once('_')) else {
            let platform = stated.context(
                "name a release archive, palisade_VERSION_OS_ARCH.zip, or a binary as OS_ARCH=FILE",
            )?;
            return Ok(Self::new(platform, RELEASE, read_program(File::open(path)?)?));
        };
        let is_release =
            release.bytes().all(|it| it.is_ascii_alphanumeric() || b".-".contains(&it));
        ensure!(
            is_release && is_platform(platform),
            "its name is not palisade_VERSION_OS_ARCH.zip"
        );
        ensure!(stated.is_none_or(|it| it == platform), "the archive is for {platform}");
        let mut archive = ZipArchive::new(File::open(path)?)?;
        let name = format!("palisade{}", suffix_on(platform));
        let program = archive.by_name(&name).with_context(|| format!("it holds no {name}"))?;
        Ok(Self::new(platform, release, read_program(program)?))
    }

    fn new(platform: &str, release: &str, program: Vec<u8>) -> Self {
        let checksum = digest(&SHA256, &program);
        let (platform, release) = (platform.into(), release.into());
        Self { platform, release, program, checksum, written: BTreeMap::new() }
    }

    /// Puts the provider in `folder` as a program, as `init` would.
    pub fn unpack_into(&mut self, folder: &Path, provider: Provider) -> Result<()> {
        let path = folder.join(unpacked_name(provider));
        if self.link(None, &path)? {
            return Ok(());
        }
        // Copy it, not link it: upgrading Palisade would change a linked file, which would then not
        // match the lock file.
        fs::copy(std::env::current_exe()?, &path)
            .with_context(|| format!("cannot write {}", path.display()))?;
        self.written.insert(None, path);
        Ok(())
    }

    pub fn unpacked_hash(&self, provider: Provider) -> String {
        package_hash([(unpacked_name(provider), self.checksum)])
    }

    /// Puts the provider in a mirror's `folder` as an archive, and returns its file name.
    pub fn pack_into(
        &mut self,
        folder: &Path,
        provider: Provider,
        version: &str,
    ) -> Result<String> {
        let name = archive_name(provider, version, &self.platform);
        let path = folder.join(&name);
        if !self.link(Some(provider), &path)? {
            files::write(&path, archive(&self.packed_name(provider), &self.program)?)?;
            self.written.insert(Some(provider), path);
        }
        Ok(name)
    }

    pub fn packed_hash(&self, provider: Provider) -> String {
        package_hash([(self.packed_name(provider), self.checksum)])
    }

    /// The program's name in an archive. It has no version, so that one archive and one hash serve
    /// for all versions.
    fn packed_name(&self, provider: Provider) -> String {
        format!("terraform-provider-{}{}", provider.name(), suffix_on(&self.platform))
    }

    /// Tries to make `path` a hard link to an earlier copy, and returns whether it did. Its folder
    /// is created either way.
    fn link(&self, packed_for: Option<Provider>, path: &Path) -> Result<bool> {
        files::create_parent(path)?;
        let Some(first) = self.written.get(&packed_for) else { return Ok(false) };
        files::remove(path)?;
        Ok(fs::hard_link(first, path).is_ok())
    }
}

/// The program's name when unpacked. It differs from the name in an archive, so that `init` never
/// unpacks one over a file that is hard-linked elsewhere.
fn unpacked_name(provider: Provider) -> String {
    format!("terraform-provider-{}_palisade{EXE_SUFFIX}", provider.name())
}

pub fn archive_name(provider: Provider, version: &str, platform: &str) -> String {
    format!("terraform-provider-{}_{version}_{platform}.zip", provider.name())
}

/// An archive of one executable file.
pub fn archive(name: &str, content: &[u8]) -> Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(name, SimpleFileOptions::default().unix_permissions(0o755))?;
    archive.write_all(content)?;
    Ok(archive.finish()?.into_inner())
}

/// The `h1:` checksum of a package, from the name and the checksum of each file, in order.
pub fn package_hash(files: impl IntoIterator<Item = (String, Digest)>) -> String {
    let line = |(name, checksum)| format!("{}  {name}\n", hex::encode(checksum));
    let listing: String = files.into_iter().map(line).collect();
    format!("h1:{}", BASE64_STANDARD.encode(digest(&SHA256, listing.as_bytes())))
}

/// This platform, by Go's names.
pub fn platform() -> String {
    let os = if OS == "macos" { "darwin" } else { OS };
    let arch = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        other => other,
    };
    format!("{os}_{arch}")
}

fn is_platform(text: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
    };
    text.split_once('_').is_some_and(|(os, arch)| is_word(os) && is_word(arch))
}

fn suffix_on(platform: &str) -> &'static str {
    if platform.starts_with("windows_") { ".exe" } else { "" }
}

fn read_program(source: impl Read) -> Result<Vec<u8>> {
    let mut program = Vec::new();
    if source.take(MAX_PROGRAM_BYTES).read_to_end(&mut program)? as u64 == MAX_PROGRAM_BYTES {
        bail!("its program is larger than {} MiB", MAX_PROGRAM_BYTES >> 20);
    }
    Ok(program)
}
