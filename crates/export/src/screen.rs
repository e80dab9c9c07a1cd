//! Removes from an object what must not be exported, as its fields declare.

use std::collections::BTreeSet;

use icu_normalizer::ComposingNormalizerBorrowed;
use palisade_model::export::{InExport, LEFT_OUT};
use palisade_model::{Field, Schema, Value};

use crate::resource::is_worth_writing;

/// Takes secrets and observations out of `object`. Returns the top-level fields that held a secret,
/// or else why the object cannot be written at all.
pub fn screen(schema: &Schema, object: &mut Value) -> Result<BTreeSet<&'static str>, String> {
    let mut with_secret = BTreeSet::new();
    let Value::Map(members) = object else { return Ok(with_secret) };
    for field in &schema.fields {
        if let Some(value) = members.get_mut(field.name)
            && screen_field(field, value)?
        {
            with_secret.insert(field.name);
        }
    }
    Ok(with_secret)
}

/// Returns whether the value held a secret.
fn screen_field(field: &Field, value: &mut Value) -> Result<bool, String> {
    if let InExport::PreventsExport(reason) = field.in_export
        && !value.is_zero()
    {
        return Err(reason.into());
    }
    if !is_worth_writing(field, value) {
        return Ok(false);
    }
    if field.sensitive {
        *value = LEFT_OUT.into();
        return Ok(true);
    }
    let mut had_secret = false;
    match field.in_export {
        InExport::Observed => *value = Value::Null,
        InExport::MayHoldSecret(hide) => had_secret = hide(value),
        InExport::Written | InExport::PreventsExport(_) => {}
    }
    if let (Some(block), Value::List(items)) = (field.block(), &mut *value) {
        for item in items {
            had_secret |= !screen(block, item)?.is_empty();
        }
    } else if value.has_text(&is_respelt) {
        return Err(format!("Terraform would respell an accent in its `{}`", field.name));
    }
    Ok(had_secret)
}

/// Whether Terraform would change this text. It normalises every string that it reads to Unicode
/// NFC.
pub fn is_respelt(text: &str) -> bool {
    !ComposingNormalizerBorrowed::new_nfc().is_normalized(text)
}
