//! Where in HCP an object lives, and the ids that say so.

use palisade_model::Model;

#[derive(Clone, Default, Model)]
pub struct Location {
    /// The id of the HCP project that holds it. Defaults to the provider's project.
    #[field(optional, computed, replace, identity, local)]
    pub project_id: String,
    /// The id of the HCP organization that owns the project.
    #[field(computed, local)]
    pub organization_id: String,
}

impl Location {
    pub fn link(&self, kind: &str, id: &str) -> String {
        format!("/project/{}/{kind}/{id}", self.project_id)
    }

    /// Reads `<id>`, `<project_id>:<id>` or a link.
    pub fn parse_id(text: &str) -> (Self, String) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_may_name_its_project() {
        for (text, project) in
            [("a", ""), ("p:a", "p"), ("/project/p/hashicorp.network.hvn/a", "p")]
        {
            let (location, id) = Location::parse_id(text);
            assert_eq!((location.project_id.as_str(), id.as_str()), (project, "a"));
        }
    }
}
