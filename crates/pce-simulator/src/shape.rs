//! A small language for what a request body may hold.

use std::net::IpAddr;

use serde_json::Value;

#[derive(Clone)]
pub(crate) enum Shape {
    Text,
    /// Text of 1 to 255 characters.
    Name,
    Address,
    Bool,
    Integer(i64, i64),
    Word(&'static [&'static str]),
    Null,
    /// An array of at least so many elements.
    List(Box<Shape>, usize),
    /// An object that takes no other keys. A key written with a trailing `*` is required.
    Object(Vec<(&'static str, Shape)>),
    Either(Vec<Shape>),
}

pub(crate) fn object<const N: usize>(keys: [(&'static str, Shape); N]) -> Shape {
    Shape::Object(keys.into())
}

impl Shape {
    pub fn list(self) -> Self {
        Self::List(Box::new(self), 0)
    }

    pub fn filled_list(self) -> Self {
        Self::List(Box::new(self), 1)
    }

    pub fn or(self, other: Self) -> Self {
        Self::Either(vec![self, other])
    }

    pub fn nullable(self) -> Self {
        self.or(Self::Null)
    }

    /// Adds keys to an object, replacing those of the same name.
    pub fn with(self, names: &[&'static str], shape: Self) -> Self {
        let Self::Object(mut keys) = self.without(names) else { return shape };
        keys.extend(names.iter().map(|name| (*name, shape.clone())));
        Self::Object(keys)
    }

    pub fn with_if(self, condition: bool, name: &'static str, shape: Self) -> Self {
        if condition { self.with(&[name], shape) } else { self }
    }

    pub fn without(mut self, names: &[&str]) -> Self {
        if let Self::Object(keys) = &mut self {
            keys.retain(|(key, _)| !names.contains(&key.trim_end_matches('*')));
        }
        self
    }

    /// The same object with no required key.
    pub fn partial(mut self) -> Self {
        if let Self::Object(keys) = &mut self {
            keys.iter_mut().for_each(|(key, _)| *key = key.trim_end_matches('*'));
        }
        self
    }

    /// Describes the first mismatch, in the words of the PCE's validator.
    pub fn check(&self, value: &Value, at: &str) -> Result<(), String> {
        let fits = match (self, value) {
            (Self::Object(keys), Value::Object(given)) => {
                let is_known =
                    |name: &str| keys.iter().any(|(key, _)| key.trim_end_matches('*') == name);
                let unknown: Vec<_> = given.keys().filter(|name| !is_known(name)).collect();
                if !unknown.is_empty() {
                    return Err(format!(
                        "The property '#/{at}' contains additional properties {unknown:?} outside of the schema when none are allowed"
                    ));
                }
                return keys.iter().try_for_each(|(key, shape)| {
                    let name = key.trim_end_matches('*');
                    match given.get(name) {
                        Some(value) => shape.check(value, &below(at, name)),
                        None if name == *key => Ok(()),
                        None => Err(format!(
                            "The property '#/{at}' did not contain a required property of '{name}'"
                        )),
                    }
                });
            }
            (Self::List(element, least), Value::Array(given)) if given.len() >= *least => {
                return given
                    .iter()
                    .enumerate()
                    .try_for_each(|(i, value)| element.check(value, &below(at, i)));
            }
            (Self::Either(shapes), _) => shapes.iter().any(|shape| shape.check(value, at).is_ok()),
            (Self::Name, Value::String(name)) => (1..=255).contains(&name.chars().count()),
            (Self::Address, Value::String(address)) => address.parse::<IpAddr>().is_ok(),
            (Self::Word(words), Value::String(word)) => words.contains(&word.as_str()),
            (Self::Integer(least, most), _) => {
                value.as_i64().is_some_and(|n| (*least..=*most).contains(&n))
            }
            (Self::Text, Value::String(_))
            | (Self::Bool, Value::Bool(_))
            | (Self::Null, Value::Null) => true,
            _ => false,
        };
        if fits {
            Ok(())
        } else {
            Err(format!("The property '#/{at}' value {value} did not match its definition"))
        }
    }
}

fn below(at: &str, step: impl std::fmt::Display) -> String {
    if at.is_empty() { step.to_string() } else { format!("{at}/{step}") }
}
