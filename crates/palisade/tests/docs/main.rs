//! The reference pages are current. `cargo xtask docs` rewrites them.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod commands;
mod guides;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use palisade_plugin::Definition;
use palisade_reference::Provider;
use palisade_testkit::repository;

fn consul_evidence(name: &str) -> &'static str {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if has(&["namespace", "partition", "network_", "license", "_v2_"]) {
        "a stand-in only, never a real server"
    } else if has(&[
        "peering",
        "_intentions",
        "service_intention",
        "entry_service_",
        "intention_check",
    ]) {
        "real Consul 1.16.4, and a stand-in for it in front of real Consul 1.7.3"
    } else if name == "decode_client_config" {
        "real Terraform; it needs no server"
    } else {
        "real Consul 1.7.3 and 1.16.4"
    }
}

fn is_writing() -> bool {
    std::env::var_os("PALISADE_WRITE_DOCS").is_some()
}

fn stored(folder: &Path, prefix: &str, pages: &mut BTreeMap<String, String>) {
    for entry in fs::read_dir(folder).into_iter().flatten().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            stored(&entry.path(), &format!("{name}/"), pages);
        } else if name.ends_with(".md") {
            pages.insert(name, fs::read_to_string(entry.path()).unwrap().replace("\r\n", "\n"));
        }
    }
}

fn check(name: &str, definition: Definition, tested_against: fn(&str) -> &'static str) {
    let examples = &repository().join("examples");
    let pages = Provider { name, definition, examples, tested_against }.pages().unwrap();
    let folder = repository().join("docs/providers").join(name);
    if is_writing() {
        let _ = fs::remove_dir_all(&folder);
        for (path, text) in &pages {
            fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
            fs::write(folder.join(path), text).unwrap();
        }
    }
    let mut found = BTreeMap::new();
    stored(&folder, "", &mut found);
    let stale: Vec<_> =
        pages.keys().chain(found.keys()).filter(|it| pages.get(*it) != found.get(*it)).collect();
    assert!(stale.is_empty(), "run `cargo xtask docs`; these pages are stale: {stale:?}");
}

#[test]
fn consul() {
    check("consul", Definition::of::<palisade_consul::ConsulProvider>(), consul_evidence);
}

#[test]
fn illumio() {
    let evidence = |_: &str| "a simulator only, never a real PCE";
    check("illumio-core", Definition::of::<palisade_illumio::Illumio>(), evidence);
}

#[test]
fn hcp() {
    let evidence = |_: &str| "a simulator only; the service is closed";
    check("hcp", Definition::of::<palisade_hcp::HcpProvider>(), evidence);
}
