//! Cluster-wide settings, and what an agent says of itself.

mod agent_config;
mod agent_self;
mod autopilot_config;
mod autopilot_health;
mod certificate_authority;
mod license;
mod network_area;
mod network_area_members;
mod network_segments;

use palisade_plugin::Catalog;

use crate::Consul;

pub(crate) fn register(catalog: &mut Catalog<Consul>) {
    catalog
        .resource::<autopilot_config::AutopilotConfig>()
        .resource::<certificate_authority::CertificateAuthority>()
        .resource::<license::License>()
        .resource::<network_area::NetworkArea>()
        .data_source::<agent_config::AgentConfig>()
        .data_source::<agent_self::AgentSelf>()
        .data_source::<autopilot_health::AutopilotHealth>()
        .data_source::<network_area_members::NetworkAreaMembers>()
        .data_source::<network_segments::NetworkSegments>();
}
