//! A placeholder source. Consul refuses a service-intentions entry without sources, so this one
//! keeps the entry's `Meta` and `JWT` alive while it has no real callers.

use palisade_model::Json;
use serde_json::json;

pub const NAME: &str = "palisade.placeholder.invalid";

/// Whether a source of this name is the placeholder, which no plan, export or map may show.
pub fn is_placeholder(source_name: &str) -> bool {
    source_name == NAME
}

/// It is a deny, so that even a service that registers under this name gains nothing.
pub fn source() -> Json {
    let description = "Keeps this entry's Meta and JWT while it has no callers. It is no service.";
    json!({"Name": NAME, "Action": "deny", "Description": description})
}

pub fn remove_from(entry: &mut Json) {
    if let Some(Json::Array(sources)) = entry.get_mut("Sources") {
        sources.retain(|it| !it.get("Name").and_then(Json::as_str).is_some_and(is_placeholder));
    }
}
