//! Sets of service names. Consul puts a source's name into a regular expression unescaped, so `a.b`
//! also matches `axb`. Such a name is called *loose*.

use std::sync::LazyLock;

use palisade_access::{Dimension, Pattern, Requests, Text, TooComplex, Value};

use super::http::re2;

const METACHARACTERS: &str = r".+?()|[]{}^$\";
/// A name is matched as the end of a SPIFFE id, after this text. So in `a|b`, the `b` alone matches
/// no service.
const LEAD: &str = "/svc/";

static NAME: LazyLock<Dimension> =
    LazyLock::new(|| Dimension::text("name", &Pattern::fixed(&format!(r"{LEAD}[^/*\n]+"))));

/// Whether it matches other names when it is read as a regular expression.
pub(super) fn is_loose(name: &str) -> bool {
    name.contains(|letter| METACHARACTERS.contains(letter))
}

/// Whether dots are the name's only special characters. Such names are common, and can be compared
/// without an automaton.
pub(super) fn has_only_dots(name: &str) -> bool {
    !name.contains(|letter| letter != '.' && METACHARACTERS.contains(letter))
}

/// Whether `source`, read as a regular expression, matches `name`.
pub(super) fn resembles(source: &str, name: &str) -> bool {
    if has_only_dots(source) {
        return source.chars().count() == name.chars().count()
            && source.chars().zip(name.chars()).all(|(wanted, it)| wanted == '.' || wanted == it);
    }
    expression(source).is_some_and(|it| it.matches(&format!("{LEAD}{name}")) == Ok(true))
}

/// The most general name that two names with dots both match.
pub(super) fn overlap(first: &str, second: &str) -> Option<String> {
    if first.chars().count() != second.chars().count() {
        return None;
    }
    let letter = |letters| match letters {
        ('.', letter) | (letter, '.') => Some(letter),
        (letter, other) => (letter == other).then_some(letter),
    };
    first.chars().zip(second.chars()).map(letter).collect()
}

/// A quick test of whether some name may match both `source` and `glob`. False means that none
/// does.
pub(super) fn may_fit(source: &str, glob: &str) -> bool {
    let (start, end) =
        (glob.split('*').next().unwrap_or(glob), glob.rsplit('*').next().unwrap_or(glob));
    let fits = |(own, wanted)| own == '.' || own == wanted;
    !has_only_dots(source)
        || (source.chars().zip(start.chars()).all(fits)
            && source.chars().rev().zip(end.chars().rev()).all(fits))
}

/// The names that a source of this name matches.
pub(super) fn of_source(source: &str) -> Requests {
    match expression(source) {
        Some(pattern) if is_loose(source) => NAME.holding(Text::Matching(pattern)),
        _ => exactly(source),
    }
}

pub(super) fn exactly(name: &str) -> Requests {
    NAME.holding(Text::Exactly(format!("{LEAD}{name}")))
}

pub(super) fn of_glob(glob: &str) -> Requests {
    NAME.holding(Text::of_glob(&format!("{LEAD}{glob}")))
}

/// One name for each combination of these sets that some name is in.
pub(super) fn representatives(sets: &[Requests]) -> Result<Vec<String>, TooComplex> {
    let name = |value| match value {
        Value::Text(text) => Some(text.strip_prefix(LEAD)?.to_owned()),
        _ => None,
    };
    Ok(NAME.representatives(sets)?.into_iter().filter_map(name).collect())
}

fn expression(source: &str) -> Option<Pattern> {
    Pattern::parse(&re2::translate(&format!("{LEAD}{source}")))
}
