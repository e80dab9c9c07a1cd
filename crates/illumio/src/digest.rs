//! Short digests, for ids and revisions.

use ring::digest::{SHA256, digest};

/// The first `bytes` of the text's SHA-256, in hex.
pub fn short_digest(text: &str, bytes: usize) -> String {
    let whole = digest(&SHA256, text.as_bytes());
    hex::encode(whole.as_ref().get(..bytes).unwrap_or(whole.as_ref()))
}
