//! Config entries written as blocks. Each kind is a field table; the JSON machinery does the rest.

mod defaults;
mod http;
mod intentions;
mod resolver;
mod router;
mod splitter;

use std::collections::BTreeMap;

use anyhow::Result;
use palisade_model::{Attribute, Check, Fields, Json, Model, Schema, Type, Value, field};
use palisade_plugin::{Context, List, Plan, Private, Resource};

pub use defaults::ServiceDefaults;
pub use http::HeaderMatch;
pub use intentions::ServiceIntentions;
pub use resolver::ServiceResolver;
pub use router::ServiceRouter;
pub use splitter::ServiceSplitter;

use super::entry::{self, EntryKey, Tenancy, canonical, check_entry, presentable};
use super::intentions::LegacyIds;
use super::managed::whole::Unmanaged;
use super::managed::{Live, Managed};
use crate::{Consul, Scope, plan_scope};

/// What every typed entry has.
#[derive(Clone, Default, Model)]
#[model(pascal_case)]
pub struct Head {
    /// The same as `name`, since a service has one entry of each kind.
    #[field(computed, local)]
    pub id: String,
    /// The name of the service that the entry configures. The service need not be registered yet.
    #[field(required, replace, identity, local, length = 1..=usize::MAX)]
    pub name: String,
    #[field(flatten, identity)]
    pub scope: Scope,
    /// Keys and values to store with the entry. They have no effect on traffic.
    pub meta: BTreeMap<String, String>,
    /// Settings of the entry that this resource has no argument for, as JSON. They are drift, and
    /// the next apply removes them; use `consul_config_entry` to keep them.
    #[field(computed, local)]
    #[field(
        prevents_export = "this type would remove some of its settings; use consul_config_entry"
    )]
    pub other_json: Option<String>,
}

pub trait TypedEntry: Model + Clone + Default + 'static {
    const NAME: &'static str;
    const KIND: &'static str;

    fn head(&self) -> &Head;
    fn head_mut(&mut self) -> &mut Head;

    /// The argument at which to report the faults of the whole entry. `None` skips those checks.
    fn checked_field(&self) -> Option<&'static str> {
        None
    }

    fn unmanaged(&self) -> Unmanaged {
        Unmanaged::Drift
    }

    fn legacy_ids(&self) -> LegacyIds {
        LegacyIds::default()
    }

    /// Adds what Consul would fill in, where upstream's state has it.
    fn complete(&mut self) {}
}

/// Makes a [`TypedEntry`] a resource.
pub struct Typed<T>(T);

impl<T: TypedEntry> Typed<T> {
    fn named(name: &str, scope: Scope) -> Self {
        let mut entry = T::default();
        *entry.head_mut() = Head { name: name.to_owned(), scope, ..Head::default() };
        Self(entry)
    }

    fn managed(&self) -> Managed {
        let key = EntryKey::new(T::KIND, &self.0.head().name, &self.0.head().scope);
        Managed {
            key,
            entry: self.0.to_api(),
            unmanaged: self.0.unmanaged(),
            legacy_ids: self.0.legacy_ids(),
            type_name: T::NAME,
            import_id: self.import_id(),
        }
    }

    fn with(self, live: Live) -> Result<Self> {
        let (mut entry, other) = match live {
            Live::Same => (self.0, None),
            Live::Different(live) => {
                let entry = self.0.updated_from(&live)?;
                let tenancy = Tenancy::as_written(&entry.head().scope);
                let [held, modelled] =
                    [&live, &entry.to_api()].map(|it| canonical(T::KIND, &tenancy, it));
                let other = surplus(&held, &modelled);
                (entry, other)
            }
        };
        let head = entry.head_mut();
        (head.id, head.other_json) = (head.name.clone(), other.map(|json| json.to_string()));
        entry.complete();
        Ok(Self(entry))
    }

    fn write(self, prior: Option<&Json>, cx: &mut Context<Consul>) -> Result<Self> {
        let live = self.managed().write(&self, prior, cx)?;
        self.with(live)
    }

    fn list(consul: &Consul) -> Result<Vec<Self>> {
        let entries = entry::list(consul, T::KIND, &Scope::default())?.unwrap_or_default();
        let convert = |entry: &Json| {
            let (name, tenancy) =
                (entry.get("Name").and_then(Json::as_str), Tenancy::of_entry(entry));
            let live = Live::Different(presentable(T::KIND, &tenancy, entry));
            Self::named(name.unwrap_or_default(), consul.scope_of(entry)?).with(live)
        };
        entries.iter().map(convert).collect()
    }
}

impl<T: TypedEntry> Resource for Typed<T> {
    type Client = Consul;
    const NAME: &'static str = T::NAME;
    const IMPORT_ID: &'static str = "`<name>` or `<partition>/<namespace>/<name>`";
    const LIST: Option<List<Self>> = Some(Self::list);

    fn create(self, cx: &mut Context<Consul>) -> Result<Self> {
        self.write(None, cx)
    }

    fn read(self, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        self.managed().refresh(cx)?.map(|live| self.with(live)).transpose()
    }

    fn recover(self, _: &Json, cx: &mut Context<Consul>) -> Result<Option<Self>> {
        self.managed().recover(cx)?.map(|live| self.with(live)).transpose()
    }

    fn update(self, prior: Self, cx: &mut Context<Consul>) -> Result<Self> {
        self.write(Some(&prior.0.to_api()), cx)
    }

    fn delete(self, cx: &mut Context<Consul>) -> Result<()> {
        self.managed().delete(cx)
    }

    fn abandon(self, cx: &mut Context<Consul>) -> Result<()> {
        self.managed().abandon(cx)
    }

    fn holds(&self, consul: Option<&Consul>, private: Option<&Private>) -> Vec<String> {
        self.managed().holds(consul, private)
    }

    fn import(id: &str, _: &mut Context<Consul>) -> Result<Self> {
        let (scope, name) = Scope::split_import_id(id, 1);
        Self::named(name, scope).with(Live::Same)
    }

    fn import_id(&self) -> String {
        self.0.head().scope.import_id(&self.0.head().name)
    }

    fn validate(&self, check: &mut Check) {
        if let Some(blocks) = self.0.checked_field() {
            let Managed { key, entry, .. } = self.managed();
            check_entry(&key, &entry, blocks, check);
        }
    }

    fn plan(&self, prior: Option<&Self>, plan: &mut Plan<Consul>) -> Result<()> {
        if prior.is_none_or(|prior| prior.0.head().other_json.is_some()) {
            let head = self.0.head();
            plan.set(field!(head.other_json), &None::<String>);
        }
        let wanted = self.managed();
        let Some(prior) = prior else { return wanted.plan(None, plan) };
        let scope = &self.0.head().scope;
        plan_scope(scope, &prior.0.head().scope, scope.field_names(), plan)?;
        let prior = prior.0.to_api();
        if plan.known("") && plan.has_changes() && wanted.means(&prior, plan.client) {
            for field in T::schema().fields.iter().filter(|field| field.api_name.is_some()) {
                plan.keep(field.name);
            }
        }
        wanted.plan(Some(&prior), plan)
    }
}

/// The members of `live` that `modelled` lacks.
fn surplus(live: &Json, modelled: &Json) -> Option<Json> {
    let extra: serde_json::Map<_, _> = match (live, modelled) {
        (_, Json::Null) => return Some(live.clone()),
        (Json::Object(members), _) => (members.iter())
            .filter_map(|(key, it)| {
                Some((key.clone(), surplus(it, modelled.get(key).unwrap_or(&Json::Null))?))
            })
            .collect(),
        (Json::Array(items), Json::Array(known)) => (items.iter().zip(known).enumerate())
            .filter_map(|(index, (item, known))| Some((index.to_string(), surplus(item, known)?)))
            .collect(),
        _ => return None,
    };
    (!extra.is_empty()).then(|| extra.into())
}

impl<T: Model> Attribute for Typed<T> {
    fn value_type() -> Type {
        T::value_type()
    }

    fn to_value(&self) -> Value {
        self.0.to_value()
    }

    fn from_value(value: Value) -> Self {
        Self(T::from_value(value))
    }
}

impl<T: Model> Model for Typed<T> {
    fn schema() -> &'static Schema {
        T::schema()
    }

    fn write_fields(&self, fields: &mut Fields) {
        self.0.write_fields(fields);
    }

    fn take_fields(fields: &mut Fields) -> Self {
        Self(T::take_fields(fields))
    }
}
