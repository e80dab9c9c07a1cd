//! What is known of an entry's last write and refresh, in private state.

use palisade_model::Json;
use palisade_plugin::Private;
use serde::{Deserialize, Serialize};

use crate::mesh::entry::store::index_of;
use crate::mesh::entry::{Tenancy, canonical};

const KEY: &str = "baseline";

/// Entries are stored as they were sent and received, so that a later release can compare them
/// by better rules.
#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    /// The entry's index when it last matched the state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<u64>,
    /// Its index when it was last read, whether or not it matched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen: Option<u64>,
    /// The entry as it was sent and as it came back, if the server added defaults that Palisade
    /// does not know.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exchange: Option<(Json, Json)>,
}

impl Baseline {
    pub fn load(private: &Private) -> Self {
        private.get(KEY).and_then(|it| Self::deserialize(it).ok()).unwrap_or_default()
    }

    pub fn store(self, private: &mut Private) {
        private.insert(KEY.into(), serde_json::to_value(self).unwrap_or_default());
    }

    /// Whether `live` is still what the plan saw as `stored`. A new index alone is no change,
    /// because a controller that writes the entry's status also moves the index.
    pub fn is_unchanged(&self, kind: &str, stored: &Json, live: &Json) -> bool {
        if self.seen == Some(index_of(live)) {
            return true;
        }
        let tidy = |entry| canonical(kind, &Tenancy::of_entry(live), entry);
        let (stored, held) = (tidy(stored), tidy(live));
        let is_echo = |(sent, echo): &(Json, Json)| {
            let tenancy = Tenancy::of_entry(live);
            canonical(kind, &tenancy, sent) == stored && canonical(kind, &tenancy, echo) == held
        };
        stored == held || self.exchange.as_ref().is_some_and(is_echo)
    }
}
