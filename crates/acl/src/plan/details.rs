//! What differs between two objects, field by field and rule by rule.

use std::collections::{BTreeMap, BTreeSet};

use palisade_model::equivalence::field_satisfies;
use palisade_model::{Field, Json, Model, Value};
use serde::Serialize;
use serde_json::Map;

pub const HIDDEN: &str = "(secret)";

/// Fields of the provider's models that the files do not set, or that have their own comparison.
const NOT_COMPARED: [&str; 6] =
    ["id", "namespace", "partition", "config", "config_json", "auth_method"];

/// One value that goes, comes or changes, as text that is fit to print.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Detail {
    pub field: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Detail {
    pub fn added(field: &str, value: &str) -> Self {
        Self { field: field.into(), before: None, after: Some(value.into()) }
    }

    pub fn removed(field: &str, value: &str) -> Self {
        Self { field: field.into(), before: Some(value.into()), after: None }
    }
}

/// Empty exactly when `current` already is what `wanted` asks for.
pub fn between<T: Model>(current: Option<&T>, wanted: &T) -> Vec<Detail> {
    let (is_new, before, after) =
        (current.is_none(), current.map(T::to_value).unwrap_or_default(), wanted.to_value());
    let fields = T::schema()
        .fields
        .iter()
        .filter(|it| !(NOT_COMPARED.contains(&it.name) || (is_new && it.name == "name")));
    fields
        .flat_map(|field| of_field(field, before.get(field.name), after.get(field.name)))
        .collect()
}

fn of_field(field: &Field, before: &Value, after: &Value) -> Vec<Detail> {
    if before == after
        || (before.is_zero() && after.is_zero())
        || field_satisfies(field, after, before)
    {
        return Vec::new();
    }
    let name = crate::files::field_name(field.name);
    let detail = |before, after| Detail { field: name.into(), before, after };
    let details: Vec<_> = match after {
        Value::String(text) if name == "rules" => {
            let rules = |text: &str| palisade_rules::parse(text).rules;
            let changes = rules(before.as_str().unwrap_or_default()).changes_to(&rules(text));
            changes.into_iter().map(|change| detail(change.before, change.after)).collect()
        }
        Value::List(items) if field.is_unordered() => {
            let show_all = |items: &[Value]| items.iter().map(show).collect::<BTreeSet<_>>();
            let (before, after) = (show_all(before.items()), show_all(items));
            let removed = before.difference(&after).map(|item| Detail::removed(name, item));
            removed.chain(after.difference(&before).map(|item| Detail::added(name, item))).collect()
        }
        _ => Vec::new(),
    };
    let whole = |value: &Value| if value.is_zero() { None } else { Some(show(value)) };
    if details.is_empty() { vec![detail(whole(before), whole(after))] } else { details }
}

fn show(value: &Value) -> String {
    match value {
        Value::List(items) => {
            format!("[{}]", items.iter().map(show).collect::<Vec<_>>().join(", "))
        }
        Value::Map(fields) => {
            let set = fields.iter().filter(|(_, value)| !value.is_zero());
            format!(
                "{{{}}}",
                set.map(|(name, value)| format!("{name}: {}", show(value)))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        other => other.to_json().to_string(),
    }
}

/// The differences between two configurations of an auth method, whose keys ignore case.
pub fn settings(
    before: &Map<String, Json>,
    after: &Map<String, Json>,
    is_secret: impl Fn(&str) -> bool,
) -> Vec<Detail> {
    let mut pairs: BTreeMap<String, (&str, Option<&Json>, Option<&Json>)> = BTreeMap::new();
    for (key, value) in before.iter().filter(|(_, value)| !value.is_null()) {
        pairs.insert(key.to_lowercase(), (key, Some(value), None));
    }
    for (key, value) in after.iter().filter(|(_, value)| !value.is_null()) {
        pairs.entry(key.to_lowercase()).or_insert((key, None, None)).2 = Some(value);
    }
    // Ignore surrounding white space, since a value that is read from a file loses its last line
    // break.
    let is_same = |a: &Json, b: &Json| {
        a == b || a.as_str().zip(b.as_str()).is_some_and(|(a, b)| a.trim() == b.trim())
    };
    let changed = pairs
        .into_values()
        .filter(|(_, before, after)| !before.zip(*after).is_some_and(|(a, b)| is_same(a, b)));
    changed
        .map(|(key, before, after)| {
            let show =
                |value: &Json| if is_secret(key) { HIDDEN.into() } else { value.to_string() };
            Detail {
                field: format!("config.{key}"),
                before: before.map(show),
                after: after.map(show),
            }
        })
        .collect()
}
