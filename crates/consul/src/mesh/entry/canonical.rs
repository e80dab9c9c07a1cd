//! One spelling for each meaning of a config entry. Pure, so that a plan needs no server.

use palisade_model::{Json, Value, closest, duration};
use serde_json::Map;

use super::shapes::{self, Shape};
use super::{INTENTIONS, Tenancy};
use crate::mesh::intentions::SourceId;

/// The shortest JSON that means what `entry` does: Consul's own key spelling, no defaults, and
/// sources in a fixed order. Two entries mean the same exactly when this is equal.
pub fn canonical(kind: &str, tenancy: &Tenancy, entry: &Json) -> Json {
    let mut tidy = Walk::new(Purpose::Compare, kind, tenancy).entry(entry);
    if let Some(Json::Array(sources)) = tidy.get_mut("Sources").filter(|_| kind == INTENTIONS) {
        sources.sort_by_cached_key(|source| SourceId::of(source, tenancy));
    }
    tidy
}

/// What to send for `entry`, less its kind and name, and what is wrong with it.
pub fn sendable(kind: &str, tenancy: &Tenancy, entry: &Json) -> (Json, Vec<Finding>) {
    let mut walk = Walk::new(Purpose::Send, kind, tenancy);
    (walk.entry(entry), walk.findings)
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    Misspelt { path: String, meant: &'static str },
    Unfamiliar { path: String },
    Repeated { path: String },
    WrongType { path: String, expected: &'static str },
    NullInList { path: String },
}

#[derive(PartialEq)]
enum Purpose {
    Compare,
    Send,
}

struct Walk<'a> {
    purpose: Purpose,
    shape: Option<&'static Shape>,
    tenancy: &'a Tenancy,
    path: Vec<String>,
    findings: Vec<Finding>,
}

impl<'a> Walk<'a> {
    fn new(purpose: Purpose, kind: &str, tenancy: &'a Tenancy) -> Self {
        Self {
            purpose,
            shape: shapes::of_kind(kind),
            tenancy,
            path: Vec::new(),
            findings: Vec::new(),
        }
    }

    fn entry(&mut self, entry: &Json) -> Json {
        match self.value(self.shape.unwrap_or(&shapes::ANY_KIND), entry) {
            Json::Null => Map::new().into(),
            tidy => tidy,
        }
    }

    fn within<T>(&mut self, step: impl ToString, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.path.push(step.to_string());
        let result = visit(self);
        self.path.pop();
        result
    }

    fn here(&self) -> String {
        self.path.join(".")
    }

    /// Like Consul, takes a list of one for its element and the other way round.
    fn value(&mut self, shape: &Shape, json: &Json) -> Json {
        match (shape, json) {
            (Shape::Computed, _) | (_, Json::Null) => Json::Null,
            (Shape::Kept(inner) | Shape::Default(inner, _), _) => self.value(inner, json),
            (Shape::List(element), Json::Array(items)) => {
                self.list(items, |it, item| it.value(element, item))
            }
            (Shape::List(_), Json::Object(members)) if members.is_empty() => Json::Null,
            (Shape::List(element), _) => vec![self.value(element, json)].into(),
            (_, Json::Array(items)) if items.len() < 2 => {
                items.first().map_or(Json::Null, |only| self.value(shape, only))
            }
            (Shape::Object(keys), Json::Object(members)) => self.object(keys, members),
            (Shape::Map(element), Json::Object(entries)) => (entries.iter())
                .filter(|(_, item)| !item.is_null())
                .map(|(key, item)| (key, self.within(key, |it| it.value(element, item))))
                .collect(),
            (Shape::Free, Json::Object(_)) => self.free(json, 0),
            _ => scalar(shape, json).unwrap_or_else(|expected| {
                self.findings.push(Finding::WrongType { path: self.here(), expected });
                json.clone()
            }),
        }
    }

    fn list(&mut self, items: &[Json], mut visit: impl FnMut(&mut Self, &Json) -> Json) -> Json {
        let tidy = |(index, item): (usize, &Json)| {
            self.within(index, |walk| {
                if item.is_null() {
                    walk.findings.push(Finding::NullInList { path: walk.here() });
                }
                visit(walk, item)
            })
        };
        items.iter().enumerate().map(tidy).collect()
    }

    fn object(
        &mut self,
        keys: &'static [(&'static str, Shape)],
        members: &Map<String, Json>,
    ) -> Json {
        let mut tidy = Map::new();
        for (written, member) in members.iter().filter(|(_, member)| !member.is_null()) {
            self.within(written, |walk| {
                let known = keys.iter().find(|(key, _)| folded(key).eq(folded(written)));
                let (key, value) = match known {
                    Some((key, shape)) => {
                        let value = Some(walk.value(shape, member));
                        ((*key).to_owned(), value.filter(|value| !walk.is_unset(shape, value)))
                    }
                    None => walk.unfamiliar(keys, written, member),
                };
                if value.is_some_and(|value| tidy.insert(key, value).is_some()) {
                    walk.findings.push(Finding::Repeated { path: walk.here() });
                }
            });
        }
        tidy.into()
    }

    /// A misspelling, or a key of a newer Consul. Its `false` or 0 may differ from unset.
    fn unfamiliar(
        &mut self,
        keys: &'static [(&'static str, Shape)],
        written: &str,
        member: &Json,
    ) -> (String, Option<Json>) {
        if self.purpose == Purpose::Send && self.shape.is_some() {
            let (path, bare) = (self.here(), written.replace('_', ""));
            self.findings.push(match closest(&bare, keys.iter().map(|(key, _)| *key)) {
                Some(meant) => Finding::Misspelt { path, meant },
                None => Finding::Unfamiliar { path },
            });
        }
        let value = self.free(member, UNTOUCHED);
        let is_filler =
            self.purpose == Purpose::Compare && self.shape.is_some() && is_hollow(&value);
        (written.to_owned(), Some(value).filter(|_| !is_filler))
    }

    fn is_unset(&self, shape: &Shape, value: &Json) -> bool {
        let is_zero = is_empty(value) || *value == false || value.as_f64() == Some(0.0);
        match shape {
            Shape::Kept(_) => value.is_null(),
            Shape::Namespace => is_zero || *value == *self.tenancy.namespace,
            Shape::Partition => is_zero || *value == *self.tenancy.partition,
            Shape::Duration => is_zero || *value == "0s",
            Shape::Default(_, default) => {
                is_zero || default.parse::<Json>().is_ok_and(|it| it == *value)
            }
            _ => is_zero,
        }
    }

    /// Null members are dropped: in proxy-defaults one stops the server for good.
    fn free(&mut self, json: &Json, depth: usize) -> Json {
        let deeper = depth.saturating_add(1);
        match json {
            Json::Object(members) => (members.iter())
                .filter(|(_, member)| !member.is_null())
                .map(|(key, member)| (key, self.within(key, |it| it.free(member, deeper))))
                .collect(),
            Json::Array(items) => match items.as_slice() {
                // Consul unwraps these, as it must for entries written in HCL.
                [only]
                    if self.purpose == Purpose::Compare
                        && (depth == 1 || (depth != UNTOUCHED && only.is_object())) =>
                {
                    self.free(only, deeper)
                }
                _ => self.list(items, |it, item| it.free(item, deeper)),
            },
            Json::Number(number) if number.is_f64() => Value::from(json.clone()).to_json(),
            _ => json.clone(),
        }
    }
}

/// The depth of JSON that is not a free-form map's, where a list of one stays a list.
const UNTOUCHED: usize = usize::MAX;

/// Follows Consul's weak typing, or says what was expected.
fn scalar(shape: &Shape, json: &Json) -> Result<Json, &'static str> {
    let text = match json {
        Json::String(text) => Some(text.clone()),
        Json::Number(number) => Some(number.to_string()),
        Json::Bool(flag) => Some(u8::from(*flag).to_string()),
        _ => None,
    };
    let number = || match text.as_deref() {
        Some("") => Ok(0.0),
        text => {
            text.and_then(|it| it.parse::<f64>().ok()).filter(|it| it.is_finite()).ok_or("a number")
        }
    };
    Ok(match shape {
        Shape::Text | Shape::Namespace | Shape::Partition => text.ok_or("text")?.into(),
        Shape::Lower => text.ok_or("text")?.to_lowercase().into(),
        Shape::Upper => text.ok_or("text")?.to_uppercase().into(),
        Shape::Integer if json.is_i64() || json.is_u64() => json.clone(),
        Shape::Integer => (number()? as i64).into(),
        Shape::Weight => Value::from((number()? * 100.0).round() / 100.0).to_json(),
        Shape::Flag => match text.map(|it| it.to_lowercase()).as_deref() {
            Some("1" | "t" | "true") => true.into(),
            Some("" | "0" | "f" | "false") => false.into(),
            _ => return Err("true or false"),
        },
        Shape::Duration => {
            let nanoseconds = match json {
                Json::String(text) if !text.is_empty() => duration::parse(text),
                _ => number().ok().map(|it| it as i64),
            };
            duration::display(nanoseconds.ok_or(r#"a duration such as "15s""#)?).into()
        }
        _ => return Err("an object"),
    })
}

/// Keys match in any case, and with or without underscores.
pub fn folded(key: &str) -> impl Iterator<Item = u8> {
    key.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase())
}

pub(super) fn is_empty(json: &Json) -> bool {
    json.is_null()
        || *json == ""
        || json.as_array().is_some_and(Vec::is_empty)
        || json.as_object().is_some_and(Map::is_empty)
}

fn is_hollow(json: &Json) -> bool {
    is_empty(json) || json.as_object().is_some_and(|members| members.values().all(is_hollow))
}
