//! The section `prune_scope`.

use palisade_consul::acl::{AUTH_METHODS, BINDING_RULES, Collection, POLICIES, ROLES, TOKENS};

use super::reader::Fields;
use crate::problem::suggest;
use crate::prune_scope::{Maker, PruneLimit};

const KINDS: [(&str, &Collection); 5] = [
    ("policies", &POLICIES),
    ("roles", &ROLES),
    ("tokens", &TOKENS),
    ("auth_methods", &AUTH_METHODS),
    ("binding_rules", &BINDING_RULES),
];

pub fn limit(fields: &mut Fields<'_, '_>) -> PruneLimit {
    // A key without a value would be read as absent, and then everything could be pruned.
    fields.refuse_empty_values();
    let globs = |fields: &mut Fields<'_, '_>, key| -> Vec<String> {
        fields.texts::<Vec<_>>(key).iter().map(|it| it.to_lowercase()).collect()
    };
    let mut limit = PruneLimit::default();
    if fields.get("kinds").is_some() {
        limit.kinds = Some(choices(fields, "kinds", &KINDS));
    }
    if fields.get("only").is_some() {
        limit.only = Some(globs(fields, "only"));
    }
    PruneLimit {
        except: globs(fields, "except"),
        except_made_by: choices(fields, "except_made_by", &Maker::ALL.map(|it| (it.name(), it))),
        ..limit
    }
}

fn choices<T: Copy>(fields: &mut Fields<'_, '_>, key: &'static str, known: &[(&str, T)]) -> Vec<T> {
    let mut chosen = Vec::new();
    for word in fields.texts::<Vec<_>>(key) {
        match known.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word)) {
            Some((_, choice)) => chosen.push(*choice),
            None => {
                let names: Vec<_> = known.iter().map(|(name, _)| *name).collect();
                let fix =
                    suggest(&word, names.iter().copied(), &format!("Use {}.", names.join(", ")));
                fields.error(key, format!("`{key}` has an unknown value"), fix);
            }
        }
    }
    chosen
}
