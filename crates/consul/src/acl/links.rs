//! The links from tokens and roles to policies and roles.
//!
//! Consul has no check-and-set for ACLs and replaces a whole object on each write. So every change
//! of a token or role reads it afresh under that object's lock, and touches only its own links.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result};
use palisade_model::{Codec, Field, Json, text_of};
use palisade_plugin::{Private, changed_since_plan};
use parking_lot::Mutex;
use serde_json::json;

use super::guard::Stored;
use super::{Collection, POLICIES, ROLES, Route, exclusively, names, set_member};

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

/// Whether `found` has exactly the links that `body` has.
pub fn are_those_of(found: &Json, body: &Json) -> bool {
    let is_same = |link: &Json, wanted: &Json| {
        ["ID", "Name"].iter().any(|it| points_to(link, text_of(wanted, it)))
    };
    KEYS.iter().all(|key| {
        let (held, wanted) = (of(found, key), of(body, key));
        held.iter().all(|link| wanted.iter().any(|it| is_same(link, it)))
            && wanted.iter().all(|it| held.iter().any(|link| is_same(link, it)))
    })
}

/// The links that this process has added or removed, each as its parent's id and its target's.
#[derive(Default)]
struct Touched(Mutex<HashSet<(String, String)>>);

/// Lets `change` edit the object as it is now, and writes it back if it differs. `None` if it is gone.
pub fn edit(
    kind: &Collection,
    route: Route,
    id: &str,
    change: impl FnOnce(&mut Json) -> Result<()>,
) -> Result<Option<Json>> {
    exclusively(route, &format!("the {} {id}", kind.noun), |lease| {
        let Some(current) = kind.read(route, id)? else { return Ok(None) };
        let mut edited = current.clone();
        change(&mut edited)?;
        if edited == current {
            return Ok(Some(current));
        }
        lease.ensure_held()?;
        let written = kind.update(route, id, &edited)?;
        let touched = route.consul.shared::<Touched>();
        for key in KEYS {
            let targets = differing_ids(of(&current, key), of(&written, key));
            touched.0.lock().extend(targets.into_iter().map(|it| (id.to_lowercase(), it)));
        }
        Ok(Some(written))
    })
}

/// Writes a token or role. Only the links that differ from `prior` are touched, since attachments in
/// this run may be adding and removing others.
pub(super) fn update<T: Stored>(
    route: Route,
    prior: &T,
    planned: &T,
    seen: &Private,
) -> Result<Json> {
    let (before, after) = (prior.to_api(), planned.to_api());
    let written = edit(prior.collection(), route, prior.key(), |object| {
        prior.ensure_as_planned(object, Some(planned))?;
        let mut body = planned.written_over(object.clone());
        for key in KEYS {
            let list = List {
                before: of(&before, key),
                after: of(&after, key),
                seen: seen.get(key).map_or(&[], items),
                live: of(object, key),
            };
            list.ensure_as_planned(route, prior.key(), key)?;
            let links = list.merged();
            if !links.is_empty() || body.get(key).is_some() {
                set_member(&mut body, key, links);
            }
        }
        *object = body;
        Ok(())
    })?;
    written.context("it no longer exists; plan again")
}

/// The links to store in the state after an update. Those that the update adds or removes are taken
/// from `held`, Consul's answer. The rest stay as planned, because attachments may have changed
/// them.
pub fn own_share(
    held: &[Json],
    planned: &BTreeSet<String>,
    prior: &BTreeSet<String>,
) -> BTreeSet<String> {
    let is_held = |name: &str| held.iter().any(|link| points_to(link, name));
    let kept = planned.iter().filter(|name| prior.contains(*name) || is_held(name));
    let unplanned = held.iter().filter(|link| !planned.iter().any(|name| points_to(link, name)));
    let not_removed = unplanned.filter_map(|link| prior.iter().find(|name| points_to(link, name)));
    kept.chain(not_removed).cloned().collect()
}

pub fn is_link_field(field: &Field) -> bool {
    field.api_name.is_some_and(|name| KEYS.contains(&name))
}

/// One of an object's two lists of links, at each stage of an update.
struct List<'a> {
    /// The links in the state (`before`) and in the plan (`after`), each with either an id or a
    /// name.
    before: &'a [Json],
    after: &'a [Json],
    /// The links that Consul had at the refresh (`seen`) and has now (`live`), each with both id
    /// and name.
    seen: &'a [Json],
    live: &'a [Json],
}

impl List<'_> {
    fn merged(&self) -> Vec<Json> {
        let removed = self.before.iter().filter(|link| !self.after.contains(link));
        let removed: Vec<_> = removed.map(|link| self.id_or_name(link)).collect();
        let kept = self.live.iter().filter(|link| !removed.iter().any(|old| points_to(link, old)));
        kept.chain(self.after.iter().filter(|link| !self.before.contains(link))).cloned().collect()
    }

    /// The id of a link's target if the refresh saw it, else its name. The id is safer, because the
    /// same apply may have renamed the target.
    fn id_or_name(&self, link: &Json) -> String {
        let written = [text_of(link, "ID"), text_of(link, "Name")].concat();
        let known = self.seen.iter().find(|it| points_to(it, &written));
        known.map_or(written.clone(), |known| text_of(known, "ID").to_owned())
    }

    /// Fails if another process has added or removed a link since the plan, unless the plan wants
    /// the same.
    fn ensure_as_planned(&self, route: Route, parent: &str, key: &str) -> Result<()> {
        // An upstream state that was not refreshed does not have the ids.
        if self.seen.is_empty() && !self.before.is_empty() {
            return Ok(());
        }
        let touched = route.consul.shared::<Touched>();
        let targets = if key == "Roles" { ROLES } else { POLICIES };
        for id in differing_ids(self.seen, self.live) {
            let live = self.live.iter().find(|link| points_to(link, &id));
            let has_this_target = |link: &Json| {
                let named = self.id_or_name(link);
                named == id || live.is_some_and(|live| points_to(live, &named))
            };
            let is_as_planned = self.after.iter().any(has_this_target) == live.is_some();
            if is_as_planned || touched.0.lock().contains(&(parent.to_lowercase(), id.clone())) {
                continue;
            }
            // Deleting a policy or role also removes the links to it. That is no conflict: this run
            // may have replaced it.
            if live.is_some() || targets.read(route, &id)?.is_some() {
                return Err(changed_since_plan(&key.to_lowercase()));
            }
        }
        Ok(())
    }
}

/// The targets that only one of two lists links to.
fn differing_ids(first: &[Json], second: &[Json]) -> Vec<String> {
    let ids = |links: &[Json]| links.iter().map(|it| text_of(it, "ID").to_owned()).collect();
    let (first, second): (BTreeSet<_>, BTreeSet<_>) = (ids(first), ids(second));
    first.symmetric_difference(&second).cloned().collect()
}
