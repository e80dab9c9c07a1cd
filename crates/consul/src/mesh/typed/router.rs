//! `consul_config_entry_service_router`.

use palisade_model::{Model, format};

use super::http::{HeaderMatch, HeaderModifiers};
use super::{Head, TypedEntry};

/// The service-router entry of a service: sends HTTP requests on by path, header or method.
#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(by_keys)]
pub struct ServiceRouter {
    #[field(flatten)]
    head: Head,
    /// One route. The first that matches is taken.
    routes: Vec<Route>,
}

impl TypedEntry for ServiceRouter {
    const NAME: &str = "consul_config_entry_service_router";
    const KIND: &str = "service-router";

    fn head(&self) -> &Head {
        &self.head
    }

    fn head_mut(&mut self) -> &mut Head {
        &mut self.head
    }
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Route {
    /// Which requests take it. Unset, all do.
    r#match: Option<Match>,
    /// Where they go.
    destination: Option<Destination>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Match {
    /// Conditions that must all hold.
    #[field(api = "HTTP")]
    http: Option<HttpMatch>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct HttpMatch {
    /// Matches this whole path.
    #[field(conflicts = &["path_prefix", "path_regex"])]
    path_exact: String,
    /// Matches paths that start so.
    #[field(conflicts = &["path_regex"])]
    path_prefix: String,
    /// Matches paths by this RE2 expression.
    path_regex: String,
    /// Matches any of these methods.
    #[field(format = format::any_case)]
    methods: Vec<String>,
    /// A condition on a header.
    #[field(may_hold_secret = crate::secrecy::in_headers)]
    header: Vec<HeaderMatch>,
    /// A condition on a query parameter.
    #[field(may_hold_secret = crate::secrecy::in_headers)]
    query_param: Vec<QueryMatch>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct QueryMatch {
    /// The parameter's name.
    name: String,
    /// Matches any value.
    present: bool,
    /// Matches this whole value.
    exact: String,
    /// Matches values by this RE2 expression.
    regex: String,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Destination {
    /// The service to send them to. Defaults to this one.
    service: String,
    /// A subset that the service's resolver defines.
    service_subset: String,
    /// The namespace of that service (Consul Enterprise).
    namespace: String,
    /// The admin partition of that service (Consul Enterprise).
    partition: String,
    /// Replaces the matched part of the path.
    prefix_rewrite: String,
    /// How long a request may take, retries included.
    #[field(format = format::duration, default = "0s")]
    request_timeout: String,
    /// How long a request's stream may be silent.
    #[field(format = format::duration, default = "0s")]
    idle_timeout: String,
    /// How often to retry.
    #[field(range = 0..=i64::MAX)]
    num_retries: i64,
    /// Retries when no connection can be made.
    retry_on_connect_failure: bool,
    /// Envoy's conditions for a retry, such as `5xx`.
    retry_on: Vec<String>,
    /// Statuses to retry on.
    retry_on_status_codes: Vec<i64>,
    /// Changes to the request's headers.
    request_headers: Option<HeaderModifiers>,
    /// Changes to the response's headers.
    response_headers: Option<HeaderModifiers>,
}
