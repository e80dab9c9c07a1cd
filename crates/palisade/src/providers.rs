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
