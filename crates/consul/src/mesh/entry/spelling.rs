//! The keys of a config entry, which Consul and its clients match in any case.

use palisade_model::Json;

use super::shapes::{self, Shape};

/// Keys match in any case, and with or without underscores.
pub fn folded(key: &str) -> impl Iterator<Item = u8> {
    key.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase())
}

/// Gives the known keys of a server's answer their usual spelling, and changes nothing else.
pub fn respell(kind: &str, entry: &mut Json) {
    respell_as(shapes::of_kind(kind).unwrap_or(&shapes::ANY_KIND), entry);
}

fn respell_as(shape: &Shape, json: &mut Json) {
    match (shape, json) {
        (Shape::Kept(inner) | Shape::Default(inner, _), json) => respell_as(inner, json),
        (Shape::List(element), Json::Array(items)) => {
            for item in items {
                respell_as(element, item);
            }
        }
        (Shape::Map(element), Json::Object(entries)) => {
            for item in entries.values_mut() {
                respell_as(element, item);
            }
        }
        (Shape::Object(keys), Json::Object(members)) => {
            let mut renamed = Vec::new();
            for (given, member) in members.iter_mut() {
                let known = keys.iter().find(|(key, _)| key.eq_ignore_ascii_case(given));
                let Some((key, shape)) = known else { continue };
                respell_as(shape, member);
                if key != given {
                    renamed.push((given.clone(), *key));
                }
            }
            for (given, key) in renamed {
                let member = members.remove(&given).unwrap_or_default();
                members.entry(key).or_insert(member);
            }
        }
        _ => {}
    }
}
