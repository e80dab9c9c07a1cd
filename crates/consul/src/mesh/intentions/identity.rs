//! The arguments that name a source and a destination.

use anyhow::Result;
use palisade_model::{Model, field};

use crate::mesh::entry::{EntryKey, INTENTIONS, SourceId};
use crate::{Scope, tenancy_name};

/// The arguments that name a source.
#[derive(Clone, Default, Model)]
#[access(modelled(source_name, source_namespace, source_partition))]
#[access(modelled(source_peer, source_sameness_group))]
pub struct Caller {
    /// The calling service, or `*` for any.
    #[field(required, length = 1..=usize::MAX)]
    pub source_name: String,
    /// The caller's namespace (Consul Enterprise). Defaults to the destination's; to `default` for a
    /// peer or sameness group, and where the destination's is `*`.
    pub source_namespace: String,
    /// The caller's admin partition (Consul Enterprise). Defaults to the destination's.
    #[field(conflicts = &["source_peer", "source_sameness_group"])]
    pub source_partition: String,
    /// The cluster peer that the caller is in (Consul 1.13).
    #[field(conflicts = &["source_sameness_group"])]
    pub source_peer: String,
    /// The sameness group that the caller is in (Consul Enterprise 1.16).
    pub source_sameness_group: String,
}

impl Caller {
    pub fn id(&self) -> SourceId {
        SourceId {
            name: self.source_name.clone(),
            namespace: self.source_namespace.clone(),
            partition: self.source_partition.clone(),
            peer: self.source_peer.clone(),
            sameness_group: self.source_sameness_group.clone(),
        }
    }
}

impl From<SourceId> for Caller {
    fn from(id: SourceId) -> Self {
        Self {
            source_name: id.name,
            source_namespace: id.namespace,
            source_partition: id.partition,
            source_peer: id.peer,
            source_sameness_group: id.sameness_group,
        }
    }
}

/// The arguments that say where destinations are.
#[derive(Clone, Default, Model)]
#[access(modelled(destination_namespace, destination_partition))]
pub struct DestinationScope {
    /// The destination's namespace (Consul Enterprise).
    #[field(format = tenancy_name)]
    pub destination_namespace: String,
    /// The destination's admin partition (Consul Enterprise).
    #[field(format = tenancy_name)]
    pub destination_partition: String,
}

impl DestinationScope {
    /// The names of the two arguments.
    pub fn field_names(&self) -> [&'static str; 2] {
        [field!(self.destination_namespace), field!(self.destination_partition)]
    }

    pub fn scope(&self) -> Scope {
        Scope {
            namespace: self.destination_namespace.clone(),
            partition: self.destination_partition.clone(),
        }
    }

    pub fn key(&self, name: &str) -> EntryKey {
        EntryKey::new(INTENTIONS, name, &self.scope())
    }

    /// A destination as it is written in import ids.
    pub fn display(&self, name: &str) -> String {
        let Scope { namespace, partition } = self.scope();
        SourceId { name: name.to_owned(), namespace, partition, ..SourceId::default() }.to_string()
    }

    pub fn parse(text: &str) -> Result<(Self, String)> {
        let SourceId { name, namespace, partition, .. } = SourceId::parse(text)?;
        Ok((Scope { namespace, partition }.into(), name))
    }
}

impl From<Scope> for DestinationScope {
    fn from(scope: Scope) -> Self {
        Self { destination_namespace: scope.namespace, destination_partition: scope.partition }
    }
}

/// Of the intentions that match a call, the one with the highest precedence decides. Each end is a
/// namespace and a name.
pub fn precedence(source: (&str, &str), destination: (&str, &str)) -> i64 {
    let wildcards =
        |(namespace, name): (&str, &str)| i64::from(namespace == "*") + i64::from(name == "*");
    9 - 3 * wildcards(destination) - wildcards(source)
}
