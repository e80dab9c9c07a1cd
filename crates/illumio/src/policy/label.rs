use palisade_model::Model;

use crate::fields::{External, FieldOptions, History, Identity};
use crate::kind::{self, Kind};
use crate::{Feature, Object};

/// A label: a key and a value by which rules select workloads. It is live at once.
#[derive(Clone, Debug, Default, Model)]
#[access(modelled(key), inert(value))]
pub struct Label {
    /// `role`, `app`, `env`, `loc`, or from PCE 22.5 the key of any label type.
    #[field(required, replace, length = 1..=64, refers_to = "illumio-core_label_type.key")]
    pub key: String,
    /// The label's text, such as `web`. It is unique for the key, and rules follow a change to it.
    /// The PCE refuses `All Applications`, `All Environments` and `All Locations`.
    #[field(required, short)]
    pub value: String,
    /// Whether it is deleted. The PCE goes on showing such objects when asked to.
    #[field(computed)]
    pub deleted: bool,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub identity: Identity,
    #[field(flatten)]
    pub history: History,
}

impl Object for Label {
    const TYPE: &str = "illumio-core_label";
    const KIND: &Kind = &kind::LABEL;

    fn features(&self) -> Vec<Feature> {
        Feature::of_label_key(&self.key)
    }
}
