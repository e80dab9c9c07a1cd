//! Files that hold a secret.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, Write};
use std::path::Path;

/// Creates a file that only its owner can read. On Windows it inherits its folder's permissions.
pub fn create(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}

/// Makes `secret` the file's whole content. It overwrites in place, so it needs no new disk space.
pub fn overwrite(file: &mut File, secret: &str) -> io::Result<()> {
    file.rewind()?;
    file.write_all(format!("{secret}\n").as_bytes())?;
    file.set_len(secret.len() as u64 + 1)?;
    file.sync_all()
}
