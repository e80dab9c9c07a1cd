//! The kinds of text that HCP takes.

use ipnet::Ipv4Net;
use palisade_model::{Codec, Json};

/// HCP takes the names of its enumerations in capitals.
pub const CAPITALS: Codec =
    Codec { encode: |json| json.as_str().map(str::to_uppercase).into(), decode: |json| json };

/// For a flag whose opposite the API holds.
pub const NEGATED: Codec = Codec { encode: negate, decode: negate };

fn negate(json: Json) -> Json {
    (json != true).into()
}

pub fn slug(text: &str) -> Result<String, String> {
    let fits = (3..=36).contains(&text.len())
        && text.trim_matches('-') == text
        && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
    let rule = "must be 3 to 36 letters, digits or hyphens, with no hyphen at either end";
    if fits { Ok(text.to_owned()) } else { Err(rule.into()) }
}

pub fn cidr(text: &str) -> Result<String, String> {
    let network = text.parse::<Ipv4Net>().map(|it| it.to_string());
    network.map_err(|_| "must be an IPv4 range such as 192.0.2.0/24".into())
}

pub fn private_cidr(text: &str) -> Result<String, String> {
    match text.parse::<Ipv4Net>() {
        Ok(it) if it == it.trunc() && it.network().is_private() && it.broadcast().is_private() => {
            Ok(it.to_string())
        }
        _ => Err("must be a private IPv4 range with no host bits, such as 172.25.16.0/20".into()),
    }
}
