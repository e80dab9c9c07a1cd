//! What Consul refuses in a service-intentions entry.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Release, count, has, http_match, items, text};

pub(super) fn check(entry: &Value, release: Release) -> Result<()> {
    wildcard("", entry)?;
    ensure!(!items(entry, "Sources").is_empty(), "At least one source is required");
    let mut seen = HashSet::new();
    for (index, source) in items(entry, "Sources").iter().enumerate() {
        let (place, name) = (format!("Sources[{index}]"), text(source, "Name"));
        ensure!(!name.is_empty(), "{place}.Name is required");
        wildcard(&format!("{place}."), source)?;
        ensure!(source["Peer"] != "*", "{place}.Peer: cannot use wildcard '*' in peer");
        ensure!(
            source["Partition"] != "*",
            "{place}.Partition: cannot use wildcard '*' in partition"
        );
        ensure!(
            release == Release::Enterprise || !has(source, "SamenessGroup"),
            "{place}.SamenessGroup: Sameness groups are a Consul Enterprise feature. "
        );
        ensure!(
            count(source, &["Peer", "Partition", "SamenessGroup"]) <= 1,
            "{place}: only one of Peer, Partition and SamenessGroup can be set"
        );
        ensure!(
            text(source, "Description").len() <= 512,
            "{place}.Description exceeds maximum length 512"
        );
        ensure!(
            has(source, "LegacyID") || !has(source, "LegacyMeta"),
            "{place}.LegacyMeta must be omitted"
        );
        if has(source, "Permissions") {
            ensure!(
                !has(source, "Action"),
                "{place}.Action must be omitted if Permissions are specified"
            );
            ensure!(
                entry["Name"] != "*",
                "{place}.Permissions cannot be specified on intentions with wildcarded destinations"
            );
        } else {
            action(&place, source)?;
        }
        ensure!(source["Type"] == "consul", "{place}.Type must be set to 'consul'");
        for (index, permission) in items(source, "Permissions").iter().enumerate() {
            let place = format!("{place}.Permissions[{index}]");
            action(&place, permission)?;
            let http = permission["HTTP"]
                .as_object()
                .with_context(|| format!("{place}.HTTP is required"))?;
            ensure!(!http.is_empty(), "{place}.HTTP should not be empty");
            http_match(&format!("{place}.HTTP"), '.', &permission["HTTP"])?;
        }
        let caller = ["Peer", "SamenessGroup", "Partition", "Namespace", "Name"];
        let peer = source["Peer"].as_str().map(|peer| format!("peer({peer:?}) "));
        ensure!(
            seen.insert(caller.map(|field| text(source, field))),
            "{place} defines {}{name:?} more than once",
            peer.unwrap_or_default()
        );
    }
    Ok(())
}

fn wildcard(place: &str, end: &Value) -> Result<()> {
    let name = text(end, "Name");
    ensure!(
        end["Namespace"] != "*" || name == "*",
        "{place}Name: exact value cannot follow wildcard namespace"
    );
    ensure!(
        name == "*" || !name.contains('*'),
        "{place}Name: wildcard character '*' cannot be used with partial values"
    );
    Ok(())
}

fn action(place: &str, owner: &Value) -> Result<()> {
    ensure!(
        matches!(text(owner, "Action"), "allow" | "deny"),
        "{place}.Action must be set to 'allow' or 'deny'"
    );
    Ok(())
}
