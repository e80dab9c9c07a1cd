//! Errors that many resources share.

use palisade_model::equivalence::field_satisfies;
use palisade_model::{Field, Model, Value};

/// For a create that would take over an object: shows the import block to use in its place.
pub fn already_exists(what: &str, resource: &str, import_id: &str) -> anyhow::Error {
    anyhow::anyhow!(already_exists_text(what, resource, import_id))
}

/// The text of [`already_exists`], for a caller that prepares it before it knows of a conflict.
/// Making an error each time would capture a backtrace.
pub fn already_exists_text(what: &str, resource: &str, import_id: &str) -> String {
    // Escaped so that it is plain text in HCL.
    let id = serde_json::json!(import_id).to_string().replace("${", "$${").replace("%{", "%%{");
    format!(
        "{what} exists already. To manage it here, import it:\n\n  \
         import {{\n    to = {resource}.<name>\n    id = {id}\n  }}"
    )
}

/// Fails if someone changed an object since the plan: if an argument of `live` is neither as in
/// `prior` nor as in `planned`. Arguments that other resources also write (`is_shared`) are
/// skipped.
pub fn ensure_as_planned<T: Model>(
    prior: &T,
    live: &T,
    planned: Option<&T>,
    is_shared: impl Fn(&Field) -> bool,
) -> anyhow::Result<()> {
    let (prior, live, planned) = (prior.to_value(), live.to_value(), planned.map(T::to_value));
    for field in T::schema().fields.iter().filter(|field| !is_shared(field)) {
        let is_as =
            |object: &Value| field_satisfies(field, object.get(field.name), live.get(field.name));
        if !is_as(&prior) && !planned.as_ref().is_some_and(is_as) {
            return Err(changed_since_plan(field.name));
        }
    }
    Ok(())
}

pub fn changed_since_plan(field: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "someone changed its `{field}` since the plan, so it was left as it is. Plan again."
    )
}
