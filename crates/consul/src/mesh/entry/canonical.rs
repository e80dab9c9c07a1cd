//! Reduces a config entry to a canonical form, so that entries can be compared by meaning. It does
//! no I/O, so a plan needs no server.

use palisade_model::{Json, Value, closest};
use serde_json::Map;

use super::scalar::{bytes_to_send, scalar};
use super::shapes::{self, Implied, Shape};
use super::spelling::folded;
use super::{INTENTIONS, SourceId, Tenancy};
use crate::placement::DEFAULT;
use crate::{Placement, Scope};

/// The shortest JSON that means what `entry` does: Consul's own key spelling, no defaults, and
/// sources in a fixed order. Two entries mean the same exactly when this is equal.
pub fn canonical(kind: &str, tenancy: &Tenancy, entry: &Json) -> Json {
    with_sorted_sources(Purpose::Compare, kind, tenancy, entry)
}

/// Like [`canonical`], but fit to be written again: in free-form values a list of one stays a list.
pub fn presentable(kind: &str, tenancy: &Tenancy, entry: &Json) -> Json {
    with_sorted_sources(Purpose::Present, kind, tenancy, entry)
}

fn with_sorted_sources(purpose: Purpose, kind: &str, tenancy: &Tenancy, entry: &Json) -> Json {
    let mut tidy = Walk::new(purpose, kind, tenancy).entry(entry);
    if kind == INTENTIONS
        && let Some(Json::Array(sources)) = tidy.get_mut("Sources")
    {
        sources.sort_by_cached_key(|source| SourceId::of(source, tenancy));
    }
    tidy
}

/// The body to send for `entry`, without its kind and name, and the faults found in it. Every
/// namespace and partition that the user wrote is sent, unless the server would refuse it.
pub fn sendable(kind: &str, placement: &Placement, entry: &Json) -> (Json, Vec<KeyFault>) {
    let refused = |is_known: bool| if is_known { "" } else { DEFAULT }.to_owned();
    let left_out = Tenancy::as_written(&Scope {
        namespace: refused(placement.has_namespaces),
        partition: refused(placement.has_partitions),
    });
    let mut walk = Walk::new(Purpose::Send, kind, &left_out);
    (walk.entry(entry), walk.faults)
}

#[derive(Debug, PartialEq)]
pub enum KeyFault {
    Misspelt { path: String, meant: &'static str },
    Unfamiliar { path: String },
    Repeated { path: String },
    WrongType { path: String, expected: &'static str },
    NullInList { path: String },
}

#[derive(PartialEq)]
enum Purpose {
    Compare,
    Present,
    Send,
}

struct Walk<'a> {
    purpose: Purpose,
    shape: Option<&'static Shape>,
    /// The namespace and partition that are implied, and so are dropped where the entry spells them
    /// out.
    tenancy: &'a Tenancy,
    path: Vec<String>,
    faults: Vec<KeyFault>,
}

impl<'a> Walk<'a> {
    fn new(purpose: Purpose, kind: &str, tenancy: &'a Tenancy) -> Self {
        Self {
            purpose,
            shape: shapes::of_kind(kind),
            tenancy,
            path: Vec::new(),
            faults: Vec::new(),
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

    /// Tidies one value. Like Consul, it accepts a list of one in place of a single value, and a
    /// single value in place of a list.
    fn value(&mut self, shape: &Shape, json: &Json) -> Json {
        match (shape, json) {
            (Shape::Computed, _) | (_, Json::Null) => Json::Null,
            (Shape::Kept(inner) | Shape::Default(inner, _), _) => self.value(inner, json),
            (Shape::Opaque, _) => self.free(json, KEEP_LISTS),
            (Shape::Bytes, _) => self.scalar(shape, json),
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
            _ => self.scalar(shape, json),
        }
    }

    fn scalar(&mut self, shape: &Shape, json: &Json) -> Json {
        let tidy = match shape {
            Shape::Bytes if self.purpose == Purpose::Send => bytes_to_send(json),
            _ => scalar(shape, json),
        };
        tidy.unwrap_or_else(|expected| {
            self.faults.push(KeyFault::WrongType { path: self.here(), expected });
            json.clone()
        })
    }

    fn list(&mut self, items: &[Json], mut visit: impl FnMut(&mut Self, &Json) -> Json) -> Json {
        let tidy = |(index, item): (usize, &Json)| {
            self.within(index, |walk| {
                if item.is_null() {
                    walk.faults.push(KeyFault::NullInList { path: walk.here() });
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
                        let key = match shape {
                            Shape::Alias { sent_as, .. } if walk.purpose == Purpose::Send => {
                                sent_as
                            }
                            Shape::Alias { means, .. } => means,
                            _ => key,
                        };
                        ((*key).to_owned(), value.filter(|value| !walk.is_unset(shape, value)))
                    }
                    None => walk.unfamiliar(keys, written, member),
                };
                if let Some(value) = value
                    && tidy.insert(key, value).is_some()
                {
                    walk.faults.push(KeyFault::Repeated { path: walk.here() });
                }
            });
        }
        if let Some((key, Shape::Namespace(implied))) = keys.iter().find(|it| it.0 == "Namespace")
            && tidy.get(*key).is_some_and(|it| it == self.implied_namespace(*implied, &tidy))
        {
            tidy.remove(*key);
        }
        tidy.into()
    }

    /// The namespace that `object` gets if it names none.
    fn implied_namespace(&self, implied: Implied, object: &Map<String, Json>) -> &str {
        match implied {
            _ if self.purpose == Purpose::Send => &self.tenancy.namespace,
            Implied::Entry => &self.tenancy.namespace,
            Implied::Source => {
                let text = |key| object.get(key).and_then(Json::as_str).unwrap_or_default().into();
                let (peer, sameness_group) = (text("Peer"), text("SamenessGroup"));
                SourceId { peer, sameness_group, ..SourceId::default() }
                    .implied_namespace(self.tenancy)
            }
            Implied::DefaultNamespace => DEFAULT,
        }
    }

    /// Handles a key that the shape lacks: a misspelling, or a key of a newer Consul. A `false` or
    /// 0 is kept, because it may differ from unset.
    fn unfamiliar(
        &mut self,
        keys: &'static [(&'static str, Shape)],
        written: &str,
        member: &Json,
    ) -> (String, Option<Json>) {
        if self.purpose == Purpose::Send && self.shape.is_some() {
            let (path, bare) = (self.here(), written.replace('_', ""));
            self.faults.push(match closest(&bare, keys.iter().map(|(key, _)| *key)) {
                Some(meant) => KeyFault::Misspelt { path, meant },
                None => KeyFault::Unfamiliar { path },
            });
        }
        let value = self.free(member, KEEP_LISTS);
        let is_filler =
            self.purpose != Purpose::Send && self.shape.is_some() && is_empty_throughout(&value);
        (written.to_owned(), if is_filler { None } else { Some(value) })
    }

    fn is_unset(&self, shape: &Shape, value: &Json) -> bool {
        let is_zero = is_empty(value) || *value == false || value.as_f64() == Some(0.0);
        match shape {
            Shape::Kept(_) => value.is_null(),
            Shape::Opaque => self.purpose != Purpose::Send && is_empty_throughout(value),
            Shape::Partition => is_zero || *value == *self.tenancy.partition,
            Shape::Duration => is_zero || *value == "0s",
            Shape::Default(_, default) => {
                is_zero || default.parse::<Json>().is_ok_and(|it| it == *value)
            }
            _ => is_zero,
        }
    }

    /// Tidies free-form JSON. Null members are dropped, because one in proxy-defaults stops the
    /// server for good.
    fn free(&mut self, json: &Json, depth: usize) -> Json {
        let deeper = depth.saturating_add(1);
        match json {
            Json::Object(members) => (members.iter())
                .filter(|(_, member)| !member.is_null())
                .map(|(key, member)| (key, self.within(key, |it| it.free(member, deeper))))
                .collect(),
            Json::Array(items) => match items.as_slice() {
                [only] if self.purpose == Purpose::Compare && is_unwrapped(only, depth) => {
                    self.free(only, deeper)
                }
                _ => self.list(items, |it, item| it.free(item, deeper)),
            },
            Json::Number(number) if number.is_f64() => Value::from(json.clone()).to_json(),
            _ => json.clone(),
        }
    }
}

/// Passed as the depth for JSON outside a free-form map, where a list of one is never unwrapped.
const KEEP_LISTS: usize = usize::MAX;

/// Whether Consul replaces a list that holds `only` with that element, at this depth of a free-form
/// map. It does so because HCL writes every block as a list of one.
fn is_unwrapped(only: &Json, depth: usize) -> bool {
    depth == 1 || (depth != KEEP_LISTS && only.is_object())
}

pub(super) fn is_empty(json: &Json) -> bool {
    json.is_null()
        || *json == ""
        || json.as_array().is_some_and(Vec::is_empty)
        || json.as_object().is_some_and(Map::is_empty)
}

fn is_empty_throughout(json: &Json) -> bool {
    is_empty(json)
        || json.as_object().is_some_and(|members| members.values().all(is_empty_throughout))
}
