//! From drafts to the active policy.
//!
//! Every write of a policy object leaves a claim on its draft. A draft is provisioned only while
//! it is in a claimed state, so other people's work never goes along with ours.

pub(crate) mod claims;
mod command;
pub(crate) mod commit;
mod journal;
mod provisioner;
pub(crate) mod revision;
pub(crate) mod schedule;

pub use self::command::{Provisioned, Run, provision_file};
pub(crate) use self::provisioner::{Provisioner, marked_for_deletion};
pub(crate) use self::revision::Revision;

pub const JOURNAL: &str = "hrefs.csv";
pub const DEFAULT_NOTE: &str = "Provisioned by terraform";

/// Who provisions what Terraform writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProvisioningMode {
    /// `palisade provision`, from `hrefs.csv`.
    File,
    /// An `illumio-core_provisioning` resource.
    Resource,
}
