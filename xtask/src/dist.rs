//! `cargo xtask dist`.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use palisade_testkit::repository;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const PROVIDERS: [&str; 3] = ["consul", "illumio-core", "hcp"];
const COMPLETIONS: [(&str, &str); 4] = [
    ("bash", "palisade.bash"),
    ("fish", "palisade.fish"),
    ("powershell", "_palisade.ps1"),
    ("zsh", "_palisade"),
];
const MANIFEST: &str = "{\"version\": 1, \"metadata\": {\"protocol_versions\": [\"6.0\"]}}\n";

#[derive(Args)]
pub struct Dist {
    /// Pack this binary, and build none
    #[arg(long, conflicts_with = "checksums_only")]
    binary: Option<PathBuf>,
    /// Only rewrite the checksums, over the archives of all platforms that are in the folder
    #[arg(long)]
    checksums_only: bool,
    /// Where the files go [default: target/dist]
    #[arg(long)]
    out: Option<PathBuf>,
}

impl Dist {
    pub fn run(self) -> Result<()> {
        let out = self.out.unwrap_or_else(|| repository().join("target/dist"));
        fs::create_dir_all(&out)?;
        if !self.checksums_only {
            pack(&self.binary.map_or_else(crate::release_binary, Ok)?, &out)?;
        }
        let providers = PROVIDERS.map(|name| format!("terraform-provider-{name}"));
        for product in providers.iter().map(String::as_str).chain(["palisade"]) {
            write_checksums(&out, &format!("{product}_{VERSION}_"))?;
        }
        println!("{}", out.display());
        Ok(())
    }
}

fn pack(binary: &Path, out: &Path) -> Result<()> {
    let (platform, program) = (platform(), format!("palisade{EXE_SUFFIX}"));
    let archive = out.join(format!("palisade_{VERSION}_{platform}.zip"));
    let mut zip = ZipWriter::new(File::create(&archive)?);
    let mut add = |name: &str, mode, bytes: &[u8]| -> Result<()> {
        zip.start_file(name, SimpleFileOptions::default().unix_permissions(mode))?;
        Ok(zip.write_all(bytes)?)
    };
    add(
        &program,
        0o755,
        &fs::read(binary).with_context(|| format!("cannot read {}", binary.display()))?,
    )?;
    for name in ["LICENSE", "README.md"] {
        add(name, 0o644, &fs::read(repository().join(name))?)?;
    }
    for (shell, name) in COMPLETIONS {
        let script = Command::new(binary).args(["completions", shell]).output()?;
        ensure!(script.status.success(), "`palisade completions {shell}` failed");
        add(&format!("completions/{name}"), 0o644, &script.stdout)?;
    }
    zip.finish()?;

    // Each provider is the same binary, so it is compressed once.
    let mut packed = ZipArchive::new(File::open(archive)?)?;
    for name in PROVIDERS.map(|name| format!("terraform-provider-{name}")) {
        let mut zip =
            ZipWriter::new(File::create(out.join(format!("{name}_{VERSION}_{platform}.zip")))?);
        zip.raw_copy_file_rename(
            packed.by_name(&program)?,
            format!("{name}_v{VERSION}{EXE_SUFFIX}"),
        )?;
        zip.raw_copy_file(packed.by_name("LICENSE")?)?;
        zip.finish()?;
        fs::write(out.join(format!("{name}_{VERSION}_manifest.json")), MANIFEST)?;
    }
    Ok(())
}

fn write_checksums(out: &Path, prefix: &str) -> Result<()> {
    let names = fs::read_dir(out)?.map(|entry| Ok(entry?.file_name().display().to_string()));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.retain(|name| name.starts_with(prefix) && !name.contains("SHA256SUMS"));
    names.sort();
    let mut sums = String::new();
    for name in names {
        let digest = ring::digest::digest(&ring::digest::SHA256, &fs::read(out.join(&name))?);
        sums += &format!("{}  {name}\n", hex::encode(digest));
    }
    Ok(fs::write(out.join(format!("{prefix}SHA256SUMS")), sums)?)
}

/// As Terraform names it.
fn platform() -> String {
    let os = OS.replace("macos", "darwin");
    format!("{os}_{}", ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64"))
}
