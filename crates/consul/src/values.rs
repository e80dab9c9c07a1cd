//! Small helpers for Consul's JSON and for the values of a plan.

use std::collections::BTreeMap;

use palisade_model::api::member;
use palisade_model::{Json, Value};
use serde_json::Map;

/// Does nothing if `object` is not a JSON object.
pub fn set_member(object: &mut Json, key: &str, value: impl Into<Json>) {
    if let Json::Object(members) = object {
        members.insert(key.into(), value.into());
    }
}

/// The text under `key`, which is matched in any case. Empty if there is none.
pub fn member_text<'a>(object: &'a Json, key: &str) -> &'a str {
    member(object, key).and_then(Json::as_str).unwrap_or_default()
}

/// Settings as a Terraform map of strings holds them: a value that is not a string becomes its JSON
/// text. Consul reads `"5"` and `5` alike.
pub fn settings_as_text(settings: &Map<String, Json>) -> BTreeMap<String, String> {
    let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), String::from);
    settings.iter().map(|(key, value)| (key.clone(), text(value))).collect()
}

/// The items of a list in a plan. A list that is unknown as a whole counts as one unknown item.
pub fn planned_items(list: &Value) -> &[Value] {
    if *list == Value::Unknown { std::slice::from_ref(list) } else { list.items() }
}
