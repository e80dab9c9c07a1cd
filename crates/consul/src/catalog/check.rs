//! The `check` block of a service.

use std::collections::BTreeSet;

use anyhow::Result;
use palisade_model::{Choice, Codec, Json, Model, format, text_of};
use serde_json::json;

use crate::secrecy;

const DEFAULT_METHOD: &str = "GET";

/// The API holds headers as one object of lists.
const HEADERS: Codec = Codec {
    encode: |list| {
        let headers = list.as_array().into_iter().flatten();
        headers
            .map(|it| (text_of(it, "name"), it.get("value").cloned().unwrap_or(json!([]))))
            .collect()
    },
    decode: |object| {
        let headers = object.as_object().into_iter().flatten();
        headers.map(|(name, value)| json!({"name": name, "value": value})).collect()
    },
};

#[derive(Clone, Default, Model)]
#[model(pascal_case)]
pub struct HealthCheck {
    /// The check's id, unique on its node.
    #[field(required, api = "CheckID", length = 1..=usize::MAX)]
    pub check_id: String,
    /// The name that the UI and health queries show for the check.
    #[field(required)]
    name: String,
    /// A note for operators, shown with the check. Consul does not interpret it.
    notes: String,
    /// Its status. Leave it out where a monitor such as consul-esm sets it; it starts as critical.
    #[field(optional, computed, observed)]
    status: CheckStatus,
    /// The `host:port` to connect to. The check passes if the connection is accepted.
    #[field(api = "Definition.TCP", conflicts = &["http"])]
    tcp: String,
    /// The URL to request. A 2xx answer passes, 429 is a warning, and any other is critical.
    #[field(api = "Definition.HTTP", may_hold_secret = secrecy::in_settings)]
    http: String,
    /// The HTTP method with which the `http` URL is requested.
    #[field(api = "Definition.Method", default = DEFAULT_METHOD)]
    method: String,
    /// A header to send with each request to the `http` URL.
    #[field(set, api = "Definition.Header", codec = HEADERS, may_hold_secret = secrecy::in_headers)]
    header: Vec<Header>,
    /// Accept any certificate from an HTTPS URL. By default it is verified.
    #[field(api = "Definition.TLSSkipVerify")]
    tls_skip_verify: bool,
    /// The time between two runs, as a duration such as `10s`. Consul only stores the check; a
    /// monitor such as consul-esm runs it.
    #[field(required, api = "Definition.Interval", format = format::duration)]
    interval: String,
    /// How long one run may take before it counts as failed, as a duration such as `5s`.
    #[field(required, api = "Definition.Timeout", format = format::duration)]
    timeout: String,
    /// Deregister the service once the check has been critical this long.
    #[field(api = "Definition.DeregisterCriticalServiceAfter", format = format::duration, default = "30s")]
    deregister_critical_service_after: String,
}

#[derive(Clone, Model)]
struct Header {
    /// The name of the header to send, such as `Accept`.
    #[field(required)]
    name: String,
    /// The values to send under that name, in order.
    #[field(required)]
    value: Vec<String>,
}

/// The result of a health check.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Model)]
enum CheckStatus {
    Passing,
    Warning,
    Critical,
    Other(String),
}

impl HealthCheck {
    pub fn read(answer: &Json) -> Result<Self> {
        let mut check = Self::from_api(answer)?;
        if check.method.is_empty() {
            check.method = DEFAULT_METHOD.into();
        }
        check.spell_out_zero_durations();
        Ok(check)
    }

    /// The body that registers the check. It keeps the status and output that a monitor has
    /// recorded in `live`.
    pub fn registration(&self, service_id: &str, live: &[Json]) -> Json {
        let live = live.iter().find(|check| text_of(check, "CheckID") == self.check_id);
        let mut check = self.clone();
        check.spell_out_zero_durations();
        if check.status.is_unset()
            && let Some(live) = live
        {
            check.status = CheckStatus::from_word(text_of(live, "Status"));
        }
        let mut kept = json!({"ServiceID": service_id});
        if let (Some(members), Some(live)) = (kept.as_object_mut(), live) {
            members.extend(
                ["Output", "Definition"]
                    .into_iter()
                    .filter_map(|key| Some((key.into(), live.get(key)?.clone()))),
            );
        }
        check.written_over(kept)
    }

    /// Consul leaves a duration of zero out of its answers, but refuses an empty one.
    fn spell_out_zero_durations(&mut self) {
        for span in
            [&mut self.interval, &mut self.timeout, &mut self.deregister_critical_service_after]
        {
            if span.is_empty() {
                *span = "0s".into();
            }
        }
    }

    pub fn repeated_header(&self) -> Option<&str> {
        let mut seen = BTreeSet::new();
        self.header.iter().map(|header| header.name.as_str()).find(|name| !seen.insert(*name))
    }
}
