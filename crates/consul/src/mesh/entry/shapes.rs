//! The keys of each kind of config entry, and what Consul does to their values.
//!
//! A key or kind that is missing here still works: it is sent as written, and compared with what
//! the server answered to that write.

pub enum Shape {
    Text,
    /// Text that the server lower-cases.
    Lower,
    Upper,
    Flag,
    Integer,
    Number,
    /// Rounded to hundredths.
    Weight,
    /// A Go duration such as `15s`, or a number of nanoseconds.
    Duration,
    /// Base64 in answers, but the bytes themselves in writes.
    Bytes,
    Namespace(Implied),
    /// Unset means the entry's own.
    Partition,
    /// A setting of a newer Consul whose parts are not described here. It is sent as written.
    Opaque,
    /// Text under an alternative key. It is compared as the key `means`, and sent as `sent_as`.
    Alias {
        means: &'static str,
        sent_as: &'static str,
    },
    /// Any JSON. Its keys keep their case, and its zero values are kept.
    Free,
    /// Set by the server, whatever is sent.
    Computed,
    List(&'static Shape),
    Map(&'static Shape),
    Object(&'static [(&'static str, Shape)]),
    /// A zero or empty value is kept, because it differs from unset.
    Kept(&'static Shape),
    /// If it is unset, the server fills in the default, given here as JSON text.
    Default(&'static Shape, &'static str),
}

/// What a namespace that is left out becomes.
#[derive(Clone, Copy)]
pub enum Implied {
    Entry,
    /// See [`super::SourceId::implied_namespace`].
    Source,
    DefaultNamespace,
}

use Shape::*;

macro_rules! object {
    ($($($key:ident)|+: $shape:expr),+ $(,)?) => { Object(&[$($((stringify!($key), $shape)),+),+]) };
}

macro_rules! entry {
    ($($keys:tt)+) => {
        object!{ Meta: LABELS, Kind | Name | Namespace | Partition | CreateIndex | ModifyIndex | Hash | Status: Computed, $($keys)+ }
    };
}

const NAMESPACE: Shape = Namespace(Implied::Entry);
const TEXTS: Shape = List(&Text);
const LABELS: Shape = Map(&Text);
const MODE: Shape = object! { Mode: Text };
const TRANSPARENT_PROXY: Shape = object! { OutboundListenerPort: Integer, DialedDirectly: Flag };
const EXPOSE: Shape = object! { Checks: Flag, Paths: List(&object! {
    ListenerPort | LocalPathPort: Integer, Path | Protocol: Text, ParsedFromCheck: Computed,
}) };
const EXTENSIONS: Shape = List(&object! {
    Name | ConsulVersion | EnvoyVersion: Text, Required: Flag, Arguments: Free,
});
const HEALTH_CHECK: Shape = object! {
    Interval: Duration, MaxFailures: Integer, BaseEjectionTime: Kept(&Duration),
    EnforcingConsecutive5xx | MaxEjectionPercent: Kept(&Integer),
};
const UPSTREAM: Shape = object! {
    Name | Peer | EnvoyListenerJSON | EnvoyClusterJSON | BalanceOutboundConnections: Text,
    Namespace: NAMESPACE, Partition: Partition, Protocol: Lower, ConnectTimeoutMs: Integer,
    Limits: object! { MaxConnections | MaxPendingRequests | MaxConcurrentRequests: Kept(&Integer) },
    PassiveHealthCheck: HEALTH_CHECK, MeshGateway: MODE,
};
const HEADER_MODIFIERS: Shape = object! { Add | Set: LABELS, Remove: TEXTS };
const HEADER_MATCHES: Shape = List(&object! {
    Name | Exact | Prefix | Suffix | Contains | Regex: Text, Present | Invert | IgnoreCase: Flag,
});
const FAILOVER_POLICY: Shape = object! { Mode: Text, Regions: TEXTS };
const JWT: Shape = object! { Providers: List(&object! {
    Name: Text, VerifyClaims: List(&object! { Path: TEXTS, Value: Text }),
}) };
const SDS: Shape = object! { ClusterName | CertResource: Text };
const GATEWAY_TLS: Shape = object! {
    Enabled: Flag, SDS: SDS, TLSMinVersion | TLSMaxVersion: Text, CipherSuites: TEXTS,
};
const MESH_TLS: Shape = object! { TLSMinVersion | TLSMaxVersion: Text, CipherSuites: TEXTS };
const PARENTS: Shape = List(&object! {
    Kind: Default(&Text, r#""api-gateway""#), Name | SectionName: Text,
    Namespace: NAMESPACE, Partition: Partition,
});
const HEADER_FILTERS: Shape = List(&HEADER_MODIFIERS);
const HTTP_FILTERS: Shape = object! {
    Headers: HEADER_FILTERS, URLRewrite: object! { Path: Text }, JWT: JWT,
    TimeoutFilter: object! { RequestTimeout | IdleTimeout: Duration },
    RetryFilter: object! {
        NumRetries: Integer, RetryOn: TEXTS, RetryOnStatusCodes: List(&Integer), RetryOnConnectFailure: Flag,
    },
};
const NAMED_MATCHES: Shape = List(&object! { Match | Name | Value: Text });

#[rustfmt::skip]
pub const KINDS: &[(&str, Shape)] = &[
    ("service-defaults", entry! {
        Protocol: Lower, Mode | MutualTLSMode | ExternalSNI | BalanceInboundConnections: Text,
        TransparentProxy: TRANSPARENT_PROXY, MeshGateway: MODE, Expose: EXPOSE, EnvoyExtensions: EXTENSIONS,
        UpstreamConfig: object! { Overrides: List(&UPSTREAM), Defaults: UPSTREAM },
        Destination: object! { Addresses: TEXTS, Port: Integer },
        MaxInboundConnections | LocalConnectTimeoutMs | LocalRequestTimeoutMs: Integer,
        MaxRequestHeadersKB: Kept(&Integer),
        RateLimits: object! { InstanceLevel: object! {
            RequestsPerSecond | RequestsMaxBurst: Integer,
            Routes: List(&object! {
                PathExact | PathPrefix | PathRegex: Text, RequestsPerSecond | RequestsMaxBurst: Integer,
            }),
        } },
    }),
    ("proxy-defaults", entry! {
        Config: Free, Mode | MutualTLSMode: Text, TransparentProxy: TRANSPARENT_PROXY,
        MeshGateway | PrioritizeByLocality: MODE, Expose: EXPOSE, EnvoyExtensions: EXTENSIONS,
        AccessLogs: object! { Enabled | DisableListenerLogs: Flag, Type | Path | JSONFormat | TextFormat: Text },
        FailoverPolicy: FAILOVER_POLICY,
    }),
    ("service-resolver", entry! {
        DefaultSubset: Text, ConnectTimeout | RequestTimeout: Duration, PrioritizeByLocality: MODE,
        Subsets: Map(&object! { Filter: Text, OnlyPassing: Flag }),
        Redirect: object! { Service | ServiceSubset | Namespace | Partition | Datacenter | Peer | SamenessGroup: Text },
        Failover: Map(&object! {
            Service | ServiceSubset | Namespace | SamenessGroup: Text, Datacenters: TEXTS, Policy: FAILOVER_POLICY,
            Targets: List(&object! { Service | ServiceSubset | Partition | Namespace | Datacenter | Peer: Text }),
        }),
        LoadBalancer: object! {
            Policy: Text, LeastRequestConfig: object! { ChoiceCount: Integer },
            RingHashConfig: object! { MinimumRingSize | MaximumRingSize: Integer },
            HashPolicies: List(&object! {
                Field | FieldValue: Text, SourceIP | Terminal: Flag,
                CookieConfig: Kept(&object! { Session: Flag, TTL: Duration, Path: Text }),
            }),
        },
    }),
    ("service-router", entry! {
        Routes: List(&object! {
            Match: object! { HTTP: object! {
                PathExact | PathPrefix | PathRegex: Text, CaseInsensitive: Flag, Header: HEADER_MATCHES,
                QueryParam: List(&object! { Name | Exact | Regex: Text, Present: Flag }), Methods: List(&Upper),
            } },
            Destination: object! {
                Service | ServiceSubset | PrefixRewrite: Text, Namespace: NAMESPACE, Partition: Partition,
                RequestTimeout | IdleTimeout: Duration, NumRetries: Integer, RetryOnConnectFailure: Flag,
                RetryOn: TEXTS, RetryOnStatusCodes: List(&Integer), RequestHeaders | ResponseHeaders: HEADER_MODIFIERS,
            },
        }),
    }),
    ("service-splitter", entry! {
        Splits: List(&object! {
            Weight: Weight, Service | ServiceSubset: Text, Namespace: NAMESPACE, Partition: Partition,
            RequestHeaders | ResponseHeaders: HEADER_MODIFIERS,
        }),
    }),
    ("service-intentions", entry! {
        JWT: JWT,
        Sources: List(&object! {
            Name | Peer | SamenessGroup | Action | Description: Text,
            Namespace: Namespace(Implied::Source), Partition: Partition,
            Type: Default(&Text, r#""consul""#),
            Precedence | LegacyID | LegacyMeta | LegacyCreateTime | LegacyUpdateTime: Computed,
            Permissions: List(&object! {
                Action: Text, JWT: JWT,
                HTTP: object! { PathExact | PathPrefix | PathRegex: Text, Header: HEADER_MATCHES, Methods: List(&Upper) },
            }),
        }),
    }),
    ("ingress-gateway", entry! {
        TLS: GATEWAY_TLS,
        Defaults: object! {
            MaxConnections | MaxPendingRequests | MaxConcurrentRequests: Integer, PassiveHealthCheck: HEALTH_CHECK,
        },
        Listeners: List(&object! {
            Port: Integer, Protocol: Default(&Lower, r#""tcp""#), TLS: Kept(&GATEWAY_TLS),
            Services: List(&object! {
                Name: Text, Hosts: TEXTS, Namespace: NAMESPACE, Partition: Partition, TLS: object! { SDS: SDS },
                RequestHeaders | ResponseHeaders: HEADER_MODIFIERS, PassiveHealthCheck: HEALTH_CHECK,
                MaxConnections | MaxPendingRequests | MaxConcurrentRequests: Integer,
            }),
        }),
    }),
    ("terminating-gateway", entry! {
        CredentialInjection: Opaque,
        Services: List(&object! {
            Name | CAFile | CertFile | KeyFile | SNI: Text, DisableAutoHostRewrite: Flag, Credential: Opaque,
            Namespace: NAMESPACE, Partition: Partition,
        }),
    }),
    ("mesh", entry! {
        TransparentProxy: object! { MeshDestinationsOnly: Flag },
        AllowEnablingPermissiveMutualTLS | ValidateClusters: Flag,
        TLS: object! { Incoming | Outgoing: MESH_TLS }, Peering: object! { PeerThroughMeshGateways: Flag },
        HTTP: object! { SanitizeXForwardedClientCert: Flag, Incoming: object! { RequestNormalization: object! {
            InsecureDisablePathNormalization | MergeSlashes: Flag,
            PathWithEscapedSlashesAction | HeadersWithUnderscoresAction: Text,
        } } },
    }),
    ("exported-services", entry! {
        Services: List(&object! {
            Name: Text, Namespace: Namespace(Implied::DefaultNamespace),
            Consumers: List(&object! {
                Partition | Peer | SamenessGroup: Text,
                // Consul 1.13 calls this key `PeerName`, and later releases `Peer`. All of them
                // accept `peer_name`.
                PeerName: Alias { means: "Peer", sent_as: "peer_name" },
            }),
        }),
    }),
    ("api-gateway", entry! {
        TLS | FrontendTLS | Defaults | ExtAuthz: Opaque,
        Listeners: List(&object! {
            Name | Hostname: Text, Port: Integer, Protocol: Lower, Override | Default: object! { JWT: JWT },
            MaxRequestHeadersKB: Kept(&Integer),
            TLS: object! {
                MinVersion | MaxVersion: Text, CipherSuites: TEXTS, SDS: SDS,
                // As Consul's own client takes them.
                TLSMinVersion: Alias { means: "MinVersion", sent_as: "MinVersion" },
                TLSMaxVersion: Alias { means: "MaxVersion", sent_as: "MaxVersion" },
                Certificates: List(&object! {
                    Kind: Default(&Text, r#""inline-certificate""#), Name | SectionName: Text,
                    Namespace: NAMESPACE, Partition: Partition,
                }),
            },
        }),
    }),
    ("http-route", entry! {
        Parents: PARENTS, Hostnames: TEXTS,
        Rules: List(&object! {
            Filters: HTTP_FILTERS, ResponseFilters: object! { Headers: HEADER_FILTERS },
            Matches: List(&object! {
                Headers | Query: NAMED_MATCHES, Method: Upper,
                Path: Default(&object! { Match | Value: Text }, r#"{"Match":"prefix","Value":"/"}"#),
            }),
            Services: List(&object! {
                Name: Text, Weight: Default(&Integer, "1"), Namespace: NAMESPACE, Partition: Partition,
                Filters: HTTP_FILTERS, ResponseFilters: object! { Headers: HEADER_FILTERS },
            }),
        }),
    }),
    ("tcp-route", entry! {
        Parents: PARENTS, Services: List(&object! { Name: Text, Namespace: NAMESPACE, Partition: Partition }),
    }),
    ("inline-certificate", entry! { Certificate | PrivateKey: Text }),
    ("file-system-certificate", entry! { Certificate | PrivateKey: Text }),
    ("jwt-provider", entry! {
        Issuer: Text, Audiences: TEXTS, ClockSkewSeconds: Default(&Integer, "30"),
        Forwarding: object! { HeaderName: Text, PadForwardPayloadHeader: Flag }, CacheConfig: object! { Size: Integer },
        Locations: List(&object! {
            Header: object! { Name | ValuePrefix: Text, Forward: Flag }, QueryParam | Cookie: object! { Name: Text },
        }),
        JSONWebKeySet: object! {
            Local: object! { JWKS | Filename: Text },
            Remote: object! {
                URI: Text, RequestTimeoutMs: Integer, CacheDuration: Duration, FetchAsynchronously | UseSNI: Flag,
                RetryPolicy: object! {
                    NumRetries: Integer, RetryPolicyBackOff: object! { BaseInterval | MaxInterval: Duration },
                },
                JWKSCluster: object! {
                    DiscoveryType: Text, ConnectTimeout: Duration,
                    TLSCertificates: object! {
                        CaCertificateProviderInstance: object! { InstanceName | CertificateName: Text },
                        TrustedCA: object! { Filename | EnvironmentVariable | InlineString: Text, InlineBytes: Bytes },
                    },
                },
            },
        },
    }),
    ("sameness-group", entry! {
        DefaultForFailover | IncludeLocal: Flag, Members: List(&object! { Partition | Peer: Text }),
    }),
    ("control-plane-request-limit", entry! {
        Mode: Text, ReadRate | WriteRate: Number,
        ACL | AutoConfig | Catalog | ConfigEntry | ConnectCA | Coordinate | DataPlane | DiscoveryChain | DNS
            | FederationState | Health | Intention | Internal | KV | Peering | PeerStream | PreparedQuery
            | Resource | ServerDiscovery | Session | Subscribe | Tenancy | Txn:
            Kept(&object! { ReadRate | WriteRate: Number }),
    }),
    ("rate-limit", entry! {
        Config: Kept(&object! { ReadRate | WriteRate: Kept(&Number), Priority: Flag, ExcludeEndpoints: TEXTS }),
    }),
];

/// What every kind has.
pub const ANY_KIND: Shape = object! {
    Meta: LABELS, Kind | Name | Namespace | Partition | CreateIndex | ModifyIndex | Hash | Status: Computed,
};

pub fn of_kind(kind: &str) -> Option<&'static Shape> {
    KINDS.iter().find(|(name, _)| *name == kind).map(|(_, shape)| shape)
}
