//! Finds the secrets that an export must not write. Each public function is a field's
//! `may_hold_secret`: it replaces the secrets in a value with a marker, and returns whether it
//! found any.

use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_model::export::LEFT_OUT;
use palisade_model::{Value, format};
use url::Url;

/// Words in the name of a header, parameter or setting that holds a credential.
const CREDENTIALS: &[&str] =
    &["authorization", "cookie", "credential", "passw", "secret", "session", "signature", "token"];
/// Headers that describe the request and never identify the caller, so their values are not secret.
const PUBLIC_HEADERS: &[&str] = &[
    ":authority",
    ":method",
    ":path",
    ":scheme",
    "accept",
    "accept-encoding",
    "accept-language",
    "access-control-allow-origin",
    "cache-control",
    "content-security-policy",
    "content-type",
    "host",
    "origin",
    "strict-transport-security",
    "user-agent",
    "x-content-type-options",
    "x-forwarded-host",
    "x-forwarded-proto",
    "x-frame-options",
];
/// The keys that hold a header's value in a match condition or a health check.
const VALUE_KEYS: &[&str] = &["contains", "exact", "prefix", "regex", "suffix", "value"];
const LONGEST_PLAIN_WORD: usize = 8;

/// For headers or query parameters: blocks that each have a `name`, or values by name.
pub fn in_headers(headers: &mut Value) -> bool {
    let mut is_hidden = false;
    match headers {
        Value::Map(values) => {
            for (name, value) in values {
                is_hidden |= in_header_value(name, value);
            }
        }
        Value::List(blocks) => {
            for block in blocks {
                let Value::Map(members) = block else { continue };
                let name = members.iter().find(|(key, _)| key.eq_ignore_ascii_case("name"));
                let name = name.and_then(|(_, it)| it.as_str()).unwrap_or_default().to_owned();
                for (key, value) in members {
                    if VALUE_KEYS.contains(&key.to_lowercase().as_str()) {
                        is_hidden |= in_header_value(&name, value);
                    }
                }
            }
        }
        _ => {}
    }
    is_hidden
}

/// For a config entry as JSON text.
pub fn in_entry(text: &mut Value) -> bool {
    let Some(Ok(entry)) = text.as_str().map(format::parse_json) else { return false };
    let mut entry = Value::from(entry);
    let is_hidden = in_settings(&mut entry);
    if is_hidden {
        *text = entry.to_json().to_string().into();
    }
    is_hidden
}

/// For settings of any shape, which are judged by their keys and by what their text looks like.
pub fn in_settings(value: &mut Value) -> bool {
    let mut is_hidden = false;
    match value {
        Value::String(text) if is_secret_text(text) => return hide(value),
        // JSON inside a string, such as an Envoy listener.
        Value::String(text) if text.trim_start().starts_with('{') => return in_entry(value),
        Value::List(items) => {
            for item in items {
                is_hidden |= in_settings(item);
            }
        }
        Value::Map(members) => {
            let is_name_and_value = members.contains_key("Key") || members.contains_key("key");
            for (key, member) in members {
                is_hidden |= in_setting(&key.to_lowercase().replace(['_', '-'], ""), member);
                if is_name_and_value && key.eq_ignore_ascii_case("value") {
                    is_hidden |= in_header_value("", member);
                }
            }
        }
        _ => {}
    }
    is_hidden
}

fn in_setting(key: &str, value: &mut Value) -> bool {
    match (key, &*value) {
        ("header" | "headers" | "query" | "queryparam", Value::List(_))
        | ("add" | "set", Value::Map(_)) => in_headers(value) | in_settings(value),
        ("jwks", Value::String(keys)) => has_private_keys(keys) && hide(value),
        (_, Value::String(text)) if !text.is_empty() && names_credential(key) => hide(value),
        _ => in_settings(value),
    }
}

/// Any header can carry a credential, so a value is kept only if it clearly is not one: a short
/// lower-case word, or at most three characters.
fn in_header_value(name: &str, value: &mut Value) -> bool {
    let name = name.to_lowercase();
    match value {
        Value::List(items) => {
            let mut is_hidden = false;
            for item in items {
                is_hidden |= in_header_value(&name, item);
            }
            is_hidden
        }
        Value::String(text) if !text.is_empty() && !PUBLIC_HEADERS.contains(&name.as_str()) => {
            let is_word =
                text.len() <= LONGEST_PLAIN_WORD && text.chars().all(|it| it.is_ascii_lowercase());
            let is_plain = is_word || text.len() <= "100".len();
            let is_for_credential =
                names_credential(&name) || name.contains("key") || name.contains("auth");
            (is_for_credential || !is_plain) && hide(value)
        }
        _ => false,
    }
}

fn names_credential(name: &str) -> bool {
    let name = name.to_lowercase().replace(['_', '-'], "");
    name.contains("apikey") || CREDENTIALS.iter().any(|word| name.contains(word))
}

fn is_secret_text(text: &str) -> bool {
    let has_credentials = |url: Url| {
        url.password().is_some()
            || url.query_pairs().any(|(name, _)| names_credential(&name) || name == "key")
    };
    text.contains("PRIVATE KEY-----") || Url::parse(text).is_ok_and(has_credentials)
}

/// Whether a JWKS, which is JSON in base64, has a shared key (member `k`) or a private key (member
/// `d`). One that cannot be read counts as secret.
fn has_private_keys(encoded: &str) -> bool {
    let keys = BASE64_STANDARD.decode(encoded).ok().and_then(|it| serde_json::from_slice(&it).ok());
    keys.is_none_or(|keys: serde_json::Value| {
        Value::from(keys).has_text(&|it| matches!(it, "k" | "d"))
    })
}

fn hide(value: &mut Value) -> bool {
    *value = LEFT_OUT.into();
    true
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn exported(entry: &Json) -> String {
        let mut text = Value::from(entry.to_string());
        let is_hidden = in_entry(&mut text);
        let text = text.as_str().unwrap().to_owned();
        assert_eq!(is_hidden, text.contains(LEFT_OUT));
        text
    }

    #[test]
    fn a_secret_is_hidden_wherever_an_entry_holds_it() {
        let secret = "plum-4471";
        let listener =
            json!({"tls": {"inline_string": format!("-----BEGIN EC PRIVATE KEY-----{secret}")}});
        let entries = [
            json!({"Sources": [{"Permissions": [{"HTTP": {"Header": [{"Name": "X-Tenant", "Exact": secret}]}}]}]}),
            json!({"Routes": [{"Destination": {"RequestHeaders": {"Set": {"X-Tenant": secret}}}}]}),
            json!({"Rules": [{"Filters": {"Headers": [{"Add": {"Authorization": secret}}]}}]}),
            json!({"Rules": [{"Matches": [{"Query": [{"Name": "t", "Match": "exact", "Value": secret}]}]}]}),
            json!({"Config": {"envoy_listener_json": listener.to_string(), "client_secret": secret}}),
            json!({"Arguments": {"InitialMetadata": [{"Key": "x-tenant", "Value": secret}]}}),
            json!({"Remote": {"URI": format!("https://ci:{secret}@example.com/keys")}}),
        ];
        for entry in entries {
            assert!(!exported(&entry).contains(secret), "{entry}");
        }
        // {"keys":[{"k":"a"}]}
        assert!(exported(&json!({"JWKS": "eyJrZXlzIjpbeyJrIjoiYSJ9XX0="})).contains(LEFT_OUT));
    }

    #[test]
    fn what_is_plainly_no_secret_is_kept() {
        let entry = json!({
            "Header": [{"Name": "x-canary", "Exact": "true"}, {"Name": "Authorization", "Present": true}],
            "Set": {"Host": "shop.example.com", "x-version": "v2"},
            "PrivateKey": "/etc/tls/key.pem",
            "JWKS": "e30=",
        });
        assert_eq!(exported(&entry), entry.to_string());
    }
}
