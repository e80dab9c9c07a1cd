//! Errors that many resources share.

/// For a create that would take over an object: shows the import block to use in its place.
pub fn already_exists(what: &str, resource: &str, import_id: &str) -> anyhow::Error {
    // Escaped so that it is plain text in HCL.
    let id = serde_json::json!(import_id).to_string().replace("${", "$${").replace("%{", "%%{");
    anyhow::anyhow!(
        "{what} exists already. To manage it here, import it:\n\n  \
         import {{\n    to = {resource}.<name>\n    id = {id}\n  }}"
    )
}
