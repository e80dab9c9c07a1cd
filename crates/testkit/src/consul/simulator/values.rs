//! Reading decoded entries, in which a field that is zero is absent.

use serde_json::Value;

pub(super) fn text<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or_default()
}

pub(super) fn items<'a>(object: &'a Value, field: &str) -> &'a [Value] {
    object[field].as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn items_mut<'a>(
    object: &'a mut Value,
    pointer: &str,
) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

pub(super) fn members<'a>(
    object: &'a Value,
    field: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    object[field].as_object().into_iter().flatten()
}

pub(super) fn has(object: &Value, field: &str) -> bool {
    !object[field].is_null()
}

/// How many of `fields` are set.
pub(super) fn count(object: &Value, fields: &[&str]) -> usize {
    fields.iter().filter(|field| has(object, field)).count()
}

pub(super) fn remove(object: &mut Value, fields: &[&str]) {
    if let Some(members) = object.as_object_mut() {
        members.retain(|name, _| !fields.contains(&name.as_str()));
    }
}

/// Sets a field that is absent or zero.
pub(super) fn fill(object: &mut Value, field: &str, value: impl Into<Value>) {
    if object[field].is_null() || object[field] == "" || object[field] == 0 {
        object[field] = value.into();
    }
}
