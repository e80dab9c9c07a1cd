use palisade_model::Model;

use crate::fields::{DraftFields, External, FieldOptions};
use crate::kind::{self, Kind};
use crate::references::{LabelGroupRef, LabelRef};
use crate::{Feature, Object};

/// Labels of one key that rules and scopes can name together.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(key, labels, sub_groups), inert(name, description))]
pub struct LabelGroup {
    /// The group's name, unique among label groups.
    #[field(required, short)]
    pub name: String,
    /// The label key that all its members must have, such as `role`.
    #[field(required, replace, length = 1..=64, refers_to = "illumio-core_label_type.key")]
    pub key: String,
    /// Free text that the web console shows with it. It has no effect on access.
    pub description: String,
    /// A label in the group. A rule that names the group selects the workloads with any of them.
    #[field(set)]
    pub labels: Vec<LabelRef>,
    /// A group whose labels are in this one too.
    #[field(set)]
    pub sub_groups: Vec<LabelGroupRef>,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub draft: DraftFields,
}

impl Object for LabelGroup {
    const TYPE: &str = "illumio-core_label_group";
    const KIND: &Kind = &kind::LABEL_GROUP;

    fn features(&self) -> Vec<Feature> {
        Feature::of_label_key(&self.key)
    }
}
