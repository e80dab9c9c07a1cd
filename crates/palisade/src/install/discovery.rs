//! Finds the projects in a tree, and tells them from the modules that they call.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::{Project, files, lock_file, module, pin_file, terragrunt};

const SKIPPED: [&str; 2] = ["terraform.d", "node_modules"];

/// A folder is a project unless another calls it as a module, or it lies in a folder `modules` and
/// has never been initialised. Switching a module would switch all of its callers.
pub fn projects_under(root: &Path) -> Result<Vec<Project>> {
    let root = Project::open(root)?.dir;
    let (mut pending, mut candidates) = (vec![root.clone()], Vec::new());
    while let Some(dir) = pending.pop() {
        let children = files::children(&dir);
        if children.iter().any(|path| marks_a_project(path)) {
            candidates.push(Project::open(&dir)?);
        }
        pending.extend(children.into_iter().rev().filter(|path| is_searched(path)));
    }
    let called: BTreeSet<_> =
        candidates.iter().flat_map(|project| project.requirements.module_dirs.clone()).collect();
    candidates.retain(|project| {
        let is_called = project.dir.canonicalize().is_ok_and(|real| called.contains(&real));
        let mut below_root = project.dir.ancestors().take_while(|dir| *dir != root);
        let is_library = below_root.any(|dir| files::name(dir) == "modules")
            && !project.dir.join(lock_file::NAME).exists()
            && !project.requirements.is_terragrunt;
        let is_switched = project.records().exists() || project.dir.join(pin_file::NAME).exists();
        is_switched || !(is_called || is_library)
    });
    Ok(candidates)
}

fn marks_a_project(path: &Path) -> bool {
    let name = files::name(path);
    module::is_configuration(path) || name.trim_end_matches(".json") == terragrunt::FILE
}

fn is_searched(path: &Path) -> bool {
    let name = files::name(path);
    path.is_dir() && !path.is_symlink() && !name.starts_with('.') && !SKIPPED.contains(&name)
}
