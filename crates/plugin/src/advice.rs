//! Errors that many resources share.

/// For a create that would take over an object: shows the import block to use in its place.
pub fn already_exists(what: &str, resource: &str, import_id: &str) -> anyhow::Error {
    anyhow::anyhow!(already_exists_text(what, resource, import_id))
}

/// For a message that is prepared in case: an error would capture a backtrace each time.
pub fn already_exists_text(what: &str, resource: &str, import_id: &str) -> String {
    // Escaped so that it is plain text in HCL.
    let id = serde_json::json!(import_id).to_string().replace("${", "$${").replace("%{", "%%{");
    format!(
        "{what} exists already. To manage it here, import it:\n\n  \
         import {{\n    to = {resource}.<name>\n    id = {id}\n  }}"
    )
}
