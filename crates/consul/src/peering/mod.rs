//! Cluster peering, and the services that are exported over it.

mod connection;
mod exported_services;
mod invitation;
mod link;
mod lookup;
mod peer;
mod token;

use palisade_plugin::Catalog;

use crate::Consul;

pub(crate) fn register(catalog: &mut Catalog<Consul>) {
    catalog
        .resource::<connection::Peering>()
        .resource::<token::PeeringToken>()
        .resource::<exported_services::ExportedServices>()
        .data_source::<lookup::PeeringLookup>()
        .data_source::<lookup::Peerings>()
        .data_source::<exported_services::ExportedServices>();
}
