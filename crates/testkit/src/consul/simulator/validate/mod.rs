//! What Consul refuses in one entry, whatever the other entries are.

mod intentions;
mod newer;

use std::collections::HashSet;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use serde_json::Value;

use super::Release;
use super::normalize::hundredths;
use super::values::{count, has, items, members, text};

const METHODS: [&str; 9] =
    ["CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT", "TRACE"];
const FAILOVER_TARGETS: [&str; 6] =
    ["Service", "ServiceSubset", "Namespace", "Datacenters", "Targets", "SamenessGroup"];
const PATHS: [&str; 3] = ["PathExact", "PathPrefix", "PathRegex"];

pub(super) fn validate(entry: &Value, release: Release) -> Result<()> {
    ensure!(entry["Name"] != "", "Name is required");
    meta(entry).map_err(listed)?;
    match text(entry, "Kind") {
        "service-defaults" => {
            ensure!(
                entry["Name"] != "*",
                "service-defaults name must be the name of a service, and not a wildcard"
            );
            upstreams(&entry["UpstreamConfig"]).map_err(listed)
        }
        "proxy-defaults" => {
            ensure!(
                !holds_null(&entry["Config"]),
                "simulator: a null in Config stops a real server"
            );
            Ok(())
        }
        "service-router" => items(entry, "Routes").iter().enumerate().try_for_each(route),
        "service-splitter" => splitter(entry),
        "service-resolver" => resolver(entry),
        "ingress-gateway" => ingress_gateway(entry),
        "terminating-gateway" => terminating_gateway(entry),
        "service-intentions" => intentions::check(entry, release),
        _ => newer::check(entry, release),
    }
}

/// Some errors come as a list. Only the first is simulated.
fn listed(error: Error) -> Error {
    anyhow!("1 error occurred:\n\t* {error}\n\n")
}

fn meta(entry: &Value) -> Result<()> {
    ensure!(members(entry, "Meta").count() <= 64, "Meta exceeds maximum element count 64");
    for (key, value) in members(entry, "Meta") {
        ensure!(key.len() <= 128, "Meta key {key:?} exceeds maximum length 128");
        let length = value.as_str().map_or(0, str::len);
        ensure!(length <= 512, "Meta value for key {key:?} exceeds maximum length 512");
    }
    Ok(())
}

fn holds_null(value: &Value) -> bool {
    let is_or_holds = |inner: &Value| inner.is_null() || holds_null(inner);
    match value {
        Value::Array(list) => list.iter().any(is_or_holds),
        Value::Object(members) => members.values().any(is_or_holds),
        _ => false,
    }
}

fn upstreams(upstreams: &Value) -> Result<()> {
    for upstream in items(upstreams, "Overrides") {
        ensure!(has(upstream, "Name"), "error in upstream override for : Name is required");
    }
    ensure!(!has(&upstreams["Defaults"], "Name"), "error in upstream defaults: Name must be empty");
    Ok(())
}

fn route((index, route): (usize, &Value)) -> Result<()> {
    let (place, http) = (format!("Route[{index}]"), &route["Match"]["HTTP"]);
    http_match(&place, ' ', http)?;
    for (index, parameter) in items(http, "QueryParam").iter().enumerate() {
        ensure!(
            count(parameter, &["Present", "Exact", "Regex"]) == 1,
            "{place} QueryParam[{index}] should only contain one of Present, Exact, or Regex"
        );
    }
    ensure!(
        !has(&route["Destination"], "PrefixRewrite")
            || count(http, &["PathExact", "PathPrefix"]) > 0,
        "{place} cannot make use of PrefixRewrite without configuring either PathExact or PathPrefix"
    );
    Ok(())
}

/// Routes and intention permissions match requests alike, and differ in how they name a field.
fn http_match(place: &str, separator: char, http: &Value) -> Result<()> {
    let within = format!("{place}{separator}");
    for field in ["PathExact", "PathPrefix"] {
        let path = http[field].as_str().unwrap_or("/");
        ensure!(path.starts_with('/'), "{within}{field} doesn't start with '/': {path:?}");
    }
    ensure!(
        count(http, &PATHS) <= 1,
        "{place} should only contain at most one of PathExact, PathPrefix, or PathRegex"
    );
    for (index, header) in items(http, "Header").iter().enumerate() {
        ensure!(header["Name"] != "", "{within}Header[{index}] missing required Name field");
        ensure!(
            count(header, &["Present", "Exact", "Prefix", "Suffix", "Contains", "Regex"]) == 1,
            "{within}Header[{index}] should only contain one of Present, Exact, Prefix, Suffix, or Regex"
        );
    }
    let mut seen = HashSet::new();
    for method in items(http, "Methods").iter().filter_map(Value::as_str) {
        ensure!(METHODS.contains(&method), "{within}Methods contains an invalid method {method:?}");
        ensure!(seen.insert(method), "{within}Methods contains {method:?} more than once");
    }
    Ok(())
}

fn splitter(entry: &Value) -> Result<()> {
    let splits = items(entry, "Splits");
    ensure!(!splits.is_empty(), "no splits configured");
    let mut seen = HashSet::new();
    for split in splits {
        let service = split["Service"].as_str().unwrap_or(text(entry, "Name"));
        let (subset, namespace) = (text(split, "ServiceSubset"), text(split, "Namespace"));
        ensure!(
            seen.insert((service, subset, namespace)),
            "split destination occurs more than once: service={service:?}, subset={subset:?}, namespace={namespace:?}"
        );
    }
    let sum: i64 = splits.iter().map(hundredths).sum();
    ensure!(
        sum == 10_000,
        "the sum of all split weights must be 100, not {:.6}",
        sum as f64 / 100.0
    );
    Ok(())
}

fn resolver(entry: &Value) -> Result<()> {
    let is_subset = |name: &str| has(&entry["Subsets"], name);
    if let Some(default) = entry["DefaultSubset"].as_str() {
        ensure!(is_subset(default), "DefaultSubset {default:?} is not a valid subset");
    }
    if let Some(redirect) = entry["Redirect"].as_object() {
        ensure!(!has(entry, "Failover"), "Redirect and Failover cannot both be set");
        ensure!(!redirect.is_empty(), "Redirect is empty");
        for field in ["ServiceSubset", "Namespace"] {
            let alone = redirect.contains_key(field) && !redirect.contains_key("Service");
            ensure!(!alone, "Redirect.{field} defined without Redirect.Service");
        }
    }
    for (subset, failover) in members(entry, "Failover") {
        ensure!(subset == "*" || is_subset(subset), "Bad Failover[{subset:?}]: not a valid subset");
        ensure!(
            count(failover, &FAILOVER_TARGETS) > 0,
            "Bad Failover[{subset:?}] one of Service, ServiceSubset, Namespace, or Datacenters is required"
        );
    }
    let timeout = text(entry, "ConnectTimeout");
    ensure!(!timeout.starts_with('-'), "Bad ConnectTimeout '{timeout}', must be >= 0");
    load_balancer(&entry["LoadBalancer"])
}

fn load_balancer(balancer: &Value) -> Result<()> {
    let policy = text(balancer, "Policy");
    let takes: &[&str] = match policy {
        "" | "random" | "round_robin" => &[],
        "least_request" => &["LeastRequestConfig"],
        "ring_hash" => &["RingHashConfig", "HashPolicies"],
        "maglev" => &["HashPolicies"],
        _ => bail!("Bad LoadBalancer policy: {policy:?} is not supported"),
    };
    let misplaced = |field| has(balancer, field) && !takes.contains(&field);
    for field in ["RingHashConfig", "LeastRequestConfig"] {
        ensure!(
            !misplaced(field),
            "Bad LoadBalancer configuration. {field} specified for incompatible load balancing policy {policy:?}"
        );
    }
    ensure!(
        !misplaced("HashPolicies"),
        "Bad LoadBalancer configuration: HashPolicies specified for non-hash-based Policy: {policy:?}"
    );
    Ok(())
}

fn ingress_gateway(entry: &Value) -> Result<()> {
    let mut ports = HashSet::new();
    for listener in items(entry, "Listeners") {
        let (port, protocol) = (&listener["Port"], text(listener, "Protocol"));
        ensure!(ports.insert(port), "port {port} declared on two listeners");
        ensure!(
            ["tcp", "http", "http2", "grpc"].contains(&protocol),
            "protocol must be 'tcp', 'http', 'http2', or 'grpc'. '{protocol}' is an unsupported protocol"
        );
        let services = items(listener, "Services");
        ensure!(!services.is_empty(), "No service declared for listener with port {port}");
        ensure!(
            protocol == "http" || services.len() == 1,
            "Multiple services per listener are only supported for protocol = 'http' (listener on port {port})"
        );
    }
    Ok(())
}

fn terminating_gateway(entry: &Value) -> Result<()> {
    let mut seen = HashSet::new();
    for service in items(entry, "Services") {
        let name = service["Name"].as_str().context("Service name cannot be blank.")?;
        ensure!(
            seen.insert(name),
            "Service {name:?} was specified more than once within a namespace"
        );
    }
    Ok(())
}
