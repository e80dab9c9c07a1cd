//! Config entries and intentions.

mod attempts;
pub mod entry;
pub mod intentions;
pub mod typed;
mod waiting;

use palisade_plugin::Catalog;

use crate::Consul;
use typed::Typed;

pub(crate) fn register(catalog: &mut Catalog<Consul>) {
    catalog
        .resource::<entry::ConfigEntry>()
        .data_source::<entry::ConfigEntry>()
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
