//! What a plan tells of the provider block that a resource goes through.

use std::collections::BTreeMap;

use palisade_model::{Json, Value};

use super::address::ModulePath;
use super::configuration::{Place, Referent};
use super::{Plan, Resource};

#[derive(Clone)]
pub struct ProviderBlock {
    /// Such as `consul.west`. `None` if the plan does not say which block it is.
    pub name: Option<String>,
    arguments: BTreeMap<String, Setting>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    /// The provider took it from its environment.
    Unset,
    Constant(Value),
    /// The value of the one thing that its expression refers to. The expression may add to that
    /// value, so use it only if it looks complete, such as a whole URL.
    Referred(Value),
    Unknown,
}

impl ProviderBlock {
    /// A block without arguments, which leaves everything to the environment.
    pub(crate) fn empty() -> Self {
        Self { name: Some("default".into()), arguments: BTreeMap::new() }
    }

    pub fn get(&self, argument: &str) -> &Setting {
        let absent = if self.name.is_some() { &Setting::Unset } else { &Setting::Unknown };
        self.arguments.get(argument).unwrap_or(absent)
    }

    /// The arguments whose values the plan has, as an object.
    pub fn known_arguments(&self) -> Value {
        let known = self
            .arguments
            .iter()
            .filter_map(|(name, it)| Some((name.clone(), it.value()?.clone())));
        Value::Map(known.collect())
    }

    /// A value that is equal for two blocks only if they are known to agree in these arguments.
    pub(crate) fn identity(&self, arguments: &[&str]) -> Vec<Value> {
        let part = |argument: &&str| match self.get(argument) {
            Setting::Constant(value) | Setting::Referred(value) => value.clone(),
            Setting::Unset => Value::Null,
            Setting::Unknown => Value::List(self.name.iter().cloned().map(Value::from).collect()),
        };
        arguments.iter().map(part).collect()
    }
}

impl Setting {
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Constant(value) | Self::Referred(value) => Some(value),
            Self::Unset | Self::Unknown => None,
        }
    }
}

impl Plan<'_> {
    /// The key of a resource's provider block: empty if its provider has none, and `None` if it
    /// cannot be told. A resource that was removed from the configuration names no block, so it
    /// gets the only candidate.
    pub(crate) fn provider_key(&self, resource: &Resource) -> Option<&str> {
        let blocks = &self.configuration.provider_config;
        let named = self.declaration(resource).map(|it| it.provider_config_key.as_str());
        if let Some(key) = named.filter(|key| blocks.contains_key(*key)) {
            return Some(key);
        }
        let provider = resource.provider_name.rsplit('/').next();
        let is_candidate = |block: &Json| {
            let full_name = block.get("full_name").or(block.get("name")).and_then(Json::as_str);
            // A module lists the providers that it inherits, with no arguments.
            let is_inherited =
                block.get("module_address").is_some() && block.get("expressions").is_none();
            full_name.and_then(|it| it.rsplit('/').next()) == provider && !is_inherited
        };
        let mut candidates = blocks.iter().filter(|(_, block)| is_candidate(block));
        match (candidates.next(), candidates.next()) {
            (Some((key, _)), None) => Some(key),
            (None, _) if !blocks.is_empty() || named.is_some() => Some(""),
            _ => None,
        }
    }

    /// The empty key stands for a provider that has no block.
    pub(crate) fn provider_block(&self, key: Option<&str>) -> ProviderBlock {
        let block =
            key.and_then(|key| self.configuration.provider_config.get(key)).unwrap_or(&Json::Null);
        let module = block.get("module_address").and_then(Json::as_str).unwrap_or_default();
        let module = ModulePath::parse(module).unwrap_or_default();
        let place = Place { module, key: Json::Null, for_each: None };
        let expressions = block.get("expressions").and_then(Json::as_object).into_iter().flatten();
        ProviderBlock {
            name: key.map(|key| if key.is_empty() { "default" } else { key }.to_owned()),
            arguments: expressions
                .map(|(name, it)| (name.clone(), self.setting(&place, it)))
                .collect(),
        }
    }

    fn setting(&self, place: &Place, expression: &Json) -> Setting {
        if let Json::Array(blocks) = expression {
            let block = |block: &Json| {
                let argument = |(name, it): (&String, &Json)| {
                    Some((name.clone(), self.setting(place, it).value()?.clone()))
                };
                block.as_object()?.iter().map(argument).collect::<Option<_>>().map(Value::Map)
            };
            let blocks: Option<_> = blocks.iter().map(block).collect();
            return blocks.map_or(Setting::Unknown, |it| Setting::Referred(Value::List(it)));
        }
        let is_constant = expression.get("constant_value").is_some();
        match self.follow(place, expression) {
            Referent::Known(value) if is_constant && value.is_zero() => Setting::Unset,
            Referent::Known(value) if is_constant => Setting::Constant(value),
            Referent::Known(value) if !value.is_null() => Setting::Referred(value),
            _ => Setting::Unknown,
        }
    }
}
