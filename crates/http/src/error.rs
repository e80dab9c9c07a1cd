//! Failures, classified so that callers never match on text.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{action}: {kind}{}", if *.may_have_landed { " (the write may have taken effect)" } else { "" })]
pub struct Error {
    /// Such as `PUT http://localhost:8500/v1/config`.
    pub action: String,
    pub kind: ErrorKind,
    /// The request may have taken effect all the same.
    pub may_have_landed: bool,
    /// The server failed in words that are not known to mean that it changed nothing.
    pub is_unexplained: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ErrorKind {
    #[error("the server answered {status}: {text}")]
    Status { status: u16, text: String },
    #[error("the server has no such endpoint")]
    NoEndpoint,
    /// An answer that is not the server's, or not one that its API defines.
    #[error(
        "the answer ({0}) is not the server's. Check the address, and any proxy or load balancer"
    )]
    Foreign(String),
    #[error("the answer is larger than the limit of {mib} MiB")]
    TooLarge { mib: usize },
    #[error("{0}")]
    Network(String),
    #[error("the answer is not the JSON expected ({0})")]
    Malformed(String),
    #[error("{0}")]
    Invalid(String),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub fn new(action: impl Into<String>, kind: ErrorKind) -> Self {
        Self { action: action.into(), kind, may_have_landed: false, is_unexplained: false }
    }

    pub(crate) fn invalid(action: &str, cause: impl std::fmt::Display) -> Self {
        Self::new(action, ErrorKind::Invalid(cause.to_string()))
    }

    pub fn status(&self) -> Option<u16> {
        match self.kind {
            ErrorKind::Status { status, .. } => Some(status),
            _ => None,
        }
    }

    /// The body of a refusal; empty for any other failure.
    pub fn text(&self) -> &str {
        match &self.kind {
            ErrorKind::Status { text, .. } => text,
            _ => "",
        }
    }

    /// The server itself says that there is no such object.
    pub fn is_not_found(&self) -> bool {
        self.status() == Some(404)
    }

    pub fn is_no_endpoint(&self) -> bool {
        matches!(self.kind, ErrorKind::NoEndpoint)
    }

    pub fn is_interrupted(&self) -> bool {
        matches!(self.kind, ErrorKind::Interrupted)
    }
}
