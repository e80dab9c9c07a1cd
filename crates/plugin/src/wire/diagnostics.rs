//! Problems and errors as Terraform's diagnostics.

use palisade_model::{Problem, Schema, Type};
use palisade_output::plain;

use super::messages::{Diagnostic, Path, Step};

const ERROR: i32 = 1;
const WARNING: i32 = 2;

/// The first sentence is the title, by which Terraform also groups like warnings.
pub fn from_problems(schema: &Schema, problems: Vec<Problem>) -> Vec<Diagnostic> {
    let convert = |problem: Problem| {
        let message = plain(&problem.message);
        let end = [message.find(". "), message.find('\n')].into_iter().flatten().min();
        let (summary, detail) =
            end.and_then(|end| message.split_at_checked(end)).unwrap_or((&message, ""));
        Diagnostic {
            severity: if problem.is_warning { WARNING } else { ERROR },
            summary: summary.trim_end_matches('.').to_owned(),
            detail: detail.trim_start_matches('.').trim_start().to_owned(),
            path: path(schema, &problem.path),
        }
    };
    problems.into_iter().map(convert).collect()
}

pub fn from_error(schema: Option<&Schema>, summary: String, error: &anyhow::Error) -> Diagnostic {
    let place = schema.zip(error.downcast_ref::<Problem>());
    let mut detail = plain(&format!("{error:#}"));
    if let Some(first) = detail.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    let path = place.and_then(|(schema, problem)| path(schema, &problem.path));
    Diagnostic { severity: ERROR, summary, detail, path }
}

/// The protocol cannot point into a set, so a path ends at the first one.
pub fn path(schema: &Schema, dotted: &str) -> Option<Path> {
    let (mut names, mut steps, mut table) = (dotted.split('.'), Vec::new(), Some(schema));
    while let Some(field) = table.zip(names.next()).and_then(|(table, name)| table.field(name)) {
        steps.push(Step { attribute: Some(field.name.to_owned()), ..Step::default() });
        match (&field.ty, names.next().and_then(|index| index.parse().ok())) {
            (Type::List(_), Some(index)) => {
                steps.push(Step { index: Some(index), ..Step::default() })
            }
            _ => break,
        }
        table = field.block();
    }
    (!steps.is_empty()).then_some(Path { steps })
}
