use std::collections::BTreeMap;

use palisade_model::Model;

use crate::fields::{Deletion, External, History, Identity, Options};
use crate::kind::{self, Kind};
use crate::{Feature, Object};

/// A key that labels can have, beyond `role`, `app`, `env` and `loc`. Needs PCE 22.5.
#[derive(Clone, Debug, Default, Model)]
#[access(inert)]
pub struct LabelType {
    /// The key of its labels.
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
    /// Whether it has been deleted.
    #[field(computed)]
    pub deleted: bool,
    /// What the API key may do to it.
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
    /// The name of an icon.
    pub icon: String,
    /// `#rgb` or `#rrggbb`.
    #[field(format = colour)]
    pub background_color: String,
    /// `#rgb` or `#rrggbb`.
    #[field(format = colour)]
    pub foreground_color: String,
    /// Its place among the types.
    #[field(numeral, range = 0..=i64::MAX)]
    pub sort_ordinal: String,
    /// The plural of `display_name`.
    pub display_name_plural: String,
}

fn colour(text: &str) -> Result<String, String> {
    let digits = text.strip_prefix('#').filter(|digits| matches!(digits.len(), 3 | 6));
    match digits.is_some_and(|digits| digits.chars().all(|digit| digit.is_ascii_hexdigit())) {
        true => Ok(text.to_lowercase()),
        false => Err(r##"must be a colour such as "#fff" or "#1a2b3c""##.into()),
    }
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
