use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use palisade_model::{Check, Json, Model, field};
use palisade_plugin::{Context, List, Plan, Private, Resource};

use super::lookup::value_or;
use super::names::without_leading_slash;
use super::store::{self, Contents, Entry, Store};
use super::{names, write_only};
use crate::site::{self, Site};
use crate::write_only_keys::WriteOnlyKeys;
use crate::{Consul, Scope};

const ID: &str = "consul";

/// Writes single keys, and leaves their neighbours alone.
///
/// Only keys that change are written, in transactions of up to 64.
#[derive(Clone, Default, Model)]
#[access(inert)]
pub struct Keys {
    /// Always `consul`, since the resource can hold any number of keys.
    #[field(computed)]
    id: String,
    /// A key to manage. Keys that no block names are left alone.
    #[field(set)]
    key: Vec<Key>,
    /// The values of the keys that have a `name`.
    #[field(volatile)]
    var: BTreeMap<String, String>,
    /// Values by their key, which stay out of plans and state. A key is deleted when it leaves
    /// this map, and on destroy. A refresh notices its deletion, but not a change of its value.
    #[field(write_only)]
    values_wo: write_only::Values,
    /// Change it to write all of `values_wo` again.
    values_wo_version: Option<i64>,
    /// The keys in `values_wo`. The state keeps these names, and never their values.
    #[field(computed)]
    write_only_paths: BTreeSet<String>,
    #[field(flatten)]
    site: Site,
    #[field(flatten)]
    scope: Scope,
}

#[derive(Clone, Default, Model)]
struct Key {
    /// The key's full name in the KV store, such as `app/config/port`, with no leading slash.
    #[field(required)]
    path: String,
    /// The text to store. It shows in the plan and the state; put secrets in `values_wo`.
    #[field(optional, computed)]
    value: Option<String>,
    /// A number that Consul stores with the key, for applications to use.
    #[field(range = 0..=i64::MAX)]
    flags: i64,
    /// Delete the key when this block is removed or the resource is destroyed.
    delete: bool,
    /// The key's name in `var`. A key that has a name and no value is only read.
    #[field(deprecated = "Read keys with the `consul_keys` data source.")]
    name: String,
    /// What `var` holds when the key is absent or empty.
    default: String,
}

impl Resource for Keys {
    type Client = Consul;
    const NAME: &'static str = "consul_keys";
    const VERSION: i64 = 1;
    const IMPORT_ID: &'static str = "`<key>,<key>,...`, optionally followed by `?dc=<datacenter>&ns=<namespace>&partition=<partition>`";
    /// Lists the top-level keys, which no listed `consul_key_prefix` covers.
    const LIST: Option<List<Self>> = Some(|consul| {
        let names = Self::default().store(consul).top_level()?.into_iter();
        let single = |path| Self {
            id: ID.into(),
            key: vec![Key { path, ..Key::default() }],
            ..Self::default()
        };
        names.filter(|it| !it.ends_with('/')).map(|path| single(path).refreshed(consul)).collect()
    });

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.site.resolve(cx.client)?;
        self.id = ID.into();
        self.write_only_paths = write_only::paths(&self.values_wo);
        let wanted = self.wanted();
        self.store(cx.client).write(&store::changes(&Contents::new(), &wanted, []), || {
            cx.checkpoint_unconfirmed(&self, Json::Null)
        })?;
        self.refreshed(cx.client)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let is_empty = |keys: &Self| keys.key.is_empty() && keys.write_only_paths.is_empty();
        let was_empty = is_empty(&self);
        let fresh = self.refreshed(cx.client)?;
        let has_lost_every_key = !was_empty && is_empty(&fresh);
        Ok(if has_lost_every_key { None } else { Some(fresh) })
    }

    fn update(mut self, mut prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.write_only_paths = write_only::paths(&self.values_wo);
        let (mut held, owned) = (prior.plain_entries().collect::<Contents>(), prior.owned());
        for key in self.key.iter_mut().filter(|key| key.value.is_none() && key.name.is_empty()) {
            key.value = held.get(&key.path).map(|entry| entry.value.clone());
        }
        if self.values_wo_version == prior.values_wo_version {
            held.extend(write_only::entries("", &self.values_wo, &prior.write_only_paths));
        }
        // Should the write fail halfway, the state must know of each key that may be new.
        let added = self.key.iter().filter(|key| !held.contains_key(&key.path) && key.is_written());
        prior.key.extend(added.cloned());
        prior.write_only_paths.extend(self.write_only_paths.clone());
        let wanted = self.wanted();
        self.store(cx.client)
            .write(&store::changes(&held, &wanted, &owned), || cx.checkpoint(&prior))?;
        self.refreshed(cx.client)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        let none = Contents::new();
        let owned = names::not_taken_over(self.owned(), self.site.within(&self.scope), cx);
        self.store(cx.client).write(&store::changes(&none, &none, &owned), || ())
    }

    /// A key with another value was not written here, and so is not this resource's to delete.
    fn recover(self, _clue: &Json, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let sent: Contents = self.plain_entries().collect();
        let Some(mut found) = self.read(cx)? else { return Ok(None) };
        let held: Contents = found.plain_entries().collect();
        found.key.retain(|key| held.get(&key.path) == sent.get(&key.path));
        Ok(Some(found))
    }

    fn holds(&self, consul: Option<&Consul>, private: Option<&Private>) -> Vec<String> {
        // For stored state, count only the keys that a destroy deletes. Giving up any other key
        // harms no resource that takes it over.
        let keys = if private.is_some() { self.owned() } else { self.written_paths() };
        names::holdings(&keys, consul, self.site.within(&self.scope))
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let (site, scope, paths) = Site::split_import_id(id);
        ensure!(!paths.is_empty(), "name the keys in the import id, separated by commas");
        let mut keys = Self { id: ID.into(), site, scope, ..Self::default() };
        let live = keys.store(cx.client).read(paths.split(',').map(without_leading_slash))?;
        for path in paths.split(',').map(without_leading_slash) {
            ensure!(live.contains_key(path), "the key {path:?} does not exist");
            keys.key.push(Key { path: path.into(), ..Key::default() });
        }
        Ok(keys)
    }

    fn import_id(&self) -> String {
        let paths: Vec<_> = self.key.iter().map(|key| key.path.as_str()).collect();
        site::import_id(&paths.join(","), self.site.within(&self.scope))
    }

    fn validate(&self, check: &mut Check) {
        if check.known(field!(self.values_wo)) {
            // No plain entry can have the flags -1, so a key that is both plain and write-only is
            // always reported.
            let secret = self
                .values_wo
                .keys()
                .map(|key| (key.clone(), Entry { flags: -1, ..Entry::default() }));
            store::check_keys(self.plain_entries().chain(secret), field!(self.key), check);
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        WriteOnlyKeys {
            argument: field!(self.values_wo),
            attribute: field!(self.write_only_paths),
            configured: write_only::paths(&self.values_wo),
            prior: prior.map(|it| &it.write_only_paths),
        }
        .plan(plan);
        let held = prior.map(Self::written_paths).unwrap_or_default();
        names::refuse_unreachable(self.written_paths(), &held, field!(self.key))
    }
}

impl Keys {
    fn store<'a>(&'a self, consul: &'a Consul) -> Store<'a> {
        Store { consul, target: self.site.within(&self.scope) }
    }

    fn plain_entries(&self) -> impl Iterator<Item = (String, Entry)> {
        self.key.iter().filter(|key| key.is_written()).map(|key| {
            (
                key.path.clone(),
                Entry { value: key.value.clone().unwrap_or_default(), flags: key.flags },
            )
        })
    }

    fn wanted(&self) -> Contents {
        let secret = write_only::entries("", &self.values_wo, &self.write_only_paths);
        self.plain_entries().chain(secret).collect()
    }

    fn written_paths(&self) -> BTreeSet<String> {
        let plain = self.key.iter().filter(|key| key.is_written()).map(|key| &key.path);
        plain.chain(self.values_wo.keys()).chain(&self.write_only_paths).cloned().collect()
    }

    /// The keys that are deleted when the configuration stops naming them.
    fn owned(&self) -> BTreeSet<String> {
        let marked = self
            .key
            .iter()
            .filter(|key| key.delete)
            .map(|key| without_leading_slash(&key.path).into());
        marked.chain(self.write_only_paths.clone()).collect()
    }

    /// Reads the keys again. If a written key no longer exists, its block leaves the state, so that
    /// the next plan adds it again.
    fn refreshed(mut self, consul: &Consul) -> Result<Self> {
        self.site.resolve(consul)?;
        let paths = self.key.iter().map(|key| &key.path).chain(&self.write_only_paths);
        let live = self.store(consul).read(paths.map(|path| without_leading_slash(path)))?;
        self.write_only_paths.retain(|path| live.contains_key(path));
        let plain = |key: &Key| {
            let is_write_only = self.write_only_paths.contains(&key.path);
            if is_write_only { None } else { live.get(without_leading_slash(&key.path)) }
        };
        let named = self.key.iter().filter(|key| !key.name.is_empty());
        self.var =
            named.map(|key| (key.name.clone(), value_or(plain(key), &key.default))).collect();
        let refresh = |key: Key| {
            if !key.is_written() {
                return Some(Key { value: Some(String::new()), ..key });
            }
            let Entry { value, flags } = plain(&key)?.clone();
            Some(Key { value: Some(value), flags, ..key })
        };
        self.key = std::mem::take(&mut self.key).into_iter().filter_map(refresh).collect();
        Ok(self)
    }
}

impl Key {
    fn is_written(&self) -> bool {
        self.name.is_empty() || self.value.as_ref().is_some_and(|value| !value.is_empty())
    }
}
