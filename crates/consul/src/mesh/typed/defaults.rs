//! `consul_config_entry_service_defaults`.

use std::collections::BTreeMap;

use palisade_model::{Codec, Json, Model, format};

use super::{Head, TypedEntry};

/// The service-defaults entry of a service: its protocol, and how its proxy behaves.
#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(by_keys)]
pub struct ServiceDefaults {
    #[field(flatten)]
    head: Head,
    /// What the service speaks: `tcp`, `http`, `http2` or `grpc`. Routers, splitters and HTTP
    /// permissions need one of the last three. The default is that of proxy-defaults, else `tcp`.
    #[field(format = format::any_case)]
    protocol: String,
    /// How the proxy gets traffic: `direct` or `transparent`.
    mode: String,
    /// `strict`, or `permissive` to accept traffic from outside the mesh too. `permissive` works
    /// only in `transparent` mode, and needs a mesh entry that sets
    /// `AllowEnablingPermissiveMutualTLS`. Needs Consul 1.16.
    #[field(api = "MutualTLSMode")]
    mutual_tls_mode: String,
    /// The TLS server name to use for a service outside the mesh.
    #[field(api = "ExternalSNI")]
    external_sni: String,
    /// `exact_balance` spreads inbound connections evenly over the proxy's threads.
    balance_inbound_connections: String,
    /// The most inbound connections that one instance accepts at once. By default Envoy's limit of
    /// 1024 applies. Needs Consul 1.13.
    #[field(range = 0..=i64::MAX)]
    max_inbound_connections: i64,
    /// How long the proxy may take to connect to the local application, in milliseconds. The
    /// default is 5000.
    local_connect_timeout_ms: i64,
    /// How long the local application may take to answer an HTTP request, in milliseconds. By
    /// default Envoy's 15 seconds apply.
    local_request_timeout_ms: i64,
    /// Paths that can be reached from outside the mesh.
    #[field(set, unbounded)]
    expose: Option<Expose>,
    /// How this service is reached from other datacenters.
    #[field(set, unbounded)]
    mesh_gateway: Option<MeshGateway>,
    /// How the service's proxies behave when traffic is redirected to them, in `transparent` mode.
    #[field(set, unbounded)]
    transparent_proxy: Option<TransparentProxy>,
    /// Makes this a service outside the catalog, reached through a terminating gateway. Consul
    /// refuses it together with `upstream_config`.
    #[field(set, unbounded)]
    destination: Option<ExternalDestination>,
    /// Timeouts, limits and health checks for the calls that this service makes to others.
    #[field(set, unbounded)]
    upstream_config: Option<UpstreamConfig>,
    /// Extensions that change the proxy's Envoy configuration, applied in order. Needs Consul 1.15.
    envoy_extensions: Vec<EnvoyExtension>,
}

impl TypedEntry for ServiceDefaults {
    const NAME: &str = "consul_config_entry_service_defaults";
    const KIND: &str = "service-defaults";

    fn head(&self) -> &Head {
        &self.head
    }

    fn head_mut(&mut self) -> &mut Head {
        &mut self.head
    }
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Expose {
    /// Exposes the paths of the service's HTTP and gRPC checks.
    checks: bool,
    /// An HTTP path that the proxy serves to callers outside the mesh, with no mutual TLS or
    /// intentions.
    paths: Vec<ExposedPath>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct ExposedPath {
    /// The exact path to expose, such as `/metrics`. It must start with a slash.
    path: String,
    /// The protocol of the exposed listener: `http`, the default, or `http2`.
    protocol: String,
    /// The port that the proxy listens on for it.
    #[field(range = 0..=65535)]
    listener_port: i64,
    /// The application's port that serves it.
    #[field(range = 0..=65535)]
    local_path_port: i64,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct MeshGateway {
    /// How calls reach another datacenter or partition: directly (`none`), through this side's mesh
    /// gateway (`local`), or through the other side's (`remote`).
    mode: String,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct TransparentProxy {
    /// The port on which the proxy listens for the outbound traffic that is redirected to it. The
    /// default is 15001.
    #[field(range = 0..=65535)]
    outbound_listener_port: i64,
    /// Lets callers dial single instances by address.
    dialed_directly: bool,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct ExternalDestination {
    /// The host names or IP addresses outside the mesh that a terminating gateway reaches under
    /// this service's name.
    #[field(required)]
    addresses: Vec<String>,
    /// The port that is called on each of the `addresses`.
    #[field(required, range = 0..=65535)]
    port: i64,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct EnvoyExtension {
    /// The extension, such as `builtin/lua`.
    name: String,
    /// Fails the proxy's configuration if the extension cannot be applied.
    required: bool,
    /// The extension's arguments. Give a nested one with `jsonencode`.
    #[field(format = argument_text, codec = ARGUMENTS)]
    #[field(may_hold_secret = crate::secrecy::in_settings)]
    arguments: BTreeMap<String, String>,
    /// Applies it only on Consul versions that meet this constraint.
    consul_version: String,
    /// Applies it only on Envoy versions that meet this constraint.
    envoy_version: String,
}

/// Sends objects, lists and booleans as such. Terraform holds every argument as text, but
/// extensions refuse text where they expect another type.
const ARGUMENTS: Codec = Codec {
    encode: |mut arguments| {
        for argument in arguments.as_object_mut().into_iter().flat_map(|it| it.values_mut()) {
            if let Some(value) = argument.as_str().and_then(structured) {
                *argument = value;
            }
        }
        arguments
    },
    decode: |arguments| arguments,
};

fn argument_text(text: &str) -> Result<String, String> {
    Ok(structured(text).map_or_else(|| text.to_owned(), |value| value.to_string()))
}

/// The object, list or flag that an argument's text stands for.
fn structured(text: &str) -> Option<Json> {
    format::parse_json(text).ok().filter(|it| it.is_object() || it.is_array() || it.is_boolean())
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct UpstreamConfig {
    /// Settings for calls to every upstream service, unless `overrides` has others for it.
    #[field(set, unbounded)]
    defaults: Option<Upstream>,
    /// Settings for calls to one upstream service. They win over `defaults`.
    overrides: Vec<Override>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Override {
    /// The name of the upstream service that these settings are for.
    name: String,
    /// The namespace of that service (Consul Enterprise).
    namespace: String,
    /// The admin partition of that service (Consul Enterprise).
    partition: String,
    /// The cluster peer that exports that service.
    peer: String,
    /// An Envoy listener to use in place of Consul's.
    #[field(api = "EnvoyListenerJSON")]
    #[field(may_hold_secret = crate::secrecy::in_settings)]
    envoy_listener_json: String,
    #[field(flatten)]
    settings: Upstream,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Upstream {
    /// The protocol of calls to the upstream: `tcp`, `http`, `http2` or `grpc`. Prefer setting it
    /// in the upstream's own service-defaults.
    #[field(format = format::any_case)]
    protocol: String,
    /// How long a connection to the upstream may take to open, in milliseconds. The default is
    /// 5000.
    connect_timeout_ms: i64,
    /// `exact_balance` spreads outbound connections evenly over the proxy's threads.
    balance_outbound_connections: String,
    /// Caps on connections and requests to the upstream. A cap of zero is sent as zero, and is not
    /// the same as none.
    #[field(set, unbounded)]
    limits: Option<Limits>,
    /// When to stop sending to a failing instance.
    #[field(set, unbounded)]
    passive_health_check: Option<PassiveHealthCheck>,
    /// Whether calls to the upstream in another datacenter or partition go through a mesh gateway.
    #[field(set, unbounded)]
    mesh_gateway: Option<MeshGateway>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Limits {
    /// The most connections that each proxy keeps open to the upstream at once. Unset, Envoy's own
    /// limit applies.
    #[field(range = 0..=i64::MAX)]
    max_connections: Option<i64>,
    /// The most requests that may wait for a connection to the upstream. It needs an HTTP protocol.
    /// Unset, Envoy's own limit applies.
    #[field(range = 0..=i64::MAX)]
    max_pending_requests: Option<i64>,
    /// The most requests that each proxy has in flight to the upstream at once. It needs an HTTP
    /// protocol. Unset, Envoy's own limit applies.
    #[field(range = 0..=i64::MAX)]
    max_concurrent_requests: Option<i64>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct PassiveHealthCheck {
    /// How often the proxy decides which instances to eject or take back, as a duration. Envoy's
    /// default is `10s`.
    #[field(format = format::duration)]
    interval: String,
    /// How many failures in a row eject an instance. Envoy's default is 5.
    #[field(range = 0..=i64::MAX)]
    max_failures: i64,
    /// The chance, in percent, that an instance which has reached `max_failures` is really ejected.
    /// Envoy's default is 100.
    #[field(api = "EnforcingConsecutive5xx", range = 0..=100)]
    enforcing_consecutive_5xx: Option<i64>,
    /// The largest share of instances that may be ejected at once, in percent. Envoy's default is
    /// 10.
    #[field(range = 0..=100)]
    max_ejection_percent: Option<i64>,
    /// How long an ejected instance gets no traffic, as a duration. It is multiplied by the number
    /// of times that the instance has been ejected. Envoy's default is `30s`.
    #[field(format = format::duration)]
    base_ejection_time: String,
}
