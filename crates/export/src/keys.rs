//! The KV store, less the keys that Terraform must not own.

use palisade_model::{Value, format};
use palisade_plugin::Listed;

use crate::screen::is_respelt;

/// The flags that Consul's own clients give a lock and a semaphore.
const LOCK_FLAGS: [u64; 2] = [0x2ddc_cbc0_58a5_0c18, 0xe0f6_9a2b_aa41_4de0];

/// One key, under its whole path.
struct Key {
    path: String,
    value: String,
    flags: i64,
}

#[derive(Default)]
pub struct Sorted {
    pub prefixes: Vec<Listed>,
    /// Each is a `consul_keys`.
    pub key_sets: Vec<Listed>,
    /// Each key, with the reason.
    pub left_out: Vec<(String, &'static str)>,
}

impl Sorted {
    /// A `consul_key_prefix` deletes the keys that it does not name. So a folder from which any is
    /// left out becomes a `consul_keys`.
    pub fn add_prefix(&mut self, prefix: Listed) {
        let folder = prefix.object.text_in("path_prefix");
        let mut keys = blocks(&prefix.object, "subkey", folder);
        if let Value::Map(plain) = prefix.object.get("subkeys") {
            keys.extend(plain.iter().map(|(path, value)| Key {
                path: format!("{folder}{path}"),
                value: value.as_str().unwrap_or_default().into(),
                flags: 0,
            }));
        }
        if keys.iter().all(|key| reason_to_leave_out(key).is_none()) {
            self.prefixes.push(prefix);
        } else {
            self.add_keys(keys, &prefix);
        }
    }

    pub fn add_key_set(&mut self, key_set: &Listed) {
        self.add_keys(blocks(&key_set.object, "key", ""), key_set);
    }

    fn add_keys(&mut self, keys: Vec<Key>, source: &Listed) {
        let (mut paths, mut blocks) = (Vec::new(), Vec::new());
        for key in keys {
            let mut reason = reason_to_leave_out(&key);
            if reason.is_none() && key.path.contains(',') {
                reason = Some("an import id cannot hold its comma");
            }
            if let Some(reason) = reason {
                self.left_out.push((key.path, reason));
                continue;
            }
            let members = [
                ("path", key.path.as_str().into()),
                ("value", key.value.into()),
                ("flags", Value::Integer(key.flags)),
            ];
            blocks.push(Value::Map(members.map(|(name, it)| (name.to_owned(), it)).into()));
            paths.push(key.path);
        }
        if paths.is_empty() {
            return;
        }
        // The id ends in the datacenter, after a question mark.
        let place = source.import_id.rsplit_once('?').map_or("", |(_, place)| place);
        let mut object = Value::Map([("key".to_owned(), Value::List(blocks))].into());
        for name in ["datacenter", "namespace", "partition"] {
            object.set(name, source.object.get(name).clone());
        }
        self.key_sets.push(Listed {
            import_id: format!("{}?{place}", paths.join(",")),
            display_name: source.display_name.clone(),
            object,
        });
    }
}

fn reason_to_leave_out(key: &Key) -> Option<&'static str> {
    if is_terraform_state(key) {
        Some("it is part of a Terraform state")
    } else if key.value.contains(char::REPLACEMENT_CHARACTER) {
        Some("its value is not text")
    } else if LOCK_FLAGS.contains(&key.flags.cast_unsigned()) {
        Some("it is a lock")
    } else if key.flags < 0 {
        Some("its flags are too large for Terraform")
    } else if is_respelt(&key.value) || is_respelt(&key.path) || key.path.contains("\\u{") {
        // `consul_key_prefix` lists a path with such an accent in escaped form.
        Some("Terraform would respell an accent in it")
    } else {
        None
    }
}

/// Whether Terraform's Consul backend wrote the key: a state, a chunk of one, or its lock. A
/// gzipped state is not recognised here, but is left out for not being text.
fn is_terraform_state(key: &Key) -> bool {
    let has = |names: [&str; 2]| {
        names.iter().all(|name| key.value.contains(name))
            && format::parse_json(&key.value)
                .is_ok_and(|it| names.iter().all(|name| it.get(name).is_some()))
    };
    let is_chunk = key.path.rsplit('/').nth(1).is_some_and(|folder| folder.starts_with("tfstate."));
    has(["lineage", "serial"])
        || has(["current-hash", "chunks"])
        || is_chunk
        || key.path.ends_with("/.lockinfo")
}

fn blocks(object: &Value, field: &str, folder: &str) -> Vec<Key> {
    let key = |block: &Value| Key {
        path: format!("{folder}{}", block.text_in("path")),
        value: block.text_in("value").into(),
        flags: if let Value::Integer(flags) = block.get("flags") { *flags } else { 0 },
    };
    object.get(field).items().iter().map(key).collect()
}
