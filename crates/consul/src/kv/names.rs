//! Which keys may be written, and how the state spells a key's name.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use icu_normalizer::ComposingNormalizerBorrowed;
use palisade_model::Problem;
use palisade_plugin::{Context, Successor};

use crate::{Consul, Target, holding};

/// What [`in_state`] starts an escape with.
pub const ESCAPE: &str = "\\u{";

/// Refuses a key that a transaction could write but that no application could read by URL. A key
/// that is already in the state (`held`) passes, so that it can still be changed and deleted.
pub fn refuse_unreachable(
    keys: impl IntoIterator<Item = String>,
    held: &BTreeSet<String>,
    field: &str,
) -> Result<()> {
    for key in keys {
        if let Some(flaw) = flaw(&key)
            && !held.contains(&key)
        {
            let message = format!(
                "the key {key:?} {flaw}, so `consul kv get` could not read it. Change the path."
            );
            bail!(Problem::error(field, message));
        }
    }
    Ok(())
}

/// The names under which a resource [holds](palisade_plugin::Resource::holds) these keys, in order.
pub fn holdings(keys: &BTreeSet<String>, consul: Option<&Consul>, target: Target) -> Vec<String> {
    let place = holding::local_place(consul, target);
    keys.iter().map(|key| format!("the key {key:?}{place}")).collect()
}

/// Those of `keys` that no other resource has written in this run.
pub fn not_taken_over(
    keys: BTreeSet<String>,
    target: Target,
    cx: &Context<Consul>,
) -> BTreeSet<String> {
    let names = holdings(&keys, Some(cx.client), target);
    let free = keys.into_iter().zip(names).filter(|(_, it)| cx.successor(it) != Successor::InPlace);
    free.map(|(key, _)| key).collect()
}

/// Consul's own clients read `/a` as the key `a`.
pub fn without_leading_slash(path: &str) -> &str {
    path.strip_prefix('/').unwrap_or(path)
}

/// Whether `/v1/kv` takes the key as it is. A transaction takes any.
pub fn fits_in_url(key: &str) -> bool {
    let is_plain = |it: char| it == ' ' || it.is_ascii_graphic() || it.is_alphanumeric();
    flaw(key).is_none() && key.chars().all(is_plain)
}

/// Why the key cannot be read by URL. Consul redirects a URL with doubled slashes or dot segments,
/// and refuses the other flaws.
fn flaw(key: &str) -> Option<&'static str> {
    if key.contains("//") {
        Some("has two slashes in a row")
    } else if key.split('/').any(|part| matches!(part, "." | "..")) {
        Some("has `.` or `..` as a part")
    } else if key.starts_with(' ') || key.ends_with(' ') {
        Some("starts or ends with a space")
    } else if key.chars().any(is_unprintable) {
        Some("holds a character that does not print")
    } else {
        None
    }
}

fn is_unprintable(letter: char) -> bool {
    let has_no_width = matches!(letter, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{feff}');
    letter.is_control() || has_no_width || (letter.is_whitespace() && letter != ' ')
}

/// A path as the state spells it. Terraform normalises every string to NFC, which would turn a path
/// with a decomposed accent into another key. So such a path is escaped, as in `cafe\u{301}`.
pub fn in_state(path: &str) -> String {
    if ComposingNormalizerBorrowed::new_nfc().is_normalized(path) {
        return path.to_owned();
    }
    let mut escaped = String::new();
    for letter in path.chars() {
        if letter.is_ascii() {
            escaped.push(letter);
        } else {
            escaped.extend(letter.escape_unicode());
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unreachable_key_passes_only_if_the_state_holds_it() {
        let flawed =
            ["a//b", "../a", "a/..", "a/./b", " a", "a/b ", "a\n", "a\u{a0}b", "\u{feff}a"];
        for key in flawed.map(String::from) {
            assert!(refuse_unreachable([key.clone()], &BTreeSet::new(), "").is_err(), "{key:?}");
            assert!(refuse_unreachable([key.clone()], &[key.clone()].into(), "").is_ok());
            assert!(!fits_in_url(&key));
        }
        let sound = ["a/", "a b/ c", "a..b/...", ".env", "é?#%", "日本/🔑"].map(String::from);
        refuse_unreachable(sound, &BTreeSet::new(), "").unwrap();
    }

    #[test]
    fn only_a_path_that_terraform_would_respell_is_escaped() {
        assert_eq!(in_state("caf\u{e9}"), "caf\u{e9}");
        assert_eq!(in_state("a/cafe\u{301}"), "a/cafe\\u{301}");
    }
}
