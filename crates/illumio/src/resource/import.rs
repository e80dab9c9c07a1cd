//! Import by href or by exact name.

use anyhow::{Result, bail, ensure};
use palisade_model::{Json, Problem};

use crate::fields::{ID, text};
use crate::kind::{self, Kind};
use crate::object::{members, with_text};
use crate::row::Row;
use crate::{Href, Object, Session};

/// The import ids that a type accepts, for its reference page. Empty if it cannot be imported.
pub const fn forms<T: Object>() -> &'static str {
    match T::KIND.names.len() {
        _ if !T::IMPORTABLE => "",
        0 => "The href.",
        1 => {
            "The href, or the exact name (of a label type, its key; of a workload or VEN, also its hostname)."
        }
        _ => "The href, or `key:value`.",
    }
}

/// The names by which an import finds this object.
pub fn names(kind: &Kind, object: &Json) -> Vec<String> {
    let name = kind.names.iter().map(|key| text(&object[key])).collect::<Vec<_>>().join(":");
    [name, text(&object["hostname"]).to_owned()]
        .into_iter()
        .filter(|name| !name.is_empty())
        .collect()
}

pub fn import<T: Object>(session: &Session, id: &str) -> Result<T> {
    ensure!(
        T::IMPORTABLE,
        "the PCE does not give back what {} holds, so it cannot be imported",
        T::TYPE
    );
    let href = if id.trim().starts_with("/orgs/") || T::KIND.names.is_empty() {
        T::KIND
            .parse(id.trim())
            .map_err(|fault| Problem::error("", format!("the import id {fault}")))?
    } else {
        find_by_name(session, T::KIND, id, T::covers)?
    };
    if *T::KIND == kind::WORKLOAD
        && session.pce.read(&href)?.is_some_and(|workload| !T::covers(&workload))
    {
        bail!(
            "a workload with a VEN is an illumio-core_managed_workload, and any other an illumio-core_unmanaged_workload"
        );
    }
    Ok(with_text(&T::default(), ID, &href))
}

fn find_by_name(
    session: &Session,
    kind: &'static Kind,
    name: &str,
    covers: fn(&Json) -> bool,
) -> Result<Href> {
    let all = session.collections.get_or_try_insert(kind.collection, || {
        members(&session.pce, kind, "draft").map(std::sync::Arc::new)
    })?;
    let named = all
        .iter()
        .filter(|object| covers(object) && names(kind, object).iter().any(|it| it == name));
    match named.map(Row::href).collect::<Vec<_>>().as_slice() {
        [href] => Ok(href.clone()),
        [] => bail!(
            "no {} is named {name:?}. Give its exact {}, or its href",
            kind.noun,
            kind.names.join(":")
        ),
        several => bail!(
            "more than one {} is named {name:?}; import one of these hrefs: {}",
            kind.noun,
            several.join(", ")
        ),
    }
}
