//! `.terraform.lock.hcl`, edited one provider's entry at a time.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hcl_edit::Span;

use super::{files, hcl};

pub const NAME: &str = ".terraform.lock.hcl";
/// If the lock file is a link to a shared one, the link is kept under this name until `uninstall`.
const SHARED_NAME: &str = ".terraform.lock.hcl.shared";

pub struct LockFile {
    path: PathBuf,
    text: String,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub address: String,
    pub version: String,
    pub hashes: BTreeSet<String>,
    span: Range<usize>,
}

impl LockFile {
    /// A missing file has no entries.
    pub fn read(project: &Path) -> Result<Self> {
        let path = project.join(NAME);
        let text = hcl::read(&path)?;
        let body = hcl::parse(&path, &text).context("repair or delete the lock file first")?;
        let entries = body.get_blocks("provider").filter_map(|block| {
            let hashes = block.body.get_attribute("hashes").and_then(|it| it.value.as_array());
            Some(Entry {
                address: block.labels.first()?.as_str().into(),
                version: hcl::string(&block.body, "version").unwrap_or_default().into(),
                hashes: hashes
                    .into_iter()
                    .flatten()
                    .filter_map(|it| Some(it.as_str()?.into()))
                    .collect(),
                span: block.span()?,
            })
        });
        let entries = entries.collect();
        Ok(Self { path, text, entries })
    }

    pub fn entry(&self, address: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.address == address)
    }

    pub fn text_of(&self, entry: &Entry) -> &str {
        self.text.get(entry.span.clone()).unwrap_or_default()
    }

    /// Puts `text` in place of the entry for `address`, or after the last entry. Empty text removes
    /// the entry, and the file with its last one.
    pub fn replace(self, address: &str, text: &str) -> Result<()> {
        let line_end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let text = text.replace("\r\n", "\n").replace('\n', line_end);
        let (before, after) = match self.entry(address) {
            Some(entry) => self.text.get(..entry.span.start).zip(self.text.get(entry.span.end..)),
            None if text.is_empty() => return Ok(()),
            None => {
                let gap = if self.text.is_empty() { "" } else { line_end };
                return files::write(&self.path, [&self.text, gap, &text, line_end].concat());
            }
        }
        .context("cannot find the entry in the lock file")?;
        if !text.is_empty() {
            return files::write(&self.path, [before, &text, after].concat());
        }
        if self.entries.len() == 1 && !self.path.is_symlink() {
            return files::remove(&self.path);
        }
        let [before, after] = [
            before.strip_suffix(line_end).unwrap_or(before),
            after.strip_prefix(line_end).unwrap_or(after),
        ];
        files::write(&self.path, [before, after].concat())
    }
}

/// An entry as Terraform writes it, but without `constraints`, which is only informative.
pub fn entry_text(address: &str, version: &str, hashes: &BTreeSet<String>) -> String {
    let lines: String = hashes.iter().map(|hash| format!("    {hash:?},\n")).collect();
    let list = if lines.is_empty() { lines } else { format!("  hashes = [\n{lines}  ]\n") };
    format!("provider \"{address}\" {{\n  version = \"{version}\"\n{list}}}")
}

/// Gives the project a lock file of its own in place of a link, so that no other project switches.
pub fn unshare(project: &Path) -> Result<()> {
    let (own, shared) = (project.join(NAME), project.join(SHARED_NAME));
    if own.is_symlink() {
        files::rename(&own, &shared)?;
    }
    if shared.is_symlink() && !own.exists() {
        files::write(&own, hcl::read(&shared)?)?;
    }
    Ok(())
}

/// Undoes [`unshare`].
pub fn share_again(project: &Path) -> Result<()> {
    let shared = project.join(SHARED_NAME);
    if shared.is_symlink() { files::rename(&shared, &project.join(NAME)) } else { Ok(()) }
}
