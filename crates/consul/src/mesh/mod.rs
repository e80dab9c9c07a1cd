//! Config entries and intentions.

use palisade_plugin::Catalog;

use crate::Consul;

pub(crate) fn register(_catalog: &mut Catalog<Consul>) {}
