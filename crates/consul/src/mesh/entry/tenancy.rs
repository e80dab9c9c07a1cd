use palisade_model::Json;

use crate::Scope;

/// The namespace and partition of an entry, which its parts inherit.
#[derive(Clone, Debug, PartialEq)]
pub struct Tenancy {
    pub namespace: String,
    pub partition: String,
}

impl Tenancy {
    pub fn new(scope: &Scope) -> Self {
        let or_default = |name: &str| if name.is_empty() { "default" } else { name }.to_owned();
        Self { namespace: or_default(&scope.namespace), partition: or_default(&scope.partition) }
    }

    /// What Consul says it is; only Enterprise does.
    pub fn of_entry(entry: &Json) -> Self {
        let text = |key| entry.get(key).and_then(Json::as_str).unwrap_or_default().to_owned();
        Self::new(&Scope { namespace: text("Namespace"), partition: text("Partition") })
    }

    /// As a configuration would say it.
    pub fn scope(&self) -> Scope {
        let written = |name| crate::tenancy_name(name).unwrap_or_default();
        Scope { namespace: written(&self.namespace), partition: written(&self.partition) }
    }
}
