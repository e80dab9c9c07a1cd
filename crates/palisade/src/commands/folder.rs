//! Writing a set of files into a folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use palisade_http::signals;
use palisade_output::{Draft, Readers};

/// Writes each text under its file name. No file is replaced until all are on disk, so a full disk
/// leaves the old ones as they were.
pub fn write_files(folder: &Path, files: &BTreeMap<String, String>) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let _finish_first = signals::defer();
    let mut drafts = Vec::new();
    for (name, text) in files {
        drafts.push(Draft::prepare(&folder.join(name), text, Readers::Usual)?);
    }
    for draft in drafts {
        draft.commit()?;
    }
    Ok(())
}
