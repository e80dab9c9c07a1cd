//! The single values of a config entry, as Consul reads them.

use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_model::{Json, Value, duration};

use super::shapes::Shape;

/// Converts a value as Consul's weak typing does, such as `"5"` to `5`. The error says what was
/// expected.
pub fn scalar(shape: &Shape, json: &Json) -> Result<Json, &'static str> {
    let text = match json {
        Json::String(text) => Some(text.clone()),
        Json::Number(number) => Some(number.to_string()),
        Json::Bool(flag) => Some(u8::from(*flag).to_string()),
        _ => None,
    };
    let number = || match text.as_deref() {
        Some("") => Ok(0.0),
        text => {
            text.and_then(|it| it.parse::<f64>().ok()).filter(|it| it.is_finite()).ok_or("a number")
        }
    };
    Ok(match shape {
        Shape::Text | Shape::Namespace(_) | Shape::Partition | Shape::Alias { .. } => {
            text.ok_or("text")?.into()
        }
        Shape::Bytes => BASE64_STANDARD.encode(bytes(json)?).into(),
        Shape::Lower => text.ok_or("text")?.to_lowercase().into(),
        Shape::Upper => text.ok_or("text")?.to_uppercase().into(),
        Shape::Integer if json.is_i64() || json.is_u64() => json.clone(),
        Shape::Integer => (number()? as i64).into(),
        Shape::Number => Value::from(number()?).to_json(),
        Shape::Weight => Value::from((number()? * 100.0).round() / 100.0).to_json(),
        Shape::Flag => match text.map(|it| it.to_lowercase()).as_deref() {
            Some("1" | "t" | "true") => true.into(),
            Some("" | "0" | "f" | "false") => false.into(),
            _ => return Err("true or false"),
        },
        Shape::Duration => {
            let nanoseconds = match json {
                Json::String(text) if !text.is_empty() => duration::parse(text),
                _ => number().ok().map(|it| it as i64),
            };
            duration::display(nanoseconds.ok_or(r#"a duration such as "15s""#)?).into()
        }
        _ => return Err("an object"),
    })
}

/// Sends the raw bytes. Consul would not decode base64 text, but store it as it is and encode it
/// again in its answers.
pub fn bytes_to_send(json: &Json) -> Result<Json, &'static str> {
    Ok(String::from_utf8(bytes(json)?).map_or_else(|binary| binary.into_bytes().into(), Json::from))
}

/// Reads bytes from base64 (as Consul's answers have them), from other text such as PEM, or from a
/// list of numbers.
fn bytes(json: &Json) -> Result<Vec<u8>, &'static str> {
    let bytes = match json {
        Json::String(text) => {
            let unwrapped: String = text.split_ascii_whitespace().collect();
            Some(BASE64_STANDARD.decode(unwrapped).unwrap_or_else(|_| text.as_bytes().to_vec()))
        }
        Json::Array(items) => items.iter().map(|it| u8::try_from(it.as_u64()?).ok()).collect(),
        _ => None,
    };
    bytes.ok_or("base64 or PEM text")
}
