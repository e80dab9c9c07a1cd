//! Intentions, and the JWT providers that they name.

use super::Shape::{Bool, Bytes, Int, List, Map, Nanoseconds, Object, Optional, Text};
use super::{
    Field, HEADER, KIND, META, NAME, NAMESPACE, PARTITION, PEER, SAMENESS_GROUP, Shape, V1_16,
    always, field,
};

pub(super) const INTENTIONS: Shape =
    Object(&[KIND, NAME, META, NAMESPACE, PARTITION, always("Sources", List(&SOURCE)), JWT]);
pub(in super::super) const SOURCE: Shape = Object(&[
    NAME,
    field("Action", Text),
    field("Permissions", List(&PERMISSION)),
    always("Precedence", Int),
    always("Type", Text),
    field("Description", Text),
    NAMESPACE,
    PARTITION,
    PEER,
    SAMENESS_GROUP,
    field("LegacyID", Text),
    field("LegacyMeta", Map(&Text)),
    field("LegacyCreateTime", Text),
    field("LegacyUpdateTime", Text),
]);
const PERMISSION: Shape =
    Object(&[always("Action", Text), field("HTTP", Optional(&HTTP_PERMISSION)), JWT]);
const HTTP_PERMISSION: Shape = Object(&[
    field("PathExact", Text),
    field("PathPrefix", Text),
    field("PathRegex", Text),
    field("Header", List(&HEADER)),
    field("Methods", List(&Text)),
]);

/// The body of the intention endpoints.
pub(in super::super) const INTENTION: Shape = Object(&[
    field("ID", Text),
    field("SourceNS", Text),
    field("SourceName", Text),
    field("SourceType", Text),
    field("DestinationNS", Text),
    field("SourcePartition", Text).since(V1_16),
    field("DestinationPartition", Text).since(V1_16),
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

const JWT: Field =
    field("JWT", Optional(&Object(&[field("Providers", List(&REQUIRED_PROVIDER))]))).since(V1_16);
const REQUIRED_PROVIDER: Shape =
    Object(&[field("Name", Text), field("VerifyClaims", List(&CLAIM))]);
const CLAIM: Shape = Object(&[field("Path", List(&Text)), field("Value", Text)]);

pub(super) const JWT_PROVIDER: Shape = Object(&[
    KIND,
    NAME,
    META,
    NAMESPACE,
    PARTITION,
    field("JSONWebKeySet", Optional(&Object(&[field("Local", LOCAL), field("Remote", REMOTE)]))),
    field("Issuer", Text),
    field("Audiences", List(&Text)),
    field("Locations", List(&LOCATION)),
    field("Forwarding", FORWARDING),
    field("ClockSkewSeconds", Int),
    field("CacheConfig", Optional(&Object(&[field("Size", Int)]))),
]);
const LOCAL: Shape = Optional(&Object(&[field("JWKS", Text), field("Filename", Text)]));
const REMOTE: Shape = Optional(&Object(&[
    field("URI", Text),
    field("RequestTimeoutMs", Int),
    field("CacheDuration", Nanoseconds),
    field("FetchAsynchronously", Bool),
    field("RetryPolicy", RETRY_POLICY),
    field("JWKSCluster", CLUSTER),
]));
const RETRY_POLICY: Shape =
    Optional(&Object(&[field("NumRetries", Int), field("RetryPolicyBackOff", BACK_OFF)]));
const BACK_OFF: Shape =
    Optional(&Object(&[field("BaseInterval", Nanoseconds), field("MaxInterval", Nanoseconds)]));
const CLUSTER: Shape = Optional(&Object(&[
    field("DiscoveryType", Text),
    field("TLSCertificates", Optional(&Object(&[field("TrustedCA", TRUSTED_CA)]))),
    field("ConnectTimeout", Nanoseconds),
]));
const TRUSTED_CA: Shape = Optional(&Object(&[
    field("Filename", Text),
    field("EnvironmentVariable", Text),
    field("InlineString", Text),
    field("InlineBytes", Bytes),
]));
const LOCATION: Shape = Object(&[
    field("Header", Optional(&Object(&[NAME, field("ValuePrefix", Text), field("Forward", Bool)]))),
    field("QueryParam", Optional(&Object(&[NAME]))),
    field("Cookie", Optional(&Object(&[NAME]))),
]);
const FORWARDING: Shape =
    Optional(&Object(&[field("HeaderName", Text), always("PadForwardPayloadHeader", Bool)]));
