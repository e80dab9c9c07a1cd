//! `.terraform.lock.hcl`, edited one provider's entry at a time.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use hcl_edit::Span;
use ring::digest::{Digest, SHA256, digest};

use super::{Version, hcl};

pub struct LockFile {
    path: PathBuf,
    text: String,
    entries: Vec<Entry>,
}

pub struct Entry {
    address: String,
    pub version: Option<Version>,
    span: Range<usize>,
    hashes: Option<Range<usize>>,
}

impl LockFile {
    /// A missing file has no entries.
    pub fn read(project: &Path) -> Result<Self> {
        let path = project.join(".terraform.lock.hcl");
        let text = hcl::read(&path)?;
        let body = hcl::parse(&path, &text).context("repair or delete the lock file first")?;
        let entries = body.get_blocks("provider").filter_map(|block| {
            Some(Entry {
                address: block.labels.first()?.as_str().into(),
                version: hcl::string(&block.body, "version").and_then(|text| text.parse().ok()),
                span: block.span()?,
                hashes: block.body.get_attribute("hashes").and_then(|hashes| hashes.value.span()),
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

    /// Makes `hash` the only checksum that the entry accepts.
    pub fn pin(&self, entry: &Entry, hash: &str) -> Result<()> {
        let list = format!("[\n    \"{hash}\",\n  ]");
        entry.hashes.clone().map_or(Ok(()), |hashes| self.splice(hashes, &list))
    }

    /// Puts `text` in place of the entry for `address`, or after the last entry.
    pub fn replace(&self, address: &str, text: &str) -> Result<()> {
        match self.entry(address) {
            Some(entry) => self.splice(entry.span.clone(), text),
            None if text.is_empty() => Ok(()),
            None => self.splice(self.text.len()..self.text.len(), &format!("\n{text}\n")),
        }
    }

    fn splice(&self, range: Range<usize>, text: &str) -> Result<()> {
        let (before, after) = (self.text.get(..range.start), self.text.get(range.end..));
        let (before, after) =
            before.zip(after).context("cannot find the entry in the lock file")?;
        let line_end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let text = text.replace("\r\n", "\n").replace('\n', line_end);
        super::write_whole(&self.path, [before, &text, after].concat().as_bytes())
    }
}

/// The `h1:` checksum of a package that holds one file.
pub fn package_hash(file_name: &str, content: &Digest) -> String {
    let hex: String = content.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    let listing = format!("{hex}  {file_name}\n");
    format!("h1:{}", BASE64_STANDARD.encode(digest(&SHA256, listing.as_bytes())))
}
