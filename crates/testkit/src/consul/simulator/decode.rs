//! Turns a request body into the form that Consul stores and answers, as leniently as it does.

use base64::prelude::{BASE64_STANDARD, Engine};
use heck::ToSnakeCase;
use jiff::SignedDuration;
use serde_json::{Map, Value, json};

use super::Release;
use super::shapes::{Field, Shape};

pub(super) enum Undecodable {
    /// The paths of all keys that the shape lacks.
    UnknownKeys(Vec<String>),
    WrongType(String),
}

pub(super) fn decode(shape: &Shape, body: &Value, release: Release) -> Result<Value, Undecodable> {
    let mut reading = Reading { release, unknown: Vec::new() };
    let value = convert(shape, body, "", &mut reading).map_err(Undecodable::WrongType)?;
    let Reading { unknown, .. } = reading;
    if unknown.is_empty() { Ok(value) } else { Err(Undecodable::UnknownKeys(unknown)) }
}

struct Reading {
    release: Release,
    unknown: Vec<String>,
}

fn convert(
    shape: &Shape,
    value: &Value,
    path: &str,
    reading: &mut Reading,
) -> Result<Value, String> {
    let mismatch = |wanted| format!("'{path}' expected {wanted}, got '{}'", type_name(value));
    Ok(match (shape, value) {
        (Shape::Optional(_) | Shape::List(_) | Shape::Map(_), Value::Null) => Value::Null,
        (Shape::Optional(inner), _) => convert(inner, value, path, reading)?,
        (Shape::Any, Value::Array(list)) if list.len() == 1 => value[0].clone(),
        (Shape::Any, _) => value.clone(),

        (Shape::Bytes, Value::Array(list)) => {
            let bytes = list.iter().map(|byte| byte.as_u64().unwrap_or_default() as u8);
            json!(BASE64_STANDARD.encode(bytes.collect::<Vec<_>>()))
        }
        (Shape::Bytes, _) => json!(BASE64_STANDARD.encode(value.as_str().unwrap_or_default())),

        (Shape::List(item), Value::Array(list)) => {
            let at = |(index, value)| convert(item, value, &format!("{path}[{index}]"), reading);
            list.iter().enumerate().map(at).collect::<Result<_, _>>()?
        }
        (Shape::List(_), _) => convert(shape, &json!([value]), path, reading)?,
        (Shape::Map(_) | Shape::Object(_), Value::Array(list)) if list.len() == 1 => {
            convert(shape, &value[0], path, reading)?
        }
        (Shape::Map(item), Value::Object(members)) => {
            let at = |(key, value): (&String, _)| {
                Ok((key.clone(), convert(item, value, &format!("{path}[{key}]"), reading)?))
            };
            members.iter().map(at).collect::<Result<_, String>>()?
        }
        (Shape::Object(fields), Value::Object(members)) => object(fields, members, path, reading)?,
        (Shape::Object(fields), Value::Null) => object(fields, &Map::new(), path, reading)?,
        (Shape::Map(_) | Shape::Object(_), _) => return Err(mismatch("a map")),

        (_, Value::Array(_) | Value::Object(_)) => return Err(mismatch("a plain value")),
        (Shape::Text, Value::String(_)) => value.clone(),
        (Shape::Text, Value::Null) => json!(""),
        (Shape::Text, _) => json!(number(value).unwrap_or_default().to_string()),
        (Shape::Bool, Value::String(word)) if word.parse::<bool>().is_ok() => json!(word == "true"),
        (Shape::Bool, _) => json!(number(value).ok_or_else(|| mismatch("a bool"))? != 0.0),
        (Shape::Int, _) => json!(number(value).ok_or_else(|| mismatch("a number"))? as i64),
        (Shape::Float, _) => json!(number(value).ok_or_else(|| mismatch("a number"))?),
        (Shape::Nanoseconds, _) => json!(nanoseconds(value, path)?),
        (Shape::Duration, _) => json!(duration_text(nanoseconds(value, path)?)),
    })
}

fn object(
    fields: &[Field],
    members: &Map<String, Value>,
    path: &str,
    reading: &mut Reading,
) -> Result<Value, String> {
    let child = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
    let names = |key: &str, name: &str| {
        key.eq_ignore_ascii_case(name) || key.eq_ignore_ascii_case(&name.to_snake_case())
    };
    let release = reading.release;
    let fields = fields.iter().filter(|field| field.since <= release);
    let is_for = |key: &str, field: &Field| names(key, field.name) || field.alias == Some(key);
    let is_bookkeeping = |key: &str| {
        let is_hash = key == "Hash" && release >= Release::V1_16;
        path.is_empty() && (is_hash || names(key, "CreateIndex") || names(key, "ModifyIndex"))
    };
    let is_known = |key: &str| is_bookkeeping(key) || fields.clone().any(|it| is_for(key, it));
    reading.unknown.extend(members.keys().filter(|key| !is_known(key)).map(|key| child(key)));

    let mut stored = Map::new();
    for field in fields {
        let given = members.iter().find(|(key, _)| is_for(key, field));
        let given = given.map_or(&Value::Null, |(_, value)| value);
        let value = convert(&field.shape, given, &child(field.name), reading)?;
        if field.always || !is_zero(&field.shape, &value) {
            stored.insert(field.name.into(), value);
        }
    }
    Ok(stored.into())
}

fn is_zero(shape: &Shape, value: &Value) -> bool {
    match (shape, value) {
        (_, Value::Null) => true,
        (Shape::Optional(_), _) => false,
        (_, Value::Array(list)) => list.is_empty(),
        (_, Value::Object(members)) => members.is_empty(),
        (_, Value::String(text)) => text.is_empty(),
        _ => number(value) == Some(0.0),
    }
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Null => Some(0.0),
        Value::Bool(flag) => Some(f64::from(*flag)),
        Value::String(text) if text.is_empty() => Some(0.0),
        Value::String(text) => text.parse().ok(),
        _ => value.as_f64(),
    }
}

fn nanoseconds(value: &Value, path: &str) -> Result<i64, String> {
    let Some(text) = value.as_str().filter(|text| *text != "0") else {
        return Ok(number(value).unwrap_or_default() as i64);
    };
    let problem = if text.parse::<f64>().is_ok() { "missing unit in" } else { "invalid" };
    let parsed = if text.contains([' ', 'P']) { None } else { text.parse::<SignedDuration>().ok() };
    parsed
        .map(|duration| duration.as_nanos() as i64)
        .ok_or_else(|| format!("error decoding '{path}': time: {problem} duration {text:?}"))
}

/// Go's spelling, except that zero is empty so that it is left out.
fn duration_text(nanoseconds: i64) -> String {
    const MINUTE: i64 = 60_000_000_000;
    let seconds = (nanoseconds % MINUTE) as f64 / 1e9;
    match nanoseconds {
        ..0 => format!("-{}", duration_text(nanoseconds.saturating_neg())),
        0 => String::new(),
        1..1_000 => format!("{nanoseconds}ns"),
        1_000..1_000_000 => format!("{}µs", nanoseconds as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{}ms", nanoseconds as f64 / 1e6),
        _ => match nanoseconds / MINUTE {
            0 => format!("{seconds}s"),
            minutes @ ..60 => format!("{minutes}m{seconds}s"),
            minutes => format!("{}h{}m{seconds}s", minutes / 60, minutes % 60),
        },
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::String(_) => "string",
        Value::Bool(_) => "bool",
        Value::Array(_) => "slice",
        Value::Object(_) => "map",
        Value::Number(_) | Value::Null => "float64",
    }
}
