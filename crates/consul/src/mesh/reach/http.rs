//! L7 permissions, matched as Envoy does. A condition is `None` where the request leaves it open.

use regex_lite::Regex;

use super::Outcome;
use crate::mesh::intentions::{HttpPermission, Permission};
use crate::mesh::typed::HeaderMatch;

/// As much of a request as is known. With a method and a path it is whole: it has no other headers.
#[derive(Default)]
pub struct HttpRequest {
    pub method: Option<String>,
    pub path: Option<String>,
    pub headers: Vec<(String, String)>,
}

/// The outcome, and the number of the permission that gives it.
pub(super) fn decide(
    permissions: &[Permission],
    request: &HttpRequest,
    default: Outcome,
) -> (Outcome, Option<usize>) {
    let mut possible = Vec::new();
    let mut last = (default, None);
    for (number, permission) in (1..).zip(permissions) {
        let outcome = Outcome::of(Some(permission.action == "allow"));
        match matches(permission, request) {
            Some(true) => {
                last = (outcome, Some(number));
                break;
            }
            Some(false) => {}
            None => possible.push(outcome),
        }
    }
    match possible.as_slice() {
        [] => last,
        earlier if earlier.iter().all(|it| *it == last.0) => (last.0, None),
        _ => (Outcome::Depends, None),
    }
}

fn matches(permission: &Permission, request: &HttpRequest) -> Option<bool> {
    let mut conditions = Vec::new();
    if let Some(http) = &permission.http {
        let listed =
            |method: &String| http.methods.iter().any(|it| it.eq_ignore_ascii_case(method));
        conditions.push(path_matches(http, request.path.as_deref()));
        conditions.extend((!http.methods.is_empty()).then(|| request.method.as_ref().map(listed)));
        conditions.extend(http.headers.iter().map(|header| header_matches(header, request)));
    }
    conditions.extend(permission.jwt.as_ref().map(|_| None));
    if conditions.contains(&Some(false)) {
        return Some(false);
    }
    (!conditions.contains(&None)).then_some(true)
}

fn path_matches(http: &HttpPermission, target: Option<&str>) -> Option<bool> {
    let path = target.and_then(|it| it.split(['?', '#']).next());
    match (http.path_exact.as_str(), http.path_prefix.as_str(), http.path_regex.as_str()) {
        ("", "" | "/", "") => Some(true),
        ("", "", pattern) => matches_whole(pattern, path?),
        ("", prefix, _) => Some(path?.starts_with(prefix)),
        (exact, ..) => Some(path? == exact),
    }
}

fn header_matches(header: &HeaderMatch, request: &HttpRequest) -> Option<bool> {
    let named = request.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case(&header.name));
    let values: Vec<_> = named.map(|(_, value)| value.as_str()).collect();
    if values.is_empty() {
        // An absent header fails even an inverted comparison; only "not present" holds.
        let is_whole = request.method.is_some() && request.path.is_some();
        return is_whole.then_some(header.present && header.invert);
    }
    let value = values.join(",");
    let fold =
        |text: &str| if header.ignore_case { text.to_ascii_lowercase() } else { text.to_owned() };
    let folded = fold(&value);
    let holds = match header {
        HeaderMatch { exact, .. } if !exact.is_empty() => folded == fold(exact),
        HeaderMatch { regex, .. } if !regex.is_empty() => matches_whole(regex, &value)?,
        HeaderMatch { prefix, suffix, contains, .. } => {
            folded.starts_with(&fold(prefix))
                && folded.ends_with(&fold(suffix))
                && folded.contains(&fold(contains))
        }
    };
    Some(holds != header.invert)
}

fn matches_whole(pattern: &str, text: &str) -> Option<bool> {
    Some(Regex::new(&format!("^(?:{pattern})$")).ok()?.is_match(text))
}

/// A permission in words. Header values are left out, since they may be secrets.
pub fn describe(permission: &Permission) -> String {
    let mut words = vec![permission.action.clone()];
    if let Some(http) = &permission.http {
        words.extend((!http.methods.is_empty()).then(|| http.methods.join(",")));
        let paths = [
            ("", &http.path_exact),
            ("under ", &http.path_prefix),
            ("matching ", &http.path_regex),
        ];
        words.extend(
            paths
                .iter()
                .filter(|(_, path)| !path.is_empty())
                .map(|(how, path)| format!("{how}{path}")),
        );
        words.extend(http.headers.iter().map(|header| match (header.present, header.invert) {
            (true, false) => format!("with the header {}", header.name),
            (true, true) => format!("without the header {}", header.name),
            (false, _) => format!("for some values of {}", header.name),
        }));
    }
    words.extend(permission.jwt.as_ref().map(|_| "with a valid JWT".to_owned()));
    words.extend((words.len() == 1).then(|| "any request".to_owned()));
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use palisade_model::Model;
    use serde_json::json;

    use super::Outcome::{Allowed, Denied, Depends};
    use super::*;

    #[test]
    fn a_header_can_match_in_part_and_in_any_case() {
        let request = HttpRequest {
            headers: vec![("x-team".into(), "The-Admins".into())],
            ..HttpRequest::default()
        };
        for (ignore_case, expected) in [(true, true), (false, false)] {
            let header = HeaderMatch::from_api(
                &json!({"Name": "X-Team", "Contains": "admin", "IgnoreCase": ignore_case}),
            );
            assert_eq!(header_matches(&header.unwrap(), &request), Some(expected));
        }
    }

    #[test]
    fn the_first_permission_that_matches_decides() {
        let permissions = [
            json!({"Action": "deny", "HTTP": {"PathRegex": "/v[0-9]+/admin"}}),
            json!({"Action": "allow", "HTTP": {"PathPrefix": "/v1", "Methods": ["GET"]}}),
            json!({"Action": "allow", "HTTP": {"Header": [{"Name": "X-Team", "Exact": "guests", "Invert": true}]}}),
        ]
        .map(|it| Permission::from_api(&it).unwrap());
        for (method, path, team, expected) in [
            (None, None, None, (Depends, None)),
            (None, Some("/v1/admin?x=1"), None, (Denied, Some(1))),
            (Some("get"), Some("/v1/admin/users"), None, (Allowed, Some(2))),
            (None, Some("/v1/users"), None, (Depends, None)),
            (None, Some("/v1/users"), Some("ops"), (Allowed, None)),
            (Some("PUT"), Some("/v1/users"), Some("ops"), (Allowed, Some(3))),
            (Some("PUT"), Some("/v1/users"), Some("guests"), (Denied, None)),
            (Some("PUT"), Some("/v1/users"), None, (Denied, None)),
        ] {
            let headers = team.map(|it: &str| ("x-team".into(), it.into())).into_iter().collect();
            let request = HttpRequest {
                method: method.map(String::from),
                path: path.map(String::from),
                headers,
            };
            assert_eq!(
                decide(&permissions, &request, Denied),
                expected,
                "{method:?} {path:?} {team:?}"
            );
        }
    }
}
