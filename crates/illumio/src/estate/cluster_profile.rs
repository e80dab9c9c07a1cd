use anyhow::{Result, ensure};
use palisade_model::{Check, Json, Model, Problem};

use crate::fields::{ENFORCEMENT_MODES, History, Identity, Options, check_one_of};
use crate::kind::{self, Kind};
use crate::object::{Written, changes, overlay, put_changes};
use crate::references::LabelRef;
use crate::{Client, Object};
use palisade_plugin::Plan;

/// The labels and enforcement that the pods of one namespace get.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown, inert(name, description))]
pub struct ClusterProfile {
    /// The cluster that holds it.
    #[field(required, replace, local, format = |text| kind::CLUSTER.parse(text), refers_to = "illumio-core_container_cluster.href")]
    pub container_cluster_href: String,
    /// Its name.
    #[field(required, short)]
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Whether the PCE manages the pods. Needs a mode other than `idle`.
    #[field(default = false, always)]
    pub managed: bool,
    /// How much of the policy is enforced.
    #[field(default = "idle", one_of = ENFORCEMENT_MODES)]
    pub enforcement_mode: String,
    /// A label that the pods get. The older form of `labels`.
    #[field(set, optional, volatile, conflicts = &["labels"])]
    pub assign_labels: Vec<LabelRef>,
    /// For one key, the label that the pods get or those that they may choose from.
    #[field(set, optional, volatile)]
    pub labels: Vec<LabelRule>,
    /// The key with which to annotate the namespace, if the PCE returned one when the profile was
    /// created; otherwise null. Unverified: no published schema has this field.
    #[field(computed, sensitive)]
    pub pairing_key: Option<String>,
    /// The namespace that it is linked to.
    #[field(computed)]
    pub namespace: String,
    /// Whether that namespace exists.
    #[field(computed)]
    pub linked: bool,
    /// How much traffic is reported.
    #[field(volatile)]
    pub visibility_level: String,
    #[field(flatten)]
    pub identity: Identity,
    #[field(flatten)]
    pub history: History,
}

#[derive(Clone, Debug, Default, Model)]
pub struct LabelRule {
    /// The label key.
    #[field(required)]
    pub key: String,
    /// The label that every pod gets, in place of `restriction`.
    #[field(set)]
    pub assignment: Option<LabelRef>,
    /// A label that a pod's annotation may choose.
    #[field(set)]
    pub restriction: Vec<LabelRef>,
}

impl ClusterProfile {
    fn has_labels(&self) -> bool {
        !self.labels.is_empty() || !self.assign_labels.is_empty()
    }
}

impl Object for ClusterProfile {
    const TYPE: &str = "illumio-core_container_cluster_workload_profile";
    const KIND: &Kind = &kind::CLUSTER_PROFILE;

    /// Kubelink makes one without a name for each namespace.
    fn is_built_in(&self) -> bool {
        self.name.is_empty()
    }

    fn validate(&self, check: &mut Check) {
        for (index, rule) in self.labels.iter().enumerate() {
            let choices = [
                ("assignment", rule.assignment.is_some()),
                ("restriction", !rule.restriction.is_empty()),
            ];
            check_one_of(check, &format!("labels.{index}"), &choices);
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Client>) -> Result<()> {
        // A cluster's default profile is managed and idle, though the PCE lets nobody write that.
        let changes = plan.changes("managed") || plan.changes("enforcement_mode");
        if changes && self.managed && plan.known("enforcement_mode") {
            let message = "A managed profile needs an `enforcement_mode` other than \"idle\".";
            ensure!(self.enforcement_mode != "idle", Problem::error("enforcement_mode", message));
        }
        // The PCE fills in one form of the labels from the other, so only leaving out both clears them.
        if !self.has_labels()
            && prior.is_some_and(Self::has_labels)
            && plan.known("labels")
            && plan.known("assign_labels")
        {
            plan.set("labels", &self.labels);
        }
        Ok(())
    }

    fn update(&self, pce: &Client, prior: &Self) -> Result<Written> {
        let mut changes = changes(prior, self);
        if let Some(keys) =
            changes.as_object_mut().filter(|_| !self.has_labels() && prior.has_labels())
        {
            keys.insert("labels".into(), Json::Array(Vec::new()));
        }
        put_changes(pce, prior, changes)
    }

    fn absorb(&self, answer: &Json) -> Result<Self> {
        let fresh = overlay(self, answer)?;
        Ok(Self {
            pairing_key: fresh.pairing_key.clone().or_else(|| self.pairing_key.clone()),
            ..fresh
        })
    }
}
