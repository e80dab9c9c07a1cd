//! Reads and edits a project's state file directly, which costs no run of Terraform.

use std::fs;

use serde_json::{Value, json};

use super::{Project, Run};

const STATE_FILE: &str = "terraform.tfstate";
const IMPORT_FILE: &str = "import.tf";

impl Project {
    /// The whole state file; null if there is none.
    pub fn state(&self) -> Value {
        let bytes = fs::read(self.dir().join(STATE_FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn set_state(&self, state: &Value) -> &Self {
        self.write(STATE_FILE, &state.to_string())
    }

    /// The address of every resource and data source in the state.
    pub fn addresses(&self) -> Vec<String> {
        instances(&self.state()).map(|(address, _)| address).collect()
    }

    /// One instance in the state: its `attributes`, `identity`, `private` and `status`.
    #[track_caller]
    pub fn instance(&self, address: &str) -> Value {
        match instances(&self.state()).find(|(found, _)| found == address) {
            Some((_, instance)) => instance.clone(),
            None => panic!("the state has no {address}, only {:?}", self.addresses()),
        }
    }

    /// The attributes of a resource or data source, such as `data.consul_keys.app`.
    #[track_caller]
    pub fn attributes(&self, address: &str) -> Value {
        self.instance(address)["attributes"].take()
    }

    /// The value of an output; null if there is none.
    pub fn output(&self, name: &str) -> Value {
        self.state()["outputs"][name]["value"].clone()
    }

    /// Drops a resource from the state, and leaves its object alone.
    pub fn forget(&self, address: &str) -> &Self {
        let mut state = self.state();
        for resource in state["resources"].as_array_mut().into_iter().flatten() {
            let owner = resource.clone();
            if let Some(instances) = resource["instances"].as_array_mut() {
                instances.retain(|instance| address_of(&owner, instance) != address);
            }
        }
        self.set_state(&state)
    }

    /// Plans the import of a resource as if the state lacked it, and leaves the state as it was.
    #[track_caller]
    pub fn plan_import(&self, address: &str, id: &str) -> Run {
        self.plan_import_block(address, &format!("id = {}", literal(&json!(id))))
    }

    /// [`Project::plan_import`] by the identity that the state holds. Terraform only.
    #[track_caller]
    pub fn plan_import_by_identity(&self, address: &str) -> Run {
        let identity = literal(&self.instance(address)["identity"]);
        self.plan_import_block(address, &format!("identity = {identity}"))
    }

    #[track_caller]
    fn plan_import_block(&self, address: &str, argument: &str) -> Run {
        let state = self.state();
        if !state.is_null() {
            self.forget(address);
        }
        self.write(IMPORT_FILE, &format!("import {{\n  to = {address}\n  {argument}\n}}\n"));
        let plan = self.plan();
        fs::remove_file(self.dir().join(IMPORT_FILE)).unwrap();
        if !state.is_null() {
            self.set_state(&state);
        }
        plan
    }
}

/// JSON is HCL, once template sequences are escaped.
fn literal(value: &Value) -> String {
    value.to_string().replace("${", "$${").replace("%{", "%%{")
}

fn instances(state: &Value) -> impl Iterator<Item = (String, &Value)> {
    state["resources"].as_array().into_iter().flatten().flat_map(|resource| {
        let instances = resource["instances"].as_array().into_iter().flatten();
        instances.map(move |instance| (address_of(resource, instance), instance))
    })
}

fn address_of(resource: &Value, instance: &Value) -> String {
    let mode = (resource["mode"] == "data").then_some("data");
    let parts =
        [resource["module"].as_str(), mode, resource["type"].as_str(), resource["name"].as_str()];
    let name = parts.into_iter().flatten().collect::<Vec<_>>().join(".");
    match &instance["index_key"] {
        Value::Null => name,
        key => format!("{name}[{key}]"),
    }
}
