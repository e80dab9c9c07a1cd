//! The providers in this binary, and the names that it serves them under.

use std::path::PathBuf;

use palisade_plugin::Definition;

type Define = fn() -> Definition;

pub const PROVIDERS: &[(&str, Define)] = &[
    ("consul", Definition::of::<palisade_consul::ConsulProvider>),
    ("hcp", Definition::of::<palisade_hcp::HcpProvider>),
    ("illumio-core", Definition::of::<palisade_illumio::Illumio>),
];

/// Goes by `argv[0]`, since the executable's own path would see through a symlink.
pub fn started_as() -> Option<Definition> {
    let program = PathBuf::from(std::env::args_os().next()?);
    let name = program.file_name()?.to_str()?.strip_prefix("terraform-provider-")?;
    PROVIDERS.iter().find(|(provider, _)| name.starts_with(provider)).map(|(_, define)| define())
}

#[cfg(test)]
mod tests {
    use super::*;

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
