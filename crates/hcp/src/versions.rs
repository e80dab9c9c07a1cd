//! Choosing among the versions of Consul that HCP offers.

use anyhow::{Context, Result};
use palisade_http::Request;
use serde::Deserialize;

#[derive(Deserialize)]
struct Offers {
    #[serde(default)]
    versions: Vec<Offer>,
}

#[derive(Deserialize)]
struct Offer {
    version: String,
    #[serde(default)]
    status: String,
}

/// The newest patch release that meets `minimum`, or the recommended version if that is empty.
pub fn choose(list: &Request, minimum: &str) -> Result<String> {
    let Offers { versions } = list.fetch()?;
    let chosen = match parse(minimum) {
        None => versions.iter().find(|it| it.status == "RECOMMENDED").or(versions.last()),
        Some(least @ [major, minor, _]) => (versions.iter())
            .filter(|it| {
                parse(&it.version)
                    .is_some_and(|it| (least..=[major, minor, u64::MAX]).contains(&it))
            })
            .max_by_key(|it| parse(&it.version)),
    };
    chosen.map(|it| it.version.clone()).with_context(|| {
        let offered: Vec<_> = versions.iter().map(|it| it.version.as_str()).collect();
        format!("HCP offers no fitting version of Consul; it has [{}]", offered.join(", "))
    })
}

pub fn meets(running: &str, minimum: &str) -> bool {
    parse(running) >= parse(minimum)
}

pub fn format(text: &str) -> Result<String, String> {
    let [major, minor, patch] = parse(text).ok_or("must be a version such as 1.18.2")?;
    Ok(format!("v{major}.{minor}.{patch}"))
}

fn parse(text: &str) -> Option<[u64; 3]> {
    let release = text.trim_start_matches('v').split(['-', '+']).next()?;
    let numbers: Option<Vec<u64>> = release.split('.').map(|it| it.parse().ok()).collect();
    match *numbers?.as_slice() {
        [major, minor] => Some([major, minor, 0]),
        [major, minor, patch] => Some([major, minor, patch]),
        _ => None,
    }
}
