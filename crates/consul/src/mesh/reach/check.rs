//! `consul_intention_check`.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use palisade_model::{Model, Problem};
use palisade_plugin::{Context, DataSource};

use super::{HttpRequest, Mesh, Outcome, Service};
use crate::Consul;

/// Whether the live intentions let one service call another, for `check` blocks and `terraform test`.
///
/// Where the answer depends on the request, neither `allowed` nor `denied` is true. The token needs
/// `intentions = "read"` on the destination.
#[derive(Default, Model)]
pub struct IntentionCheck {
    /// The caller: `<name>` or `[<partition>/]<namespace>/<name>`, perhaps after `peer:<peer>/`.
    #[field(required, length = 1..=usize::MAX)]
    source: String,
    /// The service that is called.
    #[field(required, length = 1..=usize::MAX)]
    destination: String,
    /// The request's HTTP method.
    method: Option<String>,
    /// The request's path.
    path: Option<String>,
    /// The request's headers. Given `method` and `path`, it has no others.
    headers: BTreeMap<String, String>,
    /// Whether every such call is allowed.
    #[field(computed)]
    allowed: bool,
    /// Whether every such call is denied.
    #[field(computed)]
    denied: bool,
    /// The intention that decides, such as `web => db (allow)`, or `the default policy`.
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
        let service = |field, text| {
            Service::named(text, cx.client)
                .map_err(|error| Problem::error(field, error.to_string()))
        };
        let (source, destination) =
            (service("source", &self.source)?, service("destination", &self.destination)?);
        let request = HttpRequest {
            method: self.method.clone(),
            path: self.path.clone(),
            headers: self.headers.clone().into_iter().collect(),
        };
        let mesh = Mesh::around(cx.client, &destination)?;
        let verdict = mesh.verdict(&source, &destination, &request);
        ensure!(
            verdict.outcome != Outcome::Unknown,
            "the default policy decides, and the token may not read it from the agent"
        );
        Ok(Self {
            allowed: verdict.outcome == Outcome::Allowed,
            denied: verdict.outcome == Outcome::Denied,
            decided_by: verdict.intention.map_or("the default policy".into(), ToString::to_string),
            shadowed: verdict.shadowed.iter().map(ToString::to_string).collect(),
            ..self
        })
    }
}
