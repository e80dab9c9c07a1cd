//! The PCE's refusals, with what to do about them.

use std::fmt;

use palisade_http::{Dialect, NotFound, Proof, Signature, Verdict};
use palisade_model::Json;

use crate::fields::{items, text};

pub(super) const DIALECT: Dialect = Dialect {
    // The PCE's limit is by the minute, so a 429 gets longer waits of its own.
    judge: |status, _| if status == 429 { Verdict::Final } else { Verdict::of_status(status) },
    not_found: |answer| {
        let is_own =
            answer.body.is_empty() || answer.json().is_ok_and(|it| !explain(&it).is_empty());
        if is_own { NotFound::PerhapsAbsent } else { NotFound::Foreign }
    },
    filtered: None,
    advise: Dialect::PLAIN.advise,
    signature: Some(Signature {
        header: "x-request-id",
        landmark: "/api/v2/product_version",
        is_landmark: |answer| {
            let names = |key| Proof::Member(key).is_met_by(answer);
            names("version") || names("product_version") || answer.status == 403
        },
    }),
};

#[derive(Debug)]
pub(super) struct Failure(pub palisade_http::Error);

impl std::error::Error for Failure {}

impl Failure {
    fn body(&self) -> Json {
        serde_json::from_str(self.0.text()).unwrap_or_default()
    }

    /// A refusal is a list of `{token, message}`, or just one.
    pub fn token(&self) -> String {
        let body = self.body();
        text(&items(&body).first().unwrap_or(&body)["token"]).to_owned()
    }

    fn is_in_use(&self) -> bool {
        let token = self.token();
        token.contains("referenced") || token.contains("still_has_associated")
    }

    fn advice(&self) -> Option<&'static str> {
        let token = self.token();
        Some(match self.0.status()? {
            401 => "The PCE did not accept the API key. Check `api_username` and `api_secret`.",
            403 => "Check `org_id`, and that the API key's role allows this.",
            429 => {
                "The API key is past the PCE's limit of requests. Raise `max_retries`, or give each job a key of its own."
            }
            _ if token == "method_not_allowed_on_saas_cluster" => {
                "This PCE is hosted by Illumio (SaaS), which does not offer these settings."
            }
            _ if token.contains("unique") || token.contains("name_in_use") => {
                "To manage the object that exists, import it. A deleted draft keeps its name until it is provisioned."
            }
            _ if self.is_in_use() => {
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
        match (self.0.status(), explain(&self.body())) {
            (Some(status), reason) if !reason.is_empty() => {
                write!(formatter, "{}: the PCE answered {status}: {reason}", self.0.action)?
            }
            _ => self.0.fmt(formatter)?,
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

pub(crate) fn token(error: &anyhow::Error) -> Option<String> {
    error.downcast_ref().map(Failure::token)
}

/// Whether a delete was refused because something refers to the object.
pub(crate) fn is_in_use(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(Failure::is_in_use)
}

pub(crate) fn may_have_landed(error: &anyhow::Error) -> bool {
    let refusal = error.downcast_ref().map(|Failure(error)| error);
    refusal.or(error.downcast_ref()).is_some_and(|error| error.may_have_landed)
}
