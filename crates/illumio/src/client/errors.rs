//! The PCE's refusals, with what to do about them.

use std::fmt;

use palisade_http::{Dialect, NotFound, Proof, Retry, Signature};
use palisade_model::Json;

use crate::fields::{items, text};

pub(super) const DIALECT: Dialect = Dialect {
    // The PCE's limit is by the minute, so a 429 gets longer waits of its own.
    judge: |status, _| if status == 429 { Retry::Final } else { Retry::of_status(status) },
    not_found: |answer| {
        let is_own =
            answer.body.is_empty() || answer.json().is_ok_and(|it| !explain(&it).is_empty());
        if is_own { NotFound::PerhapsAbsent } else { NotFound::Foreign }
    },
    filtered: None,
    advise: Dialect::PLAIN.advise,
    signature: Some(Signature {
        header: "x-request-id",
        probe_path: "/api/v2/product_version",
        is_probe_answer: |answer| {
            let names = |key| Proof::Member(key).is_met_by(answer);
            names("version") || names("product_version") || answer.status == 403
        },
    }),
};

/// The refusals that callers or advice depend on. Only [`Refusal::of_token`] reads the PCE's words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Refusal {
    /// Something refers to the object that was to be deleted.
    InUse,
    NameTaken,
    AlreadyDeleted,
    /// The PCE is hosted by Illumio (SaaS), and does not offer these settings.
    HostedPce,
}

impl Refusal {
    pub fn of(error: &anyhow::Error) -> Option<Self> {
        error.downcast_ref::<Failure>()?.refusal
    }

    fn of_token(token: &str) -> Option<Self> {
        if token == "method_not_allowed_on_saas_cluster" {
            Some(Self::HostedPce)
        } else if token.ends_with("_already_deleted") {
            Some(Self::AlreadyDeleted)
        } else if token.contains("unique") || token.contains("name_in_use") {
            Some(Self::NameTaken)
        } else if token.contains("referenced") || token.contains("still_has_associated") {
            Some(Self::InUse)
        } else {
            None
        }
    }
}

/// A request that failed, with what the PCE said.
#[derive(Debug)]
pub(super) struct Failure {
    pub error: palisade_http::Error,
    pub refusal: Option<Refusal>,
    /// The PCE's messages; empty if the answer had none.
    reason: String,
}

impl std::error::Error for Failure {}

impl Failure {
    pub fn new(error: palisade_http::Error) -> Self {
        // The body is a list of `{token, message}`, or just one.
        let body: Json = serde_json::from_str(error.text()).unwrap_or_default();
        let first = items(&body).first().unwrap_or(&body);
        Self { refusal: Refusal::of_token(text(&first["token"])), reason: explain(&body), error }
    }

    fn advice(&self) -> Option<&'static str> {
        Some(match (self.error.status()?, self.refusal) {
            (401, _) => {
                "The PCE did not accept the API key. Check `api_username` and `api_secret`."
            }
            (403, _) => "Check `org_id`, and that the API key's role allows this.",
            (429, _) => {
                "The API key is past the PCE's limit of requests. Raise `max_retries`, or give each job a key of its own."
            }
            (_, Some(Refusal::HostedPce)) => {
                "This PCE is hosted by Illumio (SaaS), which does not offer these settings."
            }
            (_, Some(Refusal::NameTaken)) => {
                "To manage the object that exists, import it. A deleted draft keeps its name until it is provisioned."
            }
            (_, Some(Refusal::InUse)) => {
                "If this run also edits what uses it, give it `lifecycle { create_before_destroy = true }` so that the edit \
                 comes first. If only the active policy still uses it, provision first and then run Terraform again: \
                 `palisade provision`, or with a provisioning resource, `terraform apply -target=illumio-core_provisioning.NAME`."
            }
            _ => return None,
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.error.status() {
            Some(status) if !self.reason.is_empty() => {
                let Self { error, reason, .. } = self;
                write!(formatter, "{}: the PCE answered {status}: {reason}", error.action)?
            }
            _ => self.error.fmt(formatter)?,
        }
        self.advice().map_or(Ok(()), |advice| write!(formatter, "\n\n{advice}"))
    }
}

/// The messages and tokens of a refusal, or of a row of a bulk answer.
pub(super) fn explain(refusal: &Json) -> String {
    let reasons = [refusal].into_iter().chain(items(refusal)).chain(items(&refusal["errors"]));
    let reasons = reasons.filter_map(|reason| {
        Some(format!("{} ({})", text(&reason["message"]), reason["token"].as_str()?))
    });
    reasons.collect::<Vec<_>>().join("; ")
}

/// Whether the PCE may have carried out the write that failed with this error.
pub(crate) fn may_have_landed(error: &anyhow::Error) -> bool {
    let refusal = error.downcast_ref::<Failure>().map(|failure| &failure.error);
    refusal.or(error.downcast_ref()).is_some_and(|error| error.may_have_landed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_classified_by_its_token() {
        for (token, expected) in [
            ("label_still_has_associated_rule_set", Some(Refusal::InUse)),
            ("rule_set_name_in_use", Some(Refusal::NameTaken)),
            ("label_key_and_value_must_be_unique", Some(Refusal::NameTaken)),
            ("label_already_deleted", Some(Refusal::AlreadyDeleted)),
            ("method_not_allowed_on_saas_cluster", Some(Refusal::HostedPce)),
            ("input_validation_error", None),
        ] {
            assert_eq!(Refusal::of_token(token), expected, "{token}");
        }
    }
}
