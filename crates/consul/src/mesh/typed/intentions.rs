//! `consul_config_entry_service_intentions`.

use palisade_model::{Model, field};

use super::{Head, TypedEntry};
use crate::mesh::entry::INTENTIONS;
use crate::mesh::intentions::{Grant, Jwt, LegacyIds, precedence};
use crate::mesh::managed::whole::{Unmanaged, UnmanagedSources};

/// All intentions of one destination service.
///
/// For a destination that several states grant access to, see `unmanaged_sources` and
/// `consul_service_intention`.
#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(by_keys)]
pub struct ServiceIntentions {
    #[field(flatten)]
    pub head: Head,
    /// What one caller may do. Their order has no meaning.
    #[field(unordered)]
    pub sources: Vec<Source>,
    /// A JSON Web Token that every request must carry (Consul 1.16).
    #[field(set, unbounded, api = "JWT")]
    pub jwt: Option<Jwt>,
    #[field(flatten)]
    pub sharing: UnmanagedSources,
    #[field(flatten)]
    pub legacy_ids: LegacyIds,
}

impl TypedEntry for ServiceIntentions {
    const NAME: &str = "consul_config_entry_service_intentions";
    const KIND: &str = INTENTIONS;

    fn head(&self) -> &Head {
        &self.head
    }

    fn head_mut(&mut self) -> &mut Head {
        &mut self.head
    }

    fn checked_field(&self) -> Option<&'static str> {
        Some(field!(self.sources))
    }

    fn unmanaged(&self) -> Unmanaged {
        self.sharing.policy()
    }

    fn legacy_ids(&self) -> LegacyIds {
        self.legacy_ids
    }

    fn complete(&mut self) {
        let Head { name, scope, .. } = &self.head;
        for source in &mut self.sources {
            source.precedence =
                precedence((&source.namespace, &source.name), (&scope.namespace, name));
            if source.r#type.is_empty() {
                source.r#type = "consul".into();
            }
        }
    }
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
pub struct Source {
    /// The calling service, or `*` for any.
    pub name: String,
    /// The namespace of that service (Consul Enterprise).
    pub namespace: String,
    /// The admin partition of that service (Consul Enterprise).
    pub partition: String,
    /// The cluster peer that it calls from.
    pub peer: String,
    /// The sameness group that it calls from (Consul Enterprise).
    pub sameness_group: String,
    #[field(flatten)]
    pub grant: Grant,
    /// The kind of source. Consul knows only `consul`: a service of the mesh.
    #[field(default = "consul")]
    pub r#type: String,
    /// Consul works this out; a value given here has no effect.
    #[field(ignored)]
    pub precedence: i64,
}
