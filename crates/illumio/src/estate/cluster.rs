use anyhow::Result;
use palisade_model::{Json, Model};

use super::workload_facts::Named;
use crate::Object;
use crate::fields::{FieldOptions, Identity, Link};
use crate::kind::{self, Kind};
use crate::object::overlay;

/// A Kubernetes or OpenShift cluster, which Kubelink reports on.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown, inert(name, description))]
pub struct Cluster {
    /// The cluster's name in the web console.
    #[field(short)]
    pub name: String,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// The id that Kubelink is configured with.
    #[field(computed, local)]
    pub container_cluster_id: String,
    /// The token that Kubelink is configured with. The PCE gives it only once, so an import has none.
    #[field(computed, sensitive)]
    pub container_cluster_token: String,
    #[field(flatten)]
    pub identity: Identity,
    #[field(flatten, volatile)]
    pub report: ClusterReport,
}

#[derive(Clone, Debug, Default, Model)]
pub struct ClusterReport {
    /// Whether the cluster's Kubelink is connected to the PCE.
    pub online: bool,
    /// When Kubelink was last connected, as an RFC 3339 time.
    pub last_connected: String,
    /// The version of Kubelink that runs in the cluster.
    pub kubelink_version: String,
    /// The orchestrator and its version.
    pub manager_type: String,
    /// The container runtime that Kubelink reports for the nodes.
    pub container_runtime: String,
    /// The PCE of a supercluster that owns it.
    pub pce_fqdn: String,
    /// The nodes that Kubelink reports.
    pub nodes: Vec<Node>,
    /// The faults that the PCE has found in the cluster; empty if there are none.
    pub errors: Vec<ClusterError>,
    /// What the API key may do to it, such as `write` or `provision`.
    pub caps: Vec<String>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Node {
    /// The CIDR block from which the node's pods get their addresses.
    pub pod_subnet: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct ClusterError {
    /// The PCE's code for the fault.
    pub error_type: String,
    /// The `href` of the event that reported it.
    pub audit_event: Link,
    /// Machine ids that several nodes share.
    pub duplicate_ids: Vec<String>,
}

/// A Kubernetes service of a container cluster.
#[derive(Clone, Debug, Default, Model)]
pub struct ServiceBackend {
    /// The name of the Kubernetes object behind the service.
    pub name: String,
    /// The kind of Kubernetes object behind it.
    pub kind: String,
    /// The Kubernetes namespace that the service is in.
    pub namespace: String,
    /// The virtual service that stands for it.
    #[field(api = "virtual_services")]
    pub virtual_service: Vec<Named>,
    /// When Kubelink first reported it, as an RFC 3339 time.
    pub created_at: String,
    /// When it last changed, as an RFC 3339 time.
    pub updated_at: String,
}

impl Object for Cluster {
    const TYPE: &str = "illumio-core_container_cluster";
    const KIND: &Kind = &kind::CLUSTER;

    fn with_answer(&self, answer: &Json) -> Result<Self> {
        let mut fresh = overlay(self, answer)?;
        fresh.container_cluster_id = fresh.identity.href.id().to_owned();
        if fresh.container_cluster_token.is_empty() {
            fresh.container_cluster_token.clone_from(&self.container_cluster_token);
        }
        Ok(fresh)
    }
}
