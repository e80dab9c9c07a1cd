//! The request that a question is about.

use std::collections::BTreeMap;

use palisade_access::{Requests, TooComplex, Value};

use super::parts::{Header, METHOD};
use super::{Normalisation, TARGET};

/// As much of a request as is known. With a method and a path, it has no other headers than these
/// and those that every request has.
#[derive(Clone, Default)]
pub struct HttpRequest {
    pub method: Option<String>,
    pub path: Option<String>,
    pub headers: Vec<(String, String)>,
}

impl HttpRequest {
    /// Fills what is known of this request into `set`. The result depends only on the parts that
    /// are still unknown.
    pub(in crate::access) fn narrow(
        &self,
        set: &Requests,
        normalisation: &Normalisation,
    ) -> Result<Requests, TooComplex> {
        let mut set = set.clone();
        if let Some(method) = &self.method {
            set = set.given(&METHOD, &Value::Text(method.to_uppercase()))?;
        }
        if let Some(path) = &self.path {
            let without_fragment = path.split('#').next().unwrap_or_default();
            let Some(target) = normalisation.target(without_fragment) else {
                return Ok(Requests::none());
            };
            set = set.given(&TARGET, &Value::Text(target))?;
        }
        let mut values = BTreeMap::<_, Vec<&str>>::new();
        for (name, value) in &self.headers {
            if normalisation.refuses_header(name) {
                return Ok(Requests::none());
            }
            if !normalisation.drops_header(name) {
                values.entry(name.to_ascii_lowercase()).or_default().push(value.trim());
            }
        }
        for (name, values) in values {
            let header = Header::named(&name);
            if !header.is_envoys_own() {
                set = set.given(&header.value, &Value::Text(values.join(",")))?;
            }
            if let Some(is_sent) = &header.is_sent {
                set = set.given(is_sent, &Value::Flag(true))?;
            }
        }
        if self.method.is_some() && self.path.is_some() {
            let rest = set.clone();
            for other in rest.dimensions().into_iter().filter(|it| Header::is_presence(it)) {
                set = set.given(other, &Value::Flag(false))?;
            }
        }
        Ok(set)
    }
}
