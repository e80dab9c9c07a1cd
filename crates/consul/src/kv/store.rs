//! Reads and writes keys in as few requests as Consul's limits allow.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_http::Proof;
use palisade_model::{Check, Json};
use palisade_rules::Resource;
use serde::Deserialize;
use serde_json::json;

use super::names::fits_in_url;
use crate::txn::{self, MAX_BYTES, MAX_OPERATIONS};
use crate::{Consul, Routed, Target};

/// Up to this many keys are read one by one; a transaction takes two requests if any is absent.
const FEW_KEYS: usize = 3;

#[derive(Clone, Default, PartialEq)]
pub struct Entry {
    pub value: String,
    pub flags: i64,
}

/// Entries by their whole key.
pub type Contents = BTreeMap<String, Entry>;

/// A key and its new entry; `None` deletes it.
pub type Change<'a> = (&'a str, Option<&'a Entry>);

pub struct Store<'a> {
    pub consul: &'a Consul,
    pub target: Target<'a>,
}

impl Store<'_> {
    /// Those of `keys` that exist. It is an error if the token may not see one of them.
    pub fn read<'k>(&self, keys: impl IntoIterator<Item = &'k str>) -> Result<Contents> {
        let keys = Vec::from_iter(BTreeSet::from_iter(keys));
        let mut found = Contents::new();
        if keys.len() <= FEW_KEYS && keys.iter().all(|key| !key.is_empty() && fits_in_url(key)) {
            for key in keys {
                found.extend(contents(self.get(key).find()?.unwrap_or_default())?);
            }
            return Ok(found);
        }
        for batch in keys.chunks(MAX_OPERATIONS) {
            found.extend(self.read_batch(batch.to_vec())?);
        }
        Ok(found)
    }

    /// The keys under `prefix` that the token may see.
    pub fn list(&self, prefix: &str) -> Result<Contents> {
        contents(if fits_in_url(prefix) {
            self.get(prefix).query("recurse", "").find()?.unwrap_or_default()
        } else {
            pairs(self.run(&[self.operation("get-tree", prefix, None)])?)
        })
    }

    /// The top-level keys, and the top-level folders, which end in a slash.
    pub fn top_level(&self) -> Result<Vec<String>> {
        Ok(self.get("").query("keys", "").query("separator", "/").find()?.unwrap_or_default())
    }

    /// Calls `on_first_write` as soon as any change may have taken effect, even if it then fails.
    pub fn write(&self, changes: &[Change], on_first_write: impl FnOnce()) -> Result<()> {
        let mut on_first_write = Some(on_first_write);
        let mut pending = changes;
        while !pending.is_empty() {
            let batch = self.next_batch(pending);
            let outcome = match pending.first() {
                Some((key, Some(entry))) if batch.is_empty() => self.write_alone(key, entry),
                _ => self.run(&batch).map(drop),
            };
            let may_have_written = outcome.as_ref().err().is_none_or(|error| error.may_have_landed);
            if may_have_written && let Some(on_first_write) = on_first_write.take() {
                on_first_write();
            }
            outcome?;
            pending = pending.get(batch.len().max(1)..).unwrap_or_default();
        }
        Ok(())
    }

    fn read_batch(&self, mut keys: Vec<&str>) -> Result<Contents> {
        while !keys.is_empty() {
            let reads: Vec<_> = keys.iter().map(|key| self.operation("get", key, None)).collect();
            let outcome = self.run(&reads)?;
            let absent: Vec<_> =
                outcome.absent().iter().filter_map(|at| keys.get(*at).copied()).collect();
            if absent.is_empty() {
                let found = contents(pairs(outcome))?;
                return match keys.iter().find(|key| !found.contains_key(**key)) {
                    Some(key) => Err(txn::hidden(Resource::Key, key)),
                    None => Ok(found),
                };
            }
            keys.retain(|key| !absent.contains(key));
        }
        Ok(Contents::new())
    }

    /// As many of the first changes as fit in one transaction.
    fn next_batch(&self, changes: &[Change]) -> Vec<Json> {
        let mut bytes = "[]".len();
        let mut batch = Vec::new();
        for (key, entry) in changes.iter().take(MAX_OPERATIONS) {
            let verb = if entry.is_some() { "set" } else { "delete" };
            let operation = self.operation(verb, key, *entry);
            bytes += operation.to_string().len() + ",".len();
            if bytes > MAX_BYTES {
                break;
            }
            batch.push(operation);
        }
        batch
    }

    /// Writes one value without a transaction. This is for a value that Consul allows, but that is
    /// too large for a transaction once it is in base64.
    fn write_alone(&self, key: &str, entry: &Entry) -> palisade_http::Result<()> {
        let request = self.consul.put("/v1/kv").segments(key).to(self.target);
        request
            .query("flags", entry.flags)
            .body(entry.value.clone())
            .proven_by(Proof::True)
            .send()
            .map(drop)
    }

    fn get(&self, key: &str) -> palisade_http::Request<'_> {
        self.consul.get("/v1/kv").segments(key).to(self.target)
    }

    fn run(&self, operations: &[Json]) -> palisade_http::Result<txn::Outcome<TxnResult>> {
        txn::run(self.consul, self.target, operations)
    }

    fn operation(&self, verb: &str, key: &str, entry: Option<&Entry>) -> Json {
        let operation = match entry {
            Some(Entry { value, flags }) => {
                json!({"Verb": verb, "Key": key, "Value": BASE64_STANDARD.encode(value), "Flags": flags})
            }
            None => json!({"Verb": verb, "Key": key}),
        };
        json!({"KV": operation})
    }
}

/// The changes that turn `held` into `wanted`. A key that is no longer wanted is deleted only if it
/// is in `owned`.
pub fn changes<'a>(
    held: &Contents,
    wanted: &'a Contents,
    owned: impl IntoIterator<Item = &'a String>,
) -> Vec<Change<'a>> {
    let different = wanted.iter().filter(|(key, entry)| held.get(*key) != Some(entry));
    let unwanted = owned.into_iter().filter(|key| !wanted.contains_key(*key));
    let sets = different.map(|(key, entry)| (key.as_str(), Some(entry)));
    sets.chain(unwanted.map(|key| (key.as_str(), None))).collect()
}

/// Reports an error at `field` for the first key that cannot be written.
pub fn check_keys(keys: impl IntoIterator<Item = (String, Entry)>, field: &str, check: &mut Check) {
    let mut seen = Contents::new();
    for (key, entry) in keys {
        let fault = if key.is_empty() {
            "is empty"
        } else if key.starts_with('/') {
            "must not begin with a slash"
        } else if seen.get(&key).is_some_and(|other| *other != entry) {
            "is given twice; keep one"
        } else {
            seen.insert(key, entry);
            continue;
        };
        return check.error(field, format!("The key {key:?} {fault}."));
    }
}

/// A key as Consul sends it. Read as general JSON, a long list of them takes several times the memory.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Pair {
    key: String,
    value: Option<String>,
    flags: Option<u64>,
}

/// What a transaction answers for one key.
#[derive(Deserialize)]
struct TxnResult {
    #[serde(rename = "KV")]
    pair: Pair,
}

fn pairs(outcome: txn::Outcome<TxnResult>) -> Vec<Pair> {
    outcome.results().into_iter().map(|result| result.pair).collect()
}

/// Terraform has no type for bytes, so what is not UTF-8 is read with replacement characters.
fn contents(pairs: Vec<Pair>) -> Result<Contents> {
    let entry = |pair: Pair| {
        let bytes = BASE64_STANDARD.decode(pair.value.unwrap_or_default()).ok()?;
        let value = String::from_utf8_lossy(&bytes).into_owned();
        Some((pair.key, Entry { value, flags: pair.flags.unwrap_or_default().cast_signed() }))
    };
    pairs
        .into_iter()
        .map(entry)
        .collect::<Option<_>>()
        .context("Consul's answer is not a list of keys")
}
