//! Faults of sources that Consul would refuse.

use std::collections::HashSet;

use palisade_model::{Json, text_of};

use super::placeholder::is_placeholder;
use super::{SourceId, Tenancy};

const MAX_DESCRIPTION_BYTES: usize = 512;
/// The only HTTP methods that Consul accepts in a permission.
pub const METHODS: [&str; 9] =
    ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"];

/// `sources` must have Consul's own key spelling and no zero values.
pub fn source_faults(destination: &str, tenancy: &Tenancy, sources: &[Json]) -> Vec<String> {
    let (mut seen, mut faults) = (HashSet::new(), Vec::from_iter(name_fault(destination)));
    for source in sources {
        let id = SourceId::of(source, tenancy);
        faults.extend(source_name_fault(&id.name));
        let fault = if id.name.is_empty() {
            Some("It needs a name.".into())
        } else if !seen.insert(id.clone()) {
            Some("It is given twice; merge the two.".into())
        } else {
            grant_fault(destination, source)
        };
        faults.extend(
            fault.map(|fault| format!("The source {:?} is not valid. {fault}", id.to_string())),
        );
    }
    faults
}

pub fn source_name_fault(name: &str) -> Option<String> {
    if is_placeholder(name) {
        return Some(format!(
            "{name:?} is no service. Palisade writes it into an entry without callers."
        ));
    }
    name_fault(name)
}

pub fn name_fault(name: &str) -> Option<String> {
    (name != "*" && name.contains('*'))
        .then(|| format!("{name:?} is not a valid name. The wildcard `*` must stand alone."))
}

pub fn grant_fault(destination: &str, grant: &Json) -> Option<String> {
    let description = text_of(grant, "Description");
    if description.len() > MAX_DESCRIPTION_BYTES {
        return Some(format!("The description is longer than {MAX_DESCRIPTION_BYTES} bytes."));
    }
    match (grant.get("Action"), grant.get("Permissions").and_then(Json::as_array)) {
        (Some(_), Some(_)) => Some("Give an action or permissions, not both.".into()),
        (None, None) => Some(r#"Give an action, "allow" or "deny", or permissions."#.into()),
        (None, Some(_)) if destination == "*" => {
            Some("Permissions need a named destination, not `*`.".into())
        }
        (None, Some(permissions)) => permissions.iter().find_map(permission_fault),
        (Some(_), None) => action_fault(grant),
    }
}

fn action_fault(rule: &Json) -> Option<String> {
    let is_valid = rule.get("Action").is_some_and(|action| action == "allow" || action == "deny");
    (!is_valid).then(|| r#"An action is "allow" or "deny", in lower case."#.into())
}

fn permission_fault(permission: &Json) -> Option<String> {
    let Some(http) = permission.get("HTTP") else {
        return Some(r#"A permission needs an HTTP condition; the prefix "/" matches all."#.into());
    };
    let mut paths =
        ["PathExact", "PathPrefix"].into_iter().filter_map(|key| http.get(key)?.as_str());
    if let Some(path) = paths.find(|path| !path.starts_with('/')) {
        return Some(format!("The path {path:?} must start with a slash."));
    }
    let mut methods = http.get("Methods").and_then(Json::as_array).into_iter().flatten();
    let is_known = |method: &str| METHODS.iter().any(|known| method.eq_ignore_ascii_case(known));
    match methods.find(|method| !method.as_str().is_some_and(is_known)) {
        Some(method) => Some(format!("{method} is not one of the methods {}.", METHODS.join(", "))),
        None => action_fault(permission),
    }
}
