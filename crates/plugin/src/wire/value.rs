//! Values as msgpack, and as the JSON of stored state.

use anyhow::{Context, Result, bail};
use palisade_model::{Schema, Type, Value};
use rmpv::Value as Packed;

use super::messages::DynamicValue;

const MAX_DEPTH: usize = 128;

pub fn decode_object(schema: &Schema, value: Option<&DynamicValue>) -> Result<Value> {
    Ok(conform_object(schema, parse(value)?))
}

pub fn decode(ty: &Type, value: &DynamicValue) -> Result<Value> {
    Ok(conform(ty, parse(Some(value))?))
}

pub fn encode_object(schema: &Schema, object: Value) -> DynamicValue {
    encode(conform_object(schema, object))
}

pub fn encode(value: Value) -> DynamicValue {
    let mut msgpack = Vec::new();
    // Writing to a vector cannot fail.
    let _ = rmpv::encode::write_value(&mut msgpack, &pack(value));
    DynamicValue { msgpack, json: Vec::new() }
}

/// Gives an object exactly its table's members. Stored state may have fewer, or more.
pub fn conform_object(schema: &Schema, object: Value) -> Value {
    let Value::Map(mut members) = object else { return object };
    schema.object(|field| match members.remove(field.name).unwrap_or_default() {
        Value::Null if field.block().is_some() => Value::List(Vec::new()),
        value => conform(&field.ty, value),
    })
}

pub fn conform(ty: &Type, value: Value) -> Value {
    match (ty, value) {
        (Type::Object(schema), value) => conform_object(schema, value),
        (Type::List(element) | Type::Set(element), Value::List(items)) => {
            Value::List(items.into_iter().map(|item| conform(element, item)).collect())
        }
        (Type::Map(element), Value::Map(entries)) => {
            Value::Map(entries.into_iter().map(|(key, it)| (key, conform(element, it))).collect())
        }
        // Terraform sends a number as text when a float would not hold it exactly.
        (Type::Integer | Type::Float, Value::String(text)) => {
            text.parse::<f64>().map_or(Value::Null, Value::from)
        }
        (_, value) => value,
    }
}

fn parse(value: Option<&DynamicValue>) -> Result<Value> {
    match value {
        Some(DynamicValue { msgpack, .. }) if !msgpack.is_empty() => unpack(
            rmpv::decode::read_value_with_max_depth(&mut msgpack.as_slice(), MAX_DEPTH)
                .context("Terraform sent a malformed value")?,
        ),
        Some(DynamicValue { json, .. }) if !json.is_empty() => {
            Ok(serde_json::from_slice::<serde_json::Value>(json)?.into())
        }
        _ => Ok(Value::Null),
    }
}

fn unpack(packed: Packed) -> Result<Value> {
    Ok(match packed {
        Packed::Nil => Value::Null,
        // Refinements of an unknown value, such as a known prefix, are of no use to the engine.
        Packed::Ext(..) => Value::Unknown,
        Packed::Boolean(flag) => flag.into(),
        Packed::Integer(number) => match number.as_i64() {
            Some(number) => number.into(),
            None => number.as_f64().map_or(Value::Null, Value::from),
        },
        Packed::F32(number) => f64::from(number).into(),
        Packed::F64(number) => number.into(),
        Packed::String(_) | Packed::Binary(_) => text(packed)?.into(),
        Packed::Array(items) => Value::List(items.into_iter().map(unpack).collect::<Result<_>>()?),
        Packed::Map(entries) => Value::Map(
            entries.into_iter().map(|(k, v)| Ok((text(k)?, unpack(v)?))).collect::<Result<_>>()?,
        ),
    })
}

fn text(packed: Packed) -> Result<String> {
    match packed {
        Packed::String(text) => text.into_str().context("Terraform sent text that is not UTF-8"),
        _ => bail!("Terraform sent something else where text belongs"),
    }
}

fn pack(value: Value) -> Packed {
    match value {
        Value::Null => Packed::Nil,
        Value::Unknown => Packed::Ext(0, vec![0]),
        Value::Bool(flag) => flag.into(),
        Value::Integer(number) => number.into(),
        // As text, 33.33 is again exactly the number that the configuration holds.
        Value::Float(number) => number.0.to_string().into(),
        Value::String(text) => text.into(),
        Value::List(items) => Packed::Array(items.into_iter().map(pack).collect()),
        Value::Map(map) => Packed::Map(map.into_iter().map(|(k, v)| (k.into(), pack(v))).collect()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn msgpack(bytes: &[u8]) -> DynamicValue {
        DynamicValue { msgpack: bytes.to_vec(), json: Vec::new() }
    }

    #[test]
    fn numbers_and_unknowns_survive_a_round_trip() {
        let ty = Type::List(Box::new(Type::Float));
        let list = Value::List(vec![33.33.into(), i64::MIN.into(), Value::Unknown, Value::Null]);
        assert_eq!(decode(&ty, &encode(list.clone())).unwrap(), list);
    }

    #[test]
    fn a_refined_unknown_is_unknown() {
        let not_null = msgpack(&[0xc7, 3, 12, 0x81, 1, 0xc2]);
        assert_eq!(decode(&Type::String, &not_null).unwrap(), Value::Unknown);
    }

    #[test]
    fn malformed_input_is_an_error() {
        let huge_array = [0xdd, 0xff, 0xff, 0xff, 0xff];
        for bytes in [&huge_array[..], &[0x91; 10_000], &[0xa1, 0xff], &[0x81, 1, 1]] {
            assert!(decode(&Type::String, &msgpack(bytes)).is_err());
        }
    }
}
