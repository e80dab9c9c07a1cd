//! Entries that steer the calls to a service.

use super::Shape::{Bool, Duration, Float, Int, List, Map, Nanoseconds, Object, Optional, Text};
use super::{
    Field, HEADER, KIND, META, NAME, NAMESPACE, PARTITION, PEER, SAMENESS_GROUP, Shape, V1_16,
    always, field,
};

pub(super) const ROUTER: Shape =
    Object(&[KIND, NAME, META, NAMESPACE, PARTITION, always("Routes", List(&ROUTE))]);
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
const QUERY_PARAM: Shape =
    Object(&[NAME, field("Present", Bool), field("Exact", Text), field("Regex", Text)]);

const SERVICE: Field = field("Service", Text);
const SUBSET: Field = field("ServiceSubset", Text);
/// The community edition knows these too, where they name a target.
const TO_NAMESPACE: Field = field("Namespace", Text);
const TO_PARTITION: Field = field("Partition", Text).since(V1_16);
const DESTINATION: Shape = Object(&[
    SERVICE,
    SUBSET,
    TO_NAMESPACE,
    TO_PARTITION,
    field("PrefixRewrite", Text),
    field("RequestTimeout", Duration),
    field("NumRetries", Int),
    field("RetryOnConnectFailure", Bool),
    field("RetryOnStatusCodes", List(&Int)),
]);

pub(super) const SPLITTER: Shape =
    Object(&[KIND, NAME, META, NAMESPACE, PARTITION, always("Splits", List(&SPLIT))]);
const SPLIT: Shape =
    Object(&[always("Weight", Float), SERVICE, SUBSET, TO_NAMESPACE, TO_PARTITION]);

pub(super) const RESOLVER: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    field("DefaultSubset", Text),
    field("Subsets", Map(&SUBSET_FILTER)),
    field("Redirect", Optional(&REDIRECT)),
    field("Failover", Map(&FAILOVER)),
    field("ConnectTimeout", Duration),
    field("RequestTimeout", Duration).since(V1_16),
    field("LoadBalancer", Optional(&LOAD_BALANCER)),
]);
const SUBSET_FILTER: Shape = Object(&[field("Filter", Text), field("OnlyPassing", Bool)]);
const REDIRECT: Shape = Object(&[
    SERVICE,
    SUBSET,
    TO_NAMESPACE,
    TO_PARTITION,
    field("Datacenter", Text),
    PEER,
    SAMENESS_GROUP,
]);
const FAILOVER: Shape = Object(&[
    SERVICE,
    SUBSET,
    TO_NAMESPACE,
    field("Datacenters", List(&Text)),
    field("Targets", List(&REDIRECT)).since(V1_16),
    SAMENESS_GROUP,
]);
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
