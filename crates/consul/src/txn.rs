//! Consul's transaction endpoint.

use std::collections::HashMap;

use palisade_http::{Call, Error, ErrorKind, Proof, Result};
use palisade_model::Json;
use palisade_model::api::member;
use palisade_rules::{Access, Resource, Right};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::{Consul, Placement, Routed, Target};

/// The most operations that Consul before 1.14 accepts in one transaction.
pub const MAX_OPERATIONS: usize = 64;
/// What a body may hold before [`run`] adds a namespace and a partition to each operation.
pub const MAX_BYTES: usize = 512 * 1024 - MAX_OPERATIONS * MAX_PLACE_BYTES;
/// Room for the keys `Namespace` and `Partition`, each with a name of at most 64 characters.
const MAX_PLACE_BYTES: usize = 160;

pub struct Outcome<T> {
    results: Vec<T>,
    errors: Vec<Failure>,
}

struct Failure {
    operation: usize,
    what: String,
}

/// Written by hand so that keys match in any case, without parsing all the results into general
/// JSON first.
impl<'de, T: DeserializeOwned> Deserialize<'de> for Outcome<T> {
    fn deserialize<D: Deserializer<'de>>(answer: D) -> Result<Self, D::Error> {
        let members = HashMap::<String, Box<RawValue>>::deserialize(answer)?;
        let part = |key: &str| {
            let found = members.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
            found.map(|(_, raw)| raw.get())
        };
        let (results, errors) = (part("Results"), part("Errors"));
        if results.is_none() && errors.is_none() {
            return Err(de::Error::missing_field("Results"));
        }
        let results: Option<Vec<T>> =
            serde_json::from_str(results.unwrap_or("null")).map_err(de::Error::custom)?;
        let errors: Option<Vec<Json>> =
            serde_json::from_str(errors.unwrap_or("null")).map_err(de::Error::custom)?;
        let errors = errors.iter().flatten().map(Failure::of).collect::<Option<_>>();
        Ok(Self {
            results: results.unwrap_or_default(),
            errors: errors.ok_or_else(|| de::Error::missing_field("What"))?,
        })
    }
}

impl Failure {
    fn of(error: &Json) -> Option<Self> {
        Some(Self {
            operation: member(error, "OpIndex")?.as_u64()?.try_into().ok()?,
            what: member(error, "What")?.as_str()?.to_owned(),
        })
    }
}

impl<T> Outcome<T> {
    /// What was read, less anything that the token may not see.
    pub fn results(self) -> Vec<T> {
        self.results
    }

    /// The positions of the reads whose object does not exist. If there is any, Consul returns no
    /// results at all.
    ///
    /// Consul reports this whatever the token may read. So it proves absence, which a filtered list
    /// cannot.
    pub fn absent(&self) -> Vec<usize> {
        self.errors.iter().map(|failure| failure.operation).collect()
    }
}

/// Runs operations that are safe to repeat. Reading an absent object is no error.
pub fn run<T: DeserializeOwned>(
    consul: &Consul,
    target: Target,
    operations: &[Json],
) -> Result<Outcome<T>> {
    let placement = consul.placement(target)?;
    let placed: Vec<Json> = operations.iter().map(|it| placed(it.clone(), &placement)).collect();
    let request = consul.put("/v1/txn").to(target).json(&placed).tolerate(409);
    let outcome: Outcome<T> = request.proven_by(Proof::Member("Results")).fetch()?;
    let is_refusal = |failure: &&Failure| !crate::refusal::is_absent_in_transaction(&failure.what);
    let Some(refusal) = outcome.errors.iter().find(is_refusal) else {
        return Ok(outcome);
    };
    let key = operations.get(refusal.operation).and_then(|it| it.pointer("/KV/Key"));
    let action = key.map_or("a transaction".into(), |key| format!("the key {key}"));
    let body = Json::from_iter(operations.get(refusal.operation).cloned()).to_string();
    let call = Call { is_write: true, path: "/v1/txn", query: &[], body: body.as_bytes() };
    let mut text = refusal.what.clone();
    if let Some(advice) = crate::refusal::advise(call, &text) {
        text = format!("{}. {advice}", text.trim_end_matches('.'));
    }
    Err(Error::new(action, ErrorKind::Status { status: 409, text }))
}

/// Writes the namespace and partition into an operation. In a transaction, Consul ignores those of
/// the request and of the token.
fn placed(mut operation: Json, placement: &Placement) -> Json {
    let namespace = placement.sendable_namespace(&placement.tenancy.namespace);
    let partition = placement.sendable_partition(&placement.tenancy.partition);
    // A node is in no namespace.
    let objects = [
        ("/KV", namespace),
        ("/Node/Node", ""),
        ("/Service/Service", namespace),
        ("/Check/Check", namespace),
    ];
    for (pointer, namespace) in objects {
        let Some(Json::Object(members)) = operation.pointer_mut(pointer) else { continue };
        for (key, name) in [("Namespace", namespace), ("Partition", partition)] {
            if !name.is_empty() {
                members.insert(key.into(), name.into());
            }
        }
    }
    operation
}

/// The error for an object that exists, but that Consul hid from this token.
pub fn hidden(resource: Resource, name: &str) -> anyhow::Error {
    let advice = crate::needs::advice([(&Right::new(Access::Read, resource, name)).into()]);
    let noun = resource.noun();
    anyhow::anyhow!("the {noun} {name:?} exists, but the token may not read it. {advice}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Scope;

    #[test]
    fn every_operation_names_its_place_where_the_server_has_one() {
        let operations =
            [json!({"KV": {"Key": "a"}}), json!({"Node": {"Verb": "get", "Node": {"Node": "n"}}})];
        let place = |namespace: &str, partition: &str| {
            let scope = Scope { namespace: namespace.into(), partition: partition.into() };
            operations.clone().map(|it| placed(it, &Placement::shown_as(&scope)))
        };
        assert_eq!(place("", ""), operations);
        let [key, node] = place("billing", "default");
        assert_eq!(key["KV"], json!({"Key": "a", "Namespace": "billing", "Partition": "default"}));
        assert_eq!(node["Node"]["Node"], json!({"Node": "n", "Partition": "default"}));
    }

    #[test]
    fn an_answer_is_read_in_any_case_and_another_object_is_none() {
        let answer = r#"{"results": null, "ERRORS": [{"opIndex": 2, "what": "doesn't exist"}]}"#;
        assert_eq!(serde_json::from_str::<Outcome<Json>>(answer).unwrap().absent(), [2]);
        assert!(serde_json::from_str::<Outcome<Json>>(r#"{"status": "ok"}"#).is_err());
    }
}
