//! A field table as Markdown tables.

use std::fmt::Display;
use std::ops::RangeInclusive;

use palisade_model::{Field, Schema, Type};

/// Whether users can set the fields of a table, or only read them.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Configurable,
    ReadOnly,
}

impl Usage {
    fn of(field: &Field) -> Self {
        if field.is_output() { Self::ReadOnly } else { Self::Configurable }
    }
}

/// The arguments, the outputs, and then each nested object.
pub fn tables(schema: &Schema) -> String {
    let mut text = String::new();
    for (title, usage) in [("Arguments", Usage::Configurable), ("Outputs", Usage::ReadOnly)] {
        let fields = schema.fields.iter().filter(|field| Usage::of(field) == usage);
        if fields.clone().next().is_some() {
            text += &format!("\n## {title}\n\n{}", table(schema, fields.clone(), usage));
            for field in fields {
                nested(field, field.name, usage, &mut text);
            }
        }
    }
    text
}

fn nested(field: &Field, path: &str, usage: Usage, text: &mut String) {
    let Some(schema) = field.ty.object() else { return };
    let usage = if field.is_output() { Usage::ReadOnly } else { usage };
    *text += &format!("\n### `{path}`\n\n{}", table(schema, schema.fields.iter(), usage));
    for inner in &schema.fields {
        nested(inner, &format!("{path}.{}", inner.name), usage, text);
    }
}

/// One row for each of `fields`, which belong to `schema`.
pub fn table<'a>(schema: &Schema, fields: impl Iterator<Item = &'a Field>, usage: Usage) -> String {
    let row = |field: &Field| {
        let configurable = usage == Usage::Configurable;
        let kind = match field.block() {
            Some(_) if configurable && field.single => "block".to_owned(),
            Some(_) if configurable => "blocks".to_owned(),
            _ => type_name(&field.ty),
        };
        let sentences =
            [field.description.replace('\n', " ")].into_iter().chain(notes(schema, field, usage));
        let meaning = sentences.collect::<Vec<_>>().join(" ").replace('|', "\\|");
        format!("| `{}` | {kind} | {} |\n", field.name, meaning.trim())
    };
    format!("| Name | Type | Meaning |\n|---|---|---|\n{}", fields.map(row).collect::<String>())
}

fn notes(schema: &Schema, field: &Field, usage: Usage) -> Vec<String> {
    let sensitive = (field.sensitive && !field.write_only).then(|| "Sensitive.".to_owned());
    if usage == Usage::ReadOnly {
        return sensitive.into_iter().collect();
    }
    let when = |holds: bool, note: &str| holds.then(|| note.to_owned());
    let unlisted = field.one_of.iter().any(|choice| !field.description.contains(choice));
    let notes = [
        when(field.required, "**Required.**"),
        when(field.is_output(), "Read-only."),
        unlisted.then(|| format!("One of `{}`.", field.one_of.join("`, `"))),
        field
            .default
            .as_ref()
            .filter(|it| !it.is_zero())
            .map(|it| format!("Default `{}`.", it.to_json())),
        field
            .range
            .as_ref()
            .map(|it| bounds(*it.start(), Some(*it.end()).filter(|end| *end < i64::MAX), "")),
        field.length.as_ref().and_then(|it| length(field, it)),
        conflicts(schema, field),
        when(field.replace, "A change replaces the object."),
        when(field.write_only, "Write-only: never in a plan or state."),
        sensitive,
        field.deprecated.map(|advice| format!("**Deprecated.** {advice}")),
    ];
    notes.into_iter().flatten().collect()
}

/// A conflict is declared on one of its two fields, and shown on both.
fn conflicts(schema: &Schema, field: &Field) -> Option<String> {
    let conflicts_with = |other: &&Field| {
        field.conflicts.contains(&other.name) || other.conflicts.contains(&field.name)
    };
    let names: Vec<_> = schema.fields.iter().filter(conflicts_with).map(|it| it.name).collect();
    (!names.is_empty()).then(|| format!("Conflicts with `{}`.", names.join("`, `")))
}

fn length(field: &Field, length: &RangeInclusive<usize>) -> Option<String> {
    let (least, most) = (*length.start(), Some(*length.end()).filter(|end| *end < usize::MAX));
    match (least, most) {
        (0, None) => None,
        (1, None) => Some("Not empty.".into()),
        _ if matches!(field.ty, Type::String) => Some(bounds(least, most, " characters")),
        _ => Some(bounds(least, most, " elements")),
    }
}

fn bounds(least: impl Display, most: Option<impl Display>, unit: &str) -> String {
    match most {
        Some(most) => format!("From {least} to {most}{unit}."),
        None => format!("At least {least}{unit}."),
    }
}

pub fn type_name(ty: &Type) -> String {
    match ty {
        Type::String => "string".into(),
        Type::Bool => "bool".into(),
        Type::Integer | Type::Float => "number".into(),
        Type::List(element) => format!("list({})", type_name(element)),
        Type::Set(element) => format!("set({})", type_name(element)),
        Type::Map(element) => format!("map({})", type_name(element)),
        Type::Object(_) => "object".into(),
    }
}
