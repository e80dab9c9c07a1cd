//! The fields of `hcp_consul_cluster`.

mod lifecycle;
mod reading;

use palisade_model::{Model, format};

use crate::client::Collection;
use crate::location::Location;
use crate::timeouts::Timeouts;
use crate::{formats, versions};

pub const CLUSTERS: Collection =
    Collection { service: "/consul/2021-02-04", name: "clusters", member: "cluster" };
const LINK_TYPE: &str = "hashicorp.consul.cluster";

/// A Consul cluster that HCP runs.
///
/// **HCP Consul Dedicated closed in November 2025, and this type is tested against a simulator
/// only.** For the gossip key of any running cluster, use `consul_client_config`.
#[derive(Clone, Default, Model)]
#[access(unknown, inert(size, timeouts))]
pub struct Cluster {
    /// The cluster's `self_link` again, under the name that Terraform expects.
    #[field(computed, local)]
    id: String,
    /// The cluster's name, unique in its project: 3 to 36 letters, digits or hyphens.
    #[field(required, replace, identity, format = formats::slug, api = "id")]
    cluster_id: String,
    /// The `hvn_id` of the network to run in, which also decides the cloud and the region.
    #[field(required, replace, format = formats::slug, api = "config.network_config.network.id")]
    hvn_id: String,
    /// The level of service, which decides the cluster's price and features.
    #[field(required, replace, one_of = &["development", "standard", "plus", "premium"])]
    #[field(format = format::any_case, api = "config.tier", codec = formats::CAPITALS)]
    tier: String,
    /// The size of each server. HCP chooses by default.
    #[field(optional, computed, one_of = &["x_small", "small", "medium", "large"])]
    #[field(format = format::any_case, api = "config.capacity_config.size", codec = formats::CAPITALS)]
    size: String,
    /// The oldest version of Consul to accept. The newest patch release of it is installed.
    #[field(local, format = versions::format)]
    min_consul_version: String,
    /// The datacenter's name. Defaults to `cluster_id` in lower case.
    #[field(optional, computed, replace, length = 3..=36, api = "config.consul_config.datacenter")]
    datacenter: String,
    /// Whether the cluster can be reached from the internet.
    #[field(replace, always, api = "config.network_config.private", codec = formats::NEGATED)]
    public_endpoint: bool,
    /// Whether Consul's service mesh, and so intentions, can be used on the cluster.
    #[field(replace, default = true, api = "config.consul_config.connect_enabled")]
    connect_enabled: bool,
    /// The `self_link` of the primary cluster to federate with.
    #[field(replace, local)]
    primary_link: String,
    /// Whether HCP peers this cluster's network with the primary's.
    #[field(optional, computed, replace, api = "config.auto_hvn_to_hvn_peering")]
    auto_hvn_to_hvn_peering: bool,
    /// A range of addresses that may reach the cluster. With no block, HCP does not filter by
    /// address.
    #[field(length = 0..=3, api = "config.network_config.ip_allowlist")]
    ip_allowlist: Vec<AllowedRange>,
    #[field(flatten)]
    location: Location,
    /// The cloud that it runs in, `aws` or `azure`, as its network decides.
    #[field(computed, api = "location.region.provider")]
    cloud_provider: String,
    /// The cloud region that it runs in, as its network decides.
    #[field(computed, api = "location.region.region")]
    region: String,
    /// HCP's word for where the cluster is in its life, such as `CREATING`, `RUNNING` or `FAILED`.
    #[field(volatile)]
    state: String,
    /// The version of Consul that is running, which may be newer than `min_consul_version`.
    #[field(volatile)]
    consul_version: String,
    /// How many Consul servers HCP runs for the cluster.
    #[field(volatile, api = "config.capacity_config.scale")]
    scale: i64,
    /// The link by which other HCP resources refer to the cluster, as in `primary_link`.
    #[field(computed, local)]
    self_link: String,
    /// Always false: HCP does not report it.
    #[field(computed, local)]
    consul_automatic_upgrades: bool,
    /// How often HCP takes a snapshot. Always `24h`: HCP does not report it.
    #[field(computed, local)]
    consul_snapshot_interval: String,
    /// How long HCP keeps a snapshot. Always `30d`: HCP does not report it.
    #[field(computed, local)]
    consul_snapshot_retention: String,
    /// The key that client agents need as `encrypt` to join the cluster.
    #[field(computed, local, sensitive)]
    consul_gossip_encryption_key: String,
    /// A client agent's configuration, as base64 of JSON. It holds the gossip key, yet is not marked
    /// sensitive, since that would break existing outputs.
    #[field(computed, local)]
    consul_config_file: String,
    /// The CA's certificate, as base64 of PEM.
    #[field(computed, local)]
    consul_ca_file: String,
    /// The API's address within the network.
    #[field(computed, local)]
    consul_private_endpoint_url: String,
    /// The API's address on the internet, given `public_endpoint`.
    #[field(computed, local)]
    consul_public_endpoint_url: String,
    /// The id of the root token made with the cluster. Empty after an import.
    #[field(computed, local)]
    consul_root_token_accessor_id: String,
    /// That token's secret. An `hcp_consul_cluster_root_token` voids it.
    #[field(computed, local, sensitive)]
    consul_root_token_secret_id: String,
    /// How long to wait. Each step has 35 minutes by default.
    #[field(local)]
    timeouts: Option<Timeouts>,
}

#[derive(Clone, Default, PartialEq, Model)]
struct AllowedRange {
    /// The IPv4 range to let in, such as `192.0.2.0/24`.
    #[field(required, format = formats::cidr)]
    address: String,
    /// A note on whose addresses they are. It has no effect on access.
    #[field(length = 0..=255)]
    description: String,
}
