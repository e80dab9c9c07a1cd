//! Finds the provider versions that a project and its modules ask for.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hcl_edit::expr::{Expression, ObjectKey};
use serde_json::Value;

use super::{Provider, hcl};

#[derive(Default)]
pub struct Requirements {
    /// A provider's source, or its bare name, and a version constraint.
    constraints: Vec<(String, String)>,
    /// The files that could not be read, and why.
    pub unreadable: Vec<anyhow::Error>,
    pub files: usize,
}

impl Requirements {
    /// Reads the root module, the local modules it calls, and the modules that `init` downloaded.
    pub fn of_project(root: &Path, data_dir: &Path) -> Self {
        let mut found = Self::default();
        let mut pending = downloaded_modules(root, data_dir);
        pending.push(root.into());
        let mut seen = BTreeSet::new();
        while let Some(dir) = pending.pop() {
            if !dir.canonicalize().is_ok_and(|real| seen.insert(real)) {
                continue;
            }
            for file in fs::read_dir(&dir).into_iter().flatten().flatten() {
                match found.read_file(&file.path()) {
                    Ok(sources) => {
                        let local = sources.iter().filter(|source| source.starts_with('.'));
                        pending.extend(local.map(|source| dir.join(source)));
                    }
                    Err(error) => found.unreadable.push(error),
                }
            }
        }
        found
    }

    pub fn constraints_on(&self, provider: Provider) -> impl Iterator<Item = &str> {
        let own = self.constraints.iter().filter(move |(source, _)| provider.is_named_by(source));
        own.map(|(_, constraint)| constraint.as_str())
    }

    /// Returns the sources of the modules that the file calls.
    fn read_file(&mut self, path: &Path) -> Result<Vec<String>> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.trim_end_matches(".json");
        if name.starts_with('.') || !(stem.ends_with(".tf") || stem.ends_with(".tofu")) {
            return Ok(Vec::new());
        }
        self.files += 1;
        let text = hcl::read(path)?;
        if stem == name {
            Ok(self.read_hcl(&hcl::parse(path, &text)?))
        } else {
            let json = serde_json::from_str(&text).with_context(|| path.display().to_string())?;
            Ok(self.read_json(&json))
        }
    }

    fn read_hcl(&mut self, body: &hcl_edit::structure::Body) -> Vec<String> {
        let settings = body.get_blocks("terraform");
        for required in settings.flat_map(|block| block.body.get_blocks("required_providers")) {
            for provider in required.body.attributes() {
                let source = member(&provider.value, "source").unwrap_or(provider.key.as_str());
                self.add(source, provider.value.as_str().or(member(&provider.value, "version")));
            }
        }
        for block in body.get_blocks("provider") {
            let name = block.labels.first().map_or("", |label| label.as_str());
            self.add(name, hcl::string(&block.body, "version"));
        }
        let modules = body.get_blocks("module");
        modules.filter_map(|module| hcl::string(&module.body, "source")).map(Into::into).collect()
    }

    fn read_json(&mut self, file: &Value) -> Vec<String> {
        let settings = blocks(&file["terraform"]);
        for (name, provider) in settings.flat_map(|block| labelled(&block["required_providers"])) {
            let source = provider["source"].as_str().unwrap_or(name);
            self.add(source, provider.as_str().or(provider["version"].as_str()));
        }
        for (name, block) in labelled(&file["provider"]) {
            self.add(name, block["version"].as_str());
        }
        let modules = labelled(&file["module"]);
        modules.filter_map(|(_, module)| module["source"].as_str()).map(Into::into).collect()
    }

    fn add(&mut self, source: &str, constraint: Option<&str>) {
        self.constraints.extend(constraint.map(|constraint| (source.into(), constraint.into())));
    }
}

fn downloaded_modules(root: &Path, data_dir: &Path) -> Vec<PathBuf> {
    let manifest = fs::read(data_dir.join("modules/modules.json")).unwrap_or_default();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
    blocks(&manifest["Modules"])
        .filter_map(|module| Some(root.join(module["Dir"].as_str()?)))
        .collect()
}

fn member<'a>(object: &'a Expression, name: &str) -> Option<&'a str> {
    let is_wanted = |key: &ObjectKey| match key {
        ObjectKey::Ident(key) => key.as_str() == name,
        ObjectKey::Expression(key) => key.as_str() == Some(name),
    };
    object.as_object()?.iter().find(|(key, _)| is_wanted(key))?.1.expr().as_str()
}

/// In Terraform's JSON syntax, a block is an object or a list of objects.
fn blocks(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter()
}

fn labelled(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let by_label = blocks(value).filter_map(Value::as_object).flatten();
    by_label.flat_map(|(label, body)| blocks(body).map(move |block| (label, block)))
}
