//! `palisade_override.tf`, which keeps `init` from choosing any other release of upstream.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::module::{Module, Required};
use super::{Provider, files, hcl};

pub const NAME: &str = "palisade_override.tf";
const HEADER: &str = "# Written by `palisade install`. `palisade uninstall` removes it.";

pub struct PinFile {
    path: PathBuf,
    /// By each provider's name in the root module.
    pins: BTreeMap<String, Required>,
}

impl PinFile {
    /// A missing file pins nothing.
    pub fn read(project: &Path) -> Result<Self> {
        let path = project.join(NAME);
        let text = hcl::read(&path)?;
        ensure!(
            text.is_empty() || text.starts_with(HEADER),
            "{} is not Palisade's; give it another name",
            path.display()
        );
        let mut module = Module::default();
        module.read_hcl(&hcl::parse(&path, &text)?);
        Ok(Self { path, pins: module.required })
    }

    pub fn constraint_on(&self, provider: Provider) -> Option<&str> {
        let pin = self.pins.values().find(|pin| provider.is_named_by(&pin.source));
        pin.map(|pin| pin.constraint.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.pins.is_empty()
    }

    /// Puts `pins` in place of those on this provider.
    pub fn replace(mut self, provider: Provider, pins: BTreeMap<String, Required>) -> Result<()> {
        self.pins.retain(|_, pin| !provider.is_named_by(&pin.source));
        self.pins.extend(pins);
        if self.pins.is_empty() {
            return files::remove(&self.path);
        }
        let mut text = format!("{HEADER}\nterraform {{\n  required_providers {{\n");
        for (name, Required { source, constraint }) in &self.pins {
            text += &format!(
                "    {name} = {{\n      source  = \"{source}\"\n      version = \"{constraint}\"\n    }}\n"
            );
        }
        files::write(&self.path, text + "  }\n}\n")
    }
}
