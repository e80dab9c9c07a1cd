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

/// The version to install, from the offers that `list` asks for.
pub fn choose(list: &Request, minimum: &str) -> Result<String> {
    let Offers { versions } = list.fetch()?;
    best_offer(&versions, minimum).map(|it| it.version.clone()).with_context(|| {
        let offered: Vec<_> = versions.iter().map(|it| it.version.as_str()).collect();
        format!("HCP offers no fitting version of Consul; it has [{}]", offered.join(", "))
    })
}

/// The newest patch release that meets `minimum`, or the recommended version if that is empty.
fn best_offer<'a>(offers: &'a [Offer], minimum: &str) -> Option<&'a Offer> {
    let Some(least @ [major, minor, _]) = parse(minimum) else {
        return offers.iter().find(|it| it.status == "RECOMMENDED").or(offers.last());
    };
    let patches = least..=[major, minor, u64::MAX];
    let fitting =
        offers.iter().filter(|it| parse(&it.version).is_some_and(|it| patches.contains(&it)));
    fitting.max_by_key(|it| parse(&it.version))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_patch_of_the_minimum_is_chosen() {
        let offers =
            [("v1.17.9", ""), ("v1.17.10", ""), ("v1.18.1", "RECOMMENDED"), ("v1.19.0", "")]
                .map(|(version, status)| Offer { version: version.into(), status: status.into() });
        for (minimum, expected) in
            [("", Some("v1.18.1")), ("1.17", Some("v1.17.10")), ("1.18.2", None)]
        {
            assert_eq!(best_offer(&offers, minimum).map(|it| it.version.as_str()), expected);
        }
    }
}
