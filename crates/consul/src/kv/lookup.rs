//! The data sources and the ephemeral resource that read keys.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use palisade_model::{Model, Schema};
use palisade_plugin::{Context, DataSource, Ephemeral};

use super::names::without_leading_slash;
use super::store::{Entry, Store};
use crate::site::Site;
use crate::{Consul, Scope};

/// Reads single keys.
#[derive(Model)]
pub struct KeysLookup {
    /// Always `-`, since this data source stands for no single object.
    #[field(computed)]
    id: String,
    /// A key to read. Its value appears in `var`, under the block's `name`.
    #[field(set)]
    key: Vec<NamedKey>,
    /// Fail when a key that has no `default` does not exist.
    error_on_missing_keys: bool,
    /// The value of each key that was read, under the `name` of its block.
    #[field(computed)]
    var: BTreeMap<String, String>,
    #[field(flatten)]
    site: Site,
    #[field(flatten)]
    scope: Scope,
}

/// Reads the keys under a prefix.
#[derive(Model)]
pub struct PrefixLookup {
    /// Always `-`, since this data source stands for no single object.
    #[field(computed)]
    id: String,
    /// What every key begins with. It usually ends with a slash.
    #[field(required)]
    path_prefix: String,
    /// A key under the prefix to read into `var`.
    #[field(set)]
    subkey: Vec<NamedKey>,
    /// Every value by its path under the prefix. Empty when there is a `subkey` block.
    #[field(computed)]
    subkeys: BTreeMap<String, String>,
    /// The values by the names in the `subkey` blocks.
    #[field(computed)]
    var: BTreeMap<String, String>,
    #[field(flatten)]
    site: Site,
    #[field(flatten)]
    scope: Scope,
}

#[derive(Model)]
struct NamedKey {
    /// A name of your choice, under which the value appears in `var`.
    #[field(required)]
    name: String,
    /// The key to read: its full name, or in `consul_key_prefix` the part after the prefix.
    #[field(required)]
    path: String,
    /// What `var` holds when the key is absent or empty.
    default: String,
}

impl DataSource for KeysLookup {
    type Client = Consul;
    const NAME: &'static str = "consul_keys";

    fn look_up(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.site.resolve(cx.client)?;
        let store = Store { consul: cx.client, target: self.site.within(&self.scope) };
        let missing =
            if self.error_on_missing_keys { MissingKey::Fails } else { MissingKey::IsEmpty };
        self.var = read_named(&store, "", &self.key, missing)?;
        Ok(Self { id: "-".into(), ..self })
    }
}

impl Ephemeral for KeysLookup {
    type Client = Consul;
    const NAME: &'static str = "consul_keys";

    fn table() -> Schema {
        let description = "Reads single keys, and keeps their values out of plans and state.";
        Schema { description, ..Self::schema().clone().without(&["id", "token"]) }
    }

    fn open(self, cx: &mut Context<Consul>) -> Result<Self> {
        self.look_up(cx)
    }
}

impl DataSource for PrefixLookup {
    type Client = Consul;
    const NAME: &'static str = "consul_key_prefix";

    fn look_up(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.site.resolve(cx.client)?;
        let store = Store { consul: cx.client, target: self.site.within(&self.scope) };
        self.var = read_named(&store, &self.path_prefix, &self.subkey, MissingKey::IsEmpty)?;
        if self.subkey.is_empty() {
            let prefix = without_leading_slash(&self.path_prefix);
            let relative = |(key, entry): (String, Entry)| {
                Some((key.strip_prefix(prefix)?.into(), entry.value))
            };
            self.subkeys = store.list(prefix)?.into_iter().filter_map(relative).collect();
        }
        Ok(Self { id: "-".into(), ..self })
    }
}

/// What becomes of a key that does not exist and has no default.
#[derive(Clone, Copy, PartialEq)]
enum MissingKey {
    Fails,
    IsEmpty,
}

fn read_named(
    store: &Store,
    prefix: &str,
    keys: &[NamedKey],
    missing: MissingKey,
) -> Result<BTreeMap<String, String>> {
    let paths: Vec<_> = keys.iter().map(|key| format!("{prefix}{}", key.path)).collect();
    let live = store.read(paths.iter().map(|path| without_leading_slash(path)))?;
    let named = keys.iter().zip(&paths).map(|(key, path)| {
        let entry = live.get(without_leading_slash(path));
        ensure!(
            missing == MissingKey::IsEmpty || entry.is_some() || !key.default.is_empty(),
            "the key {path:?} does not exist"
        );
        Ok((key.name.clone(), value_or(entry, &key.default)))
    });
    named.collect()
}

pub fn value_or(entry: Option<&Entry>, default: &str) -> String {
    entry
        .map(|entry| entry.value.as_str())
        .filter(|value| !value.is_empty())
        .unwrap_or(default)
        .into()
}
