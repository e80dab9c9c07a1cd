//! The config entry that a resource writes, typed or as JSON.

use std::collections::BTreeSet;

use anyhow::Result;
use palisade_access::review::{Change, Written};
use palisade_model::{Attribute, Json, Value, api};
use palisade_plugin::Resource;

use super::contribution::text;
use crate::Scope;
use crate::mesh::entry::{Tenancy, bearings, canonical};
use crate::mesh::managed::ConfigEntry;
use crate::mesh::typed::{self, ServiceIntentions, TypedEntry};

/// A config entry as it would be sent.
pub(super) struct Document {
    pub kind: String,
    pub json: Json,
    /// The keys whose values are not known until apply. The empty key is the whole entry.
    pub unknown_keys: Vec<&'static str>,
}

/// The keys of a config entry that a write changes, and that are neither modelled nor inert.
pub(super) fn unmodelled_keys(written: &Written) -> Result<Option<Change>> {
    let (before, after) = (written.before()?, written.after()?);
    let [old, new] = [&before, &after].map(|it| Document::of(written, it));
    let Some(kind) = new.as_ref().or(old.as_ref()).map(|it| it.kind.as_str()) else {
        return Ok(None);
    };
    let address = &written.resource.address;
    let unknown =
        new.iter().flat_map(|it| &it.unknown_keys).filter(|key| !bearings::is_inert(kind, key));
    let unknown: Vec<_> =
        unknown.map(|key| if key.is_empty() { "its content" } else { key }).collect();
    // A typed service-intentions entry is exempt, because its sources are judged one by one.
    if !unknown.is_empty() && written.resource.type_name != ServiceIntentions::NAME {
        return Ok(Some(Change::unknown(
            address,
            format!("{} is not known until apply", unknown.join(", ")),
        )));
    }
    let json = |document: &Option<Document>| {
        document.as_ref().map(|it| it.json.clone()).unwrap_or_default()
    };
    let mut keys = BTreeSet::new();
    if written.resource.is_deleted() && written.resource.is_created() {
        // A replacement may have another name even if its content is the same, so count it as a
        // delete and a create.
        keys.extend(
            old.iter().flat_map(|it| bearings::unmodelled_changes(&it.kind, &it.json, &Json::Null)),
        );
        keys.extend(bearings::unmodelled_changes(kind, &Json::Null, &json(&new)));
    } else {
        keys.extend(bearings::unmodelled_changes(kind, &json(&old), &json(&new)));
    }
    // The next write of a typed entry removes the settings that it has no argument for.
    if let Some(other) = before.get("other_json").as_str().and_then(|it| it.parse().ok()) {
        keys.extend(bearings::unmodelled_changes(kind, &other, &Json::Null));
    }
    let keys: Vec<_> = keys.into_iter().collect();
    Ok((!keys.is_empty()).then(|| Change::unmodelled(address, &keys)))
}

/// The kind of entry that a typed resource writes.
pub(super) fn typed_kind(type_name: &str) -> Option<&'static str> {
    fn row<T: TypedEntry>() -> (&'static str, &'static str) {
        (T::NAME, T::KIND)
    }
    let rows = [
        row::<typed::ServiceDefaults>(),
        row::<ServiceIntentions>(),
        row::<typed::ServiceResolver>(),
        row::<typed::ServiceRouter>(),
        row::<typed::ServiceSplitter>(),
    ];
    rows.into_iter().find(|(name, _)| *name == type_name).map(|(_, kind)| kind)
}

impl Document {
    pub fn of(written: &Written, object: &Value) -> Option<Self> {
        let type_name = written.resource.type_name.as_str();
        let (kind, json, unknown_keys) = match typed_kind(type_name) {
            _ if object.is_null() => return None,
            Some(kind) => {
                let arguments = written.schema.fields.iter().filter(|it| !it.is_output());
                let unknown = arguments.filter(|it| !object.get(it.name).is_known());
                let keys = unknown.map(|it| it.api_name.unwrap_or(it.name)).collect();
                (kind.to_owned(), api::encode(written.schema, object), keys)
            }
            None if type_name == ConfigEntry::NAME => {
                let is_known = ["kind", "name", "namespace", "partition", "config_json"]
                    .iter()
                    .all(|it| object.get(it).is_known());
                match ConfigEntry::from_value(object.clone()).entry() {
                    Ok(json) if is_known => (text(object.get("kind")), json, Vec::new()),
                    _ => (text(object.get("kind")), Json::Null, vec![""]),
                }
            }
            None => return None,
        };
        // With an empty tenancy no namespace is implied, so every one that the entry names is kept.
        let json = canonical(&kind, &Tenancy::as_written(&Scope::default()), &json);
        Some(Self { kind, json, unknown_keys })
    }
}
