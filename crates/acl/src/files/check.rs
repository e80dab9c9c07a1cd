//! Checks across objects: duplicates and dangling links.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;

use palisade_consul::acl::names;

use crate::desired::{Declared, Desired, Link, WantedToken};
use crate::problem::{Place, Problems, suggest};

/// A suggestion compares with every name, so only the first few dangling links get one.
const MOST_SUGGESTIONS: usize = 100;

pub fn duplicates(desired: &Desired, problems: &mut Problems) {
    let named = |kind: &str, name: &str| {
        if name.is_empty() { None } else { Some(format!("{kind} `{}`", name.to_lowercase())) }
    };
    unique(&desired.policies, problems, |it| {
        named("policy", &it.object.name).map(|name| ((), name))
    });
    unique(&desired.roles, problems, |it| named("role", &it.object.name).map(|name| ((), name)));
    unique(&desired.auth_methods, problems, |it| {
        named("auth method", &it.object.method.name).map(|name| (&it.datacenter, name))
    });
    unique(&desired.binding_rules, problems, |it| {
        let rule = &it.object.rule;
        let (content, name) = match &it.object.name {
            Some(name) => (None, format!("binding rule `{name}`")),
            None => (
                Some((&rule.description, &rule.selector, &rule.bind_type, &rule.bind_name)),
                "this binding rule".into(),
            ),
        };
        Some((
            (
                &it.datacenter,
                rule.auth_method.to_lowercase(),
                content,
                rule.bind_vars.as_ref().map(|it| &it.name),
            ),
            name,
        ))
    });
    unique(&desired.tokens, problems, |it| {
        named("accessor", &it.object.token.accessor_id).map(|name| (&it.datacenter, name))
    });
    unique(&desired.tokens, problems, |it| {
        Some(((&it.datacenter, it.object.secret.as_ref()?), "a token with this secret".into()))
    });
    descriptions(&desired.tokens, problems);
}

/// Reports each object that has the same `identity` as an earlier one. An identity is a key, and
/// the words that name the object in the message.
fn unique<'d, T, K: Eq + Hash>(
    objects: &'d [Declared<T>],
    problems: &mut Problems,
    identity: impl Fn(&'d Declared<T>) -> Option<(K, String)>,
) {
    let mut seen: HashMap<(K, String), &Place> = HashMap::new();
    for (object, identity) in objects.iter().filter_map(|object| Some((object, identity(object)?)))
    {
        match seen.entry(identity) {
            Entry::Vacant(entry) => drop(entry.insert(&object.place)),
            Entry::Occupied(entry) => {
                let problem =
                    format!("duplicate: {} is already declared at {}", entry.key().1, entry.get());
                problems.error(&object.place, problem, "Merge the two, or change one.");
            }
        }
    }
}

/// Reports a shared description, unless both tokens also have an accessor or a secret.
fn descriptions(tokens: &[Declared<WantedToken>], problems: &mut Problems) {
    let mut seen = HashMap::new();
    for declared in tokens.iter().filter(|it| !it.object.token.description.is_empty()) {
        let token = &declared.object.token;
        let first = *seen
            .entry((token.local, &declared.datacenter, &token.description))
            .or_insert(declared);
        let both_have_ids = first.object.has_id() && declared.object.has_id();
        if !std::ptr::eq(first, declared) && !both_have_ids {
            let problem =
                format!("duplicate: the token at {} has the same description", first.place);
            problems.error(
                &declared.place,
                problem,
                "Change one, or give both an `accessor_id` or a `secret_id`.",
            );
        }
    }
}

/// Reports links to objects that do not exist. `on_server` tells whether the server has one.
/// Without a server only the files count, as they would after a loss of all data.
pub fn links(
    desired: &Desired,
    on_server: Option<&dyn Fn(Link<'_>) -> bool>,
    problems: &mut Problems,
) {
    let policies =
        desired.policies.iter().map(|it| (Link::Policy(&it.object.name).key(), it.is_absent));
    let roles = desired.roles.iter().map(|it| (Link::Role(&it.object.name).key(), it.is_absent));
    let methods = desired
        .auth_methods
        .iter()
        .map(|it| (Link::AuthMethod(&it.object.method.name).key(), it.is_absent));
    let mut is_absent = HashMap::new();
    for (key, absent) in policies.chain(roles).chain(methods) {
        *is_absent.entry(key).or_insert(true) &= absent;
    }
    for (place, link) in desired.links() {
        let (kind, name) = link.parts();
        match (is_absent.get(&link.key()), on_server) {
            (Some(false), _) => {}
            (Some(true), _) => problems.error(
                place,
                format!("{kind} `{name}` has `state: absent`"),
                "Remove the link.",
            ),
            _ if name.is_empty()
                || (matches!(link, Link::Policy(_)) && names::is_builtin_policy(name)) => {}
            (None, Some(on_server)) if on_server(link) => {}
            (None, _) if names::is_uuid(name) => {
                let problem = format!(
                    "no {kind} in the files has the id {name}, and ids change in a restore"
                );
                problems.error(place, problem, "Link it by name.");
            }
            (None, _) => {
                let known = is_absent.keys().filter(|key| key.0 == kind).map(|key| key.1.as_str());
                let mut fix = "Declare it, or remove the link.".to_owned();
                if problems.count() < MOST_SUGGESTIONS {
                    fix = suggest(name, known.chain([names::GLOBAL_MANAGEMENT]), &fix);
                }
                let elsewhere = if on_server.is_some() { " or on the server" } else { "" };
                problems.error(
                    place,
                    format!("there is no {kind} `{name}` in the files{elsewhere}"),
                    fix,
                );
            }
        }
    }
}
