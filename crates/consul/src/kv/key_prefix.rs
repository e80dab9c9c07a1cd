use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use palisade_model::{Check, Json, Model, field};
use palisade_plugin::{Context, List, Plan, Private, Resource};

use super::store::{self, Contents, Entry, Store};
use super::{names, write_only};
use crate::site::{self, Site};
use crate::write_only_keys::WriteOnlyKeys;
use crate::{Consul, Scope, holding};

/// A key of private state, which is set from an import until the first write.
const IMPORTED: &str = "imported";

/// A key of private state. It lists the write-only paths, including those that a refresh has found
/// missing.
const SECRET_PATHS: &str = "secret_paths";

/// Owns every key under a prefix: it writes those that are given, and deletes all others.
///
/// Only keys that change are written, in transactions of up to 64. An import reads every value
/// into the state, also those that are then given in `subkeys_wo`. A stored path that Terraform
/// would respell, such as one with a decomposed accent, shows escaped: `cafe\u{301}`.
#[derive(Clone, Default, Model)]
#[access(inert)]
pub struct KeyPrefix {
    /// The prefix, or `/` for the whole store.
    #[field(computed)]
    id: String,
    /// What every key begins with. It usually ends with a slash.
    #[field(required, replace, identity)]
    path_prefix: String,
    /// Values by their path under the prefix.
    subkeys: BTreeMap<String, String>,
    /// A key under the prefix that needs flags.
    #[field(set)]
    subkey: Vec<Subkey>,
    /// Like `subkeys`, for values that must stay out of plans and state. A refresh notices when
    /// one of these keys is deleted, but not when its value changes.
    #[field(write_only)]
    subkeys_wo: write_only::Values,
    /// Change it to write all of `subkeys_wo` again.
    subkeys_wo_version: Option<i64>,
    /// The paths in `subkeys_wo`. The state keeps these names, and never their values.
    #[field(computed)]
    write_only_paths: BTreeSet<String>,
    #[field(flatten)]
    site: Site,
    #[field(flatten, identity)]
    scope: Scope,
}

#[derive(Clone, Model)]
struct Subkey {
    /// The rest of the key's name, which is appended to `path_prefix` as it is.
    #[field(required)]
    path: String,
    /// The text to store. It shows in the plan and the state; put secrets in `subkeys_wo`.
    #[field(required)]
    value: String,
    /// A number that Consul stores with the key, for applications to use.
    #[field(range = 0..=i64::MAX)]
    flags: i64,
}

impl Resource for KeyPrefix {
    type Client = Consul;
    const NAME: &'static str = "consul_key_prefix";
    const IMPORT_ID: &'static str = "`<prefix>`, optionally followed by `?dc=<datacenter>&ns=<namespace>&partition=<partition>`";
    /// Lists one resource for each top-level folder.
    const LIST: Option<List<Self>> = Some(|consul| {
        let names = Self::default().store(consul).top_level()?.into_iter();
        let folder =
            |path_prefix: String| Self { id: id_of(&path_prefix), path_prefix, ..Self::default() };
        names.filter(|it| it.ends_with('/')).map(|it| folder(it).refreshed(consul)).collect()
    });

    fn create(mut self, cx: &mut Context<Consul>) -> Result<Self> {
        self.site.resolve(cx.client)?;
        self.id = id_of(&self.path_prefix);
        self.note_secret_paths(cx);
        let store = self.store(cx.client);
        let present = store.list(&self.path_prefix)?.len();
        let what = format!("The prefix {:?}, with {present} keys,", self.path_prefix);
        ensure!(
            present == 0,
            palisade_plugin::already_exists(&what, Self::NAME, &self.import_id())
        );
        store.write(&store::changes(&Contents::new(), &self.wanted(), []), || {
            cx.checkpoint_unconfirmed(&self, Json::Null)
        })?;
        self.refreshed(cx.client)
    }

    fn read(mut self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let secret =
            cx.private().get(SECRET_PATHS).and_then(|it| it.as_array()).into_iter().flatten();
        self.write_only_paths.extend(secret.filter_map(|path| path.as_str()).map(String::from));
        let had_keys = !self.keys().is_empty();
        let fresh = self.refreshed(cx.client)?;
        let has_lost_every_key = had_keys && fresh.keys().is_empty();
        Ok(if has_lost_every_key { None } else { Some(fresh) })
    }

    fn update(mut self, mut prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.note_secret_paths(cx);
        let (mut held, owned) = (prior.plain_entries().collect::<Contents>(), prior.keys());
        if self.subkeys_wo_version == prior.subkeys_wo_version {
            held.extend(write_only::entries(
                &self.path_prefix,
                &self.subkeys_wo,
                &prior.write_only_paths,
            ));
        }
        // Should the write fail halfway, a refresh must still know which values not to store.
        prior.write_only_paths.extend(self.write_only_paths.clone());
        cx.checkpoint(&prior);
        let (wanted, real_names) = (self.wanted(), prior.real_names(cx.client)?);
        let mut changes = store::changes(&held, &wanted, &owned);
        for (key, _) in &mut changes {
            *key = real_names.get(*key).map_or(*key, String::as_str);
        }
        self.store(cx.client).write(&changes, || ())?;
        cx.private().remove(IMPORTED);
        self.refreshed(cx.client)
    }

    /// Deletes the keys by name and not as a tree, so that a key added since the plan survives.
    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        let keys = names::not_taken_over(self.keys(), self.site.within(&self.scope), cx);
        let real_names = self.real_names(cx.client)?;
        let deletions: Vec<_> =
            keys.iter().map(|key| (real_names.get(key).unwrap_or(key).as_str(), None)).collect();
        self.store(cx.client).write(&deletions, || ())
    }

    /// The create may have written only some of the keys. A prefix that holds any other key or
    /// value is someone else's, and is not adopted.
    fn recover(self, _clue: &Json, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        let sent: Contents = self.plain_entries().collect();
        let is_ours =
            |found: &Self| found.plain_entries().all(|(key, it)| sent.get(&key) == Some(&it));
        Ok(self.read(cx)?.filter(is_ours))
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        self.delete(cx)
    }

    fn holds(&self, consul: Option<&Consul>, _: Option<&Private>) -> Vec<String> {
        let target = self.site.within(&self.scope);
        let mut keys = self.keys();
        keys.extend(self.subkeys_wo.keys().map(|path| self.key(path)));
        let mut held = names::holdings(&keys, consul, target);
        held.push(format!(
            "the prefix {:?}{}",
            self.path_prefix,
            holding::local_place(consul, target)
        ));
        held
    }

    fn import(id: &str, cx: &mut Context<Consul>) -> Result<Self> {
        let (site, scope, prefix) = Site::split_import_id(id);
        let path_prefix = prefix.trim_start_matches('/').to_owned();
        cx.private().insert(IMPORTED.into(), true.into());
        Ok(Self { id: id_of(&path_prefix), path_prefix, site, scope, ..Self::default() })
    }

    fn import_id(&self) -> String {
        site::import_id(&id_of(&self.path_prefix), self.site.within(&self.scope))
    }

    fn validate(&self, check: &mut Check) {
        let sources = [field!(self.subkeys), field!(self.subkey), field!(self.subkeys_wo)];
        if sources.iter().all(|field| check.known(field)) {
            let secret = write_only::entries(
                &self.path_prefix,
                &self.subkeys_wo,
                &write_only::paths(&self.subkeys_wo),
            );
            // No plain entry can have the flags -1, so a path that is both plain and write-only is
            // always reported.
            let secret =
                secret.into_keys().map(|key| (key, Entry { flags: -1, ..Entry::default() }));
            store::check_keys(self.plain_entries().chain(secret), field!(self.path_prefix), check);
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        WriteOnlyKeys {
            argument: field!(self.subkeys_wo),
            attribute: field!(self.write_only_paths),
            configured: write_only::paths(&self.subkeys_wo),
            prior: prior.map(|it| &it.write_only_paths),
        }
        .plan(plan);
        // An import cannot know which keys the configuration gives as blocks.
        let is_imported = plan.private().contains_key(IMPORTED)
            && plan.known(field!(self.subkeys))
            && plan.known(field!(self.subkey));
        let entries = |tree: &Self| tree.plain_entries().collect::<Contents>();
        if is_imported && prior.is_some_and(|prior| entries(prior) == entries(self)) {
            plan.keep(field!(self.subkeys));
            plan.keep(field!(self.subkey));
        }
        let held = prior.map(Self::keys).unwrap_or_default();
        let secret = self.subkeys_wo.keys().map(|path| self.key(path));
        names::refuse_unreachable(
            self.keys().into_iter().chain(secret),
            &held,
            field!(self.path_prefix),
        )
    }
}

impl KeyPrefix {
    fn note_secret_paths(&mut self, cx: &mut Context<Consul>) {
        self.write_only_paths = write_only::paths(&self.subkeys_wo);
        cx.private().insert(SECRET_PATHS.into(), self.write_only_paths.iter().cloned().collect());
    }

    fn store<'a>(&'a self, consul: &'a Consul) -> Store<'a> {
        Store { consul, target: self.site.within(&self.scope) }
    }

    fn plain_entries(&self) -> impl Iterator<Item = (String, Entry)> {
        let mapped = self.subkeys.iter().map(|(path, value)| (path, value, 0));
        let blocks = self.subkey.iter().map(|it| (&it.path, &it.value, it.flags));
        mapped
            .chain(blocks)
            .map(|(path, value, flags)| (self.key(path), Entry { value: value.clone(), flags }))
    }

    fn wanted(&self) -> Contents {
        let secret =
            write_only::entries(&self.path_prefix, &self.subkeys_wo, &self.write_only_paths);
        self.plain_entries().chain(secret).collect()
    }

    fn keys(&self) -> BTreeSet<String> {
        let paths = self.subkeys.keys().chain(self.subkey.iter().map(|it| &it.path));
        paths.chain(&self.write_only_paths).map(|path| self.key(path)).collect()
    }

    fn key(&self, path: &str) -> String {
        format!("{}{path}", self.path_prefix)
    }

    fn path_in_state(&self, key: &str) -> String {
        names::in_state(key.strip_prefix(&self.path_prefix).unwrap_or(key))
    }

    /// Consul's name for each key that the state holds escaped.
    fn real_names(&self, consul: &Consul) -> Result<BTreeMap<String, String>> {
        if !self.keys().iter().any(|key| key.contains(names::ESCAPE)) {
            return Ok(BTreeMap::new());
        }
        let live = self.store(consul).list(&self.path_prefix)?.into_keys();
        Ok(live.map(|key| (self.key(&self.path_in_state(&key)), key)).collect())
    }

    fn refreshed(mut self, consul: &Consul) -> Result<Self> {
        self.site.resolve(consul)?;
        let (store, expected) = (self.store(consul), self.keys());
        let mut live = store.list(&self.path_prefix)?;
        let unlisted = store
            .read(expected.iter().filter(|key| !live.contains_key(*key)).map(String::as_str))?;
        live.extend(unlisted);

        let blocks: BTreeSet<_> = self.subkey.drain(..).map(|it| it.path).collect();
        let secret = std::mem::take(&mut self.write_only_paths);
        self.subkeys.clear();
        for (key, Entry { value, flags }) in live {
            let path = self.path_in_state(&key);
            if secret.contains(&path) {
                self.write_only_paths.insert(path);
            } else if flags != 0 || blocks.contains(&path) {
                self.subkey.push(Subkey { path, value, flags });
            } else {
                self.subkeys.insert(path, value);
            }
        }
        Ok(self)
    }
}

fn id_of(prefix: &str) -> String {
    if prefix.is_empty() { "/" } else { prefix }.into()
}
