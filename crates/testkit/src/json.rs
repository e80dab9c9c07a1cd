//! Comparing JSON documents in tests.

use serde_json::Value;

/// Asserts that `actual` has everything in `expected`.
///
/// Objects may have more keys, except that an expected `{}` is exact. An expected `null` also
/// matches an absent key. Lists must agree in length and order.
#[track_caller]
pub fn assert_includes(actual: &Value, expected: &Value) {
    if let Some(difference) = first_difference("$", actual, expected) {
        panic!("{difference}\nin {actual:#}");
    }
}

fn first_difference(path: &str, actual: &Value, expected: &Value) -> Option<String> {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) if !fields.is_empty() => {
            fields.iter().find_map(|(key, field)| {
                first_difference(&format!("{path}.{key}"), &actual[key], field)
            })
        }
        (Value::Array(items), Value::Array(wanted)) if items.len() == wanted.len() => {
            items.iter().zip(wanted).enumerate().find_map(|(index, (item, wanted))| {
                first_difference(&format!("{path}[{index}]"), item, wanted)
            })
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() && a.as_f64() == b.as_f64() => None,
        _ => (actual != expected).then(|| format!("{path} is {actual}, expected {expected}")),
    }
}

/// A copy of `value` without the given keys, at any depth.
pub(crate) fn without_keys(value: &Value, keys: &[&str]) -> Value {
    match value {
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !keys.contains(&key.as_str()))
            .map(|(key, field)| (key.clone(), without_keys(field, keys)))
            .collect(),
        Value::Array(items) => items.iter().map(|item| without_keys(item, keys)).collect(),
        other => other.clone(),
    }
}

/// Lays `changes` over `base`, object by object.
pub(crate) fn merge(base: &mut Value, changes: &Value) {
    match changes.as_object() {
        Some(fields) => {
            for (key, field) in fields {
                merge(&mut base[key], field);
            }
        }
        None => *base = changes.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_difference_is_named_by_its_path() {
        let actual = json!({"a": [{"b": 1, "c": 2}], "d": {"e": 1}});
        let difference = |expected| first_difference("$", &actual, &expected);
        assert_eq!(difference(json!({"a": [{"b": 1, "z": null}]})), None);
        assert_eq!(difference(json!({"a": [{"c": 3}]})).unwrap(), "$.a[0].c is 2, expected 3");
        assert!(difference(json!({"a": []})).is_some());
        assert!(difference(json!({"d": {}})).is_some());
    }
}
