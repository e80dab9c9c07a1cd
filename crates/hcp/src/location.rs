//! Where in HCP an object lives, and the ids that say so.

use palisade_model::Model;

#[derive(Clone, Default, Model)]
pub struct Location {
    /// The project. Defaults to the provider's.
    #[field(optional, computed, replace, identity, local)]
    pub project_id: String,
    /// The organization that owns the project.
    #[field(computed, local)]
    pub organization_id: String,
}

impl Location {
    pub fn link(&self, kind: &str, id: &str) -> String {
        format!("/project/{}/{kind}/{id}", self.project_id)
    }

    /// Reads `<id>`, `<project_id>:<id>` or a link.
    pub fn split(text: &str) -> (Self, String) {
        let (project, id) = match text.split('/').collect::<Vec<_>>().as_slice() {
            ["", "project", project, _, id] => (*project, *id),
            _ => text.split_once(':').unwrap_or(("", text)),
        };
        (Self { project_id: project.to_owned(), ..Self::default() }, id.to_owned())
    }

    pub fn import_id(&self, id: &str) -> String {
        format!("{}:{id}", self.project_id)
    }

    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({"organization_id": self.organization_id, "project_id": self.project_id})
    }
}
