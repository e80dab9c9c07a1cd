//! File operations that can be repeated after a run was killed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    create_parent(path)?;
    palisade_output::write_whole(path, content)
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    fs::rename(from, to).with_context(|| format!("cannot move {}", from.display()))
}

pub fn create_parent(path: &Path) -> Result<()> {
    let dir = path.with_file_name("");
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let is_file = path.symlink_metadata().is_ok_and(|it| it.is_file());
    match if is_file { fs::remove_file(path) } else { fs::remove_dir_all(path) } {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", path.display()))
        }
        _ => Ok(()),
    }
}

/// Removes `dir` and each folder above it that is empty, short of `root`.
pub fn prune(dir: &Path, root: &Path) {
    for dir in dir.ancestors().take_while(|dir| *dir != root && dir.starts_with(root)) {
        // This fails for a folder that holds anything.
        drop(fs::remove_dir(dir));
    }
}

/// Whether anything is at `path`, even a broken link.
pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// What a folder holds, sorted. A folder that cannot be read holds nothing.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
