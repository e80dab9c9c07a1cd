//! Auth methods and their binding rules.

use std::collections::BTreeMap;

use palisade_consul::acl::{AuthMethod, BindingRule, NamespaceRule, is_secret_setting, names};
use palisade_model::{Json, format};

use super::objects::{declared, name, variables};
use super::reader::{Fields, Reader};
use super::yaml::{Content, Node, Style};
use crate::desired::{Declared, Setting, WantedMethod, WantedRule};

/// Words that Consul writes in capitals, in keys such as `OIDCDiscoveryURL`.
const ACRONYMS: [&str; 11] =
    ["acr", "arn", "ca", "iam", "id", "jwks", "jwt", "oidc", "sts", "uri", "url"];

pub fn method(fields: &mut Fields<'_, '_>) -> Declared<WantedMethod> {
    let method = AuthMethod {
        name: name(fields, "name", names::auth_method),
        r#type: fields.choice("type", &["kubernetes", "jwt", "oidc", "aws-iam"]),
        description: fields.text("description"),
        display_name: fields.text("display_name"),
        max_token_ttl: fields.checked("max_token_ttl", format::duration),
        token_locality: fields.variant("token_locality"),
        namespace_rule: fields.objects("namespace_rules", |fields| NamespaceRule {
            selector: fields.text("selector"),
            bind_namespace: fields.required("bind_namespace"),
        }),
        ..AuthMethod::default()
    };
    let config = fields.get("config").map(|node| config(fields.reader, node)).unwrap_or_default();
    if !fields.is_absent() {
        fields.required("type");
        if fields.get("config").is_none() {
            fields.error("config", "`config` is missing", "Add it.");
        }
    }
    let datacenter = fields.optional("datacenter");
    declared(fields, datacenter, WantedMethod { method, config })
}

pub fn binding_rule(fields: &mut Fields<'_, '_>) -> Declared<WantedRule> {
    let (name, description) = (fields.optional("name"), fields.text("description"));
    let rule = BindingRule {
        auth_method: fields.required("auth_method"),
        description: name
            .as_ref()
            .map_or_else(|| description.clone(), |name| format!("{name}: {description}")),
        selector: fields.text("selector"),
        bind_type: fields.variant("bind_type"),
        bind_name: fields.text("bind_name"),
        bind_vars: variables(fields, "bind_vars"),
        ..BindingRule::default()
    };
    if !fields.is_absent() || rule.description.is_empty() {
        fields.required("bind_type");
        fields.required("bind_name");
    }
    let datacenter = fields.optional("datacenter");
    declared(fields, datacenter, WantedRule { rule, name })
}

fn config(reader: &mut Reader<'_>, node: &Node) -> BTreeMap<String, Setting> {
    let mut config = BTreeMap::new();
    for entry in reader.entries(node, "config").unwrap_or_default() {
        let key = api_key(&entry.key);
        // A claim mapping may have a key called `env` or `file`, so it is never read as a secret's
        // source.
        let is_free_map = key.to_lowercase().ends_with("mappings");
        let setting = match &entry.value.content {
            Content::Map(inner)
                if !is_free_map && inner.iter().any(|it| matches!(&*it.key, "env" | "file")) =>
            {
                let secret = reader.secret(&entry.value, &entry.key);
                Setting {
                    value: secret.as_ref().map(|secret| secret.expose()).into(),
                    is_secret: true,
                }
            }
            _ => Setting {
                value: json(reader, &entry.value, &entry.key),
                is_secret: is_secret_setting(&key),
            },
        };
        if config.insert(key.clone(), setting).is_some() {
            reader.error(entry.line, format!("`{key}` is set twice"), "Keep one spelling.");
        }
    }
    config
}

/// `oidc_client_id` becomes `OIDCClientID`. A key that already has capitals stays as it is.
fn api_key(key: &str) -> String {
    if key.contains(char::is_uppercase) {
        return key.to_owned();
    }
    let capitalise = |word: &str| {
        let stem = word.strip_suffix('s').filter(|stem| ACRONYMS.contains(stem));
        let length = if ACRONYMS.contains(&word) { word.len() } else { stem.map_or(1, str::len) };
        word.split_at_checked(length)
            .map_or_else(|| word.to_owned(), |(head, tail)| head.to_uppercase() + tail)
    };
    key.split('_').map(capitalise).collect()
}

fn json(reader: &mut Reader<'_>, node: &Node, key: &str) -> Json {
    match &node.content {
        Content::Null => Json::Null,
        Content::Scalar(text, Style::Plain | Style::Converted) => match text.parse::<Json>() {
            // Convert only if the value prints as it was written, so that a long id or `1.10` stays
            // text.
            Ok(typed)
                if (typed.is_boolean() || typed.is_number())
                    && typed.to_string().as_str() == &**text =>
            {
                typed
            }
            _ => text.to_string().into(),
        },
        Content::List(items) => items.iter().map(|item| json(reader, item, key)).collect(),
        Content::Map(entries) => {
            entries.iter().map(|it| (it.key.to_string(), json(reader, &it.value, key))).collect()
        }
        _ => reader.text(node, key).into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn snake_case_keys_get_consuls_spelling() {
        for (key, expected) in [
            ("service_account_jwt", "ServiceAccountJWT"),
            ("jwks_ca_cert", "JWKSCACert"),
            ("allowed_redirect_uris", "AllowedRedirectURIs"),
            ("bound_iam_principal_arns", "BoundIAMPrincipalARNs"),
            ("JWTValidationPubKeys", "JWTValidationPubKeys"),
        ] {
            assert_eq!(super::api_key(key), expected);
        }
    }
}
