//! The output of `terraform show -json`.

mod address;
mod configuration;
mod ephemeral;
mod provider;
mod references;
#[cfg(test)]
mod tests;
mod usage;

use std::cell::OnceCell;
use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use palisade_model::{Json, Schema, Value};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

pub use ephemeral::{Ephemeral, RootModule};
pub use provider::{ProviderBlock, Setting};
pub use references::Resolved;
pub use usage::{Mode, Usage};

const HOW_TO_MAKE: &str =
    "make one with `terraform plan -out=tfplan` and `terraform show -json tfplan`";

/// Values stay text until they are needed, which keeps a large plan small in memory.
#[derive(Deserialize)]
pub struct Plan<'a> {
    format_version: Option<String>,
    planned_values: Option<IgnoredAny>,
    #[serde(default)]
    errored: bool,
    #[serde(default, borrow)]
    resource_changes: Vec<Resource<'a>>,
    #[serde(default, borrow)]
    deferred_changes: Vec<Deferred<'a>>,
    #[serde(skip)]
    text: &'a str,
    #[serde(skip)]
    reads_at_apply: Vec<Resource<'a>>,
    /// What the refresh found changed outside Terraform.
    #[serde(default, borrow)]
    resource_drift: Vec<Resource<'a>>,
    #[serde(default)]
    variables: Json,
    #[serde(default, borrow)]
    configuration: configuration::Configuration<'a>,
    #[serde(borrow)]
    prior_state: Option<&'a RawValue>,
    /// Indexes into [`Plan::resources`], by module instance, address within the module, and key.
    #[serde(skip)]
    instances: OnceCell<HashMap<(String, String, Json), usize>>,
    /// The data sources of the root module, from the prior state.
    #[serde(skip)]
    data: OnceCell<Vec<Json>>,
}

#[derive(Deserialize)]
struct Deferred<'a> {
    #[serde(borrow)]
    resource_change: Resource<'a>,
}

#[derive(Deserialize)]
pub struct Resource<'a> {
    pub address: String,
    #[serde(default)]
    module_address: String,
    mode: String,
    #[serde(rename = "type")]
    pub type_name: String,
    #[serde(default)]
    name: String,
    /// Its key under `count` or `for_each`.
    #[serde(default)]
    index: Json,
    #[serde(default)]
    provider_name: String,
    #[serde(borrow)]
    change: Difference<'a>,
}

#[derive(Deserialize)]
struct Difference<'a> {
    actions: Vec<Action>,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    #[serde(borrow)]
    after: Option<&'a RawValue>,
    #[serde(borrow)]
    after_unknown: Option<&'a RawValue>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Action {
    NoOp,
    Read,
    Forget,
    Create,
    Delete,
    /// Any action that a later Terraform adds also counts as an update.
    #[serde(other)]
    Update,
}

impl<'a> Plan<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        ensure!(
            !text.starts_with("PK"),
            "this is a binary plan; convert it with `terraform show -json`"
        );
        // The parser's own message may quote a value, and plans hold secrets.
        let mut plan: Self = match serde_json::from_str(text) {
            Ok(plan) => plan,
            Err(error) => bail!(
                "this is not a plan as JSON (line {}, column {}); {HOW_TO_MAKE}",
                error.line(),
                error.column()
            ),
        };
        let (Some(version), Some(_)) = (&plan.format_version, &plan.planned_values) else {
            bail!("this JSON is not a plan; {HOW_TO_MAKE}");
        };
        ensure!(
            version.starts_with("0.") || version.starts_with("1."),
            "the plan has the format {version}; upgrade Palisade"
        );
        ensure!(!plan.errored, "planning failed, so this plan is not whole");
        plan.text = text;
        let deferred = plan.deferred_changes.drain(..).map(|it| it.resource_change);
        plan.resource_changes.extend(deferred);
        (plan.resource_changes, plan.reads_at_apply) =
            plan.resource_changes.into_iter().partition(|it| it.mode == "managed");
        plan.resource_drift.sort_by(|a, b| a.address.cmp(&b.address));
        Ok(plan)
    }

    /// The managed resources, those whose changes are deferred included.
    pub fn resources(&self) -> std::slice::Iter<'_, Resource<'a>> {
        self.resource_changes.iter()
    }

    /// The object as the state had it before the refresh.
    pub(crate) fn stored(&self, resource: &Resource) -> Result<Value> {
        match self.resource_drift.binary_search_by(|it| it.address.cmp(&resource.address)) {
            Ok(place) => self.resource_drift[place].before(),
            Err(_) => resource.before(),
        }
    }

    /// The object after the plan. Computed fields that the configuration leaves out keep their old
    /// values, although the plan calls them unknown.
    pub(crate) fn after(&self, resource: &Resource, schema: &Schema) -> Result<Value> {
        let mut after = resource.planned()?;
        let is_unknown =
            |it: &&palisade_model::Field| it.computed && *after.get(it.name) == Value::Unknown;
        let unknown: Vec<_> = schema.fields.iter().filter(is_unknown).collect();
        if unknown.is_empty() {
            return Ok(after);
        }
        let before = if resource.is_created() { Value::Null } else { resource.before()? };
        let expressions = self.declaration(resource).map(|it| it.expressions());
        for field in unknown {
            let is_left_out = expressions.is_some_and(|it| it.get(field.name).is_none());
            if field.is_output() || is_left_out {
                after.set(field.name, before.get(field.name).clone());
            }
        }
        Ok(after)
    }
}

impl Resource<'_> {
    /// Whether apply writes to the server. Forgetting an object does not.
    pub fn is_written(&self) -> bool {
        self.is_created() || self.is_deleted() || self.change.actions.contains(&Action::Update)
    }

    /// A replaced object is both created and deleted.
    pub fn is_created(&self) -> bool {
        self.change.actions.contains(&Action::Create)
    }

    pub fn is_deleted(&self) -> bool {
        self.change.actions.contains(&Action::Delete)
    }

    /// Whether it belongs to this provider: by its provider's name in any registry, or by its
    /// type's prefix.
    pub(crate) fn is_of(&self, provider: &str) -> bool {
        self.provider_name.rsplit('/').next() == Some(provider)
            || self.type_name.split('_').next() == Some(provider)
    }

    pub(crate) fn before(&self) -> Result<Value> {
        Ok(self.read(self.change.before)?.into())
    }

    fn planned(&self) -> Result<Value> {
        Ok(with_unknowns(
            self.read(self.change.after)?.into(),
            &self.read(self.change.after_unknown)?,
        ))
    }

    fn read(&self, raw: Option<&RawValue>) -> Result<Json> {
        let parsed = raw.map_or(Ok(Json::Null), |it| serde_json::from_str(it.get()));
        parsed.with_context(|| format!("cannot read the values of {}", self.address))
    }
}

fn with_unknowns(value: Value, marks: &Json) -> Value {
    match (value, marks) {
        (_, Json::Bool(true)) => Value::Unknown,
        (Value::List(mut items), Json::Array(marks)) => {
            items.resize(items.len().max(marks.len()), Value::Null);
            for (item, mark) in items.iter_mut().zip(marks) {
                *item = with_unknowns(std::mem::take(item), mark);
            }
            Value::List(items)
        }
        (Value::Map(mut fields), Json::Object(marks)) => {
            for (name, mark) in marks {
                let known = fields.remove(name).unwrap_or_default();
                fields.insert(name.clone(), with_unknowns(known, mark));
            }
            Value::Map(fields)
        }
        (value, _) => value,
    }
}
