//! Comparison by meaning: null, zero and default values, spellings, and order that means nothing.

use std::collections::{BTreeMap, VecDeque};

use crate::{Field, Schema, Value};

/// Whether `actual` is what `wanted` asks for. What `wanted` leaves to the server may be anything.
pub fn satisfies(schema: &Schema, wanted: &Value, actual: &Value) -> bool {
    schema.fields.iter().all(|it| field_satisfies(it, wanted.get(it.name), actual.get(it.name)))
}

/// [`satisfies`], for one field's values.
pub fn field_satisfies(field: &Field, wanted: &Value, actual: &Value) -> bool {
    if field.ignored || field.write_only || field.is_left_to_server(wanted) {
        return true;
    }
    if *wanted == Value::Unknown {
        return false;
    }
    let Some(block) = field.block() else {
        return (wanted == actual && wanted.is_known())
            || canonical(field, wanted) == canonical(field, actual);
    };
    let (wanted, actual) = (significant(field, wanted), significant(field, actual));
    wanted.len() == actual.len()
        && if field.is_unordered() {
            pair(block, wanted, actual).iter().all(Option::is_some)
        } else {
            wanted.iter().zip(actual).all(|(wanted, actual)| satisfies(block, wanted, actual))
        }
}

/// For each wanted block, the index of an actual one that satisfies it. None is used twice.
pub fn pair(block: &Schema, wanted: &[Value], actual: &[Value]) -> Vec<Option<usize>> {
    // Group by arguments first. Comparing each block with each would be quadratic.
    let mut groups: BTreeMap<Value, VecDeque<(usize, &Value)>> = BTreeMap::new();
    for (index, item) in actual.iter().enumerate() {
        groups.entry(arguments(block, item)).or_default().push_back((index, item));
    }
    let claim = |item: &Value| {
        let group = groups.get_mut(&arguments(block, item))?;
        let position = group.iter().position(|(_, other)| satisfies(block, item, other))?;
        group.remove(position).map(|(index, _)| index)
    };
    wanted.iter().map(claim).collect()
}

/// Whether this single block says no more than its absence would.
pub fn is_blank(field: &Field, item: &Value) -> bool {
    let is_default = |inner: &Field| {
        inner.is_output()
            || inner.ignored
            || canonical(inner, item.get(inner.name)) == canonical(inner, &Value::Null)
    };
    field.single
        && !field.presence
        && field.block().is_some_and(|it| it.fields.iter().all(is_default))
}

fn significant<'a>(field: &Field, blocks: &'a Value) -> &'a [Value] {
    match blocks.items() {
        [only] if is_blank(field, only) => &[],
        items => items,
    }
}

/// The canonical form of those fields of a block that the server never fills in.
fn arguments(block: &Schema, item: &Value) -> Value {
    let fields = block.fields.iter().filter(|it| !it.computed && !it.ignored && !it.write_only);
    Value::List(fields.map(|field| canonical(field, item.get(field.name))).collect())
}

/// One value for all the ways to say the same thing.
fn canonical(field: &Field, value: &Value) -> Value {
    let value = match &field.default {
        Some(default) if value.is_null() => default,
        _ => value,
    };
    let mut value = match (field.block(), value) {
        (Some(block), Value::List(_)) => {
            Value::List(significant(field, value).iter().map(|it| arguments(block, it)).collect())
        }
        _ => respell(field, value),
    };
    if let Value::List(items) = &mut value
        && field.is_unordered()
    {
        items.sort();
        if field.block().is_none() {
            items.dedup();
        }
    }
    if value.is_zero() && !field.nullable { Value::Null } else { value }
}

fn respell(field: &Field, value: &Value) -> Value {
    match (value, field.format) {
        (Value::String(text), Some(format)) => {
            format(text).map_or_else(|_| value.clone(), Value::from)
        }
        (Value::List(items), _) => Value::List(items.iter().map(|it| respell(field, it)).collect()),
        (Value::Map(entries), _) => {
            let entries = entries.iter().filter(|(_, item)| !item.is_null());
            Value::Map(entries.map(|(key, item)| (key.clone(), respell(field, item))).collect())
        }
        _ => value.clone(),
    }
}

/// `fresh`, in the spelling and order of `reference` wherever the two mean the same. Storing this
/// in state makes a plan show real changes only.
pub fn reconcile(schema: &Schema, reference: &Value, fresh: Value) -> Value {
    let mut fresh = fresh.into_fields();
    schema.object(|field| {
        let (reference, fresh) = (reference.get(field.name), fresh.remove(field.name));
        reconcile_field(field, reference, fresh.unwrap_or_default())
    })
}

fn reconcile_field(field: &Field, reference: &Value, fresh: Value) -> Value {
    if field.write_only {
        return Value::Null;
    }
    if let Some(block) = field.block() {
        return Value::List(reconcile_blocks(field, block, reference, fresh));
    }
    let same = !field.is_left_to_server(reference)
        && reference.is_known()
        && (*reference == fresh || canonical(field, reference) == canonical(field, &fresh));
    if same { reference.clone() } else { fresh }
}

fn reconcile_blocks(field: &Field, block: &Schema, reference: &Value, fresh: Value) -> Vec<Value> {
    let both_blank =
        significant(field, reference).is_empty() && significant(field, &fresh).is_empty();
    let (reference, mut fresh) = (reference.items(), fresh.into_items());
    if both_blank && !reference.is_empty() {
        fresh = vec![fresh.pop().unwrap_or_else(|| blank(block))];
    } else if both_blank && !field.required {
        fresh.clear();
    }
    let pairs = if field.is_unordered() { pair(block, reference, &fresh) } else { Vec::new() };
    let mut fresh: Vec<_> = fresh.into_iter().map(Some).collect();
    let mut paired: Vec<_> = pairs.iter().map(|index| fresh.get_mut((*index)?)?.take()).collect();
    paired.resize(reference.len(), None);

    // A changed block takes the place of one that found no match, so that it shows as an edit.
    let mut rest = fresh.into_iter().flatten();
    let mut blocks: Vec<Value> = (reference.iter().zip(paired))
        .filter_map(|(old, new)| Some(reconcile(block, old, new.or_else(|| rest.next())?)))
        .collect();
    blocks.extend(rest);
    blocks
}

fn blank(block: &Schema) -> Value {
    block.object(|field| field.default.clone().unwrap_or_default())
}
