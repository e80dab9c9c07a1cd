//! Reading the files into a [`Desired`].

mod auth;
mod causes;
pub mod check;
mod legacy;
mod objects;
mod prune_scope;
mod reader;
mod rules;
mod secret;
mod yaml;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use causes::is_template;
pub use legacy::PolicyNames;
use palisade_output::read_text;
use palisade_rules::closest;
pub use reader::{Fields, Reader};
pub use secret::{Secret, SecretExport, Secrets};
pub use yaml::{Content, Entry, Node, mention};

use crate::desired::Desired;
use crate::problem::{Place, Problems, suggest};

const SECTIONS: [&str; 8] = [
    "policies",
    "roles",
    "tokens",
    "auth_methods",
    "binding_rules",
    "datacenters",
    "prune_scope",
    "consul_acl",
];

/// Adds the objects of every file, and of every YAML file below each folder.
pub fn load(
    paths: &[PathBuf],
    secrets: Secrets,
    desired: &mut Desired,
    problems: &mut Problems,
) -> Result<()> {
    let has_empty_file = visit(paths, secrets, problems, |reader, document| {
        read_document(reader, document, desired)
    })?;
    desired.has_empty_file |= has_empty_file;
    Ok(())
}

/// The documents of every file, and of every YAML file below each folder, each with its file.
pub fn documents(paths: &[PathBuf], problems: &mut Problems) -> Result<Vec<(Place, Node)>> {
    let mut documents = Vec::new();
    visit(paths, Secrets::Required, problems, |reader, it| {
        documents.push((reader.file.clone(), it.clone()))
    })?;
    Ok(documents)
}

/// Calls `read` with each document. Returns whether any file was empty.
fn visit(
    paths: &[PathBuf],
    secrets: Secrets,
    problems: &mut Problems,
    mut read: impl FnMut(&mut Reader<'_>, &Node),
) -> Result<bool> {
    let (mut seen, mut has_empty_file) = (HashSet::new(), false);
    for path in paths {
        for path in discover(path)? {
            let context = || format!("cannot read {}", path.display());
            // A pipe has no canonical path.
            if !seen.insert(fs::canonicalize(&path).unwrap_or_else(|_| path.clone())) {
                continue;
            }
            let text = read_text(&path).with_context(context)?;
            let file = Place { file: path.display().to_string().into(), line: 0 };
            if text.trim().is_empty() {
                problems.warning(&file, "this file is empty", "Fill it, or delete it.");
                has_empty_file = true;
            }
            let folder = path.parent().unwrap_or(Path::new(""));
            let mut reader = Reader { file, folder, secrets, problems };
            match yaml::parse(&text) {
                Ok(documents) => {
                    for document in &documents {
                        read(&mut reader, document);
                    }
                }
                Err(malformed) => reader.error(malformed.line, malformed.text, malformed.fix),
            }
        }
    }
    Ok(has_empty_file)
}

/// Adds the objects in an Ansible task's arguments. `settings` reads the remaining arguments.
pub fn load_arguments<T>(
    arguments: &serde_json::Value,
    desired: &mut Desired,
    problems: &mut Problems,
    settings: impl FnOnce(&mut Fields<'_, '_>) -> T,
) -> Option<T> {
    let file = Place { file: "the task's arguments".into(), line: 0 };
    let mut reader = Reader { file, folder: Path::new(""), secrets: Secrets::Required, problems };
    reader.object(&Node::from_json(arguments), "palisade", |fields| {
        for key in SECTIONS {
            if let Some(node) = fields.get(key) {
                read_section(fields.reader, key, node, desired);
            }
        }
        settings(fields)
    })
}

/// What the files call a field of one of the provider's models.
pub fn field_name(name: &str) -> &str {
    match name {
        "datacenters" => "valid_datacenters",
        "namespace_rule" => "namespace_rules",
        same => same,
    }
}

fn discover(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_visible)
    {
        let entry = entry?;
        if entry.file_type().is_file() && is_yaml(entry.path()) {
            files.push(entry.into_path());
        }
    }
    ensure!(!files.is_empty(), "{} holds no .yaml or .yml file", path.display());
    Ok(files)
}

pub fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
}

fn read_document(reader: &mut Reader<'_>, document: &Node, desired: &mut Desired) {
    let known = format!("Put objects under {}.", SECTIONS.join(", "));
    let entries = match &document.content {
        yaml::Content::Null => return,
        yaml::Content::Map(entries) => entries,
        yaml::Content::Unusable(cause) => {
            let malformed = cause.at(document.line);
            return reader.error(malformed.line, malformed.text, malformed.fix);
        }
        _ => return reader.error(document.line, "this document is not a map", known),
    };
    // A file with the legacy list also has other Ansible variables, so unknown keys are fine there.
    let holds_variables = entries.iter().any(|entry| &*entry.key == "consul_acl");
    for entry in entries.iter().filter(|entry| !entry.key.starts_with("x-")) {
        if SECTIONS.contains(&&*entry.key) {
            read_section(reader, &entry.key, &entry.value, desired);
        } else if !holds_variables
            || closest(&entry.key, SECTIONS).is_some_and(|near| near != "consul_acl")
        {
            let fix = suggest(
                &entry.key,
                SECTIONS,
                &format!("{known} Keys that start with `x-` can hold anchors."),
            );
            reader.error(
                entry.line,
                format!("{} is not a top-level key", mention(&entry.key)),
                fix,
            );
        }
    }
}

fn read_section(reader: &mut Reader<'_>, key: &str, node: &Node, desired: &mut Desired) {
    if key == "prune_scope" {
        return desired.prune_scope.0.extend(reader.object(node, key, prune_scope::limit));
    }
    for item in node.items() {
        match key {
            "policies" => desired.policies.extend(reader.object(item, key, objects::policy)),
            "roles" => desired.roles.extend(reader.object(item, key, objects::role)),
            "tokens" => desired.tokens.extend(reader.object(item, key, objects::token)),
            "auth_methods" => desired.auth_methods.extend(reader.object(item, key, auth::method)),
            "binding_rules" => {
                desired.binding_rules.extend(reader.object(item, key, auth::binding_rule))
            }
            "datacenters" => read_datacenters(reader, item, desired),
            _ => drop(reader.object(item, key, |fields| legacy::item(fields, desired))),
        }
    }
}

fn read_datacenters(reader: &mut Reader<'_>, node: &Node, desired: &mut Desired) {
    for entry in reader.entries(node, "datacenters").unwrap_or_default() {
        let Some(address) = reader.text(&entry.value, &entry.key) else { continue };
        if desired
            .datacenters
            .insert(entry.key.to_string(), address.clone())
            .is_some_and(|other| other != address)
        {
            reader.error(
                entry.line,
                format!("datacenter `{}` already has another address", entry.key),
                "Keep one.",
            );
        }
    }
}
