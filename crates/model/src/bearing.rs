//! What a field has to do with who may reach whom.

use crate::equivalence::field_satisfies;
use crate::{Field, Schema, Value};

/// Declared beside a model, as in `#[access(modelled(action), inert(description))]`. A bare word
/// stands for the type itself and for every field that is not named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bearing {
    /// A review works out what a change does. The fields of a block need declarations of their own.
    Modelled,
    /// It has no bearing on access.
    Inert,
    /// It bears on access in a way that a review cannot work out.
    Unknown,
    /// It is sent as JSON whose keys have declarations of their own.
    ByKeys,
}

impl Schema {
    /// The paths of the arguments that have no declaration.
    pub fn undeclared(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for field in self.fields.iter().filter(|field| !field.is_output()) {
            match (field.bearing, field.block()) {
                (None, _) => paths.push(field.name.to_owned()),
                (Some(Bearing::Modelled), Some(block)) => {
                    let inner = block.undeclared().into_iter();
                    paths.extend(inner.map(|path| format!("{}.{path}", field.name)));
                }
                _ => {}
            }
        }
        paths
    }

    /// The paths of the arguments that differ, and are declared neither as modelled nor as inert.
    /// An object that does not exist is null.
    pub fn unmodelled_changes(&self, before: &Value, after: &Value) -> Vec<String> {
        let mut paths = Vec::new();
        for field in self.fields.iter().filter(|field| !field.is_output()) {
            let (old, new) = (before.get(field.name), after.get(field.name));
            match (field.bearing, field.block()) {
                (Some(Bearing::Modelled), Some(block)) if differs(field, old, new) => {
                    let inner = block.unmodelled_changes_among(old.items(), new.items());
                    paths.extend(inner.iter().map(|path| format!("{}.{path}", field.name)));
                }
                (None | Some(Bearing::Unknown), _) if differs(field, old, new) => {
                    paths.push(field.name.to_owned());
                }
                _ => {}
            }
        }
        paths
    }

    /// Whether two objects differ in an argument that is modelled.
    pub fn changes_modelled(&self, before: &Value, after: &Value) -> bool {
        let mut modelled = self.fields.iter().filter(|it| it.bearing == Some(Bearing::Modelled));
        modelled.any(|field| differs(field, before.get(field.name), after.get(field.name)))
    }

    /// Whether the value of every argument that is modelled is known.
    pub fn has_known_arguments(&self, object: &Value) -> bool {
        let mut modelled = self
            .fields
            .iter()
            .filter(|it| it.bearing == Some(Bearing::Modelled) && !it.is_output());
        modelled.all(|field| match (field.block(), object.get(field.name)) {
            (Some(block), Value::List(items)) => {
                items.iter().all(|it| block.has_known_arguments(it))
            }
            (_, value) => value.is_known(),
        })
    }

    /// Blocks have no identity, so a block that comes or goes counts with all that it sets.
    fn unmodelled_changes_among(&self, old: &[Value], new: &[Value]) -> Vec<String> {
        let mut paths = Vec::new();
        for (blocks, others) in [(old, new), (new, old)] {
            let partners = crate::equivalence::pair(self, blocks, others);
            for (block, _) in blocks.iter().zip(partners).filter(|(_, it)| it.is_none()) {
                paths.extend(self.unmodelled_changes(&Value::Null, block));
            }
        }
        paths.sort();
        paths.dedup();
        paths
    }
}

fn differs(field: &Field, old: &Value, new: &Value) -> bool {
    // A plan repeats the blocks that it leaves to the server. So if it has none, they are removed.
    let is_emptied = *new == Value::List(Vec::new()) && !field.volatile && !old.items().is_empty();
    (is_emptied && field.computed) || !field_satisfies(field, new, old)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::{Model, Value};

    #[derive(Model)]
    #[access(modelled(name, doors), inert(note), unknown(key))]
    struct House {
        name: String,
        note: String,
        key: String,
        added_later: bool,
        doors: Vec<Door>,
        #[field(computed)]
        id: String,
    }

    #[derive(Model)]
    #[access(modelled(width))]
    struct Door {
        width: i64,
        cat_flap: bool,
    }

    #[test]
    fn a_field_without_a_declaration_is_found() {
        assert_eq!(House::schema().undeclared(), ["added_later", "doors.cat_flap"]);
    }

    #[test]
    fn only_changes_that_are_neither_modelled_nor_inert_are_named() {
        let before = Value::from(json!({"name": "a", "key": "k", "doors": [{"width": 1}]}));
        for (after, expected) in [
            (json!({"name": "b", "key": "k", "note": "n", "id": "1", "doors": [{}]}), &[][..]),
            (json!({"key": "other", "added_later": true}), &["key", "added_later"]),
            (json!({"key": "k", "doors": [{"width": 1, "cat_flap": true}]}), &["doors.cat_flap"]),
            (json!(null), &["key"]),
        ] {
            assert_eq!(House::schema().unmodelled_changes(&before, &after.into()), expected);
        }
    }
}
