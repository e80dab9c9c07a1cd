use std::collections::BTreeMap;

use palisade_model::Model;

use crate::fields::{Deletion, External, FieldOptions, History, Identity};
use crate::kind::{self, Kind};
use crate::{Feature, Object};

/// A key that labels can have, beyond `role`, `app`, `env` and `loc`. Needs PCE 22.5.
///
/// By default a PCE holds at most 20 label types.
#[derive(Clone, Debug, Default, Model)]
#[access(inert)]
pub struct LabelType {
    /// The `key` that labels of this type have, such as `os`. It is unique among label types.
    #[field(required, replace, length = 1..=64)]
    pub key: String,
    /// Its name in the web console.
    #[field(required, short)]
    pub display_name: String,
    /// How the web console draws its labels.
    pub display_info: Option<DisplayInfo>,
    /// For each kind of object, whether any uses this type.
    #[field(volatile)]
    pub usage: BTreeMap<String, bool>,
    /// Whether it is deleted. The PCE goes on showing such objects when asked to.
    #[field(computed)]
    pub deleted: bool,
    /// What the API key may do to it, such as `write` or `provision`.
    #[field(computed)]
    pub caps: Vec<String>,
    #[field(flatten)]
    pub external: External,
    #[field(flatten)]
    pub identity: Identity,
    #[field(flatten)]
    pub history: History,
    #[field(flatten)]
    pub deletion: Deletion,
}

#[derive(Clone, Debug, Default, Model)]
pub struct DisplayInfo {
    /// One or two characters that stand for the type.
    #[field(length = 1..=2)]
    pub initial: String,
    /// The name of the icon that the web console draws beside its labels.
    pub icon: String,
    /// The colour of its labels, as `#rgb` or `#rrggbb`.
    #[field(format = colour)]
    pub background_color: String,
    /// The colour of its labels' text, as `#rgb` or `#rrggbb`.
    #[field(format = colour)]
    pub foreground_color: String,
    /// A number by which the web console orders the label types.
    #[field(numeral, range = 0..=i64::MAX)]
    pub sort_ordinal: String,
    /// The plural of `display_name`, for where the web console names several.
    pub display_name_plural: String,
}

fn colour(text: &str) -> Result<String, String> {
    let digits = text.strip_prefix('#').filter(|digits| matches!(digits.len(), 3 | 6));
    if digits.is_some_and(|digits| digits.chars().all(|digit| digit.is_ascii_hexdigit())) {
        return Ok(text.to_lowercase());
    }
    Err(r##"must be a colour such as "#fff" or "#1a2b3c""##.into())
}

impl Object for LabelType {
    const TYPE: &str = "illumio-core_label_type";
    const KIND: &Kind = &kind::LABEL_TYPE;

    fn is_built_in(&self) -> bool {
        Feature::of_label_key(&self.key).is_empty()
    }

    fn features(&self) -> Vec<Feature> {
        vec![Feature::LABEL_TYPES]
    }
}
