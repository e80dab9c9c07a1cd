//! Resource identity: the few fields that name an object.

use anyhow::Result;
use palisade_model::{Field, Schema, Value};

use super::unfinished::is_unconfirmed;
use crate::wire::messages::Identity;
use crate::wire::value;

/// Whether any field is marked `identity`. If none is, the identity is `id`.
pub fn is_declared(schema: &Schema) -> bool {
    schema.fields.iter().any(|field| field.identity)
}

pub fn fields(schema: &Schema) -> impl Iterator<Item = &Field> {
    let declared = is_declared(schema);
    schema.fields.iter().filter(move |it| if declared { it.identity } else { it.name == "id" })
}

/// `None` for an object that is absent, or not yet fully named.
pub fn of(schema: &Schema, object: &Value) -> Option<Identity> {
    let members = fields(schema).map(|field| {
        let value = Some(object.get(field.name)).filter(|value| !value.is_zero());
        (field.name.to_owned(), value.cloned().unwrap_or_default())
    });
    let identity = Value::Map(members.collect());
    if object.is_null() || is_unconfirmed(object) || !identity.is_known() {
        return None;
    }
    Some(Identity { data: Some(value::encode(identity)) })
}

/// An object with only its identity fields set.
pub fn decode(schema: &Schema, identity: &Identity) -> Result<Value> {
    value::decode_object(schema, identity.data.as_ref())
}
