//! Entries that hold settings.

use super::Shape::{Any, Bool, Int, List, Map, Nanoseconds, Object, Optional, Text};
use super::{
    Field, KIND, META, NAME, NAMESPACE, Newest, PARTITION, Shape, V1_16, always, field, unchecked,
};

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

const MUTUAL_TLS: Field = field("MutualTLSMode", Text).since(V1_16);
const EXTENSIONS: Field = field("EnvoyExtensions", List(&EXTENSION)).since(V1_16);
const EXTENSION: Shape = Object(&[
    NAME,
    always("Required", Bool),
    always("Arguments", Map(&Any)),
    always("ConsulVersion", Text),
    always("EnvoyVersion", Text),
]);

pub(super) const SERVICE_DEFAULTS: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    always("Protocol", Text),
    field("Mode", Text),
    TRANSPARENT_PROXY,
    MESH_GATEWAY,
    EXPOSE,
    field("ExternalSNI", Text),
    field("UpstreamConfig", Optional(&UPSTREAMS)),
    MUTUAL_TLS,
    EXTENSIONS,
    field("Destination", Optional(&Object(&[field("Addresses", List(&Text)), field("Port", Int)])))
        .since(V1_16),
    field("MaxInboundConnections", Int).since(V1_16),
    field("LocalConnectTimeoutMs", Int).since(V1_16),
    field("LocalRequestTimeoutMs", Int).since(V1_16),
    field("BalanceInboundConnections", Text).since(V1_16),
    field("MaxRequestHeadersKB", Int).since(Newest),
    unchecked("RateLimits"),
]);
const UPSTREAMS: Shape =
    Object(&[field("Overrides", List(&UPSTREAM)), field("Defaults", Optional(&UPSTREAM))]);
const UPSTREAM: Shape = Object(&[
    field("Name", Text),
    NAMESPACE,
    PARTITION,
    always("Peer", Text).since(V1_16),
    field("BalanceOutboundConnections", Text).since(V1_16),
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
const HEALTH_CHECK: Shape = Object(&[
    field("Interval", Nanoseconds),
    field("MaxFailures", Int),
    field("EnforcingConsecutive5xx", Optional(&Int)).since(V1_16),
    field("MaxEjectionPercent", Optional(&Int)).since(V1_16),
    field("BaseEjectionTime", Optional(&Nanoseconds)).since(V1_16),
]);

pub(super) const PROXY_DEFAULTS: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    always("Config", Map(&Any)),
    field("Mode", Text),
    TRANSPARENT_PROXY,
    MESH_GATEWAY,
    EXPOSE,
    MUTUAL_TLS,
    EXTENSIONS,
    always("AccessLogs", ACCESS_LOGS).since(V1_16),
]);
const ACCESS_LOGS: Shape = Object(&[
    field("Enabled", Bool),
    field("DisableListenerLogs", Bool),
    field("Type", Text),
    field("Path", Text),
    field("JSONFormat", Text),
    field("TextFormat", Text),
]);

pub(super) const MESH: Shape = Object(&[
    KIND,
    META,
    NAMESPACE,
    PARTITION,
    always("TransparentProxy", Object(&[always("MeshDestinationsOnly", Bool)])),
    field("AllowEnablingPermissiveMutualTLS", Bool).since(V1_16),
    field("TLS", Optional(&Object(&[field("Incoming", MESH_TLS), field("Outgoing", MESH_TLS)])))
        .since(V1_16),
    field(
        "HTTP",
        Optional(&Object(&[always("SanitizeXForwardedClientCert", Bool), unchecked("Incoming")])),
    )
    .since(V1_16),
    field("Peering", Optional(&Object(&[always("PeerThroughMeshGateways", Bool)]))).since(V1_16),
]);
const MESH_TLS: Shape = Optional(&Object(&[
    field("TLSMinVersion", Text),
    field("TLSMaxVersion", Text),
    field("CipherSuites", List(&Text)),
]));

pub(super) const REQUEST_LIMIT: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    always("Mode", Text),
    always("ReadRate", Int),
    always("WriteRate", Int),
    unchecked("ACL"),
    unchecked("Catalog"),
    unchecked("KV"),
]);
pub(super) const RATE_LIMIT: Shape =
    Object(&[KIND, NAME, META, NAMESPACE, PARTITION, unchecked("Config")]);
