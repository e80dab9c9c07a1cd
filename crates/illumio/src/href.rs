//! Hrefs, the PCE's ids. They stay text, since their numbers outgrow a double.

/// The same object in another policy version. An href outside the policy is unchanged.
pub fn in_version(href: &str, version: &str) -> String {
    match href
        .split_once("/sec_policy/")
        .and_then(|(org, rest)| Some((org, rest.split_once('/')?.1)))
    {
        Some((org, object)) => format!("{org}/sec_policy/{version}/{object}"),
        None => href.to_owned(),
    }
}

pub fn draft(href: &str) -> String {
    in_version(href, "draft")
}

pub fn active(href: &str) -> String {
    in_version(href, "active")
}

/// The href without its last segment.
pub fn collection(href: &str) -> &str {
    href.rsplit_once('/').map_or("", |(collection, _)| collection)
}

/// The last segment.
pub fn id(href: &str) -> &str {
    href.rsplit_once('/').map_or(href, |(_, id)| id)
}

/// The object that a nested one belongs to.
pub fn parent(href: &str) -> &str {
    collection(collection(href))
}

pub fn is_rule(href: &str) -> bool {
    matches!(id(collection(href)), "sec_rules" | "deny_rules")
}

/// What is provisioned for a policy object: a rule's rule set, and otherwise the object itself.
pub fn unit(href: &str) -> &str {
    if is_rule(href) { parent(href) } else { href }
}

/// The key under which a change subset lists a policy object.
pub fn subset_key(href: &str) -> Option<&str> {
    href.split_once("/sec_policy/")?.1.split('/').nth(1)
}
