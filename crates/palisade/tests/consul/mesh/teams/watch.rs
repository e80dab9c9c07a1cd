//! Looks at the intentions, straight at the server, and notes each deny that goes missing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use palisade_testkit::Request;
use palisade_testkit::consul::MANAGEMENT_TOKEN;
use palisade_testkit::relay::Backend;

use super::estate::Grant;

pub struct Watch {
    server: Backend,
    /// By source and destination, whether each deny that is wanted has been seen yet.
    denies: Mutex<BTreeMap<(String, String), bool>>,
    gaps: Mutex<Vec<String>>,
}

impl Watch {
    pub fn new(url: &str) -> Self {
        Self { server: Backend::new(url), denies: Mutex::default(), gaps: Mutex::default() }
    }

    /// From now on, a team's configuration has these grants.
    pub fn expect(&self, source_prefix: &str, grants: &BTreeSet<Grant>) {
        let (wanted, mut denies) = (denied(grants), self.denies.lock().unwrap());
        denies.retain(|path, _| !path.0.starts_with(source_prefix) || wanted.contains(path));
        for path in wanted {
            denies.entry(path).or_insert(false);
        }
    }

    pub fn look(&self) {
        let mut denies = self.denies.lock().unwrap();
        let held = denied(&self.grants_of(""));
        for (path, was_seen) in denies.iter_mut() {
            if *was_seen && !held.contains(path) {
                self.gaps.lock().unwrap().push(format!("{path:?}"));
            }
            *was_seen = held.contains(path);
        }
    }

    pub fn gaps(&self) -> Vec<String> {
        self.gaps.lock().unwrap().clone()
    }

    pub fn grants_of(&self, source_prefix: &str) -> BTreeSet<Grant> {
        let list = Request::new("GET", "/v1/connect/intentions");
        let all =
            self.server.send(&list.with_header("X-Consul-Token", MANAGEMENT_TOKEN)).body_json();
        let grants = all.as_array().unwrap().iter().map(|it| {
            let text = |key: &str| it[key].as_str().unwrap_or_default().to_owned();
            Grant {
                source: text("SourceName"),
                destination: text("DestinationName"),
                action: text("Action"),
                description: text("Description"),
            }
        });
        grants.filter(|grant| grant.source.starts_with(source_prefix)).collect()
    }
}

fn denied(grants: &BTreeSet<Grant>) -> BTreeSet<(String, String)> {
    let denies = grants.iter().filter(|grant| grant.action == "deny");
    denies.map(|grant| (grant.source.clone(), grant.destination.clone())).collect()
}
