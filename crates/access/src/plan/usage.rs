//! Everything that a plan has a provider do: its resources, data sources and ephemeral resources.

use anyhow::{Context, Result};
use palisade_model::{Json, Value};
use serde::Deserialize;

use super::{Ephemeral, Plan, ProviderBlock, Resource, RootModule};

/// One object that the provider reads or writes.
pub struct Usage {
    pub address: String,
    pub type_name: String,
    pub mode: Mode,
    /// Null if the plan creates it. For a data source or an ephemeral resource, its arguments.
    pub before: Value,
    /// Null if the plan deletes or forgets it.
    pub after: Value,
    pub is_created: bool,
    pub is_updated: bool,
    pub is_deleted: bool,
    pub provider: ProviderBlock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Managed,
    Data,
    Ephemeral,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    values: StateValues,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateValues {
    root_module: StateModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateModule {
    resources: Vec<StateResource>,
    child_modules: Vec<StateModule>,
}

#[derive(Deserialize)]
struct StateResource {
    address: String,
    mode: String,
    #[serde(rename = "type")]
    type_name: String,
    #[serde(default)]
    values: Json,
}

impl Plan<'_> {
    /// The usages of the types whose names start with that of the provider.
    pub fn usages(&self, provider: &str, root: &RootModule) -> Result<Vec<Usage>> {
        let is_own = |type_name: &str| type_name.split('_').next() == Some(provider);
        let mut usages = Vec::new();
        for resource in self.resources().filter(|it| is_own(&it.type_name)) {
            let (is_created, is_deleted) = (resource.is_created(), resource.is_deleted());
            usages.push(Usage {
                before: resource.before()?,
                after: resource.planned()?,
                is_created,
                is_updated: resource.is_written() && !is_created && !is_deleted,
                is_deleted,
                ..self.planned_usage(resource, Mode::Managed, Value::Null)
            });
        }
        for resource in
            self.reads_at_apply.iter().filter(|it| it.mode == "data" && is_own(&it.type_name))
        {
            usages.push(self.planned_usage(resource, Mode::Data, resource.planned()?));
        }
        let by_default = self.provider_block(Some(provider));
        for read in self.reads_at_plan()?.into_iter().filter(|it| is_own(&it.type_name)) {
            let (arguments, block) = (read.values.into(), by_default.clone());
            usages.push(Usage::reading(
                read.address,
                &read.type_name,
                Mode::Data,
                arguments,
                block,
            ));
        }
        for (address, Ephemeral { type_name, arguments, .. }) in self.ephemerals(root) {
            if is_own(&type_name) {
                usages.push(Usage::reading(
                    address,
                    &type_name,
                    Mode::Ephemeral,
                    arguments,
                    by_default.clone(),
                ));
            }
        }
        Ok(usages)
    }

    fn planned_usage(&self, resource: &Resource, mode: Mode, arguments: Value) -> Usage {
        let block = self.provider_block(self.provider_key(resource));
        Usage::reading(resource.address.clone(), &resource.type_name, mode, arguments, block)
    }

    /// The data sources that planning has read are in the prior state.
    fn reads_at_plan(&self) -> Result<Vec<StateResource>> {
        let Some(raw) = self.prior_state else { return Ok(Vec::new()) };
        // The parser's own message may quote a value, and states hold secrets.
        let state: State =
            serde_json::from_str(raw.get()).ok().context("cannot read the plan's prior state")?;
        let (mut reads, mut modules) = (Vec::new(), vec![state.values.root_module]);
        while let Some(module) = modules.pop() {
            reads.extend(module.resources.into_iter().filter(|it| it.mode == "data"));
            modules.extend(module.child_modules);
        }
        Ok(reads)
    }
}

impl Usage {
    fn reading(
        address: String,
        type_name: &str,
        mode: Mode,
        arguments: Value,
        provider: ProviderBlock,
    ) -> Self {
        Self {
            address,
            type_name: type_name.into(),
            mode,
            before: arguments,
            after: Value::Null,
            is_created: false,
            is_updated: false,
            is_deleted: false,
            provider,
        }
    }
}
