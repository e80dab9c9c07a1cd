//! `consul_intention_check`.

use std::collections::BTreeMap;

use anyhow::Result;
use palisade_access::Outcome;
use palisade_access::reach::Denials;
use palisade_model::{Model, Problem, field};
use palisade_plugin::{Context, DataSource};

use super::{End, HttpRequest, Question, Service};
use crate::Consul;

/// Whether the live intentions let one service call another, for `check` blocks and `terraform test`.
///
/// Where the answer depends on the request, or on something that the token may not read, neither
/// `allowed` nor `denied` is true. The token needs `intentions = "read"` on the destination.
#[derive(Default, Model)]
pub struct IntentionCheck {
    /// The caller: `<name>` or `[<partition>/]<namespace>/<name>`, perhaps after `peer:<peer>/`. A
    /// name with `*`, such as `dmz-*`, stands for every service that it matches.
    #[field(required, length = 1..=usize::MAX)]
    source: String,
    /// The service that is called, or a name with `*`.
    #[field(required, length = 1..=usize::MAX)]
    destination: String,
    /// The request's HTTP method, such as `GET`. It matters only where the intention has HTTP
    /// permissions.
    method: Option<String>,
    /// The request's path, such as `/v1/orders`. It matters only where the intention has HTTP
    /// permissions.
    path: Option<String>,
    /// The request's headers. Given `method` and `path`, it has only these and those that every
    /// request has, such as `host`.
    headers: BTreeMap<String, String>,
    /// Whether every such call is allowed. With `*` in a name, whether that holds for any of the services.
    #[field(computed)]
    allowed: bool,
    /// Whether every such call is denied. With `*` in a name, whether that holds for all the services.
    #[field(computed)]
    denied: bool,
    /// The intention that decides, such as `web => db (allow)`, or `the default policy`. With `*` in a
    /// name, a line for each path that is not denied, with its reason.
    #[field(computed)]
    decided_by: String,
    /// The intentions that also match, and lose.
    #[field(computed)]
    shadowed: Vec<String>,
}

impl DataSource for IntentionCheck {
    type Client = Consul;
    const NAME: &str = "consul_intention_check";

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let home = Service::home(cx.client)?;
        let end = |field, text| {
            End::parse(text, &home).map_err(|error| Problem::error(field, error.to_string()))
        };
        let question = Question {
            source: end(field!(self.source), &self.source)?,
            destination: end(field!(self.destination), &self.destination)?,
            request: HttpRequest {
                method: self.method.clone(),
                path: self.path.clone(),
                headers: self.headers.clone().into_iter().collect(),
            },
            default_policy: None,
            denials: Denials::Counted,
        };
        let reply = question.ask(cx.client)?;
        for misspelling in reply.misspellings {
            cx.warn(misspelling);
        }
        Ok(Self {
            allowed: reply.answer.outcome == Outcome::Allowed,
            denied: reply.answer.outcome == Outcome::Denied,
            decided_by: reply.decided_by.join("\n"),
            shadowed: reply.shadowed,
            ..self
        })
    }
}
