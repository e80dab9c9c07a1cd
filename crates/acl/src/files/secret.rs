//! Secrets: written out, or kept in a variable or a file.

use std::{env, fmt};

use super::reader::{Fields, Reader};
use super::yaml::{Content, Node};

/// Text that no message can show by accident.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

/// Whether a secret that cannot be read is an error. `acl check` has to run without the secrets.
#[derive(Clone, Copy, PartialEq)]
pub enum Secrets {
    Required,
    IfAvailable,
}

/// Whether an export writes the secrets too.
#[derive(Clone, Copy, PartialEq)]
pub enum SecretExport {
    Written,
    LeftOut,
}

impl Reader<'_> {
    pub fn secret(&mut self, node: &Node, key: &str) -> Option<Secret> {
        if !matches!(node.content, Content::Map(_)) {
            let text = self.text(node, key)?;
            if text.trim().is_empty() {
                self.error(
                    node.line,
                    format!("`{key}` is empty"),
                    "Give it a value, or remove it.",
                );
            }
            return Some(Secret::new(text.trim()));
        }
        let (source, text) = match self
            .object(node, key, |fields| (fields.optional("env"), fields.optional("file")))?
        {
            (Some(name), None) => (
                format!("the variable {name}"),
                env::var(&name).map_err(|_| "it is not set".into()),
            ),
            (None, Some(path)) => {
                let path = self.folder.join(path);
                (
                    format!("the file {}", path.display()),
                    palisade_output::read_text(&path).map_err(|error| error.to_string()),
                )
            }
            _ => return self.mismatch(node, key, "text, `{env: NAME}` or `{file: PATH}`"),
        };
        match text.and_then(|text| {
            if text.trim().is_empty() { Err("it is empty".into()) } else { Ok(text) }
        }) {
            Ok(text) => return Some(Secret::new(text.trim())),
            Err(_) if self.secrets == Secrets::IfAvailable => {}
            Err(cause) => self.error(
                node.line,
                format!("cannot read `{key}` from {source}: {cause}"),
                "Provide it.",
            ),
        }
        // Use its source as a placeholder, so that two tokens with the same source still count as
        // duplicates.
        Some(Secret(source))
    }
}

impl Fields<'_, '_> {
    pub fn secret(&mut self, key: &'static str) -> Option<Secret> {
        let node = self.get(key)?;
        self.reader.secret(node, key)
    }

    /// A token's secret, which travels in a header.
    pub fn token_secret(&mut self, key: &'static str) -> Option<Secret> {
        let secret = self.secret(key)?;
        if secret.expose().contains(char::is_control) {
            self.error(
                key,
                format!("`{key}` has more than one line"),
                "Give the token's secret and nothing else.",
            );
        }
        Some(secret)
    }
}
