//! What Consul accepts as a name or an id, and those that it reserves.

use palisade_model::{Json, text_of};
use ring::digest::{SHA256, digest};
use uuid::{Builder, Uuid};

pub const GLOBAL_MANAGEMENT: &str = "global-management";
pub const ANONYMOUS_TOKEN: &str = "00000000-0000-0000-0000-000000000002";
/// What a token's secret reads as without `acl = "write"`.
pub const HIDDEN_SECRET: &str = "<hidden>";
/// The name prefix of the roles that serve as Palisade's locks.
pub const LOCK_PREFIX: &str = "palisade-lock-";
/// The policy that Consul Enterprise gives each namespace, under a random id.
pub const NAMESPACE_MANAGEMENT: &str = "namespace-management";
const RESERVED_IDS: &str = "00000000-0000-0000-0000-0000000000";

/// Whether this is the name or id of a built-in policy.
pub fn is_builtin_policy(link: &str) -> bool {
    link.eq_ignore_ascii_case(GLOBAL_MANAGEMENT)
        || link == "builtin/global-read-only"
        || link.starts_with(RESERVED_IDS)
}

/// Whether this listed object is built in or is one of Palisade's locks. Users do not manage those.
pub fn is_reserved(object: &Json) -> bool {
    let name = text_of(object, "Name");
    let is_enterprise = !text_of(object, "Namespace").is_empty();
    is_builtin_policy(text_of(object, "ID"))
        || name.starts_with(LOCK_PREFIX)
        || (is_enterprise && name == NAMESPACE_MANAGEMENT && object.get("Policies").is_none())
}

pub fn is_uuid(text: &str) -> bool {
    text.len() == uuid::fmt::Hyphenated::LENGTH && Uuid::try_parse(text).is_ok()
}

/// The format of a UUID.
pub fn uuid(text: &str) -> Result<String, String> {
    if is_uuid(text) { Ok(text.to_lowercase()) } else { Err("must be a UUID".into()) }
}

/// The format of a policy's name. Newer servers take one slash in it.
pub fn policy(text: &str) -> Result<String, String> {
    let without_slash =
        if text.starts_with('/') { text.to_owned() } else { text.replacen('/', "-", 1) };
    word(&without_slash, 128)?;
    Ok(text.into())
}

/// The format of an auth method's name.
pub fn auth_method(text: &str) -> Result<String, String> {
    word(text, 128)
}

/// The format of a role's name.
pub fn role(text: &str) -> Result<String, String> {
    word(text, 256)
}

/// The format of the name in a service or node identity.
pub fn identity(text: &str) -> Result<String, String> {
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let fits =
        text.starts_with(is_edge) && text.ends_with(is_edge) && !text.contains(char::is_uppercase);
    let demand =
        "must be lower-case letters, digits, `-` and `_`, with a letter or digit at each end";
    match word(text, 256) {
        Ok(name) if fits => Ok(name),
        _ => Err(demand.into()),
    }
}

fn word(text: &str, longest: usize) -> Result<String, String> {
    let fits = text.len() <= longest
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if !fits {
        return Err(format!("must be at most {longest} letters, digits, `-` and `_`"));
    }
    Ok(text.into())
}

/// A UUID derived from `text`. The same text always gives the same id, and the id does not reveal
/// the text.
pub fn derived_id(text: &str) -> Uuid {
    let hash = digest(&SHA256, format!("palisade {text}").as_bytes());
    Builder::from_custom_bytes(hash.as_ref().first_chunk().copied().unwrap_or_default()).into_uuid()
}
