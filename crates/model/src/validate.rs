//! Checks of a configuration that need no server.

use crate::{Field, Schema, Type, Value, closest};

/// A finding at a dotted path such as `sources.0.action`. As an error it keeps that place.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub path: String,
    pub message: String,
    pub is_warning: bool,
}

impl Problem {
    pub fn error(path: &str, message: impl Into<String>) -> Self {
        Self { path: path.to_owned(), message: message.into(), is_warning: false }
    }

    pub fn warning(path: &str, message: impl Into<String>) -> Self {
        Self { is_warning: true, ..Self::error(path, message) }
    }
}

/// Collects a type's own findings. Unknown values reach that code as zero values, so a finding at
/// an unknown path is dropped: the checks run again at apply, when everything is known.
pub struct Check<'a> {
    config: &'a Value,
    pub problems: Vec<Problem>,
}

impl<'a> Check<'a> {
    /// Starts with the findings of the field table's rules.
    pub fn new(schema: &Schema, config: &'a Value) -> Self {
        let mut problems = Vec::new();
        check_object(schema, config, "", &mut problems);
        Self { config, problems }
    }

    /// Whether the value at this path is known. Ask before reporting one field on the strength of
    /// another.
    pub fn known(&self, path: &str) -> bool {
        self.config.at(path).is_known()
    }

    pub fn error(&mut self, path: &str, message: impl Into<String>) {
        self.report(Problem::error(path, message));
    }

    pub fn warn(&mut self, path: &str, message: impl Into<String>) {
        self.report(Problem::warning(path, message));
    }

    fn report(&mut self, problem: Problem) {
        if self.known(&problem.path) {
            self.problems.push(problem);
        }
    }
}

fn check_object(schema: &Schema, object: &Value, prefix: &str, problems: &mut Vec<Problem>) {
    for field in schema.fields.iter().filter(|field| !field.is_output()) {
        let value = object.get(field.name);
        if !is_set(field, value) {
            continue;
        }
        let (name, path) = (field.name, format!("{prefix}{}", field.name));
        let rivals = field.conflicts.iter().filter_map(|rival| schema.field(rival));
        let faults = rivals
            .filter(|rival| is_set(rival, object.get(rival.name)))
            .map(|rival| format!("cannot be set together with `{}`; remove one", rival.name))
            .chain(length_fault(field, value))
            .chain(value_fault(field, &field.ty, value));
        problems.extend(faults.map(|fault| Problem::error(&path, format!("`{name}` {fault}."))));
        if let Some(advice) = field.deprecated {
            problems.push(Problem::warning(&path, format!("`{name}` is deprecated. {advice}")));
        }
        if let Some(block) = field.block() {
            for (index, item) in value.items().iter().enumerate() {
                check_object(block, item, &format!("{path}.{index}."), problems);
            }
        }
    }
}

fn is_set(field: &Field, value: &Value) -> bool {
    match value {
        Value::Null | Value::Unknown => false,
        Value::String(text) if text.is_empty() => field.required || field.nullable,
        _ => field.required || !(value.is_zero() && field.zero_is_unset()),
    }
}

fn length_fault(field: &Field, value: &Value) -> Option<String> {
    let (length, unit) = match value {
        Value::String(text) => (text.chars().count(), "characters"),
        Value::List(items) if value.is_known() => (items.len(), "elements"),
        Value::Map(entries) => (entries.len(), "entries"),
        _ => return None,
    };
    if field.single && length > 1 {
        return Some(format!("is given {length} times, but the server holds one; merge them"));
    }
    let (least, most) = field.length.clone().filter(|it| !it.contains(&length))?.into_inner();
    Some(match length {
        0 => "must not be empty".to_owned(),
        _ if length < least => format!("needs at least {least} {unit}, not {length}"),
        _ => format!("takes at most {most} {unit}, not {length}"),
    })
}

fn value_fault(field: &Field, ty: &Type, value: &Value) -> Option<String> {
    match value {
        Value::List(items) if items.contains(&Value::Null) => {
            Some("must not hold null; `compact()` removes it".into())
        }
        Value::List(items) => items.iter().find_map(|it| value_fault(field, ty.element()?, it)),
        Value::Map(entries) => {
            entries.values().find_map(|it| value_fault(field, ty.element()?, it))
        }
        Value::Float(_) if matches!(ty, Type::Integer) => {
            Some("must be a whole number that fits 64 bits".into())
        }
        Value::Integer(number) => range_fault(field, Some(*number)),
        Value::String(text) => {
            text_fault(field, text).or_else(|| range_fault(field, text.parse().ok()))
        }
        _ => None,
    }
}

fn range_fault(field: &Field, number: Option<i64>) -> Option<String> {
    let range =
        field.range.as_ref().filter(|range| !number.is_some_and(|it| range.contains(&it)))?;
    Some(match range.end() {
        &i64::MAX => format!("must be a whole number of at least {}", range.start()),
        end => format!("must be a whole number from {} to {end}", range.start()),
    })
}

fn text_fault(field: &Field, text: &str) -> Option<String> {
    let spell =
        |text: &str| field.format.map_or_else(|| Ok(text.to_owned()), |format| format(text));
    let canonical = match spell(text) {
        Ok(canonical) => canonical,
        Err(fault) => return Some(fault),
    };
    if field.one_of.is_empty() || field.one_of.iter().any(|it| spell(it).as_ref() == Ok(&canonical))
    {
        return None;
    }
    let choices: Vec<_> = field.one_of.iter().map(|choice| format!("{choice:?}")).collect();
    let guess = closest(text, field.one_of.iter().copied());
    let hint = guess.map(|guess| format!("; the nearest is {guess:?}")).unwrap_or_default();
    Some(format!("must be one of {}{hint}", choices.join(", ")))
}
