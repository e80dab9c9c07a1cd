//! The links from tokens and roles to policies and roles.
//!
//! Consul has no check-and-set for ACLs and replaces a whole object on each write. So every change
//! of a token or role reads it afresh under that object's lock, and touches only its own links.

use anyhow::{Context, Result};
use palisade_model::{Codec, Json, Model};
use palisade_plugin::Private;
use serde_json::json;

use super::{Collection, Route, names, set_member, text_of};

const KEYS: [&str; 2] = ["Policies", "Roles"];

/// Links that are written as ids or names, and read as names.
pub const BY_ID_OR_NAME: Codec = Codec {
    encode: |links| items(&links).iter().filter_map(Json::as_str).map(by_id_or_name).collect(),
    decode: |links| items(&links).iter().map(|link| text_of(link, "Name")).collect(),
};

fn by_id_or_name(link: &str) -> Json {
    if names::is_uuid(link) { json!({"ID": link}) } else { json!({"Name": link}) }
}

fn items(list: &Json) -> &[Json] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The links under `key`, such as `Policies`.
pub fn of<'a>(parent: &'a Json, key: &str) -> &'a [Json] {
    parent.get(key).map_or(&[], items)
}

pub fn points_to(link: &Json, id_or_name: &str) -> bool {
    ["ID", "Name"].iter().any(|key| text_of(link, key).eq_ignore_ascii_case(id_or_name))
}

/// Keeps the ids and names of an object's links in private state, under the API's keys.
pub fn remember(answer: &Json, private: &mut Private) {
    for key in KEYS {
        match of(answer, key) {
            [] => private.remove(key),
            links => private.insert(key.into(), links.into()),
        };
    }
}

/// Whether `found` has just the links of `body`.
pub fn are_those_of(found: &Json, body: &Json) -> bool {
    let is = |link: &Json, wanted: &Json| {
        ["ID", "Name"].iter().any(|it| points_to(link, text_of(wanted, it)))
    };
    KEYS.iter().all(|key| {
        let (held, wanted) = (of(found, key), of(body, key));
        held.iter().all(|link| wanted.iter().any(|it| is(link, it)))
            && wanted.iter().all(|it| held.iter().any(|link| is(link, it)))
    })
}

/// Lets `change` edit the object as it is now, and writes it back if it differs. `None` if it is gone.
pub fn edit(
    kind: &Collection,
    route: Route,
    id: &str,
    change: impl FnOnce(&mut Json) -> Result<()>,
) -> Result<Option<Json>> {
    route.consul.locks.with(&format!("acl/{}/{}", kind.noun, id.to_lowercase()), || {
        let Some(current) = kind.read(route, id)? else { return Ok(None) };
        let mut edited = current.clone();
        change(&mut edited)?;
        if edited == current {
            Ok(Some(current))
        } else {
            kind.update(route, id, &edited).map(Some)
        }
    })
}

/// Writes a token or role. Only the links that differ from `prior` are touched, since attachments may
/// be adding and removing others at this moment.
pub fn update<T: Model>(
    kind: &Collection,
    route: Route,
    id: &str,
    prior: &T,
    planned: &T,
    seen: &Private,
) -> Result<Json> {
    let (before, after) = (prior.to_api(), planned.to_api());
    let written = edit(kind, route, id, |object| {
        let mut body = planned.written_over(object.clone());
        for key in KEYS {
            let (before, after) = (of(&before, key), of(&after, key));
            // By id where that is known, since the same apply may have renamed the target.
            let id_or_name = |link| {
                let written = [text_of(link, "ID"), text_of(link, "Name")].concat();
                let known =
                    seen.get(key).map_or(&[][..], items).iter().find(|it| points_to(it, &written));
                known.map_or(written.clone(), |known| text_of(known, "ID").to_owned())
            };
            let removed: Vec<_> =
                before.iter().filter(|link| !after.contains(link)).map(id_or_name).collect();
            let is_removed = |link: &Json| removed.iter().any(|old| points_to(link, old));
            let kept = of(object, key).iter().filter(|link| !is_removed(link));
            let links: Vec<_> =
                kept.chain(after.iter().filter(|link| !before.contains(link))).cloned().collect();
            if !links.is_empty() || body.get(key).is_some() {
                set_member(&mut body, key, links);
            }
        }
        *object = body;
        Ok(())
    })?;
    written.context("it no longer exists; plan again")
}
