//! Consul's transaction endpoint.

use palisade_http::{Error, ErrorKind, Result};
use palisade_model::Json;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{Consul, Routed, Target, tenancy_name};

/// The limit before Consul 1.14.
pub const MAX_OPERATIONS: usize = 64;
pub const MAX_BYTES: usize = 512 * 1024;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Outcome<T> {
    results: Option<Vec<T>>,
    errors: Option<Vec<Failure>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Failure {
    op_index: usize,
    what: String,
}

impl<T> Outcome<T> {
    /// What was read, less anything that the token may not see.
    pub fn results(self) -> Vec<T> {
        self.results.unwrap_or_default()
    }

    /// The positions of the reads whose object does not exist. Any of them voids all results.
    ///
    /// Consul says so whatever the token may see, so this proves absence where a list cannot.
    pub fn absent(&self) -> Vec<usize> {
        self.errors.iter().flatten().map(|failure| failure.op_index).collect()
    }
}

/// Runs operations that are safe to repeat. Reading an absent object is no error.
pub fn run<T: DeserializeOwned>(
    consul: &Consul,
    target: Target,
    operations: &[Json],
) -> Result<Outcome<T>> {
    let request = consul.put("/v1/txn").to(target).json(operations).tolerate(409);
    let outcome: Outcome<T> = request.fetch()?;
    let is_refusal = |failure: &&Failure| !failure.what.ends_with("doesn't exist");
    let Some(refusal) = outcome.errors.iter().flatten().find(is_refusal) else {
        return Ok(outcome);
    };
    let key = operations.get(refusal.op_index).and_then(|it| it.pointer("/KV/Key"));
    let action = key.map_or("a transaction".into(), |key| format!("the key {key}"));
    Err(Error::new(action, ErrorKind::Status { status: 409, text: refusal.what.clone() }))
}

/// An operation names its own namespace and partition.
pub fn placed(consul: &Consul, target: Target, mut object: Json) -> Json {
    let places = [
        ("Namespace", target.namespace, &consul.namespace),
        ("Partition", target.partition, &consul.partition),
    ];
    for (key, chosen, fallback) in places {
        let name = tenancy_name(if chosen.is_empty() { fallback } else { chosen });
        if let (Some(members), Some(name)) =
            (object.as_object_mut(), name.ok().filter(|it| !it.is_empty()))
        {
            members.insert(key.into(), json!(name));
        }
    }
    object
}

/// For an object that exists, but that an answer left out.
pub fn hidden(what: &str, right: &str) -> anyhow::Error {
    anyhow::anyhow!("{what} exists, but the token may not read it. It needs {right}.")
}
