//! Writes one `resource` block, without default values and without secrets.

use palisade_model::equivalence::field_satisfies;
use palisade_model::export::LEFT_OUT;
use palisade_model::{Field, Schema, Value, format};

use super::hcl::{self, Body};
use super::names::Names;
use super::{Group, Screened};

const SECRETS_NOTE: &str = "# Secrets are left out, so edits of these arguments have no effect.\n\
                            # To change one, or to create this anew, fill them in and remove this block.";

pub fn block(group: &Group, label: &str, object: &Screened, names: &Names) -> String {
    let mut body = body(group.schema, &object.listed.object, names);
    if !object.with_secret.is_empty() {
        let mut lifecycle = Body::default();
        let fields = Vec::from_iter(object.with_secret.iter().copied()).join(", ");
        lifecycle.attribute("ignore_changes", format!("[{fields}]"));
        body.block(&format!("{SECRETS_NOTE}\nlifecycle"), &lifecycle);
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
        if !is_worth_writing(field, value) || written.iter().any(clashes) {
            continue;
        }
        written.push(field);
        match field.block() {
            _ if field.sensitive => {
                if let Some(placeholder) = placeholder(field) {
                    body.attribute(field.name, placeholder);
                }
            }
            Some(block) => {
                for item in value.items() {
                    body.block(field.name, &self::body(block, item, names));
                }
            }
            None => body.attribute(field.name, expression(field, value, names)),
        }
    }
    body
}

pub fn is_worth_writing(field: &Field, value: &Value) -> bool {
    if field.is_output() || field.write_only || field.ignored {
        false
    } else if field.computed {
        !value.is_zero() && field.deprecated.is_none()
    } else {
        field.required || !field_satisfies(field, &Value::Null, value)
    }
}

/// The placeholder for a secret, where the configuration would not be valid without one.
fn placeholder(field: &Field) -> Option<String> {
    let mark = hcl::quoted(LEFT_OUT);
    if is_json(field) {
        Some(format!("jsonencode({{ secrets = {mark} }})"))
    } else if field.required {
        Some(mark)
    } else {
        None
    }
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
