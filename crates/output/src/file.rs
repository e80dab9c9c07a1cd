//! Files that are replaced whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{Builder, TempPath};

const DRAFT_PREFIX: &str = ".palisade-draft-";

/// Who may read a file. On Windows its folder decides.
#[derive(Clone, Copy, PartialEq)]
pub enum Readers {
    /// The permissions of the file that it replaces or, for a new file, those that the umask
    /// allows.
    Usual,
    OwnerOnly,
}

/// A file's next content, on disk beside it. Prepare all the files of a set before committing any,
/// and a full disk leaves the old set as it was.
#[must_use]
pub struct Draft {
    content: TempPath,
    path: PathBuf,
}

/// Replaces the file at `path` in one step. Anything but a regular file, such as `/dev/stdout`, is
/// written to directly.
pub fn write_whole(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    if fs::metadata(path).is_ok_and(|it| !it.is_file()) {
        return fs::write(path, content).with_context(|| cannot_write(path));
    }
    Draft::prepare(path, content, Readers::Usual)?.commit()
}

/// Whether this is the file of a [`Draft`], such as one that a killed run left.
pub fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT_PREFIX))
}

impl Draft {
    pub fn prepare(path: &Path, content: impl AsRef<[u8]>, readers: Readers) -> Result<Self> {
        // Write to a symlink's target, so that a link such as one to a shared lock file stays a
        // link.
        let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let content = write_beside(&target, content.as_ref(), readers);
        Ok(Self { content: content.with_context(|| cannot_write(path))?, path: target })
    }

    pub fn commit(self) -> Result<()> {
        let renamed = self.content.persist(&self.path).map_err(|failure| failure.error);
        renamed.with_context(|| cannot_write(&self.path))
    }
}

fn write_beside(path: &Path, content: &[u8], readers: Readers) -> io::Result<TempPath> {
    let mut builder = Builder::new();
    if let Some(permissions) = new_permissions(readers) {
        builder.permissions(permissions);
    }
    let mut draft = builder.prefix(DRAFT_PREFIX).tempfile_in(path.with_file_name(""))?;
    if readers == Readers::Usual
        && let Ok(old) = fs::metadata(path)
    {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file_mut().write_all(content)?;
    draft.as_file().sync_all()?;
    Ok(draft.into_temp_path())
}

#[cfg(unix)]
fn new_permissions(readers: Readers) -> Option<Permissions> {
    let mode = if readers == Readers::OwnerOnly { 0o600 } else { 0o666 };
    Some(std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
fn new_permissions(_: Readers) -> Option<Permissions> {
    None
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_replaced_file_keeps_its_links_and_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        symlink(&file, &link).unwrap();

        drop(Draft::prepare(&link, "abandoned", Readers::Usual).unwrap());
        assert_eq!(fs::read_to_string(&file).unwrap(), "old");
        write_whole(&link, "new").unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
