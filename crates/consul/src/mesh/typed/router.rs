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
    /// Where matching requests go, and how they are changed and retried. By default they go to this
    /// service.
    destination: Option<RouteDestination>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Match {
    /// The requests that take this route. All of its conditions must hold.
    #[field(api = "HTTP")]
    http: Option<HttpMatch>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct HttpMatch {
    /// Matches a request whose whole path is this. It must start with a slash.
    #[field(conflicts = &["path_prefix", "path_regex"])]
    path_exact: String,
    /// Matches a request whose path starts with this text, so `/api` also matches `/apis`. It must
    /// start with a slash.
    #[field(conflicts = &["path_regex"])]
    path_prefix: String,
    /// Matches a request whose whole path matches this RE2 expression.
    path_regex: String,
    /// Matches a request with any of these HTTP methods, such as `GET`. By default all methods
    /// match.
    #[field(format = format::any_case)]
    methods: Vec<String>,
    /// A condition on a request header. With several, all must hold.
    #[field(may_hold_secret = crate::secrecy::in_headers)]
    header: Vec<HeaderMatch>,
    /// A condition on a parameter of the URL's query string. With several, all must hold.
    #[field(may_hold_secret = crate::secrecy::in_headers)]
    query_param: Vec<QueryMatch>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct QueryMatch {
    /// The name of the parameter to test in the URL's query string.
    name: String,
    /// Matches if the request has the parameter, whatever its value.
    present: bool,
    /// Matches if the parameter's whole value is this text.
    exact: String,
    /// Matches if the parameter's whole value matches this RE2 expression.
    regex: String,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct RouteDestination {
    /// The service to send them to. Defaults to this one.
    service: String,
    /// A subset that the service's resolver defines.
    service_subset: String,
    /// The namespace of that service (Consul Enterprise).
    namespace: String,
    /// The admin partition of that service (Consul Enterprise).
    partition: String,
    /// The text that replaces the matched part of the path before the request is passed on. It
    /// needs `path_prefix` or `path_exact`.
    prefix_rewrite: String,
    /// How long a request may take, retries included, as a duration such as `30s`.
    #[field(format = format::duration, default = "0s")]
    request_timeout: String,
    /// How long a request's stream may be silent before the proxy ends it, as a duration such as
    /// `5m`. Needs Consul 1.14.2.
    #[field(format = format::duration, default = "0s")]
    idle_timeout: String,
    /// The most times that a request is sent again after a failure that the `retry_on` arguments
    /// name.
    #[field(range = 0..=i64::MAX)]
    num_retries: i64,
    /// Retries when no connection can be made.
    retry_on_connect_failure: bool,
    /// The failures after which the proxy sends the request again: `5xx`, `gateway-error`, `reset`,
    /// `connect-failure`, `envoy-ratelimited`, `retriable-4xx`, `refused-stream`, or gRPC's
    /// `cancelled`, `deadline-exceeded`, `internal`, `resource-exhausted` and `unavailable`. Needs
    /// Consul 1.14.
    retry_on: Vec<String>,
    /// The HTTP status codes, such as 503, after which the proxy sends the request again.
    retry_on_status_codes: Vec<i64>,
    /// Headers to add, set or remove before the request reaches the destination.
    request_headers: Option<HeaderModifiers>,
    /// Headers to add, set or remove before the response reaches the caller.
    response_headers: Option<HeaderModifiers>,
}
