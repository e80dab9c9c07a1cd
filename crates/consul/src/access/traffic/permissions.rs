//! From seen paths to the paths of L7 permissions.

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
    /// No more than what a recorded path stands for.
    pub(super) fn tight(path: &str) -> Self {
        match paths::fixed_start(path) {
            Some(_) => Self::Regex(paths::expression(path)),
            None => Self::Exact(path.into()),
        }
    }

    /// With any id in the place of the recorded one. A prefix of `/` would be no limit at all.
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

    /// Whether it plainly matches all that `other` does, and more.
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
