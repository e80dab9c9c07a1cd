//! Users, calls and replies.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

/// The holder of an API key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum User {
    /// The key that the provider is given.
    Terraform,
    /// Another administrator, with drafts of their own.
    Colleague,
    /// May only read.
    Viewer,
}

impl User {
    pub(crate) const ALL: [Self; 3] = [Self::Terraform, Self::Colleague, Self::Viewer];

    /// The key's user name and secret.
    pub fn key(self) -> (&'static str, &'static str) {
        match self {
            Self::Terraform => ("api_terraform", "simulated-terraform-secret"),
            Self::Colleague => ("api_colleague", "simulated-colleague-secret"),
            Self::Viewer => ("api_viewer", "simulated-viewer-secret"),
        }
    }

    /// The value of the `Authorization` header.
    pub fn authorization(self) -> String {
        let (name, secret) = self.key();
        format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{secret}")))
    }

    pub fn href(self) -> String {
        format!("/users/{}", self as u8 + 1)
    }
}

/// A request that passed authentication.
#[derive(Clone, Debug)]
pub struct Call {
    pub user: User,
    pub method: String,
    /// The href, without `/api/v2`.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub body: Value,
    pub respond_async: bool,
}

impl Call {
    pub(crate) fn new(user: User, method: &str, target: &str, body: Value) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        Self {
            user,
            method: method.to_owned(),
            path: path.to_owned(),
            query,
            body,
            respond_async: false,
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

/// An answer. A null body is sent as no body.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

/// The error is a refusal, so that `?` ends a request.
pub(crate) type Outcome<T = Reply> = Result<T, Reply>;

impl Reply {
    pub(crate) fn new(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }

    pub(crate) fn empty(status: u16) -> Self {
        Self::new(status, Value::Null)
    }

    pub(crate) fn error(status: u16, token: &str, message: impl Into<String>) -> Self {
        Self::new(status, json!([{"token": token, "message": message.into()}]))
    }

    pub(crate) fn refusal(token: &str, message: impl Into<String>) -> Self {
        Self::error(406, token, message)
    }

    pub(crate) fn invalid(details: &str) -> Self {
        Self::refusal(
            "input_validation_error",
            format!("Input validation failed. Details: {{{details}}}"),
        )
    }

    pub(crate) fn invalid_uri(href: &str) -> Self {
        Self::refusal("invalid_uri", format!("Invalid URI: {{{href}}}"))
    }

    pub(crate) fn with_header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    /// The token of a refusal, or `""`.
    pub fn token(&self) -> &str {
        self.body[0]["token"].as_str().unwrap_or_default()
    }
}

/// The elements of an array; nothing for any other value.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string; `""` for any other value.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Overwrites the keys of `object` that `patch` has.
pub(crate) fn merge(object: &mut Value, patch: &Value) {
    if let (Some(object), Some(patch)) = (object.as_object_mut(), patch.as_object()) {
        object.extend(patch.clone());
    }
}
