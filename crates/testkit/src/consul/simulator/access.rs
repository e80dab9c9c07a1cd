//! Asks the real server what a request's token may do.

use serde_json::{Value, json};

use super::Refusal;
use crate::relay::Backend;
use crate::server::Request;

/// A resource, a name within it, and `read` or `write`.
pub(super) type Right<'a> = (&'static str, &'a str, &'static str);

/// The most rights that Consul checks in one request.
const BATCH: usize = 64;

pub(super) struct Caller<'a> {
    pub(super) backend: &'a Backend,
    pub(super) request: &'a Request,
}

impl Caller<'_> {
    pub(super) fn require(&self, rights: &[Right]) -> Result<(), Refusal> {
        if self.verdicts(rights)?.contains(&false) { Err(Refusal::denied()) } else { Ok(()) }
    }

    /// Keeps the objects for which the caller has at least one of `rights`.
    pub(super) fn filter<const N: usize>(
        &self,
        objects: Vec<Value>,
        rights: impl Fn(&Value) -> [Right; N],
    ) -> Result<Vec<Value>, Refusal> {
        let verdicts = self.verdicts(&objects.iter().flat_map(rights).collect::<Vec<_>>())?;
        let judged = objects.into_iter().zip(verdicts.chunks(N));
        Ok(judged
            .filter(|(_, verdicts)| verdicts.contains(&true))
            .map(|(object, _)| object)
            .collect())
    }

    /// Fails for a token that Consul does not know, even when there are no rights to check.
    fn verdicts(&self, rights: &[Right]) -> Result<Vec<bool>, Refusal> {
        if rights.is_empty() {
            return self.ask(&[("operator", "", "read")]).map(|_| Vec::new());
        }
        Ok(rights
            .chunks(BATCH)
            .map(|batch| self.ask(batch))
            .collect::<Result<Vec<_>, _>>()?
            .concat())
    }

    fn ask(&self, rights: &[Right]) -> Result<Vec<bool>, Refusal> {
        let body: Value = rights
            .iter()
            .map(|(resource, name, access)| json!({"Resource": resource, "Segment": name, "Access": access}))
            .collect();
        let mut question =
            Request::new("POST", "/v1/internal/acl/authorize").with_body(body.to_string());
        question.headers.clone_from(&self.request.headers);
        if let Some(token) = self.request.param("token") {
            question = question.with_header("X-Consul-Token", &token);
        }
        let reply = self.backend.send(&question);
        match (reply.status, reply.body_json()) {
            (200, Value::Array(answers)) => {
                Ok(answers.iter().map(|answer| answer["Allow"] == true).collect())
            }
            (401, _) => Ok(vec![true; rights.len()]),
            _ => Err(Refusal(reply)),
        }
    }
}
