//! The requests that a guardrail is about.

use palisade_access::{Pattern, Requests, Text};

use super::parts::METHOD;
use super::{TARGET, re2};

/// The most segments that a detour such as `/a/b/../..` descends before it climbs back.
const MAX_DETOUR: usize = 8;
const READS_ALIKE: &str = "the service takes that spelling for a path that the guardrail names (if not, set `literal_path`)";

/// A test of the path, without its query.
pub enum PathTest {
    Exact(String),
    Prefix(String),
    Regex(String),
}

/// The requests with one of these methods, in any case of letters.
pub fn with_methods(methods: &[String]) -> Requests {
    Requests::union_of(methods.iter().map(|it| METHOD.holding(Text::Exactly(it.to_uppercase()))))
}

impl PathTest {
    /// The requests whose path passes this test as written, which is how a sidecar applies it.
    /// `None` for an expression that cannot be parsed.
    pub fn literally(&self) -> Option<Requests> {
        let text = match self {
            Self::Exact(path) => Text::Exactly(path.clone()),
            Self::Prefix(prefix) => Text::Prefix(prefix.clone()),
            Self::Regex(expression) => Text::Matching(Pattern::parse(&re2::translate(expression))?),
        };
        Some(TARGET.holding_before(b'?', text))
    }

    /// The requests whose paths most applications read as passing this test: with doubled slashes,
    /// escaped letters, or a detour through `..`. Whether this application does is a doubt.
    pub fn respelt(&self) -> Requests {
        let (path, rest) = match self {
            Self::Exact(path) => (path, ""),
            Self::Prefix(prefix) => (prefix, ".*"),
            Self::Regex(_) => return Requests::none(),
        };
        let detour =
            |depth| format!(r"(?:/[0-9A-Za-z_~-][!-.0-~]*){{{depth}}}(?:/\.\.){{{depth}}}");
        let detours: Vec<_> = (1..=MAX_DETOUR).map(detour).collect();
        let slash = format!(r"(?:/\.|{})?/+", detours.join("|"));
        let spellings = |letter: char| {
            let plain = Pattern::escape(letter.encode_utf8(&mut [0; 4]));
            match letter {
                '/' => slash.clone(),
                _ if letter.is_ascii_alphanumeric() || "-._~".contains(letter) => {
                    format!("(?:{plain}|%(?i:{:02X}))", u32::from(letter))
                }
                _ => plain,
            }
        };
        let expression = path.chars().map(spellings).collect::<String>() + rest;
        let respelt = TARGET.holding_before(b'?', Text::Matching(Pattern::fixed(&expression)));
        Requests::doubt(READS_ALIKE).and(&respelt)
    }
}
