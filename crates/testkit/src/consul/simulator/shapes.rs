//! The fields that Consul 1.10 knows in each kind of config entry.

use Shape::{Any, Bool, Duration, Float, Int, List, Map, Nanoseconds, Object, Optional, Text};

pub(super) enum Shape {
    Text,
    Bool,
    Int,
    Float,
    /// A duration that is answered as text.
    Duration,
    /// A duration that is answered as a number.
    Nanoseconds,
    /// Free JSON.
    Any,
    List(&'static Shape),
    Map(&'static Shape),
    Object(&'static [Field]),
    /// A value whose zero differs from its absence.
    Optional(&'static Shape),
}

pub(super) struct Field {
    pub(super) name: &'static str,
    pub(super) shape: Shape,
    /// Whether answers show the field even when it is zero.
    pub(super) always: bool,
}

const fn field(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, always: false }
}

const fn always(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, always: true }
}

pub(super) fn of_kind(kind: &str) -> Option<&'static Shape> {
    Some(match kind {
        "service-defaults" => &SERVICE_DEFAULTS,
        "proxy-defaults" => &PROXY_DEFAULTS,
        "service-router" => &ROUTER,
        "service-splitter" => &SPLITTER,
        "service-resolver" => &RESOLVER,
        "ingress-gateway" => &INGRESS,
        "terminating-gateway" => &TERMINATING,
        "service-intentions" => &INTENTIONS,
        "mesh" => &MESH,
        _ => return None,
    })
}

const KIND: Field = always("Kind", Text);
const NAME: Field = always("Name", Text);
const META: Field = field("Meta", Map(&Text));

const MESH_GATEWAY: Field = always("MeshGateway", Object(&[field("Mode", Text)]));
const TRANSPARENT_PROXY: Field = always(
    "TransparentProxy",
    Object(&[field("OutboundListenerPort", Int), field("DialedDirectly", Bool)]),
);
const EXPOSE: Field =
    always("Expose", Object(&[field("Checks", Bool), field("Paths", List(&EXPOSE_PATH))]));
const EXPOSE_PATH: Shape = Object(&[
    field("ListenerPort", Int),
    field("Path", Text),
    field("LocalPathPort", Int),
    field("Protocol", Text),
    field("ParsedFromCheck", Bool),
]);

const SERVICE_DEFAULTS: Shape = Object(&[
    KIND,
    NAME,
    META,
    always("Protocol", Text),
    field("Mode", Text),
    TRANSPARENT_PROXY,
    MESH_GATEWAY,
    EXPOSE,
    field("ExternalSNI", Text),
    field("UpstreamConfig", Optional(&UPSTREAMS)),
]);
const UPSTREAMS: Shape =
    Object(&[field("Overrides", List(&UPSTREAM)), field("Defaults", Optional(&UPSTREAM))]);
const UPSTREAM: Shape = Object(&[
    field("Name", Text),
    field("EnvoyListenerJSON", Text),
    field("EnvoyClusterJSON", Text),
    field("Protocol", Text),
    field("ConnectTimeoutMs", Int),
    field("Limits", Optional(&LIMITS)),
    field("PassiveHealthCheck", Optional(&HEALTH_CHECK)),
    MESH_GATEWAY,
]);
const LIMITS: Shape = Object(&[
    field("MaxConnections", Optional(&Int)),
    field("MaxPendingRequests", Optional(&Int)),
    field("MaxConcurrentRequests", Optional(&Int)),
]);
const HEALTH_CHECK: Shape = Object(&[field("Interval", Nanoseconds), field("MaxFailures", Int)]);

const PROXY_DEFAULTS: Shape = Object(&[
    KIND,
    NAME,
    META,
    always("Config", Map(&Any)),
    field("Mode", Text),
    TRANSPARENT_PROXY,
    MESH_GATEWAY,
    EXPOSE,
]);

const ROUTER: Shape = Object(&[KIND, NAME, META, always("Routes", List(&ROUTE))]);
const ROUTE: Shape =
    Object(&[field("Match", Optional(&MATCH)), field("Destination", Optional(&DESTINATION))]);
const MATCH: Shape = Object(&[field("HTTP", Optional(&HTTP_MATCH))]);
const HTTP_MATCH: Shape = Object(&[
    field("PathExact", Text),
    field("PathPrefix", Text),
    field("PathRegex", Text),
    field("Header", List(&HEADER)),
    field("QueryParam", List(&QUERY_PARAM)),
    field("Methods", List(&Text)),
]);
const HEADER: Shape = Object(&[
    NAME,
    field("Present", Bool),
    field("Exact", Text),
    field("Prefix", Text),
    field("Suffix", Text),
    field("Regex", Text),
    field("Invert", Bool),
]);
const QUERY_PARAM: Shape =
    Object(&[NAME, field("Present", Bool), field("Exact", Text), field("Regex", Text)]);

const SERVICE: Field = field("Service", Text);
const SUBSET: Field = field("ServiceSubset", Text);
const NAMESPACE: Field = field("Namespace", Text);
const DESTINATION: Shape = Object(&[
    SERVICE,
    SUBSET,
    NAMESPACE,
    field("PrefixRewrite", Text),
    field("RequestTimeout", Duration),
    field("NumRetries", Int),
    field("RetryOnConnectFailure", Bool),
    field("RetryOnStatusCodes", List(&Int)),
]);

const SPLITTER: Shape = Object(&[KIND, NAME, META, always("Splits", List(&SPLIT))]);
const SPLIT: Shape = Object(&[always("Weight", Float), SERVICE, SUBSET, NAMESPACE]);

const RESOLVER: Shape = Object(&[
    KIND,
    NAME,
    META,
    field("DefaultSubset", Text),
    field("Subsets", Map(&SUBSET_FILTER)),
    field("Redirect", Optional(&REDIRECT)),
    field("Failover", Map(&FAILOVER)),
    field("ConnectTimeout", Duration),
    field("LoadBalancer", Optional(&LOAD_BALANCER)),
]);
const SUBSET_FILTER: Shape = Object(&[field("Filter", Text), field("OnlyPassing", Bool)]);
const REDIRECT: Shape = Object(&[SERVICE, SUBSET, NAMESPACE, field("Datacenter", Text)]);
const FAILOVER: Shape = Object(&[SERVICE, SUBSET, NAMESPACE, field("Datacenters", List(&Text))]);
const LOAD_BALANCER: Shape = Object(&[
    field("Policy", Text),
    field("RingHashConfig", Optional(&RING_HASH)),
    field("LeastRequestConfig", Optional(&LEAST_REQUEST)),
    field("HashPolicies", List(&HASH_POLICY)),
]);
const RING_HASH: Shape = Object(&[field("MinimumRingSize", Int), field("MaximumRingSize", Int)]);
const LEAST_REQUEST: Shape = Object(&[field("ChoiceCount", Int)]);
const HASH_POLICY: Shape = Object(&[
    field("Field", Text),
    field("FieldValue", Text),
    field("CookieConfig", Optional(&COOKIE)),
    field("SourceIP", Bool),
    field("Terminal", Bool),
]);
const COOKIE: Shape =
    Object(&[field("Session", Bool), field("TTL", Nanoseconds), field("Path", Text)]);

const INGRESS: Shape = Object(&[
    KIND,
    NAME,
    META,
    always("TLS", Object(&[always("Enabled", Bool)])),
    always("Listeners", List(&LISTENER)),
]);
const LISTENER: Shape = Object(&[
    always("Port", Int),
    always("Protocol", Text),
    always("Services", List(&INGRESS_SERVICE)),
]);
const INGRESS_SERVICE: Shape = Object(&[NAME, META, always("Hosts", List(&Text))]);

const TERMINATING: Shape = Object(&[KIND, NAME, META, always("Services", List(&LINKED_SERVICE))]);
const LINKED_SERVICE: Shape = Object(&[
    field("Name", Text),
    field("CAFile", Text),
    field("CertFile", Text),
    field("KeyFile", Text),
    field("SNI", Text),
]);

const INTENTIONS: Shape = Object(&[KIND, NAME, META, always("Sources", List(&SOURCE))]);
pub(super) const SOURCE: Shape = Object(&[
    NAME,
    field("Action", Text),
    field("Permissions", List(&PERMISSION)),
    always("Precedence", Int),
    always("Type", Text),
    field("Description", Text),
    field("LegacyID", Text),
    field("LegacyMeta", Map(&Text)),
    field("LegacyCreateTime", Text),
    field("LegacyUpdateTime", Text),
]);
const PERMISSION: Shape =
    Object(&[always("Action", Text), field("HTTP", Optional(&HTTP_PERMISSION))]);
const HTTP_PERMISSION: Shape = Object(&[
    field("PathExact", Text),
    field("PathPrefix", Text),
    field("PathRegex", Text),
    field("Header", List(&HEADER)),
    field("Methods", List(&Text)),
]);

const MESH: Shape = Object(&[
    KIND,
    META,
    always("TransparentProxy", Object(&[always("MeshDestinationsOnly", Bool)])),
]);

/// The body of the intention endpoints.
pub(super) const INTENTION: Shape = Object(&[
    field("ID", Text),
    field("SourceNS", Text),
    field("SourceName", Text),
    field("SourceType", Text),
    field("DestinationNS", Text),
    field("DestinationName", Text),
    field("Action", Text),
    field("Permissions", List(&PERMISSION)),
    field("Description", Text),
    META,
    field("Precedence", Int),
    field("DefaultAddr", Text),
    field("DefaultPort", Int),
    field("CreatedAt", Text),
    field("UpdatedAt", Text),
    field("Hash", Text),
]);
