use anyhow::{Result, ensure};
use palisade_model::{Check, Json, Model, Problem, field};

use crate::fields::{EnforcementMode, FieldOptions, History, Identity, check_one_of};
use crate::kind::{self, Kind};
use crate::object::{changes, clear_list, overlay, put_changes};
use crate::references::LabelRef;
use palisade_plugin::Plan;

use crate::{Client, Href, Object, Saved, Session};

/// The labels and enforcement that the pods of one namespace get.
#[derive(Clone, Debug, Default, Model)]
#[access(unknown, inert(name, description))]
pub struct ClusterProfile {
    /// The `href` of the container cluster that it belongs to.
    #[field(required, replace, local, format = |text| kind::CLUSTER.format(text), refers_to = "illumio-core_container_cluster.href")]
    pub container_cluster_href: Href,
    /// The profile's name in the web console.
    #[field(required, short)]
    pub name: String,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// Whether the PCE manages the pods. Needs a mode other than `idle`.
    #[field(default = false, always)]
    pub managed: bool,
    /// What the pods block: nothing (`idle`, `visibility_only`), what boundaries and deny rules
    /// name (`selective`), or also all that no rule allows (`full`).
    #[field(default = "idle")]
    pub enforcement_mode: EnforcementMode,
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
    /// Whether the profile is linked to a namespace that exists in the cluster.
    #[field(computed)]
    pub linked: bool,
    /// How much of the pods' traffic is reported to the PCE, such as `flow_summary`.
    #[field(volatile)]
    pub visibility_level: String,
    #[field(flatten)]
    pub identity: Identity,
    #[field(flatten)]
    pub history: History,
}

#[derive(Clone, Debug, Default, Model)]
pub struct LabelRule {
    /// The label key that this block decides, such as `app`.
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

    /// Kubelink makes a profile without a name for each namespace.
    fn is_built_in(&self) -> bool {
        self.name.is_empty()
    }

    fn validate(&self, check: &mut Check) {
        for (index, rule) in self.labels.iter().enumerate() {
            let choices = [
                (field!(rule.assignment), rule.assignment.is_some()),
                (field!(rule.restriction), !rule.restriction.is_empty()),
            ];
            check_one_of(check, &format!("labels.{index}"), &choices);
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Session>) -> Result<()> {
        // Check only what changes. A cluster's default profile is both managed and idle, although
        // the PCE refuses that in a write.
        let changes =
            plan.changes(field!(self.managed)) || plan.changes(field!(self.enforcement_mode));
        if changes && self.managed && plan.known(field!(self.enforcement_mode)) {
            let message = "A managed profile needs an `enforcement_mode` other than \"idle\".";
            ensure!(
                self.enforcement_mode != EnforcementMode::Idle,
                Problem::error(field!(self.enforcement_mode), message)
            );
        }
        // The PCE derives `labels` and `assign_labels` from each other, so they are cleared only
        // when the configuration has neither.
        if !self.has_labels()
            && prior.is_some_and(Self::has_labels)
            && plan.known(field!(self.labels))
            && plan.known(field!(self.assign_labels))
        {
            plan.set(field!(self.labels), &self.labels);
        }
        Ok(())
    }

    fn update(&self, pce: &Client, prior: &Self) -> Result<Saved> {
        let mut changes = changes(prior, self);
        if prior.has_labels() && !self.has_labels() {
            clear_list(&mut changes, field!(self.labels));
        }
        put_changes(pce, prior, changes)
    }

    fn with_answer(&self, answer: &Json) -> Result<Self> {
        let fresh = overlay(self, answer)?;
        Ok(Self {
            pairing_key: fresh.pairing_key.clone().or_else(|| self.pairing_key.clone()),
            ..fresh
        })
    }
}
