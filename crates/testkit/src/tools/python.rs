use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::{install_once, on_path, run};

/// A cached Python environment with one pinned package from PyPI, such as `("illumio", "1.1.3")`.
///
/// Returns the folder that holds its `python` and the package's commands.
pub fn python_environment(package: &str, version: &str) -> Result<PathBuf> {
    let programs = if cfg!(windows) { "Scripts" } else { "bin" };
    let dir = install_once(&format!("python-{package}-{version}"), |dir| {
        let python = on_path("python3").or_else(|| on_path("python"));
        let python = python.with_context(|| format!("{package} needs Python 3 on PATH"))?;
        run(Command::new(python).args(["-m", "venv"]).arg(dir))?;
        run(Command::new(dir.join(programs).join("python"))
            .args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"])
            .arg(format!("{package}=={version}")))
    })?;
    Ok(dir.join(programs))
}
