//! The providers in this binary, and the names that it serves them under.

use std::path::PathBuf;

use palisade_plugin::Definition;

type Define = fn() -> Definition;

pub const PROVIDERS: &[(&str, Define)] = &[
    ("consul", Definition::of::<palisade_consul::ConsulProvider>),
    ("hcp", Definition::of::<palisade_hcp::HcpProvider>),
    ("illumio-core", Definition::of::<palisade_illumio::Illumio>),
];

/// The provider that the program was started as. It goes by `argv[0]`, since the executable's own
/// path would resolve a symlink.
pub fn started_as() -> Option<Definition> {
    let program = PathBuf::from(std::env::args_os().next()?);
    let name = program.file_name()?.to_str()?.strip_prefix("terraform-provider-")?;
    PROVIDERS.iter().find(|(provider, _)| name.starts_with(provider)).map(|(_, define)| define())
}

#[cfg(test)]
mod tests {
    use palisade_model::Schema;
    use palisade_plugin::Types;

    use super::*;

    #[test]
    fn every_name_in_a_table_is_a_field() {
        let mut typos = Vec::new();
        for (provider, define) in PROVIDERS {
            let Definition { schema, types, .. } = define();
            find_typos(provider, schema(), &types, &mut typos);
            for (name, resource) in &types.resources {
                find_typos(name, (resource.schema)(), &types, &mut typos);
            }
            for (name, source) in &types.data_sources {
                find_typos(&format!("data.{name}"), &source.schema, &types, &mut typos);
            }
            for (name, ephemeral) in &types.ephemerals {
                find_typos(&format!("ephemeral.{name}"), &ephemeral.schema, &types, &mut typos);
            }
        }
        assert!(typos.is_empty(), "these name no field: {typos:#?}");
    }

    fn find_typos(path: &str, table: &Schema, types: &Types, typos: &mut Vec<String>) {
        // Illumio's lookups try these on every table, whether or not it has them.
        let is_optional = |name: &str| {
            path.starts_with("data.illumio") && ["href", "id", "revision"].contains(&name)
        };
        for name in table.unmatched.iter().filter(|name| !is_optional(name)) {
            typos.push(format!("{path}: {name}"));
        }
        for field in &table.fields {
            let path = format!("{path}.{}", field.name);
            for rival in field.conflicts {
                if !field.is_output() && table.field(rival).is_none() {
                    typos.push(format!("{path} conflicts with {rival}"));
                }
            }
            if let Some(target) = field.refers_to
                && !is_attribute(target, types)
            {
                typos.push(format!("{path} refers to {target}"));
            }
            if let Some(block) = field.ty.object() {
                find_typos(&path, block, types, typos);
            }
        }
    }

    fn is_attribute(target: &str, types: &Types) -> bool {
        let Some((type_name, field)) = target.split_once('.') else { return false };
        types.resources.get(type_name).is_some_and(|it| (it.schema)().field(field).is_some())
    }

    #[test]
    fn every_argument_declares_its_bearing_on_access() {
        let mut undeclared = Vec::new();
        for (_, define) in PROVIDERS {
            for (name, resource) in define().types.resources {
                let paths = (resource.schema)().undeclared();
                undeclared.extend(paths.iter().map(|path| format!("{name}.{path}")));
            }
        }
        assert!(undeclared.is_empty(), "name these in their model's #[access]: {undeclared:#?}");
    }
}
