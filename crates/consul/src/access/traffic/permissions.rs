//! Turns recorded paths into the path conditions of L7 permissions.

use std::fmt;

use palisade_access::Requests;

use crate::access::PathTest;
use crate::traffic::paths;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathMatch {
    Exact(String),
    Prefix(String),
    Regex(String),
}

impl PathMatch {
    /// The narrowest condition that matches a recorded path, with any value for its placeholders.
    pub(super) fn tight(path: &str) -> Self {
        match paths::fixed_start(path) {
            Some(_) => Self::Regex(paths::expression(path)),
            None => Self::Exact(path.into()),
        }
    }

    /// A wider condition: the prefix before the path's first id. A prefix of `/` would match
    /// everything, so [`Self::tight`] is used instead.
    pub(super) fn roomy(path: &str) -> Self {
        let path = paths::generalised(path);
        match paths::fixed_start(&path) {
            Some(prefix) if prefix != "/" => Self::Prefix(prefix),
            _ => Self::tight(&path),
        }
    }

    pub(super) fn requests(&self) -> Requests {
        let test = match self.clone() {
            Self::Exact(path) => PathTest::Exact(path),
            Self::Prefix(prefix) => PathTest::Prefix(prefix),
            Self::Regex(expression) => PathTest::Regex(expression),
        };
        test.literally().unwrap_or_else(|| Requests::doubt("the path is the recorded one"))
    }

    /// Whether this is a prefix that matches everything that `other` does, and more.
    pub(super) fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Prefix(own), Self::Exact(path) | Self::Prefix(path)) => {
                self != other && path.starts_with(own)
            }
            _ => false,
        }
    }
}

impl fmt::Display for PathMatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exact(path) => write!(out, "path_exact {path}"),
            Self::Prefix(prefix) => write!(out, "path_prefix {prefix}"),
            Self::Regex(expression) => write!(out, "path_regex {expression}"),
        }
    }
}
