//! The fields that all objects in the PCE's answers share.

use palisade_model::{Choice, Json};

use crate::Href;
use crate::fields::{Pending, items, text};

pub(crate) trait Row {
    /// Its href, or an empty one if it has none.
    fn href(&self) -> Href;

    /// The change of a draft that waits to be provisioned.
    fn pending(&self) -> Option<Pending>;

    /// The href of the user who last wrote it.
    fn author(&self) -> Href;

    /// The allow rules and deny rules of a rule set.
    fn rules(&self) -> impl Iterator<Item = &Json>;

    /// The PCE goes on showing labels and workloads that are deleted.
    fn is_soft_deleted(&self) -> bool;

    fn is_marked_for_deletion(&self) -> bool {
        self.pending() == Some(Pending::Delete)
    }
}

impl Row for Json {
    fn href(&self) -> Href {
        text(&self["href"]).into()
    }

    fn pending(&self) -> Option<Pending> {
        self["update_type"].as_str().map(Pending::from_word)
    }

    fn author(&self) -> Href {
        self["updated_by"].href()
    }

    fn rules(&self) -> impl Iterator<Item = &Json> {
        items(&self["rules"]).iter().chain(items(&self["deny_rules"]))
    }

    fn is_soft_deleted(&self) -> bool {
        self["deleted"] == true
    }
}
