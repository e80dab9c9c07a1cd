//! Conversion between plain Rust types and [`Value`].

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{self, ShapeError};
use crate::{Fields, Json, Schema, Type, Value};

/// A type that a model's field can have.
pub trait Attribute: Sized {
    const IS_OBJECT: bool = false;
    const IS_SINGLE_BLOCK: bool = false;
    const IS_NULLABLE: bool = false;
    /// The only words that a configuration may use, if there is such a list.
    const CHOICES: &'static [&'static str] = &[];

    fn value_type() -> Type;
    fn to_value(&self) -> Value;
    /// Null and unknown become the type's zero value.
    fn from_value(value: Value) -> Self;
}

/// An enum whose variants are words: their names in snake case, or `#[field(word = "…")]`. Derive it
/// with `Model`. Its last variant, `Other(String)`, is empty while the value is unset or unknown, and
/// keeps any word of a newer server, so that neither is ever taken for a known one.
pub trait Choice: Attribute {
    fn word(&self) -> &str;
    /// In any case.
    fn from_word(word: &str) -> Self;

    fn is_unset(&self) -> bool {
        self.word().is_empty()
    }
}

/// The name of a field, as in `field!(self.site.datacenter)`. A misspelt one does not compile.
#[macro_export]
macro_rules! field {
    ($object:ident $(. $part:ident)+) => {{
        let _ = &$object $(. $part)+;
        $crate::field!(@last $($part)+)
    }};
    (@last $name:ident) => {
        stringify!($name).trim_start_matches("r#")
    };
    (@last $outer:ident $($inner:ident)+) => {
        $crate::field!(@last $($inner)+)
    };
}

/// An object with a field table. Derive it.
pub trait Model: Attribute {
    fn schema() -> &'static Schema;
    fn write_fields(&self, fields: &mut Fields);
    fn take_fields(fields: &mut Fields) -> Self;

    /// The request body: only what is set.
    fn to_api(&self) -> Json {
        api::encode(Self::schema(), &self.to_value())
    }

    /// The body of a read-modify-write: `live`, with this object's arguments in place of its own.
    fn written_over(&self, live: Json) -> Json {
        api::encode_over(Self::schema(), &self.to_value(), live)
    }

    fn from_api(answer: &Json) -> Result<Self, ShapeError> {
        api::decode(Self::schema(), answer).map(Self::from_value)
    }

    /// The server's answer, with this object's `local` fields.
    fn updated_from(&self, answer: &Json) -> Result<Self, ShapeError> {
        api::decode_over(Self::schema(), answer, self.to_value()).map(Self::from_value)
    }
}

#[doc(hidden)]
pub fn put<T: Attribute>(fields: &mut Fields, name: &str, value: &T) {
    fields.insert(name.to_owned(), value.to_value());
}

#[doc(hidden)]
pub fn take<T: Attribute>(fields: &mut Fields, name: &str) -> T {
    T::from_value(fields.remove(name).unwrap_or_default())
}

macro_rules! primitive {
    ($rust:ty, $ty:ident, $($pattern:pat => $result:expr),+) => {
        impl Attribute for $rust {
            fn value_type() -> Type {
                Type::$ty
            }
            fn to_value(&self) -> Value {
                self.to_owned().into()
            }
            fn from_value(value: Value) -> Self {
                match value {
                    $($pattern => $result,)+
                    _ => Self::default(),
                }
            }
        }
    };
}

primitive!(String, String, Value::String(text) => text);
primitive!(bool, Bool, Value::Bool(flag) => flag);
primitive!(i64, Integer, Value::Integer(number) => number);
primitive!(f64, Float, Value::Float(number) => number.0, Value::Integer(number) => number as f64);

impl<T: Attribute> Attribute for Option<T> {
    const CHOICES: &'static [&'static str] = T::CHOICES;
    const IS_SINGLE_BLOCK: bool = T::IS_OBJECT;
    const IS_NULLABLE: bool = !T::IS_OBJECT;

    fn value_type() -> Type {
        if T::IS_OBJECT { Vec::<T>::value_type() } else { T::value_type() }
    }

    fn to_value(&self) -> Value {
        if T::IS_OBJECT {
            Value::List(self.iter().map(T::to_value).collect())
        } else {
            self.as_ref().map_or(Value::Null, T::to_value)
        }
    }

    fn from_value(value: Value) -> Self {
        match value {
            Value::Null | Value::Unknown => None,
            _ if T::IS_OBJECT => value.into_items().into_iter().next().map(T::from_value),
            _ => Some(T::from_value(value)),
        }
    }
}

impl<T: Attribute> Attribute for Vec<T> {
    const CHOICES: &'static [&'static str] = T::CHOICES;

    fn value_type() -> Type {
        Type::List(Box::new(T::value_type()))
    }

    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }

    fn from_value(value: Value) -> Self {
        value.into_items().into_iter().map(T::from_value).collect()
    }
}

impl<T: Attribute + Ord> Attribute for BTreeSet<T> {
    const CHOICES: &'static [&'static str] = T::CHOICES;

    fn value_type() -> Type {
        Type::Set(Box::new(T::value_type()))
    }

    fn to_value(&self) -> Value {
        Value::List(self.iter().map(T::to_value).collect())
    }

    fn from_value(value: Value) -> Self {
        value.into_items().into_iter().map(T::from_value).collect()
    }
}

impl<T: Attribute> Attribute for BTreeMap<String, T> {
    fn value_type() -> Type {
        Type::Map(Box::new(T::value_type()))
    }

    fn to_value(&self) -> Value {
        Value::Map(self.iter().map(|(key, item)| (key.clone(), item.to_value())).collect())
    }

    /// A null entry is an absent one, as it is for the Go providers.
    fn from_value(value: Value) -> Self {
        let entries = value.into_fields().into_iter().filter(|(_, item)| !item.is_null());
        entries.map(|(key, item)| (key, T::from_value(item))).collect()
    }
}
