//! What the types of the key-value store need.

use std::collections::BTreeSet;

use palisade_access::plan::Mode;
use palisade_model::Value;
use palisade_rules::{Label, Level, Need, Resource};

use super::ledger::{Act, FILTERED, Ledger, Side};
use crate::kv::without_leading_slash;
use crate::values::planned_items;

/// For `consul_keys`. An update writes only the keys that differ, and a key is deleted only if it
/// has `delete = true`.
pub(super) fn keys(ledger: &mut Ledger, side: Side) {
    let usage = ledger.usage;
    let content = |key: &Value| ["path", "value", "flags"].map(|it| key.get(it).clone());
    let held: BTreeSet<_> = usage.before.get("key").items().iter().map(content).collect();
    let staying: BTreeSet<_> =
        usage.after.get("key").items().iter().map(|it| it.get("path")).collect();
    for key in planned_items(side.object.get("key")) {
        let is_written = match side.act {
            Act::Write => {
                let is_only_read = !key.get("name").is_zero() && key.get("value").is_zero();
                !is_only_read && (usage.is_created || !held.contains(&content(key)))
            }
            Act::Read | Act::Delete => {
                let goes = side.act == Act::Delete
                    || (usage.is_updated && !staying.contains(key.get("path")));
                goes && *key.get("delete") == Value::Bool(true)
            }
        };
        single(ledger, side, level(is_written), "", key.get("path"));
    }

    let is_resent = usage.before.get("values_wo_version") != usage.after.get("values_wo_version");
    let other = if side.act == Act::Write { &usage.before } else { &usage.after };
    let shared: BTreeSet<_> = other.get("write_only_paths").items().iter().collect();
    for path in planned_items(side.object.get("write_only_paths")) {
        let is_written = match side.act {
            Act::Write => usage.is_created || is_resent || !shared.contains(path),
            Act::Read => usage.is_updated && !shared.contains(path),
            Act::Delete => true,
        };
        single(ledger, side, level(is_written), "", path);
    }
}

/// For `consul_key_prefix`, which owns every key under its prefix. It asks for at least `list`:
/// servers with `enable_key_list_policy` need that, and on others it gives no more than `read`.
pub(super) fn prefix(ledger: &mut Ledger, side: Side) {
    let label = match side.object.get("path_prefix").as_str() {
        Some(prefix) => Label::prefix(without_leading_slash(prefix)),
        None => ledger.anything_under(""),
    };
    ledger.add(side, Need::new(side.level().max(Level::List), Resource::Key, Some(label)));
}

pub(super) fn keys_lookup(ledger: &mut Ledger, side: Side) {
    // A plan may not show the blocks of an ephemeral resource.
    if ledger.usage.mode == Mode::Ephemeral && side.object.get("key").is_null() {
        single(ledger, side, Level::Read, "", &Value::Unknown);
    }
    for key in planned_items(side.object.get("key")) {
        single(ledger, side, Level::Read, "", key.get("path"));
    }
}

pub(super) fn prefix_lookup(ledger: &mut Ledger, side: Side) {
    let subkeys = planned_items(side.object.get("subkey"));
    match side.object.get("path_prefix").as_str() {
        Some(start) if !subkeys.is_empty() => {
            for key in subkeys {
                single(ledger, side, Level::Read, start, key.get("path"));
            }
        }
        _ => {
            ledger.note(FILTERED);
            prefix(ledger, side);
        }
    }
}

fn single(ledger: &mut Ledger, side: Side, level: Level, start: &str, rest: &Value) {
    let label = match rest.as_str() {
        Some(rest) => Label::exact(without_leading_slash(&format!("{start}{rest}"))),
        None => ledger.anything_under(without_leading_slash(start)),
    };
    ledger.add(side, Need::new(level, Resource::Key, Some(label)));
}

fn level(is_written: bool) -> Level {
    if is_written { Level::Write } else { Level::Read }
}
