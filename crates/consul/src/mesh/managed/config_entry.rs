//! `consul_config_entry`, the resource and the data source.

use anyhow::{Context as _, Result};
use palisade_model::{Check, Json, Model, Problem, Schema, field, format};
use palisade_plugin::{Context, DataSource, List, Plan, Private, Resource};

use super::whole::UnmanagedSources;
use super::{Live, Managed};
use crate::mesh::entry::checks::{check_entry, check_key};
use crate::mesh::entry::{EXPORTS, EntryKey, INTENTIONS, Tenancy, presentable, shapes, store};
use crate::mesh::intentions::LegacyIds;
use crate::{Consul, Refusal, Says, Scope, plan_scope};

/// A config entry of any kind, as JSON.
///
/// Entries are compared by meaning: what Consul fills in, key case, snake_case, the order of
/// sources and the spelling of durations are no change.
#[derive(Clone, Default, Model)]
#[access(modelled(kind, name, scope, sharing), by_keys(config_json))]
pub struct ConfigEntry {
    /// `<kind>-<name>`, or `<kind>/<name>` in the data source.
    #[field(computed)]
    pub id: String,
    /// The entry's kind, such as `service-defaults`.
    #[field(required, replace, identity, length = 1..=usize::MAX)]
    pub kind: String,
    /// The entry's name, which for most kinds is that of the service it configures. It is `global`
    /// for proxy-defaults and `mesh` for mesh.
    #[field(required, replace, identity, length = 1..=usize::MAX)]
    pub name: String,
    /// The entry's other keys, as a JSON object.
    #[field(format = format::json, may_hold_secret = crate::secrecy::in_entry)]
    pub config_json: String,
    #[field(flatten, identity)]
    pub scope: Scope,
    #[field(flatten)]
    pub sharing: UnmanagedSources,
    #[field(flatten)]
    pub legacy_ids: LegacyIds,
}

impl ConfigEntry {
    pub fn entry(&self) -> Result<Json, Problem> {
        let text = if self.config_json.is_empty() { "{}" } else { &self.config_json };
        format::parse_json(text).map_err(|fault| {
            Problem::error(field!(self.config_json), format!("`config_json` {fault}"))
        })
    }

    pub fn all_of_kind(consul: &Consul, kind: &str) -> Result<Vec<Self>> {
        let entries = match store::list(consul, kind, &Scope::default()) {
            // The community edition knows some kinds only to refuse them.
            Err(error) if error.says(Refusal::NeedsEnterprise) => None,
            entries => entries?,
        };
        let mut found = Vec::new();
        for entry in entries.into_iter().flatten() {
            let name = entry.get("Name").and_then(Json::as_str).unwrap_or(kind).to_owned();
            let scope = consul.scope_of(&entry)?;
            let named = Self { kind: kind.into(), name, scope, ..Self::default() };
            let entry = presentable(kind, &Tenancy::of_entry(&entry), &entry);
            found.push(named.with(Live::Different(entry)));
        }
        Ok(found)
    }

    fn key(&self) -> EntryKey {
        EntryKey::new(&self.kind, &self.name, &self.scope)
    }

    fn managed(&self) -> Result<Managed> {
        Ok(Managed {
            key: self.key(),
            entry: self.entry()?,
            unmanaged: self.sharing.policy(),
            legacy_ids: self.legacy_ids,
            type_name: <Self as Resource>::NAME,
            import_id: self.import_id(),
        })
    }

    fn with(self, live: Live) -> Self {
        let id = format!("{}-{}", self.kind, self.name);
        match live {
            Live::Same => Self { id, ..self },
            Live::Different(entry) => Self { id, config_json: entry.to_string(), ..self },
        }
    }

    fn write(self, prior: Option<&Json>, cx: &mut Context<Consul>) -> Result<Self> {
        let written = self.with(Live::Same);
        let live = written.managed()?.write(&written, prior, cx)?;
        Ok(written.with(live))
    }
}

impl Resource for ConfigEntry {
    type Client = Consul;
    const NAME: &str = "consul_config_entry";
    const IMPORT_ID: &str = "`<kind>/<name>` or `<partition>/<namespace>/<kind>/<name>`";
    const LIST: Option<List<Self>> = Some(list);

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        self.write(None, cx)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        Ok(self.managed()?.refresh(cx)?.map(|live| self.with(live)))
    }

    fn recover(self, _: &Json, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        Ok(self.managed()?.recover(cx)?.map(|live| self.with(live)))
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.write(Some(&prior.entry()?), cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.managed()?.delete(cx)
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        self.managed()?.abandon(cx)
    }

    fn holds(&self, consul: Option<&Consul>, private: Option<&Private>) -> Vec<String> {
        self.managed().map(|it| it.holds(consul, private)).unwrap_or_default()
    }

    fn import(id: &str, _: &mut Context<Consul>) -> Result<Self> {
        let (scope, rest) = Scope::split_import_id(id, 2);
        let (kind, name) =
            rest.split_once('/').with_context(|| format!("the id is {}", Self::IMPORT_ID))?;
        Ok(Self { kind: kind.into(), name: name.into(), scope, ..Self::default() }.with(Live::Same))
    }

    fn import_id(&self) -> String {
        self.scope.import_id(&format!("{}/{}", self.kind, self.name))
    }

    fn validate(&self, check: &mut Check) {
        check_key(&self.key(), check);
        if !check.known(field!(self.kind)) {
            return;
        }
        if let Ok(entry) = self.entry() {
            check_entry(&self.key(), &entry, field!(self.config_json), check);
        }
        let given = [
            (field!(self.sharing.unmanaged_sources), self.sharing.unmanaged_sources.is_some()),
            (field!(self.legacy_ids.drop_legacy_ids), self.legacy_ids.drop_legacy_ids.is_some()),
        ];
        for (argument, is_given) in given {
            if is_given && self.kind != INTENTIONS {
                check.error(argument, format!("`{argument}` is only for service-intentions."));
            }
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        // An exported-services entry is placed by its name alone, so its scope does not matter.
        if let Some(prior) = prior
            && self.kind != EXPORTS
        {
            plan_scope(&self.scope, &prior.scope, self.scope.field_names(), plan)?;
        }
        if !plan.known(field!(self.config_json)) {
            return Ok(());
        }
        let (wanted, prior) = (self.managed()?, prior.map(Self::entry).transpose()?);
        if prior.as_ref().is_some_and(|prior| wanted.means(prior, plan.client)) {
            plan.keep(field!(self.config_json));
        }
        wanted.plan(prior.as_ref(), plan)
    }
}

fn list(consul: &Consul) -> Result<Vec<ConfigEntry>> {
    let mut found = Vec::new();
    for (kind, _) in shapes::KINDS {
        found.extend(ConfigEntry::all_of_kind(consul, kind)?);
    }
    Ok(found)
}

impl DataSource for ConfigEntry {
    type Client = Consul;
    const NAME: &str = "consul_config_entry";

    fn table() -> Schema {
        let table = Self::schema().clone().without(&["unmanaged_sources", "drop_legacy_ids"]);
        let table = table.into_lookup(&["kind", "name", "namespace", "partition"]);
        Schema {
            description: "Reads a config entry of any kind, with all that Consul fills in.",
            ..table
        }
    }

    fn look_up(self, cx: &mut Context<Consul>) -> Result<Self> {
        let id = format!("{}/{}", self.kind, self.name);
        let mut entry =
            self.key().get(cx.client)?.with_context(|| format!("there is no entry {id}"))?;
        let own_keys =
            ["Kind", "Name", "Namespace", "Partition", "CreateIndex", "ModifyIndex", "Hash"];
        if let Json::Object(members) = &mut entry {
            members.retain(|key, _| !own_keys.contains(&key.as_str()));
        }
        Ok(Self { id, config_json: entry.to_string(), ..self })
    }
}
