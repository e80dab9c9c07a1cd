//! What one provider process knows beyond its connection.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use palisade_model::{Json, Model, Value};
use parking_lot::Mutex;

use crate::client::Refusal;
use crate::kept_hosts::KeptHosts;
use crate::memo::Memo;
use crate::provisioning::{Provisioner, ProvisioningMode};
use crate::{Client, Href, kind};

/// What a rule gets when its rule set's scopes make it void. Unset, it is an error.
#[derive(Clone, PartialEq, Model)]
pub enum IneffectiveRules {
    Error,
    Warn,
    Other(String),
}

/// The provider's client: the connection, and the state of one plan or apply.
pub struct Session {
    pub(crate) pce: Arc<Client>,
    pub(crate) provisioner: Provisioner,
    pub(crate) ineffective_rules: IneffectiveRules,
    pub(crate) kept_hosts: Mutex<KeptHosts>,
    /// Objects that the destroy half of a replacement kept for the create to take over: the state
    /// of each, by its unique name.
    pub(crate) handed_on: Mutex<BTreeMap<String, Value>>,
    /// Rule sets by href, as they will be after this run; `None` where that is not known.
    pub(crate) rule_sets: Memo<Option<Value>>,
    /// Labels and label groups by href; `None` for one that does not exist.
    pub(crate) labels: Memo<Option<Json>>,
    /// Whole collections, for imports by name.
    pub(crate) collections: Memo<Arc<Vec<Json>>>,
}

impl Session {
    pub(crate) fn new(
        pce: Client,
        mode: ProvisioningMode,
        ineffective_rules: IneffectiveRules,
    ) -> Self {
        let pce = Arc::new(pce);
        Self {
            provisioner: Provisioner::new(pce.clone(), mode),
            pce,
            ineffective_rules,
            kept_hosts: Default::default(),
            handed_on: Default::default(),
            rule_sets: Default::default(),
            labels: Default::default(),
            collections: Default::default(),
        }
    }

    /// Runs `delete`. If the PCE says that `href` is in use, frees it from kept hosts and from the
    /// active copies of this run's drafts, and tries once more.
    pub(crate) fn delete_once_free(
        &self,
        href: &Href,
        delete: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let refusal = match delete() {
            Err(error) if Refusal::of(&error) == Some(Refusal::InUse) => error,
            outcome => return outcome,
        };
        let was_on_host =
            kind::LABEL.has_member(href) && self.kept_hosts.lock().remove_label(&self.pce, href)?;
        let may_be_free = self.provisioner.provision_users_of(href)?;
        if may_be_free || was_on_host { delete() } else { Err(refusal) }
    }
}
