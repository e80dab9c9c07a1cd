use palisade_model::Model;

use crate::fields::{Draft, External, Options};
use crate::kind::{self, Kind};
use crate::references::{LabelGroupRef, LabelRef};
use crate::{Feature, Object};

/// Labels of one key that rules and scopes can name together.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(key, labels, sub_groups), inert(name, description))]
pub struct LabelGroup {
    /// Unique among label groups.
    #[field(required, short)]
    pub name: String,
    /// The key of all its members.
    #[field(required, replace, length = 1..=64, refers_to = "illumio-core_label_type.key")]
    pub key: String,
    /// What it is for.
    pub description: String,
    /// A label in the group.
    #[field(set)]
    pub labels: Vec<LabelRef>,
    /// A group whose labels are in this one too.
    #[field(set)]
    pub sub_groups: Vec<LabelGroupRef>,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub draft: Draft,
}

impl Object for LabelGroup {
    const TYPE: &str = "illumio-core_label_group";
    const KIND: &Kind = &kind::LABEL_GROUP;

    fn features(&self) -> Vec<Feature> {
        Feature::of_label_key(&self.key)
    }
}
