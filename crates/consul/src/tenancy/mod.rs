//! Admin partitions and namespaces, which only Consul Enterprise has.

mod admin_partition;
mod attachment;
mod namespace;
mod tenant;

use palisade_plugin::Catalog;

use crate::Consul;

pub(crate) fn register(catalog: &mut Catalog<Consul>) {
    catalog
        .resource::<admin_partition::AdminPartition>()
        .resource::<namespace::Namespace>()
        .resource::<attachment::PolicyAttachment>()
        .resource::<attachment::RoleAttachment>();
}
