//! What Consul changes in an entry before it validates and stores it.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::values::{fill, items_mut, remove, text};

pub(super) fn normalize(entry: &mut Value) {
    match text(entry, "Kind") {
        "service-defaults" => {
            change_text(entry.get_mut("Protocol"), str::to_lowercase);
            for item in items_mut(entry, "/UpstreamConfig/Overrides") {
                upstream(item);
            }
            if let Some(item) = entry.pointer_mut("/UpstreamConfig/Defaults") {
                upstream(item);
            }
        }
        "proxy-defaults" => entry["Name"] = json!("global"),
        "service-router" => {
            items_mut(entry, "/Routes").for_each(|route| methods(route, "/Match/HTTP/Methods"))
        }
        "service-splitter" => items_mut(entry, "/Splits").for_each(|split| {
            let hundredths = hundredths(split);
            split["Weight"] = match hundredths % 100 {
                0 => json!(hundredths / 100),
                _ => json!(hundredths as f64 / 100.0),
            };
        }),
        "ingress-gateway" => items_mut(entry, "/Listeners").for_each(|listener| {
            change_text(listener.get_mut("Protocol"), |protocol| match protocol {
                "" => "tcp".into(),
                other => other.to_lowercase(),
            });
        }),
        "service-intentions" => {
            for source in items_mut(entry, "/Sources") {
                remove(source, &["LegacyID", "LegacyCreateTime", "LegacyUpdateTime"]);
            }
            rank_sources(entry);
        }
        "jwt-provider" => fill(entry, "ClockSkewSeconds", 30),
        "api-gateway" => {
            for listener in items_mut(entry, "/Listeners") {
                change_text(listener.get_mut("Protocol"), str::to_lowercase);
                for certificate in items_mut(listener, "/TLS/Certificates") {
                    fill(certificate, "Kind", "inline-certificate");
                }
            }
        }
        "http-route" | "tcp-route" => route(entry),
        _ => {}
    }
}

/// The part of [`normalize`] that writes by intention id get too.
pub(super) fn rank_sources(entry: &mut Value) {
    let destination = exactness(entry);
    for source in items_mut(entry, "/Sources") {
        source["Precedence"] = json!(3 * destination + exactness(source) + 1);
        if text(source, "Type").is_empty() {
            source["Type"] = json!("consul");
        }
        for rule in items_mut(source, "/Permissions") {
            methods(rule, "/HTTP/Methods");
        }
    }
    if let Some(sources) = entry["Sources"].as_array_mut() {
        sources.sort_by_key(|source| Reverse(source["Precedence"].as_i64()));
    }
}

fn exactness(end: &Value) -> u8 {
    match (text(end, "Namespace"), text(end, "Name")) {
        ("*", _) => 0,
        (_, "*") => 1,
        _ => 2,
    }
}

fn route(entry: &mut Value) {
    for parent in items_mut(entry, "/Parents") {
        fill(parent, "Kind", "api-gateway");
    }
    for rule in items_mut(entry, "/Rules") {
        for request in items_mut(rule, "/Matches") {
            change_text(request.get_mut("Method"), str::to_uppercase);
            if request["Path"]["Match"] == "" {
                request["Path"] = json!({"Match": "prefix", "Value": "/"});
            }
        }
        for service in items_mut(rule, "/Services") {
            fill(service, "Weight", 1);
        }
    }
}

pub(super) fn hundredths(split: &Value) -> i64 {
    (split["Weight"].as_f64().unwrap_or_default() * 100.0).round() as i64
}

fn upstream(upstream: &mut Value) {
    change_text(upstream.get_mut("Protocol"), str::to_lowercase);
    if upstream["ConnectTimeoutMs"].as_i64() < Some(0) {
        remove(upstream, &["ConnectTimeoutMs"]);
    }
}

fn methods(owner: &mut Value, pointer: &str) {
    for method in items_mut(owner, pointer) {
        change_text(Some(method), str::to_uppercase);
    }
}

fn change_text(value: Option<&mut Value>, change: impl Fn(&str) -> String) {
    if let Some(Value::String(text)) = value {
        *text = change(text);
    }
}
