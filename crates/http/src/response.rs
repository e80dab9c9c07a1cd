//! An answer, read to its end.

use bytes::Bytes;
use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;

use crate::{Error, ErrorKind, Result};

pub struct Response {
    pub status: u16,
    pub body: Bytes,
    pub(crate) headers: HeaderMap,
    pub(crate) action: String,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(self.body.trim_ascii())
    }

    /// The error gives only a position, since an answer may hold secrets.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            let place = format!("line {}, column {}", error.line(), error.column());
            Error::new(&self.action, ErrorKind::Malformed(place))
        })
    }
}
