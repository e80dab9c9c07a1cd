//! Values, field tables, equivalence and the mapping to API JSON. Nothing here does I/O.
//!
//! A struct with `#[derive(Model)]` is the one definition of an object. The derive only builds a
//! [`Schema`] and converts to and from [`Value`]; all other work is done by plain functions over
//! those two, so that a new type adds little code to compile.

extern crate self as palisade_model;

pub mod api;
mod bearing;
pub mod convert;
pub mod duration;
pub mod equivalence;
pub mod export;
mod field;
pub mod format;
mod schema;
pub mod validate;
mod value;

pub use api::{Codec, text_of};
pub use bearing::Bearing;
pub use convert::{Attribute, Choice, Model};
pub use field::Field;
pub use palisade_derive::Model;
pub use schema::{Schema, Type};
pub use serde_json::Value as Json;
pub use validate::{Check, Problem};
pub use value::{Fields, Float, Value};

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let distance = |candidate: &str| strsim::osa_distance(&word, &candidate.to_lowercase());
    let best = candidates.into_iter().min_by_key(|candidate| distance(candidate))?;
    (distance(best) <= word.len().div_ceil(4)).then_some(best)
}

#[cfg(test)]
mod tests;
