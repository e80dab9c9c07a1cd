//! Reading the text files that users name.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MAX_FILE_BYTES: u64 = 32 << 20;

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!(
            "it is larger than {} MiB; split it",
            MAX_FILE_BYTES >> 20
        )));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    match text
        .lines()
        .position(|line| line.contains('\0') || (is_malformed && line.contains('\u{fffd}')))
    {
        Some(index) => Err(io::Error::other(format!(
            "line {} is not UTF-8 text; save the file as UTF-8",
            index + 1
        ))),
        None => Ok(text.into_owned()),
    }
}
