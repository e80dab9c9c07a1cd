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
    /// How long a connection may take to open.
    #[field(format = format::duration)]
    connect_timeout: String,
    /// How long an HTTP request may take.
    #[field(format = format::duration)]
    request_timeout: String,
    /// A named part of the service's instances.
    #[field(set, keyed = "Name")]
    subsets: Vec<Subset>,
    /// Sends all traffic elsewhere.
    #[field(set, unbounded)]
    redirect: Option<Redirect>,
    /// Where traffic goes when no instance is healthy.
    #[field(set, keyed = "SubsetName")]
    failover: Vec<Failover>,
    /// How an instance is chosen.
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
    /// The subset's name.
    #[field(required)]
    name: String,
    /// A filter expression that selects its instances.
    filter: String,
    /// Leaves out instances whose checks warn.
    only_passing: bool,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Destination {
    /// The service to use. Defaults to this one.
    service: String,
    /// A subset of that service.
    service_subset: String,
    /// The namespace of that service (Consul Enterprise).
    namespace: String,
    /// The admin partition of that service (Consul Enterprise).
    partition: String,
    /// The datacenter to find it in.
    datacenter: String,
    /// The cluster peer that exports it.
    peer: String,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Redirect {
    #[field(flatten)]
    destination: Destination,
    /// The sameness group to find it in (Consul Enterprise).
    sameness_group: String,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Failover {
    /// The subset that this is for, or `*` for all.
    #[field(required)]
    subset_name: String,
    /// The service to fail over to.
    service: String,
    /// A subset of that service.
    service_subset: String,
    /// The namespace of that service (Consul Enterprise).
    namespace: String,
    /// The sameness group to fail over to (Consul Enterprise).
    sameness_group: String,
    /// Datacenters to try, in order.
    datacenters: Vec<String>,
    /// A place to try, in order.
    targets: Vec<Destination>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct LoadBalancer {
    /// `random`, `round_robin`, `least_request`, `ring_hash` or `maglev`.
    policy: String,
    /// Settings of `least_request`.
    #[field(set, unbounded)]
    least_request_config: Option<LeastRequest>,
    /// Settings of `ring_hash`.
    #[field(set, unbounded)]
    ring_hash_config: Option<RingHash>,
    /// A part of the request to hash.
    hash_policies: Vec<HashPolicy>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct LeastRequest {
    /// How many instances to compare.
    #[field(range = 0..=i64::MAX)]
    choice_count: i64,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct RingHash {
    /// The fewest entries in the ring.
    #[field(range = 0..=i64::MAX)]
    minimum_ring_size: i64,
    /// The most entries in the ring.
    #[field(range = 0..=i64::MAX)]
    maximum_ring_size: i64,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct HashPolicy {
    /// `header`, `cookie` or `query_parameter`.
    field: String,
    /// The name of that header, cookie or parameter.
    field_value: String,
    /// Hashes the caller's address.
    #[field(api = "SourceIP")]
    source_ip: bool,
    /// Skips the later policies when this one gives a hash.
    terminal: bool,
    /// Has the proxy set the cookie.
    #[field(set, unbounded, presence)]
    cookie_config: Option<Cookie>,
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Cookie {
    /// Makes it a session cookie.
    session: bool,
    /// How long it lasts.
    #[field(api = "TTL", format = format::duration)]
    ttl: String,
    /// The path that it is for.
    path: String,
}
