//! The mapping between an object and the JSON that its API takes and gives.

use crate::equivalence::is_blank;
use crate::{Field, Json, Schema, Type, Value};

/// A field's own step to and from the API, outside the usual mapping. Neither sees null.
#[derive(Clone, Copy, Debug)]
pub struct Codec {
    pub encode: fn(Json) -> Json,
    pub decode: fn(Json) -> Json,
}

#[derive(Debug, thiserror::Error)]
#[error("the server's answer has an unexpected type at `{path}`")]
pub struct ShapeError {
    path: String,
}

/// The text under exactly this key of a JSON object; empty if there is none.
pub fn text_of<'a>(object: &'a Json, key: &str) -> &'a str {
    object.get(key).and_then(Json::as_str).unwrap_or_default()
}

/// The member of an object, under its key in any case. Go's clients read answers so, and so a
/// server's spelling varies.
pub fn member<'a>(object: &'a Json, key: &str) -> Option<&'a Json> {
    let members = object.as_object()?;
    let in_another_case = || members.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
    members.get(key).or_else(|| Some(in_another_case()?.1))
}

/// [`member`] along a dotted path.
pub fn member_at<'a>(object: &'a Json, path: &str) -> Option<&'a Json> {
    path.split('.').try_fold(object, member)
}

/// Leaves out what is unset, since older servers refuse keys that they do not know.
pub fn encode(schema: &Schema, object: &Value) -> Json {
    let mut body = Json::Object(Default::default());
    for field in schema.fields.iter().filter(|field| !field.is_output() && !field.ignored) {
        let (Some(path), value) = (field.api_name, object.get(field.name)) else { continue };
        if field.always || !is_unset(field, value) {
            insert(&mut body, path, encode_field(field, value));
        }
    }
    body
}

/// Like [`encode`], carrying along all that `live` holds and the table has no field for.
pub fn encode_over(schema: &Schema, object: &Value, live: Json) -> Json {
    let mut body = if live.is_object() { live } else { Json::Object(Default::default()) };
    let ours = encode(schema, object);
    let arguments = schema.fields.iter().filter(|field| !field.is_output() && !field.ignored);
    for path in arguments.filter_map(|field| field.api_name) {
        match path.split('.').try_fold(&ours, |json, key| json.get(key)) {
            Some(value) => insert(&mut body, path, value.clone()),
            None => remove(&mut body, path),
        }
    }
    body
}

fn is_unset(field: &Field, value: &Value) -> bool {
    match (value, field.block(), field.format) {
        (Value::Null | Value::Unknown, ..) => true,
        (Value::List(items), Some(block), _) if field.single && !field.presence => {
            items.iter().all(|item| encode(block, item).as_object().is_some_and(|it| it.is_empty()))
        }
        (Value::String(text), _, Some(format)) => {
            let is_zero =
                |text: &str| text.is_empty() || format(text).is_ok_and(|it| it.is_empty());
            let default = field.default.as_ref().and_then(Value::as_str);
            !field.nullable && is_zero(text) && default.is_none_or(is_zero)
        }
        _ => value.is_zero() && field.zero_is_unset(),
    }
}

fn encode_field(field: &Field, value: &Value) -> Json {
    let json = match (encode_value(&field.ty, value), field.keyed, field.link) {
        (Json::Array(items), ..) if field.single => items.into_iter().next().unwrap_or_default(),
        (Json::Array(items), Some(key), _) => items.into_iter().map(|it| unkey(it, key)).collect(),
        (Json::Array(items), _, Some(key)) => items.into_iter().map(|it| wrap(it, key)).collect(),
        (Json::String(text), _, Some(key)) => wrap(text.into(), key),
        (json, ..) => json,
    };
    match field.codec {
        Some(codec) if !json.is_null() => (codec.encode)(json),
        _ => json,
    }
}

fn encode_value(ty: &Type, value: &Value) -> Json {
    match (ty, value) {
        (Type::Object(schema), Value::Map(_)) => encode(schema, value),
        (Type::List(element) | Type::Set(element), Value::List(items)) => {
            items.iter().map(|item| encode_value(element, item)).collect()
        }
        (Type::Map(element), Value::Map(entries)) => {
            entries.iter().map(|(key, item)| (key, encode_value(element, item))).collect()
        }
        _ => value.to_json(),
    }
}

fn wrap(item: Json, key: &str) -> Json {
    [(key, item)].into_iter().collect()
}

fn unkey(mut item: Json, key: &str) -> (String, Json) {
    let name = item.as_object_mut().and_then(|members| members.remove(key));
    (name.as_ref().and_then(Json::as_str).unwrap_or_default().to_owned(), item)
}

fn remove(target: &mut Json, path: &str) {
    let Json::Object(members) = target else { return };
    let Some((key, rest)) = path.split_once('.') else {
        take(members, path);
        return;
    };
    if let Some(mut inner) = take(members, key) {
        remove(&mut inner, rest);
        members.insert(key.to_owned(), inner);
    }
}

fn insert(target: &mut Json, path: &str, value: Json) {
    if target.is_null() {
        *target = Json::Object(Default::default());
    }
    let Json::Object(members) = target else { return };
    let Some((key, rest)) = path.split_once('.') else {
        take(members, path);
        members.insert(path.to_owned(), value);
        return;
    };
    let mut inner = take(members, key).unwrap_or_default();
    insert(&mut inner, rest, value);
    members.insert(key.to_owned(), inner);
}

/// Removes a member in any case, so that a body never holds two spellings of one key.
fn take(members: &mut serde_json::Map<String, Json>, key: &str) -> Option<Json> {
    let spelling = members.keys().find(|name| name.eq_ignore_ascii_case(key))?.clone();
    members.remove(&spelling)
}

/// Keys that the table lacks are passed over, and those that the answer lacks are null.
pub fn decode(schema: &Schema, answer: &Json) -> Result<Value, ShapeError> {
    decode_over(schema, answer, Value::Map(Default::default()))
}

/// Like [`decode`], keeping the fields of `object` that the API does not hold.
pub fn decode_over(schema: &Schema, answer: &Json, mut object: Value) -> Result<Value, ShapeError> {
    if !answer.is_object() {
        return Err(ShapeError { path: String::new() });
    }
    for field in schema.fields.iter().filter(|field| !field.write_only) {
        let Some(path) = field.api_name else { continue };
        let value = decode_field(field, member_at(answer, path).unwrap_or(&Json::Null))
            .map_err(|error| ShapeError { path: format!(".{path}{}", error.path) })?;
        object.set(field.name, value);
    }
    Ok(object)
}

fn decode_field(field: &Field, json: &Json) -> Result<Value, ShapeError> {
    let decoded = match field.codec {
        Some(codec) if !json.is_null() => Some((codec.decode)(json.clone())),
        _ => None,
    };
    let json = decoded.as_ref().unwrap_or(json);
    let unwrap = |item: &Json, key: &str| member(item, key).cloned().unwrap_or_default();
    let reshaped: Option<Json> = match (json, field.keyed, field.link) {
        (Json::Object(entries), Some(key), _) => {
            Some(entries.iter().map(|(name, item)| rekey(item, key, name)).collect())
        }
        (Json::Array(items), _, Some(key)) => {
            Some(items.iter().map(|it| unwrap(it, key)).collect())
        }
        (Json::Object(_), _, Some(key)) => Some(unwrap(json, key)),
        _ => None,
    };
    let value = decode_value(&field.ty, reshaped.as_ref().unwrap_or(json))?;
    let is_filler = !field.required && value.items().iter().any(|item| is_blank(field, item));
    Ok(if is_filler { Value::Null } else { value })
}

fn rekey(item: &Json, key: &str, name: &str) -> Json {
    let mut members = item.as_object().cloned().unwrap_or_default();
    members.insert(key.to_owned(), name.into());
    members.into()
}

fn decode_value(ty: &Type, json: &Json) -> Result<Value, ShapeError> {
    let mismatch = || ShapeError { path: String::new() };
    Ok(match (ty, json) {
        (_, Json::Null) => Value::Null,
        (Type::String, Json::String(text)) => text.as_str().into(),
        (Type::String, _) => json.to_string().into(),
        (Type::Bool, Json::Bool(flag)) => (*flag).into(),
        (Type::Integer | Type::Float, Json::Number(_)) => json.clone().into(),
        (Type::Integer | Type::Float, Json::String(text)) => {
            text.parse::<f64>().map_err(|_| mismatch())?.into()
        }
        (Type::List(element) | Type::Set(element), Json::Array(items)) => Value::List(
            items.iter().map(|item| decode_value(element, item)).collect::<Result<_, _>>()?,
        ),
        (Type::List(element) | Type::Set(element), Json::Object(_)) => {
            Value::List(vec![decode_value(element, json)?])
        }
        (Type::Map(element), Json::Object(entries)) => Value::Map(
            entries
                .iter()
                .map(|(key, item)| Ok((key.clone(), decode_value(element, item)?)))
                .collect::<Result<_, _>>()?,
        ),
        (Type::Object(schema), _) => decode(schema, json)?,
        _ => return Err(mismatch()),
    })
}
