//! The `query_options` block of the catalog's data sources.

use std::collections::BTreeMap;
use std::time::Duration;

use palisade_http::Request;
use palisade_model::{Model, duration, format};

use crate::{Routed, Scope, Target};

/// How long Consul blocks when `wait_time` is not given, and at most.
const DEFAULT_WAIT: Duration = Duration::from_secs(300);
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// Added to the request's timeout, because Consul waits up to a sixteenth longer than it is asked
/// to.
const WAIT_MARGIN: Duration = Duration::from_secs(60);

#[derive(Model)]
pub struct QueryOptions {
    /// Let any server answer, and not only the leader.
    #[field(default = true)]
    allow_stale: bool,
    /// Have the leader confirm that it still leads. Overrides `allow_stale`.
    require_consistent: bool,
    /// The datacenter whose catalog to read. The default is the provider's.
    datacenter: String,
    /// Sort by distance from this node, or from the `_agent`.
    near: String,
    /// Keeps only the results on nodes that have all of these metadata keys and values.
    node_meta: BTreeMap<String, String>,
    /// An ACL token to use in place of the provider's.
    #[field(sensitive)]
    token: String,
    /// Makes this a blocking query: Consul answers only once the index of the result is greater
    /// than this, or `wait_time` has passed.
    #[field(range = 0..=i64::MAX)]
    wait_index: i64,
    /// How long to wait for a change past `wait_index` before Consul answers anyway, as a duration
    /// such as `30s`. The default is 5 minutes, and Consul waits at most 10.
    #[field(format = format::duration)]
    wait_time: String,
    #[field(flatten)]
    scope: Scope,
}

/// The datacenter that the blocks name, else `otherwise`.
pub fn datacenter<'a>(options: &'a [QueryOptions], otherwise: &'a str) -> &'a str {
    options
        .iter()
        .rev()
        .map(|it| it.datacenter.as_str())
        .find(|name| !name.is_empty())
        .unwrap_or(otherwise)
}

pub fn apply<'a>(options: &[QueryOptions], request: Request<'a>) -> Request<'a> {
    options.iter().fold(request, |request, options| options.apply(request))
}

pub fn with_node_meta<'a>(request: Request<'a>, meta: &BTreeMap<String, String>) -> Request<'a> {
    meta.iter()
        .fold(request, |request, (key, value)| request.query("node-meta", format!("{key}:{value}")))
}

impl QueryOptions {
    fn apply<'a>(&self, request: Request<'a>) -> Request<'a> {
        let target =
            Target { datacenter: &self.datacenter, token: &self.token, ..self.scope.target() };
        let mut request =
            with_node_meta(request.to(target), &self.node_meta).query_if_set("near", &self.near);
        if self.require_consistent {
            request = request.query("consistent", "");
        } else if self.allow_stale {
            request = request.query("stale", "");
        }
        if self.wait_index == 0 {
            return request;
        }
        let wait = duration::parse_std(&self.wait_time).filter(|wait| !wait.is_zero());
        let timeout = wait.unwrap_or(DEFAULT_WAIT).min(LONGEST_WAIT) + WAIT_MARGIN;
        request
            .query("index", self.wait_index)
            .query_if_set("wait", &self.wait_time)
            .timeout(timeout)
    }
}
