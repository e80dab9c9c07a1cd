//! Kinds of text that have more than one spelling.

use crate::Json;

/// Gives the canonical spelling, `""` for a value that means unset, or what is wrong. The message
/// follows the field's name and never repeats the text, which may be a secret.
pub type Format = fn(&str) -> Result<String, String>;

/// A Go duration such as `90s` or `1m30s`.
pub fn duration(text: &str) -> Result<String, String> {
    match crate::duration::parse(text) {
        Some(0) => Ok(String::new()),
        Some(nanoseconds) => Ok(crate::duration::display(nanoseconds)),
        None => Err(r#"must be a duration such as "30s" or "1h15m""#.into()),
    }
}

/// An RFC 3339 instant.
pub fn timestamp(text: &str) -> Result<String, String> {
    let instant = text.parse::<jiff::Timestamp>();
    instant
        .map(|instant| instant.to_string())
        .map_err(|_| r#"must be an RFC 3339 time such as "2030-01-31T12:00:00Z""#.into())
}

/// A JSON document.
pub fn json(text: &str) -> Result<String, String> {
    parse_json(text).map(|json| json.to_string())
}

/// Parses JSON as `file()` hands it over, byte order mark included.
pub fn parse_json(text: &str) -> Result<Json, String> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("is not valid JSON: {error}"))
}

/// A word whose case has no meaning.
pub fn any_case(text: &str) -> Result<String, String> {
    Ok(text.to_lowercase())
}
