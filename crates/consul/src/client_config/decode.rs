//! The function that reads an agent's configuration.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_model::{Json, Model, Problem, api, field, format};
use palisade_plugin::Function;

/// Reads a Consul agent's configuration. The result has a fixed type, so an expression over it is
/// checked even while the text is unknown.
///
/// As Consul does, it takes keys in any case, and a block or a value in a list of one.
/// Other keys are ignored. A setting that is absent is null, or an empty list. A function cannot mark
/// its result, so wrap the key in `sensitive()` unless the text is sensitive already.
#[derive(Model)]
pub(super) struct Decode {
    /// The configuration as JSON, or as base64 of JSON.
    text: String,
}

#[derive(Debug, PartialEq, Model)]
pub(super) struct Settings {
    /// The key that encrypts gossip between agents, in Base64, from `encrypt`.
    #[field(computed)]
    gossip_encryption_key: Option<String>,
    /// The datacenter that an agent with this configuration belongs to.
    #[field(computed)]
    datacenter: Option<String>,
    /// The datacenter that holds the ACLs.
    #[field(computed)]
    primary_datacenter: Option<String>,
    /// The addresses that the agent tries until it has joined the cluster.
    #[field(computed)]
    retry_join: Vec<String>,
    /// The path of the CA's certificate.
    #[field(computed)]
    ca_file: Option<String>,
    /// Whether the agent enforces ACLs, from `acl.enabled`.
    #[field(computed)]
    acl_enabled: Option<bool>,
    /// Whether a request that no ACL rule covers is allowed or denied, from `acl.default_policy`.
    #[field(computed)]
    acl_default_policy: Option<String>,
    /// Whether the agent gets its TLS certificate from the servers, from `auto_encrypt.tls`.
    #[field(computed)]
    auto_encrypt: Option<bool>,
}

impl Function for Decode {
    type Output = Settings;
    const NAME: &str = "decode_client_config";

    fn call(self) -> Result<Settings> {
        let settings = parse(&self.text).and_then(|config| read(&config));
        Ok(settings.map_err(|fault| {
            Problem::error(field!(self.text), format!("the configuration {fault}"))
        })?)
    }
}

fn parse(text: &str) -> Result<Json, String> {
    let text = text.trim_start_matches('\u{feff}').trim();
    let config = if text.starts_with('{') {
        format::parse_json(text)?
    } else {
        let unwrapped: String = text.split_whitespace().collect();
        let bytes = BASE64_STANDARD.decode(unwrapped).ok().filter(|it| !it.is_empty());
        let decoded = bytes.and_then(|it| String::from_utf8(it).ok());
        format::parse_json(
            &decoded.ok_or("is neither a JSON object nor base64 of one; HCL is not read")?,
        )?
    };
    if config.is_object() { Ok(config) } else { Err("is not a JSON object".into()) }
}

fn read(config: &Json) -> Result<Settings, String> {
    let text = |path| setting(config, path, "a string", |it| Some(it.as_str()?.to_owned()));
    let flag = |path| setting(config, path, "true or false", Json::as_bool);
    let addresses = |json: &Json| match json {
        Json::String(only) => Some(vec![only.clone()]),
        _ => serde_json::from_value(json.clone()).ok(),
    };
    Ok(Settings {
        gossip_encryption_key: text("encrypt")?,
        datacenter: text("datacenter")?,
        primary_datacenter: text("primary_datacenter")?,
        retry_join: setting(config, "retry_join", "a list of strings", addresses)?
            .unwrap_or_default(),
        ca_file: text("tls.internal_rpc.ca_file")?
            .or(text("tls.defaults.ca_file")?)
            .or(text("ca_file")?),
        acl_enabled: flag("acl.enabled")?,
        acl_default_policy: text("acl.default_policy")?,
        auto_encrypt: flag("auto_encrypt.tls")?,
    })
}

fn setting<T>(
    config: &Json,
    path: &str,
    expected: &str,
    convert: impl Fn(&Json) -> Option<T>,
) -> Result<Option<T>, String> {
    let mut found = config;
    for key in path.split('.') {
        let block = unlisted(found);
        if !block.is_object() && !block.is_null() {
            return Err(format!("has something other than one block around `{path}`"));
        }
        found = api::member(block, key).unwrap_or(&Json::Null);
    }
    if found.is_null() {
        return Ok(None);
    }
    let value = convert(unlisted(found));
    value.map(Some).ok_or_else(|| format!("has a `{path}` that is not {expected}"))
}

/// Unwraps a list of one, because tools that turn HCL into JSON put every block in a list.
fn unlisted(value: &Json) -> &Json {
    match value.as_array().map(Vec::as_slice) {
        Some([only]) => only,
        _ => value,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(text: &str) -> Result<Settings> {
        Decode { text: text.into() }.call()
    }

    #[test]
    fn saved_and_encoded_forms_read_alike() {
        let plain = "{\n\"encrypt\": \"a2V5\", \"retry_join\": [\"a\", \"b\"], \"other\": 1}\n";
        let expected = decode(plain).unwrap();
        assert_eq!(expected.gossip_encryption_key.as_deref(), Some("a2V5"));
        let saved = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
        let encoded = BASE64_STANDARD.encode(&saved);
        let (head, tail) = encoded.split_at(20);
        for form in [&saved, &encoded, &format!("{head}\r\n{tail}\n")] {
            assert_eq!(decode(form).unwrap(), expected);
        }
    }

    #[test]
    fn blocks_as_lists_and_capitalised_keys_read_alike() {
        let plain = r#"{"acl": {"enabled": true}, "tls": {"defaults": {"ca_file": "ca"}}, "retry_join": ["a"]}"#;
        let expected = decode(plain).unwrap();
        assert_eq!((expected.acl_enabled, expected.ca_file.as_deref()), (Some(true), Some("ca")));
        for form in [
            r#"{"acl": [{"enabled": true}], "tls": [{"defaults": [{"ca_file": ["ca"]}]}], "retry_join": "a"}"#,
            r#"{"ACL": {"Enabled": true}, "TLS": [{"Defaults": {"CA_File": "ca"}}], "Retry_Join": ["a"]}"#,
        ] {
            assert_eq!(decode(form).unwrap(), expected);
        }
    }

    #[test]
    fn errors_name_the_cause_and_never_the_text() {
        for (text, cause) in [
            (r#"{"encrypt": "hush""#, "not valid JSON"),
            (r#"encrypt = "hush""#, "HCL is not read"),
            (r#"{"encrypt": ["hush", "hush"]}"#, "`encrypt` that is not a string"),
            (r#"{"acl": [{"enabled": true}, {"a": "hush"}]}"#, "one block around `acl.enabled`"),
            (&BASE64_STANDARD.encode(r#""hush""#), "not a JSON object"),
            ("", "neither"),
        ] {
            let error = decode(text).unwrap_err().to_string();
            assert!(error.contains(cause) && !error.contains("hush"), "{error}");
        }
    }
}
