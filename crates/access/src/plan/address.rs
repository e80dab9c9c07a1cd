//! Terraform's addresses and references, such as `module.shop["eu"].label.href`.

use std::fmt;

use palisade_model::Json;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Name(String),
    /// A string or a number.
    Key(Json),
}

/// `None` if it is not an address.
pub(super) fn steps(mut text: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while !text.is_empty() {
        if let Some(rest) = text.strip_prefix('[') {
            let mut keys = serde_json::Deserializer::from_str(rest).into_iter::<Json>();
            steps.push(Step::Key(keys.next()?.ok()?));
            text = rest.get(keys.byte_offset()..)?.strip_prefix(']')?;
        } else {
            let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
            steps.push(Step::Name(name.to_owned()));
            text = rest;
        }
        text = text.strip_prefix('.').unwrap_or(text);
    }
    Some(steps)
}

/// One instance of a module: the name and key of each call that leads to it. The key may be null.
#[derive(Clone, Default)]
pub(super) struct ModulePath(pub Vec<(String, Json)>);

impl ModulePath {
    pub fn parse(address: &str) -> Option<Self> {
        let (mut calls, steps) = (Vec::new(), steps(address)?);
        let mut rest = steps.as_slice();
        while let [_, Step::Name(name), following @ ..] = rest {
            let (key, following) = split_key(following);
            calls.push((name.clone(), key.clone()));
            rest = following;
        }
        Some(Self(calls))
    }
}

/// The key that `steps` begin with, or null, and what follows it.
pub(super) fn split_key(steps: &[Step]) -> (&Json, &[Step]) {
    match steps {
        [Step::Key(key), rest @ ..] => (key, rest),
        _ => (&Json::Null, steps),
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (place, (name, key)) in self.0.iter().enumerate() {
            write!(out, "{}module.{name}", if place == 0 { "" } else { "." })?;
            if !key.is_null() {
                write!(out, "[{key}]")?;
            }
        }
        Ok(())
    }
}
