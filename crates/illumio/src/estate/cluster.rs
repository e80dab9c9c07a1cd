use anyhow::Result;
use palisade_model::{Json, Model};

use super::workload_facts::Named;
use crate::fields::{Identity, Link, Options};
use crate::kind::{self, Kind};
use crate::object::overlay;
use crate::{Object, href};

/// A Kubernetes or OpenShift cluster, which Kubelink reports on.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown, inert(name, description))]
pub struct Cluster {
    /// Its name.
    #[field(short)]
    pub name: String,
    /// What it is for.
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
    /// Whether Kubelink is connected.
    pub online: bool,
    /// When it last was.
    pub last_connected: String,
    /// Kubelink's version.
    pub kubelink_version: String,
    /// The orchestrator and its version.
    pub manager_type: String,
    /// The container runtime.
    pub container_runtime: String,
    /// The PCE of a supercluster that owns it.
    pub pce_fqdn: String,
    /// Its nodes.
    pub nodes: Vec<Node>,
    /// What is wrong with it.
    pub errors: Vec<ClusterError>,
    /// What the API key may do to it.
    pub caps: Vec<String>,
}

#[derive(Clone, Debug, Default, Model)]
pub struct Node {
    /// The subnet of its pods.
    pub pod_subnet: String,
}

#[derive(Clone, Debug, Default, Model)]
pub struct ClusterError {
    /// What is wrong.
    pub error_type: String,
    /// The `href` of the event that reported it.
    pub audit_event: Link,
    /// Machine ids that several nodes share.
    pub duplicate_ids: Vec<String>,
}

/// A Kubernetes service of a container cluster.
#[derive(Clone, Debug, Default, Model)]
pub struct ServiceBackend {
    /// Its name.
    pub name: String,
    /// The kind of Kubernetes object behind it.
    pub kind: String,
    /// Its namespace.
    pub namespace: String,
    /// The virtual service that stands for it.
    #[field(api = "virtual_services")]
    pub virtual_service: Vec<Named>,
    /// When it was first reported.
    pub created_at: String,
    /// When it last changed.
    pub updated_at: String,
}

impl Object for Cluster {
    const TYPE: &str = "illumio-core_container_cluster";
    const KIND: &Kind = &kind::CLUSTER;

    fn absorb(&self, answer: &Json) -> Result<Self> {
        let mut fresh = overlay(self, answer)?;
        fresh.container_cluster_id = href::id(&fresh.identity.href).to_owned();
        if fresh.container_cluster_token.is_empty() {
            fresh.container_cluster_token.clone_from(&self.container_cluster_token);
        }
        Ok(fresh)
    }
}
