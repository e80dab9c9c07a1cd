//! The ephemeral resources of a plan.
//!
//! OpenTofu lists them in a plan's configuration. Terraform does not, so there they are known from
//! the root module's files, or else only from what refers to them.

use std::collections::{BTreeMap, BTreeSet};

use palisade_model::{Fields, Json, Value};
use serde::Deserialize;

use super::Plan;

/// What the files of a root module declare.
#[derive(Default)]
pub struct RootModule {
    /// The addresses of its managed resources.
    pub resources: BTreeSet<String>,
    pub ephemerals: Vec<Ephemeral>,
}

#[derive(Clone)]
pub struct Ephemeral {
    pub type_name: String,
    pub name: String,
    /// Its arguments, of which only constants are known. Empty if it is known only from a
    /// reference.
    pub arguments: Value,
}

#[derive(Default, Deserialize)]
struct Whole {
    #[serde(default)]
    configuration: Json,
}

impl Plan<'_> {
    /// Whether the plan was made from a module with just these resources.
    pub fn is_of(&self, root: &RootModule) -> bool {
        self.root_resources().collect::<BTreeSet<_>>().into_iter().eq(&root.resources)
    }

    /// The plan's ephemeral resources, by address.
    pub(super) fn ephemerals(&self, root: &RootModule) -> BTreeMap<String, Ephemeral> {
        let Whole { configuration } = serde_json::from_str(self.text).unwrap_or_default();
        let mut found = Found::default();
        found.in_expressions("", &configuration["provider_config"]);
        found.in_module("", &configuration["root_module"]);
        for ephemeral in &root.ephemerals {
            found.0.insert(address("", ephemeral), ephemeral.clone());
        }
        found.0
    }
}

#[derive(Default)]
struct Found(BTreeMap<String, Ephemeral>);

impl Found {
    fn in_module(&mut self, path: &str, module: &Json) {
        self.in_expressions(path, &module["outputs"]);
        self.in_expressions(path, &module["resources"]);
        for resource in module["resources"].as_array().into_iter().flatten() {
            if let (Some("ephemeral"), Some(type_name), Some(name)) =
                (resource["mode"].as_str(), resource["type"].as_str(), resource["name"].as_str())
            {
                let arguments = constants(&resource["expressions"]);
                let declared =
                    Ephemeral { type_name: type_name.into(), name: name.into(), arguments };
                self.0.insert(address(path, &declared), declared);
            }
        }
        for (name, call) in module["module_calls"].as_object().into_iter().flatten() {
            self.in_expressions(path, &call["expressions"]);
            self.in_module(&format!("{path}module.{name}."), &call["module"]);
        }
    }

    fn in_expressions(&mut self, path: &str, node: &Json) {
        for reference in
            node["references"].as_array().into_iter().flatten().filter_map(Json::as_str)
        {
            let mut steps = reference.split(['.', '[']);
            if let (Some("ephemeral"), Some(type_name), Some(name)) =
                (steps.next(), steps.next(), steps.next())
            {
                let arguments = Value::Map(Fields::new());
                let referred =
                    Ephemeral { type_name: type_name.into(), name: name.into(), arguments };
                self.0.entry(address(path, &referred)).or_insert(referred);
            }
        }
        let members =
            node.as_object().into_iter().flatten().filter(|(key, _)| *key != "constant_value");
        for inner in members.map(|(_, it)| it).chain(node.as_array().into_iter().flatten()) {
            self.in_expressions(path, inner);
        }
    }
}

fn address(module: &str, Ephemeral { type_name, name, .. }: &Ephemeral) -> String {
    format!("{module}ephemeral.{type_name}.{name}")
}

fn constants(expressions: &Json) -> Value {
    let argument = |expression: &Json| match (expression, expression.get("constant_value")) {
        (Json::Array(blocks), _) => Value::List(blocks.iter().map(constants).collect()),
        (_, Some(constant)) => constant.clone().into(),
        (_, None) => Value::Unknown,
    };
    let arguments = expressions.as_object().into_iter().flatten();
    Value::Map(arguments.map(|(name, it)| (name.clone(), argument(it))).collect())
}
