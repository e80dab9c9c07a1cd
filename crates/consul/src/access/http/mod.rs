//! L7 permissions as sets of requests, matched as Envoy does.

mod normal;
mod parts;
pub(super) mod re2;
mod request;
mod scope;

use palisade_access::{Pattern, Requests, Text};
use palisade_model::Choice;

pub(super) use normal::Normalisation;
use parts::Header;
pub(super) use parts::{TARGET, ordinary_requests, sample, without_mtls};
pub use request::HttpRequest;
pub use scope::{PathTest, with_methods};

use super::Action;
use super::rule::Clause;
use crate::mesh::intentions::{HttpPermission, Jwt, JwtProvider, Permission};
use crate::mesh::typed::HeaderMatch;

pub(super) fn clause(permission: &Permission) -> Clause {
    Clause {
        action: Action::parse(permission.action.word()),
        matches: permission.http.as_ref().map_or_else(Requests::all, matching),
        token: permission.jwt.as_ref().and_then(carrying).unwrap_or_else(Requests::all),
        words: describe(permission),
    }
}

/// The requests with a token that this block accepts; `None` if it names no provider.
pub(super) fn carrying(jwt: &Jwt) -> Option<Requests> {
    let from_provider = |provider: &JwtProvider| {
        let claims = provider.verify_claims.iter().map(|claim| {
            parts::claim(&provider.name, &claim.path).holding(Text::Exactly(claim.value.clone()))
        });
        parts::token_of(&provider.name).and(&Requests::intersection_of(claims))
    };
    if jwt.providers.is_empty() {
        return None;
    }
    Some(Requests::union_of(jwt.providers.iter().map(from_provider)))
}

fn matching(http: &HttpPermission) -> Requests {
    let of_path = |text| TARGET.holding_before(b'?', text);
    let path = match (http.path_exact.as_str(), http.path_prefix.as_str(), http.path_regex.as_str())
    {
        ("", "" | "/", "") => Requests::all(),
        ("", "", expression) => by_expression(expression, "the path", of_path),
        ("", prefix, _) => of_path(Text::Prefix(prefix.into())),
        (exact, ..) => of_path(Text::Exactly(exact.into())),
    };
    let methods =
        if http.methods.is_empty() { Requests::all() } else { with_methods(&http.methods) };
    Requests::intersection_of(
        [methods, path].into_iter().chain(http.headers.iter().map(with_header)),
    )
}

fn with_header(condition: &HeaderMatch) -> Requests {
    let HeaderMatch { exact, prefix, suffix, contains, regex, ignore_case, .. } = condition;
    let header = Header::named(&condition.name);
    let holding = |text| header.value.holding(text);
    let around = |before: &str, text: &str, after: &str| {
        // Envoy folds the case of ASCII letters only.
        let letter = |it: char| {
            if *ignore_case && it.is_ascii_alphabetic() {
                return format!("[{}{}]", it.to_ascii_lowercase(), it.to_ascii_uppercase());
            }
            Pattern::escape(it.encode_utf8(&mut [0; 4]))
        };
        let text: String = text.chars().map(letter).collect();
        holding(Text::Matching(Pattern::fixed(&format!("{before}{text}{after}"))))
    };
    let values = if !exact.is_empty() && !ignore_case {
        holding(Text::Exactly(exact.clone()))
    } else if !exact.is_empty() {
        around("", exact, "")
    } else if !regex.is_empty() {
        by_expression(regex, &condition.name, holding)
    } else if !prefix.is_empty() {
        around("", prefix, ".*")
    } else if !suffix.is_empty() {
        around(".*", suffix, "")
    } else if !contains.is_empty() {
        around(".*", contains, ".*")
    } else if condition.present && condition.invert {
        return header.presence().complement();
    } else if condition.present {
        return header.presence();
    } else {
        return Requests::all();
    };
    // An absent header fails even an inverted comparison.
    header.with_values(&if condition.invert { values.complement() } else { values })
}

/// The requests that match a regular expression. One that cannot be parsed becomes a doubt, which
/// names it by a digest because it may hold a secret.
fn by_expression(expression: &str, subject: &str, test: impl Fn(Text) -> Requests) -> Requests {
    if let Some(pattern) = Pattern::parse(&re2::translate(expression)) {
        return test(Text::Matching(pattern));
    }
    let digest = ring::digest::digest(&ring::digest::SHA256, expression.as_bytes());
    let digest = hex::encode(digest.as_ref().iter().take(8).copied().collect::<Vec<_>>());
    Requests::doubt(format!("{subject} matches an expression that Palisade cannot read ({digest})"))
}

/// A permission in words. Header values are left out, since they may be secrets.
fn describe(permission: &Permission) -> String {
    let mut words = vec![permission.action.to_string()];
    if let Some(http) = &permission.http {
        if !http.methods.is_empty() {
            words.push(http.methods.join(","));
        }
        let paths = [
            ("", &http.path_exact),
            ("under ", &http.path_prefix),
            ("matching ", &http.path_regex),
        ];
        for (how, path) in paths.iter().filter(|(_, path)| !path.is_empty()) {
            words.push(format!("{how}{path}"));
        }
        words.extend(http.headers.iter().map(|header| match (header.present, header.invert) {
            (true, false) => format!("with the header {}", header.name),
            (true, true) => format!("without the header {}", header.name),
            (false, _) => format!("for some values of {}", header.name),
        }));
    }
    if permission.jwt.as_ref().is_some_and(|it| !it.providers.is_empty()) {
        words.push("with a valid JWT".into());
    }
    if words.len() == 1 {
        words.push("any request".into());
    }
    words.join(" ")
}
