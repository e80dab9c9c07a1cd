//! The key/value store.

mod key_prefix;
mod keys;
mod lookup;
mod names;
mod store;
mod write_only;

use palisade_plugin::Catalog;

use crate::Consul;

pub(crate) use names::without_leading_slash;

pub(crate) fn register(catalog: &mut Catalog<Consul>) {
    catalog
        .resource::<keys::Keys>()
        .resource::<key_prefix::KeyPrefix>()
        .data_source::<lookup::KeysLookup>()
        .data_source::<lookup::PrefixLookup>()
        .ephemeral::<lookup::KeysLookup>();
}
