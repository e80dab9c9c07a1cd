//! Workloads, their agents, and what is known about them. Nothing here is provisioned.

mod binding;
mod cluster;
mod cluster_profile;
mod managed_workload;
mod pairing_keys;
mod pairing_profile;
mod report;
mod ven;
mod vulnerabilities;
mod workload;
mod workload_facts;

pub use binding::Binding;
pub(crate) use binding::with_virtual_service;
pub use cluster::{Cluster, ServiceBackend};
pub use cluster_profile::ClusterProfile;
pub use managed_workload::ManagedWorkload;
pub use pairing_keys::{PairingKey, PairingKeys};
pub use pairing_profile::PairingProfile;
pub use report::Report;
pub use ven::{StoredInterface, Ven};
pub use vulnerabilities::{StoredVulnerability, Vulnerabilities};
pub use workload::{Interface, Workload};
