//! Config entries and intentions, in layers that each use only those before them: `entry` for the
//! JSON of any entry, `intentions` for single sources, then `managed` and `typed` for whole entries.

mod attempts;
pub mod entry;
pub mod intentions;
pub mod managed;
pub mod typed;
mod waiting;

use palisade_plugin::Catalog;

use crate::Consul;
use typed::Typed;

pub(crate) fn register(catalog: &mut Catalog<Consul>) {
    catalog
        .resource::<managed::ConfigEntry>()
        .data_source::<managed::ConfigEntry>()
        .data_source::<crate::access::IntentionCheck>()
        .resource::<Typed<typed::ServiceDefaults>>()
        .resource::<Typed<typed::ServiceIntentions>>()
        .resource::<Typed<typed::ServiceResolver>>()
        .resource::<Typed<typed::ServiceRouter>>()
        .resource::<Typed<typed::ServiceSplitter>>()
        .resource::<intentions::Intention>()
        .resource::<intentions::ServiceIntention>()
        .resource::<intentions::SourceIntentions>();
}
