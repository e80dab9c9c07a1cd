//! `consul_config_entry_service_resolver`.

use palisade_model::{Model, format};

use super::{Head, TypedEntry};

/// The service-resolver entry of a service: which instances answer for it.
#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(by_keys)]
pub struct ServiceResolver {
    #[field(flatten)]
    head: Head,
    /// The subset to use when a caller names none.
    default_subset: String,
    /// How long a connection to the service may take to open, as a duration. The default is `5s`.
    #[field(format = format::duration)]
    connect_timeout: String,
    /// How long a caller's proxy waits for the whole HTTP response, as a duration. The default is
    /// `15s`.
    #[field(format = format::duration)]
    request_timeout: String,
    /// A named group of the service's instances, such as one version, to which routers and
    /// splitters can send traffic.
    #[field(set, keyed = "Name")]
    subsets: Vec<Subset>,
    /// Sends all traffic for this service to another service, subset or place. Consul refuses it
    /// together with `failover`.
    #[field(set, unbounded)]
    redirect: Option<Redirect>,
    /// Where traffic goes when no instance is healthy.
    #[field(set, keyed = "SubsetName")]
    failover: Vec<Failover>,
    /// How callers' proxies choose an instance for each request. By default they take turns.
    #[field(set, unbounded)]
    load_balancer: Option<LoadBalancer>,
}

impl TypedEntry for ServiceResolver {
    const NAME: &str = "consul_config_entry_service_resolver";
    const KIND: &str = "service-resolver";

    fn head(&self) -> &Head {
        &self.head
    }

    fn head_mut(&mut self) -> &mut Head {
        &mut self.head
    }
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Subset {
    /// The name by which routers, splitters and `default_subset` refer to this group of instances.
    #[field(required)]
    name: String,
    /// A filter expression that selects its instances.
    filter: String,
    /// Also leaves out instances whose checks warn. By default only critical ones are left out.
    only_passing: bool,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct ResolverTarget {
    /// The service to use. Defaults to this one.
    service: String,
    /// The subset of that service to send traffic to. By default it is that service's default
    /// subset.
    service_subset: String,
    /// The namespace of that service (Consul Enterprise).
    namespace: String,
    /// The admin partition of that service (Consul Enterprise).
    partition: String,
    /// The datacenter in which to find the instances. By default it is the current one.
    datacenter: String,
    /// The cluster peer that exports it.
    peer: String,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Redirect {
    #[field(flatten)]
    destination: ResolverTarget,
    /// The sameness group to find it in (Consul Enterprise).
    sameness_group: String,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Failover {
    /// The subset that this is for, or `*` for all.
    #[field(required)]
    subset_name: String,
    /// The service that takes the traffic when no instance is healthy. By default it is this one.
    service: String,
    /// The subset of that service that takes the traffic. By default it is that service's default
    /// subset.
    service_subset: String,
    /// The namespace of that service (Consul Enterprise).
    namespace: String,
    /// The sameness group to fail over to (Consul Enterprise).
    sameness_group: String,
    /// The datacenters to try, in this order, when no instance is healthy.
    datacenters: Vec<String>,
    /// A service, subset or place to try when no instance is healthy. Targets are tried in order.
    /// Consul refuses them together with `service`, `service_subset`, `datacenters` or
    /// `sameness_group`.
    targets: Vec<ResolverTarget>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct LoadBalancer {
    /// `random`, `round_robin`, `least_request`, `ring_hash` or `maglev`.
    policy: String,
    /// Tunes the `least_request` policy. Consul refuses it with any other.
    #[field(set, unbounded)]
    least_request_config: Option<LeastRequest>,
    /// Tunes the `ring_hash` policy. Consul refuses it with any other.
    #[field(set, unbounded)]
    ring_hash_config: Option<RingHash>,
    /// A part of the request to hash, so that like requests reach the same instance. It needs the
    /// `ring_hash` or `maglev` policy.
    hash_policies: Vec<HashPolicy>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct LeastRequest {
    /// How many instances are drawn at random, of which the least busy gets the request. The
    /// default is 2.
    #[field(range = 0..=i64::MAX)]
    choice_count: i64,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct RingHash {
    /// The fewest entries in the hash ring. A larger ring spreads load more evenly. The default is
    /// 1024.
    #[field(range = 0..=i64::MAX)]
    minimum_ring_size: i64,
    /// The most entries in the hash ring, which bounds the memory that it takes.
    #[field(range = 0..=i64::MAX)]
    maximum_ring_size: i64,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct HashPolicy {
    /// Where in the request to find the value that `field_value` names: `header`, `cookie` or
    /// `query_parameter`.
    field: String,
    /// The name of that header, cookie or parameter.
    field_value: String,
    /// Hashes the caller's IP address, in place of a `field` of the request.
    #[field(api = "SourceIP")]
    source_ip: bool,
    /// Skips the later policies when this one gives a hash.
    terminal: bool,
    /// Has the proxy set the cookie when a request lacks it. It needs `field = "cookie"`.
    #[field(set, unbounded, presence)]
    cookie_config: Option<Cookie>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Cookie {
    /// Sets a cookie without an expiry, which ends with the browser's session. Leave `ttl` out with
    /// it.
    session: bool,
    /// How long the cookie that the proxy sets is valid, as a duration such as `1h`.
    #[field(api = "TTL", format = format::duration)]
    ttl: String,
    /// The URL path under which clients send the cookie back, such as `/`.
    path: String,
}
