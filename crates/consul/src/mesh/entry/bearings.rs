//! How each key of a config entry bears on access. A test checks that every key in `shapes` is
//! declared here.
//!
//! A review calls a change unknown if its key is declared unknown, or if the key or kind has no
//! declaration.

use palisade_model::{Bearing, Json};

/// The declarations of one kind, each a list of dotted paths separated by spaces. A path covers
/// everything below it, and has no index for a list.
struct Keys {
    kind: &'static str,
    modelled: &'static str,
    inert: &'static str,
    unknown: &'static str,
}

const OF_EVERY_KIND: &str =
    "Meta Kind Name Namespace Partition CreateIndex ModifyIndex Hash Status";

const fn only_unknown(kind: &'static str, unknown: &'static str) -> Keys {
    Keys { kind, modelled: "", inert: "", unknown }
}

#[rustfmt::skip]
const KINDS: &[Keys] = &[
    Keys {
        kind: "service-intentions",
        modelled: "JWT.Providers.Name JWT.Providers.VerifyClaims.Path JWT.Providers.VerifyClaims.Value \
            Sources.Name Sources.Namespace Sources.Partition Sources.Peer Sources.SamenessGroup Sources.Action \
            Sources.Permissions.Action Sources.Permissions.JWT.Providers.Name \
            Sources.Permissions.JWT.Providers.VerifyClaims.Path Sources.Permissions.JWT.Providers.VerifyClaims.Value \
            Sources.Permissions.HTTP.PathExact Sources.Permissions.HTTP.PathPrefix Sources.Permissions.HTTP.PathRegex \
            Sources.Permissions.HTTP.Methods Sources.Permissions.HTTP.Header.Name \
            Sources.Permissions.HTTP.Header.Exact Sources.Permissions.HTTP.Header.Prefix \
            Sources.Permissions.HTTP.Header.Suffix Sources.Permissions.HTTP.Header.Contains \
            Sources.Permissions.HTTP.Header.Regex Sources.Permissions.HTTP.Header.Present \
            Sources.Permissions.HTTP.Header.Invert Sources.Permissions.HTTP.Header.IgnoreCase",
        inert: "Sources.Description Sources.Precedence Sources.LegacyID Sources.LegacyMeta \
            Sources.LegacyCreateTime Sources.LegacyUpdateTime",
        unknown: "Sources.Type",
    },
    Keys {
        kind: "service-defaults",
        modelled: "Protocol MutualTLSMode",
        inert: "BalanceInboundConnections MaxInboundConnections LocalConnectTimeoutMs LocalRequestTimeoutMs \
            MaxRequestHeadersKB RateLimits MeshGateway \
            UpstreamConfig.Overrides.Name UpstreamConfig.Overrides.Namespace \
            UpstreamConfig.Overrides.Partition UpstreamConfig.Overrides.Peer \
            UpstreamConfig.Overrides.BalanceOutboundConnections UpstreamConfig.Overrides.Protocol \
            UpstreamConfig.Overrides.ConnectTimeoutMs UpstreamConfig.Overrides.Limits \
            UpstreamConfig.Overrides.PassiveHealthCheck UpstreamConfig.Overrides.MeshGateway \
            UpstreamConfig.Defaults.Name UpstreamConfig.Defaults.Namespace UpstreamConfig.Defaults.Partition \
            UpstreamConfig.Defaults.Peer UpstreamConfig.Defaults.BalanceOutboundConnections \
            UpstreamConfig.Defaults.Protocol UpstreamConfig.Defaults.ConnectTimeoutMs UpstreamConfig.Defaults.Limits \
            UpstreamConfig.Defaults.PassiveHealthCheck UpstreamConfig.Defaults.MeshGateway",
        unknown: "Mode TransparentProxy ExternalSNI Expose EnvoyExtensions Destination \
            UpstreamConfig.Overrides.EnvoyListenerJSON UpstreamConfig.Overrides.EnvoyClusterJSON \
            UpstreamConfig.Defaults.EnvoyListenerJSON UpstreamConfig.Defaults.EnvoyClusterJSON",
    },
    // `Config` takes any key. Those not listed here, such as Envoy's escape hatches, count as
    // unknown.
    Keys {
        kind: "proxy-defaults",
        modelled: "Config.protocol MutualTLSMode",
        inert: "MeshGateway PrioritizeByLocality AccessLogs FailoverPolicy Config.connect_timeout_ms \
            Config.handshake_timeout_ms Config.local_connect_timeout_ms Config.local_request_timeout_ms \
            Config.local_idle_timeout_ms Config.max_inbound_connections Config.balance_inbound_connections \
            Config.envoy_stats_flush_interval Config.envoy_stats_tags",
        unknown: "Mode TransparentProxy Expose EnvoyExtensions",
    },
    Keys {
        kind: "service-resolver",
        modelled: "",
        inert: "DefaultSubset Subsets ConnectTimeout RequestTimeout PrioritizeByLocality LoadBalancer",
        unknown: "Redirect Failover",
    },
    Keys {
        kind: "service-router",
        modelled: "",
        inert: "Routes.Destination.ServiceSubset Routes.Destination.RequestTimeout Routes.Destination.IdleTimeout \
            Routes.Destination.NumRetries Routes.Destination.RetryOnConnectFailure Routes.Destination.RetryOn \
            Routes.Destination.RetryOnStatusCodes Routes.Destination.ResponseHeaders",
        unknown: "Routes.Match Routes.Destination.Service Routes.Destination.Namespace Routes.Destination.Partition \
            Routes.Destination.PrefixRewrite Routes.Destination.RequestHeaders",
    },
    Keys {
        kind: "service-splitter",
        modelled: "",
        inert: "Splits.Weight Splits.ServiceSubset Splits.ResponseHeaders",
        unknown: "Splits.Service Splits.Namespace Splits.Partition Splits.RequestHeaders",
    },
    Keys {
        kind: "exported-services",
        modelled: "Services.Name Services.Namespace Services.Consumers.Partition Services.Consumers.Peer \
            Services.Consumers.PeerName Services.Consumers.SamenessGroup",
        inert: "",
        unknown: "",
    },
    Keys {
        kind: "sameness-group",
        modelled: "IncludeLocal Members.Partition Members.Peer",
        inert: "",
        unknown: "DefaultForFailover",
    },
    Keys {
        kind: "mesh",
        modelled: "",
        inert: "ValidateClusters",
        unknown: "TransparentProxy AllowEnablingPermissiveMutualTLS TLS Peering HTTP",
    },
    Keys {
        kind: "jwt-provider",
        modelled: "",
        inert: "CacheConfig",
        unknown: "Issuer Audiences ClockSkewSeconds Forwarding Locations JSONWebKeySet",
    },
    Keys { kind: "ingress-gateway", modelled: "", inert: "Defaults", unknown: "TLS Listeners" },
    only_unknown("terminating-gateway", "Services CredentialInjection"),
    only_unknown("api-gateway", "Listeners TLS FrontendTLS Defaults ExtAuthz"),
    only_unknown("http-route", "Parents Hostnames Rules"),
    only_unknown("tcp-route", "Parents Services"),
    only_unknown(
        "control-plane-request-limit",
        "Mode ReadRate WriteRate ACL AutoConfig Catalog ConfigEntry ConnectCA Coordinate DataPlane \
            DiscoveryChain DNS FederationState Health Intention Internal KV Peering PeerStream PreparedQuery \
            Resource ServerDiscovery Session Subscribe Tenancy Txn",
    ),
    only_unknown("rate-limit", "Config"),
    Keys { kind: "inline-certificate", modelled: "", inert: "Certificate PrivateKey", unknown: "" },
    Keys { kind: "file-system-certificate", modelled: "", inert: "Certificate PrivateKey", unknown: "" },
];

/// The keys that differ between two canonical entries, and are declared neither modelled nor inert.
/// An entry that does not exist is null.
pub fn unmodelled_changes(kind: &str, before: &Json, after: &Json) -> Vec<String> {
    let Some(keys) = of_kind(kind) else { return vec![format!("an entry of the kind {kind}")] };
    let mut paths = Vec::new();
    keys.compare("", before, after, &mut paths);
    paths
}

pub fn is_inert(kind: &str, path: &str) -> bool {
    of_kind(kind).is_some_and(|keys| keys.bearing(path) == Some(Bearing::Inert))
}

fn of_kind(kind: &str) -> Option<&'static Keys> {
    KINDS.iter().find(|keys| keys.kind == kind)
}

impl Keys {
    fn declarations(&self) -> impl Iterator<Item = (&'static str, Bearing)> {
        let lists = [
            (OF_EVERY_KIND, Bearing::Inert),
            (self.modelled, Bearing::Modelled),
            (self.inert, Bearing::Inert),
            (self.unknown, Bearing::Unknown),
        ];
        lists
            .into_iter()
            .flat_map(|(paths, bearing)| paths.split_whitespace().map(move |it| (it, bearing)))
    }

    fn bearing(&self, path: &str) -> Option<Bearing> {
        self.declarations().find(|(declared, _)| *declared == path).map(|(_, bearing)| bearing)
    }

    fn declares_below(&self, path: &str) -> bool {
        path.is_empty()
            || self
                .declarations()
                .any(|(it, _)| it.strip_prefix(path).is_some_and(|rest| rest.starts_with('.')))
    }

    fn compare(&self, path: &str, before: &Json, after: &Json, paths: &mut Vec<String>) {
        if before == after {
            return;
        }
        let is_container = |it: &Json| it.is_null() || it.is_array() || it.is_object();
        match self.bearing(path) {
            Some(Bearing::Modelled | Bearing::Inert) => {}
            None if self.declares_below(path) && is_container(before) && is_container(after) => {
                let length =
                    [before, after].iter().filter_map(|it| it.as_array()).map(Vec::len).max();
                for place in 0..length.unwrap_or(0) {
                    self.compare(path, &before[place], &after[place], paths);
                }
                let objects = [before, after].into_iter().filter_map(Json::as_object);
                for key in
                    objects.flat_map(|it| it.keys()).collect::<std::collections::BTreeSet<_>>()
                {
                    self.compare(&below(path, key), &before[key], &after[key], paths);
                }
            }
            _ => paths.push(path.to_owned()),
        }
    }
}

fn below(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::shapes::{self, Shape};
    use super::*;

    fn undeclared(keys: &Keys, path: &str, shape: &Shape, found: &mut Vec<String>) {
        match (keys.bearing(path), shape) {
            (Some(Bearing::Inert | Bearing::Unknown), _) => {}
            (_, Shape::List(inner) | Shape::Kept(inner) | Shape::Default(inner, _)) => {
                undeclared(keys, path, inner, found)
            }
            (_, Shape::Object(members)) => {
                for (key, shape) in *members {
                    undeclared(keys, &below(path, key), shape, found);
                }
            }
            (None, Shape::Free) if keys.declares_below(path) => {}
            (None, _) => found.push(format!("{} {path}", keys.kind)),
            (Some(_), _) => {}
        }
    }

    #[test]
    fn every_key_declares_its_bearing_on_access() {
        let mut found = Vec::new();
        for (kind, shape) in shapes::KINDS {
            match of_kind(kind) {
                Some(keys) => undeclared(keys, "", shape, &mut found),
                None => found.push((*kind).to_owned()),
            }
        }
        assert!(found.is_empty(), "declare these in bearings.rs: {found:#?}");
    }

    #[test]
    fn changed_keys_are_named_unless_they_are_modelled_or_inert() {
        for (kind, after, expected) in [
            ("service-defaults", json!({"Protocol": "http", "Meta": {"a": "b"}}), &[][..]),
            (
                "service-defaults",
                json!({"EnvoyExtensions": [{"Name": "builtin/lua"}], "Novel": 1}),
                &["EnvoyExtensions", "Novel"],
            ),
            (
                "proxy-defaults",
                json!({"Config": {"protocol": "http", "envoy_public_listener_json": "{}"}}),
                &["Config.envoy_public_listener_json"],
            ),
            (
                "service-resolver",
                json!({"ConnectTimeout": "5s", "Redirect": {"Service": "db"}}),
                &["Redirect"],
            ),
            (
                "service-splitter",
                json!({"Splits": [{"Weight": 90}, {"Weight": 10, "Service": "db"}]}),
                &["Splits.Service"],
            ),
            (
                "service-intentions",
                json!({"Sources": [{"Name": "web", "Novel": true}]}),
                &["Sources.Novel"],
            ),
            (
                "jwt-provider",
                json!({"JSONWebKeySet": {"Local": {"JWKS": "e30="}}}),
                &["JSONWebKeySet"],
            ),
            ("novel", json!({}), &["an entry of the kind novel"]),
        ] {
            assert_eq!(unmodelled_changes(kind, &Json::Null, &after), expected);
        }
    }
}
