//! What newer sidecars do to a request before they apply the permissions.

use std::sync::LazyLock;

use palisade_access::{Pattern, Requests, Text};
use palisade_model::Json;

use super::TARGET;

/// The mesh entry's `RequestNormalization`. The default is Consul's.
#[derive(Clone, Default, PartialEq)]
pub(in crate::access) struct Normalisation {
    keeps_paths: bool,
    merges_slashes: bool,
    escaped_slashes: Handling,
    underscored_headers: Handling,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Handling {
    #[default]
    Keep,
    /// Unescape the slash, or drop the header.
    Rewrite,
    Refuse,
}

impl Normalisation {
    pub fn of_entry(entry: &Json) -> Self {
        let settings = &entry["HTTP"]["Incoming"]["RequestNormalization"];
        let handling = |key: &str| match settings[key].as_str() {
            Some("UNESCAPE_AND_FORWARD" | "DROP_HEADER") => Handling::Rewrite,
            Some("REJECT_REQUEST" | "UNESCAPE_AND_REDIRECT") => Handling::Refuse,
            _ => Handling::Keep,
        };
        Self {
            keeps_paths: settings["InsecureDisablePathNormalization"] == true,
            merges_slashes: settings["MergeSlashes"] == true,
            escaped_slashes: handling("PathWithEscapedSlashesAction"),
            underscored_headers: handling("HeadersWithUnderscoresAction"),
        }
    }

    /// What older sidecars do.
    pub fn none() -> Self {
        Self { keeps_paths: true, ..Self::default() }
    }

    /// A path with its query, as the permissions see it. `None` if the request is refused first.
    pub(super) fn target(&self, target: &str) -> Option<String> {
        let (path, query) = target.split_at(target.find('?').unwrap_or(target.len()));
        let unescaped = decode(path, |byte| b"/\\".contains(&byte));
        let mut path = match self.escaped_slashes {
            Handling::Refuse if unescaped != path => return None,
            Handling::Rewrite => unescaped,
            _ => path.to_owned(),
        };
        if !self.keeps_paths {
            let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
            path = without_dot_segments(&decode(&path, is_unreserved).replace('\\', "/"));
        }
        while self.merges_slashes && path.contains("//") {
            path = path.replace("//", "/");
        }
        Some(path + query)
    }

    pub(super) fn refuses_header(&self, name: &str) -> bool {
        self.underscored_headers == Handling::Refuse && name.contains('_')
    }

    pub(super) fn drops_header(&self, name: &str) -> bool {
        self.underscored_headers == Handling::Rewrite && name.contains('_')
    }

    /// The requests whose paths are already normal. The permissions never see any others.
    pub fn normalised_requests(&self) -> Requests {
        static REWRITTEN: LazyLock<[Requests; 3]> = LazyLock::new(|| {
            [
                r".*(/\.\.?(/.*)?|\\.*|%(?i:2[DE]|3[0-9]|[46][1-9A-F]|[57][0-9A]|5F|7E).*)",
                ".*//.*",
                ".*%(?i:2F|5C).*",
            ]
            .map(|it| TARGET.holding_before(b'?', Text::Matching(Pattern::fixed(it))))
        });
        let applies =
            [!self.keeps_paths, self.merges_slashes, self.escaped_slashes != Handling::Keep];
        let rewritten =
            REWRITTEN.iter().zip(applies).map(|(set, applies)| set.and(&Requests::when(applies)));
        Requests::union_of(rewritten).complement()
    }
}

/// Undoes the percent-escapes of the chosen bytes.
fn decode(path: &str, is_chosen: impl Fn(u8) -> bool) -> String {
    let mut pieces = path.split('%');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let escaped = piece
            .split_at_checked(2)
            .and_then(|(digits, rest)| Some((*hex::decode(digits).ok()?.first()?, rest)));
        match escaped {
            Some((byte, rest)) if is_chosen(byte) => {
                out.extend([char::from(byte)].into_iter().chain(rest.chars()))
            }
            _ => out.extend(["%", piece]),
        }
    }
    out
}

fn without_dot_segments(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => _ = kept.pop(),
            _ => kept.push(segment),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        kept.push("");
    }
    format!("/{}", kept.join("/"))
}

#[cfg(test)]
mod tests {
    use palisade_access::Value;

    use super::*;

    #[test]
    fn paths_are_normalised_as_by_envoy() {
        let normalisation = Normalisation::default();
        for (sent, seen) in [
            ("/v1/../admin", "/admin"),
            ("/%61dmin?x=/../%61", "/admin?x=/../%61"),
            ("/a/%2e%2E/b/.", "/b/"),
            ("/../..", "/"),
            ("/a\\..\\b", "/b"),
            ("//admin", "//admin"),
            ("/a%2Fb/%zz/%", "/a%2Fb/%zz/%"),
        ] {
            assert_eq!(normalisation.target(sent).unwrap(), seen);
            let normalised =
                normalisation.normalised_requests().given(&TARGET, &Value::Text(sent.into()));
            assert_eq!(normalised, Ok(Requests::when(sent == seen)), "{sent}");
        }
    }
}
