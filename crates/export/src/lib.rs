//! A live estate as HCL with import blocks, written from the providers' own field tables.

pub mod consul;
mod grants;
mod hcl;
pub mod illumio;
mod keys;
mod names;
mod resource;
mod screen;

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use palisade_model::{Schema, closest};
use palisade_output::plain_line;
use palisade_plugin::{Definition, Listed, ResourceType};

pub use grants::GrantFiles;
use names::Names;
use screen::{is_respelt, screen};

/// Which objects to export. An empty list means all.
#[derive(Default)]
pub struct Filter {
    pub types: Vec<String>,
    /// An object is exported if its name contains one of these, in any case.
    pub names: Vec<String>,
}

/// What was read, before it is written.
pub struct Estate {
    /// The provider's local name and its source address.
    provider: (&'static str, &'static str),
    groups: Vec<Group>,
    /// Types that could not be read, or not in full, each with the cause.
    pub unread: Vec<(&'static str, String)>,
    /// What was left out on purpose.
    pub notes: Vec<String>,
}

/// The objects of one type.
struct Group {
    type_name: &'static str,
    schema: &'static Schema,
    /// The file's name, without `.tf`.
    area: &'static str,
    objects: Vec<Screened>,
}

/// An object whose secrets and observed values have been removed.
struct Screened {
    listed: Listed,
    /// The top-level fields that held a secret.
    with_secret: BTreeSet<&'static str>,
}

impl Filter {
    /// The types that are asked for by name, or else those that are `usual`.
    fn choose<'a>(
        &self,
        provider: &'a Definition,
        usual: impl Fn(&str) -> bool,
    ) -> Result<Vec<&'a ResourceType>> {
        let listable = || {
            provider
                .types
                .resources
                .values()
                .filter(|it| it.list.is_some() && !it.import_id_forms.is_empty())
        };
        if let Some(unknown) = self.types.iter().find(|name| listable().all(|it| it.name != *name))
        {
            let names: Vec<_> = listable().map(|it| it.name).collect();
            match closest(unknown, names.iter().copied()) {
                Some(guess) => {
                    bail!("{unknown:?} is no type that can be exported; the nearest is {guess}")
                }
                None => bail!(
                    "{unknown:?} is no type that can be exported; these are: {}",
                    names.join(", ")
                ),
            }
        }
        let is_chosen = |name: &str| {
            if self.types.is_empty() { usual(name) } else { self.types.iter().any(|it| it == name) }
        };
        Ok(listable().filter(|it| is_chosen(it.name)).collect())
    }

    fn admits(&self, object: &Listed) -> bool {
        let name = object.display_name.to_lowercase();
        self.names.is_empty() || self.names.iter().any(|part| name.contains(&part.to_lowercase()))
    }
}

impl Estate {
    fn new(provider: (&'static str, &'static str)) -> Self {
        Self { provider, groups: Vec::new(), unread: Vec::new(), notes: Vec::new() }
    }

    fn add(
        &mut self,
        kind: &ResourceType,
        area: &'static str,
        found: Result<Vec<Listed>>,
        filter: &Filter,
    ) {
        let objects = match found {
            Ok(objects) => objects,
            Err(error) => return self.unread.push((kind.name, format!("{error:#}"))),
        };
        let (schema, mut screened) = ((kind.schema)(), Vec::new());
        for mut listed in objects.into_iter().filter(|object| filter.admits(object)) {
            let name = format!("{} {:?}", kind.name, listed.display_name);
            match screen(schema, &mut listed.object) {
                Err(reason) => self.leave_out(&name, &reason),
                Ok(_) if is_respelt(&listed.import_id) => {
                    self.leave_out(&name, "Terraform would respell an accent in its name");
                }
                Ok(with_secret) => {
                    for field in &with_secret {
                        self.leave_out(
                            &format!("what may be secret in `{field}` of {name}"),
                            "it stays on the server",
                        );
                    }
                    screened.push(Screened { listed, with_secret });
                }
            }
        }
        // Keep all objects of a type in one group, so that each gets a different label.
        if let Some(earlier) = self.groups.iter().position(|it| it.type_name == kind.name) {
            screened.extend(self.groups.remove(earlier).objects);
        }
        screened
            .sort_by_cached_key(|it| (it.listed.display_name.clone(), it.listed.import_id.clone()));
        self.groups.push(Group { type_name: kind.name, schema, area, objects: screened });
    }

    fn leave_out(&mut self, what: &str, reason: &str) {
        self.notes.push(plain_line(&format!("Left out {what}: {reason}.")));
    }

    /// If nothing at all was found and some type could not be read, that type and the cause.
    pub fn failure(&self) -> Option<&(&'static str, String)> {
        let was_listed = |name: &str| self.groups.iter().any(|group| group.type_name == name);
        if !self.counts().is_empty() {
            return None;
        }
        self.unread.iter().find(|(name, _)| !was_listed(name))
    }

    /// How many objects of each type there are, where there are any.
    pub fn counts(&self) -> BTreeMap<&'static str, usize> {
        let filled = self.groups.iter().filter(|group| !group.objects.is_empty());
        filled.map(|group| (group.type_name, group.objects.len())).collect()
    }

    /// The text of each file, by its name.
    pub fn files(&self) -> BTreeMap<String, String> {
        let (local_name, source) = self.provider;
        let requirement = format!(
            "terraform {{\n  required_providers {{\n    {local_name} = {{\n      source = \"{source}\"\n    }}\n  }}\n}}\n"
        );
        let mut files = BTreeMap::from([("providers.tf".to_owned(), requirement)]);
        let mut append = |area: &str, block: String| {
            let file = files.entry(format!("{area}.tf")).or_default();
            file.push_str(if file.is_empty() { "" } else { "\n" });
            file.push_str(&block);
        };
        let names = Names::new(&self.groups);
        for (group, labels) in self.groups.iter().zip(&names.labels) {
            for (object, label) in group.objects.iter().zip(labels) {
                append(group.area, resource::block(group, label, object, &names));
                let id = hcl::quoted(&object.listed.import_id);
                append(
                    "imports",
                    format!("import {{\n  to = {}.{label}\n  id = {id}\n}}\n", group.type_name),
                );
            }
        }
        files
    }
}

fn list(kind: &ResourceType, client: &(dyn Any + Send + Sync)) -> Result<Vec<Listed>> {
    kind.list.map_or(Ok(Vec::new()), |list| list(client))
}
