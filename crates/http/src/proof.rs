//! The answer that an API defines for a request. No other counts as success.

use std::collections::HashMap;

use serde_json::value::RawValue;

use crate::Response;

#[derive(Clone, Copy, Debug)]
pub enum Proof {
    /// Any JSON. Reads need no more, unless they say so.
    Json,
    /// The JSON `true`.
    True,
    /// `true` or `false`, as for a check-and-set.
    Boolean,
    /// A JSON object with this member, in any case.
    Member(&'static str),
    /// This status, and no body.
    Empty(u16),
    /// Any status below 300, for a caller that reads the answer by rules of its own.
    AnySuccess,
    /// Whatever this accepts.
    Judged(fn(&Response) -> bool),
}

impl Proof {
    pub fn is_met_by(self, response: &Response) -> bool {
        let body = response.body.trim_ascii();
        match self {
            // The caller parses the body anyway, and a list may be too large to parse twice.
            Self::Json => {
                matches!(body, [b'{', .., b'}'] | [b'[', .., b']'] | [b'"', .., b'"'])
                    || matches!(body, b"null" | b"true" | b"false")
            }
            Self::True => body == b"true",
            Self::Boolean => matches!(body, b"true" | b"false"),
            Self::Member(name) => serde_json::from_slice::<HashMap<String, &RawValue>>(body)
                .is_ok_and(|members| members.keys().any(|key| key.eq_ignore_ascii_case(name))),
            Self::Empty(status) => response.status == status && body.is_empty(),
            Self::AnySuccess => true,
            Self::Judged(accepts) => accepts(response),
        }
    }
}
