//! `consul_config_entry_service_splitter`.

use palisade_model::{Model, field};

use super::http::HeaderModifiers;
use super::{Head, TypedEntry};

/// The service-splitter entry of a service: shares its traffic out by weight.
#[derive(Clone, Default, Model)]
#[model(pascal_case)]
#[access(by_keys)]
pub struct ServiceSplitter {
    #[field(flatten)]
    head: Head,
    /// One share of the service's requests, and where it goes. The weights must add up to 100.
    #[field(required)]
    splits: Vec<Split>,
}

impl TypedEntry for ServiceSplitter {
    const NAME: &str = "consul_config_entry_service_splitter";
    const KIND: &str = "service-splitter";

    fn head(&self) -> &Head {
        &self.head
    }

    fn head_mut(&mut self) -> &mut Head {
        &mut self.head
    }

    fn checked_field(&self) -> Option<&'static str> {
        Some(field!(self.splits))
    }
}

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
struct Split {
    /// The share in percent, from 0 to 100 and to two decimals.
    #[field(required)]
    weight: f64,
    /// The service to send it to. Defaults to this one.
    service: String,
    /// A subset that the service's resolver defines.
    service_subset: String,
    /// The namespace of that service (Consul Enterprise).
    namespace: String,
    /// The admin partition of that service (Consul Enterprise).
    partition: String,
    /// Headers to add, set or remove before the request reaches the destination.
    request_headers: Option<HeaderModifiers>,
    /// Headers to add, set or remove before the response reaches the caller.
    response_headers: Option<HeaderModifiers>,
}
