//! The output of `terraform show -json`.

use anyhow::{Context, Result, bail, ensure};
use palisade_model::{Json, Value};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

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
}

#[derive(Deserialize)]
struct Deferred<'a> {
    #[serde(borrow)]
    resource_change: Resource<'a>,
}

#[derive(Deserialize)]
pub(super) struct Resource<'a> {
    pub address: String,
    mode: String,
    #[serde(rename = "type")]
    pub type_name: String,
    #[serde(borrow)]
    change: Difference<'a>,
}

#[derive(Deserialize)]
struct Difference<'a> {
    actions: Vec<String>,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    #[serde(borrow)]
    after: Option<&'a RawValue>,
    #[serde(borrow)]
    after_unknown: Option<&'a RawValue>,
}

impl<'a> Plan<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        ensure!(
            !text.starts_with("PK"),
            "this is a binary plan; convert it with `terraform show -json`"
        );
        // The parser's own message may quote a value, and plans hold secrets.
        let plan: Self = match serde_json::from_str(text) {
            Ok(plan) => plan,
            Err(error) => bail!(
                "this is not a plan as JSON (line {}, column {}); {HOW_TO_MAKE}",
                error.line(),
                error.column()
            ),
        };
        let version = plan.format_version.as_ref().filter(|_| plan.planned_values.is_some());
        let version = version.with_context(|| format!("this JSON is not a plan; {HOW_TO_MAKE}"))?;
        ensure!(
            version.starts_with("0.") || version.starts_with("1."),
            "the plan has the format {version}; upgrade Palisade"
        );
        ensure!(!plan.errored, "planning failed, so this plan is not whole");
        Ok(plan)
    }

    pub(super) fn resources(&self) -> impl Iterator<Item = &Resource<'a>> {
        let deferred = self.deferred_changes.iter().map(|it| &it.resource_change);
        self.resource_changes.iter().chain(deferred).filter(|it| it.mode == "managed")
    }
}

impl Resource<'_> {
    /// Whether apply writes to the server. Forgetting an object does not.
    pub fn is_written(&self) -> bool {
        self.change.actions.iter().any(|it| matches!(it.as_str(), "create" | "update" | "delete"))
    }

    pub fn is_deleted(&self) -> bool {
        self.change.actions.iter().any(|it| it == "delete")
    }

    pub fn before(&self) -> Result<Value> {
        Ok(self.read(self.change.before)?.into())
    }

    pub fn after(&self) -> Result<Value> {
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
            items
                .iter_mut()
                .zip(marks)
                .for_each(|(item, mark)| *item = with_unknowns(std::mem::take(item), mark));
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
