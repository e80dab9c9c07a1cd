//! One `resource` block: the arguments that say something, and no secret.

use palisade_model::equivalence::field_satisfies;
use palisade_model::{Field, Schema, Value, format};

use super::Group;
use super::hcl::{self, Body};
use super::names::Names;

pub fn block(group: &Group, label: &str, object: &Value, names: &Names) -> String {
    let mut body = body(group.schema, object, names);
    let secrets = group.schema.fields.iter().filter(|it| holds_secret(it, object.get(it.name)));
    let secrets: Vec<_> = secrets.map(|field| field.name).collect();
    if !secrets.is_empty() {
        let mut lifecycle = Body::default();
        lifecycle.attribute("ignore_changes", format!("[{}]", secrets.join(", ")));
        body.block(
            "# Secrets are left out. Set them before this is ever created anew.\nlifecycle",
            &lifecycle,
        );
    }
    format!("resource \"{}\" \"{label}\" {}\n", group.type_name, body.braced())
}

fn body(schema: &Schema, object: &Value, names: &Names) -> Body {
    let (mut body, mut written) = (Body::default(), Vec::<&Field>::new());
    for field in &schema.fields {
        let value = object.get(field.name);
        let clashes = |other: &&Field| {
            field.conflicts.contains(&other.name) || other.conflicts.contains(&field.name)
        };
        if !says_something(field, value) || written.iter().any(clashes) {
            continue;
        }
        written.push(field);
        match field.block() {
            _ if field.sensitive => {
                stand_in(field).into_iter().for_each(|it| body.attribute(field.name, it.into()))
            }
            Some(block) => value
                .items()
                .iter()
                .for_each(|it| body.block(field.name, &self::body(block, it, names))),
            None => body.attribute(field.name, expression(field, value, names)),
        }
    }
    body
}

fn says_something(field: &Field, value: &Value) -> bool {
    if field.is_output() || field.write_only || field.ignored {
        false
    } else if field.computed {
        !value.is_zero() && field.deprecated.is_none()
    } else {
        field.required || !field_satisfies(field, &Value::Null, value)
    }
}

fn holds_secret(field: &Field, value: &Value) -> bool {
    let within = |block: &Schema| {
        value
            .items()
            .iter()
            .any(|item| block.fields.iter().any(|it| holds_secret(it, item.get(it.name))))
    };
    says_something(field, value) && (field.sensitive || field.block().is_some_and(within))
}

/// What a secret is written as, where a configuration is not valid without it.
fn stand_in(field: &Field) -> Option<&'static str> {
    if is_json(field) { Some("jsonencode({})") } else { field.required.then_some("\"left out\"") }
}

fn is_json(field: &Field) -> bool {
    field.name.ends_with("_json") && field.format.is_some()
}

fn expression(field: &Field, value: &Value, names: &Names) -> String {
    if let Some(text) = value.as_str() {
        if is_json(field)
            && let Ok(document) = format::parse_json(text)
        {
            return format!("jsonencode({})", hcl::expression(&document.into(), &hcl::quoted));
        }
        if let Some(heredoc) = hcl::heredoc(text) {
            return heredoc;
        }
    }
    let reference = |text: &str| names.reference(field.refers_to?, text);
    hcl::expression(value, &|text| reference(text).unwrap_or_else(|| hcl::quoted(text)))
}
