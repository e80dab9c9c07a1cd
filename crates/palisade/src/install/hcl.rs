//! Reads a project's HCL files.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, ensure};
use hcl_edit::structure::Body;

/// The parser recurses, so deeper nesting is refused before it can exhaust the stack.
const MAX_DEPTH: usize = 64;

/// The text of a file, less any byte order mark. A missing file is empty.
pub fn read(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}').into()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

pub fn parse(path: &Path, text: &str) -> Result<Body> {
    ensure!(depth(text) <= MAX_DEPTH, "{} nests more than {MAX_DEPTH} brackets", path.display());
    text.parse().map_err(|error: hcl_edit::parser::Error| {
        anyhow!("{}:{}: {}", path.display(), error.location().line(), error.message())
    })
}

pub fn string<'a>(body: &'a Body, attribute: &str) -> Option<&'a str> {
    body.get_attribute(attribute)?.value.as_str()
}

fn depth(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'[' | b'{' => *depth += 1,
            b')' | b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
