//! Which providers a project needs, and in which versions, through all of its modules.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Provider;
use super::module::{Module, Required, blocks};
use super::terragrunt::{self, Source};

pub struct Requirements {
    /// The root module. Under Terragrunt it is made of several: the generated files, the unit's
    /// own, and its source.
    pub roots: Vec<Module>,
    called: Vec<Module>,
    /// The real path of each module other than the project's own folder.
    pub module_dirs: BTreeSet<PathBuf>,
    pub is_terragrunt: bool,
    /// A module is neither local nor downloaded, so it may need anything.
    has_unseen_module: bool,
}

impl Requirements {
    pub fn of_project(dir: &Path, data_dir: &Path) -> Self {
        let unit = terragrunt::read(dir);
        let mut found = Self {
            roots: Vec::new(),
            called: Vec::new(),
            module_dirs: BTreeSet::new(),
            is_terragrunt: unit.is_some(),
            has_unseen_module: false,
        };
        let mut root_dirs = vec![dir.to_owned()];
        if let Some(unit) = unit {
            found.roots.push(unit.generated);
            match unit.source {
                Source::OwnFolder => {}
                Source::Local(source) => root_dirs.push(source),
                Source::Unseen => found.has_unseen_module = true,
            }
        }
        let downloaded = Downloaded::read(dir, data_dir);
        let mut pending = downloaded.dirs.clone();
        for root_dir in &root_dirs {
            let module = found.visit(root_dir, &downloaded, &mut pending);
            found.roots.extend(module);
        }
        while let Some(called_dir) = pending.pop() {
            let module = found.visit(&called_dir, &downloaded, &mut pending);
            found.called.extend(module);
        }
        if let Ok(own) = dir.canonicalize() {
            found.module_dirs.remove(&own);
        }
        found
    }

    pub fn uses(&self, provider: Provider) -> bool {
        self.modules().any(|module| module.uses(provider))
    }

    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.modules().flat_map(|module| module.required.values()).map(|it| it.source.as_str())
    }

    /// Whether every file and module was read.
    pub fn is_complete(&self) -> bool {
        !self.has_unseen_module && self.unreadable().next().is_none()
    }

    pub fn is_empty(&self) -> bool {
        !self.is_terragrunt && self.modules().all(|module| module.files == 0)
    }

    pub fn unreadable(&self) -> impl Iterator<Item = &anyhow::Error> {
        self.modules().flat_map(|module| &module.unreadable)
    }

    /// The root module's entries for this provider, which an override file replaces.
    pub fn of_root(&self, provider: Provider) -> BTreeMap<String, Required> {
        let entries = self.roots.iter().flat_map(|module| module.requirements(provider));
        entries.map(|(name, required)| (name.clone(), required.clone())).collect()
    }

    /// The constraints on it that an override file cannot replace: those of called modules and of
    /// provider blocks.
    pub fn fixed_constraints(&self, provider: Provider) -> Vec<&str> {
        let called = self.called.iter().flat_map(|module| module.requirements(provider));
        let in_blocks = self.modules().flat_map(|module| module.block_constraints(provider));
        called.map(|(_, required)| required.constraint.as_str()).chain(in_blocks).collect()
    }

    fn modules(&self) -> impl Iterator<Item = &Module> {
        self.roots.iter().chain(&self.called)
    }

    /// Reads a module unless that was done before, and adds those that it calls to `pending`.
    fn visit(
        &mut self,
        dir: &Path,
        downloaded: &Downloaded,
        pending: &mut Vec<PathBuf>,
    ) -> Option<Module> {
        let Ok(real) = dir.canonicalize() else {
            self.has_unseen_module = true;
            return None;
        };
        if !self.module_dirs.insert(real) {
            return None;
        }
        let module = Module::read(dir);
        for source in &module.calls {
            if source.starts_with('.') {
                pending.push(dir.join(source));
            } else if !downloaded.has(source) {
                self.has_unseen_module = true;
            }
        }
        Some(module)
    }
}

/// The modules that `init` has fetched.
struct Downloaded {
    dirs: Vec<PathBuf>,
    sources: Vec<String>,
}

impl Downloaded {
    fn read(project: &Path, data_dir: &Path) -> Self {
        let manifest = fs::read(data_dir.join("modules/modules.json")).unwrap_or_default();
        let manifest: Value = serde_json::from_slice(&manifest).unwrap_or_default();
        let texts = |key| blocks(&manifest["Modules"]).filter_map(move |it| it[key].as_str());
        Self {
            dirs: texts("Dir").map(|dir| project.join(dir)).collect(),
            sources: texts("Source").map(String::from).collect(),
        }
    }

    /// Whether this source was downloaded. Terraform records it in full, with the host or scheme
    /// that the call may leave out, so only its longest part is compared.
    fn has(&self, source: &str) -> bool {
        let place = source.split(['?', ':']).max_by_key(|part| part.len()).unwrap_or_default();
        !place.is_empty() && self.sources.iter().any(|full| full.contains(place))
    }
}
