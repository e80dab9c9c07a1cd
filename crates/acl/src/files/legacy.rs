//! The `consul_acl:` list. Each item becomes a token and a policy that holds all its rules.

use palisade_consul::acl::{Policy, Token, names};

use super::objects::{declared, rotation};
use super::reader::Fields;
use super::rules::{self, Dialect};
use crate::desired::{Desired, WantedToken};

pub fn item(fields: &mut Fields<'_, '_>, desired: &mut Desired) {
    let (description, secret) = (fields.text("name"), fields.token_secret("token"));
    if fields.get("name").is_none() && fields.get("token").is_none() {
        fields.error("name", "nothing identifies this token", "Give it a `name` or a `token`.");
    }
    let is_management = fields.choice("token_type", &["client", "management"]) == "management";
    let rules = fields
        .get("rules")
        .map(|node| rules::read(fields.reader, node, Dialect::Legacy))
        .unwrap_or_default();
    let mut token = Token { description, ..Token::default() };
    if is_management {
        token.policies.insert(names::GLOBAL_MANAGEMENT.into());
    } else {
        let name = desired
            .legacy_names
            .next(&token.description, secret.as_ref().map_or("", |it| it.expose()));
        token.policies.insert(name.clone());
        desired.policies.push(declared(fields, None, Policy { name, rules, ..Policy::default() }));
    }
    let wanted = WantedToken { token, secret, ..rotation(fields) };
    if wanted.replaces.is_some() && fields.get("token").is_none() {
        fields.error(
            "replaces",
            "a token with `replaces` is not matched by its name",
            "Give it a `token`.",
        );
    }
    desired.tokens.push(declared(fields, None, wanted));

    let connection = &mut desired.legacy_connection;
    for (key, slot) in [
        ("host", &mut connection.host),
        ("port", &mut connection.port),
        ("scheme", &mut connection.scheme),
    ] {
        let value = fields.word(key);
        agree(fields, key, slot, value);
    }
    let validate_certs = fields.flag("validate_certs");
    agree(fields, "validate_certs", &mut connection.validate_certs, validate_certs);
    connection.token = connection.token.take().or(fields.token_secret("mgmt_token"));
}

/// Keeps a connection setting in `slot`, and reports an item that gives it another value.
fn agree<T: PartialEq>(
    fields: &mut Fields<'_, '_>,
    key: &str,
    slot: &mut Option<T>,
    value: Option<T>,
) {
    if slot.is_none() {
        *slot = value;
    } else if value.is_some() && value != *slot {
        let fix = "One run talks to one cluster: use one value, or split the list.";
        fields.error(key, format!("`{key}` differs from that of an earlier item"), fix);
    }
}

/// Makes policy names from the free text that names legacy tokens.
#[derive(Default)]
pub struct PolicyNames(std::collections::HashMap<String, usize>);

impl PolicyNames {
    /// The policy name for the next token. A suffix keeps `Foo access` apart from `foo/access`, and
    /// from a second `Foo access`. It also depends on the secret or accessor; otherwise tokens of
    /// the same name in separate runs would share one policy.
    pub fn next(&mut self, token_name: &str, identity: &str) -> String {
        let key = format!("{token_name} {identity}");
        let uses = self.0.entry(key.clone()).or_default();
        *uses += 1;
        let (suffix, ..) = names::derived_id(&format!("{uses} {key}")).as_fields();
        let words =
            token_name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem: String = words.flat_map(|word| word.chars().chain(['-'])).take(100).collect();
        format!("legacy-{}{suffix:08x}", stem.to_lowercase())
    }
}
