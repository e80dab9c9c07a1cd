//! Finds the programs that tests run, and installs those that are missing.

mod python;
mod release;

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

pub use python::python_environment;
pub use release::platform;

use crate::files::profile_dir;

/// The version of hashicorp/consul that Palisade stands in for.
pub const UPSTREAM_VERSION: &str = "2.23.0";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Terraform,
    Tofu,
    Consul,
    /// The hashicorp/consul provider.
    Upstream,
}

impl Tool {
    pub const ALL: [Self; 4] = [Self::Terraform, Self::Tofu, Self::Consul, Self::Upstream];

    /// The environment variable that names this program.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Terraform => "PALISADE_TEST_TERRAFORM",
            Self::Tofu => "PALISADE_TEST_TOFU",
            Self::Consul => "PALISADE_TEST_CONSUL",
            Self::Upstream => "PALISADE_TEST_UPSTREAM",
        }
    }

    /// The program named by [`Tool::variable`], else the one on `PATH` if it is new enough, else a
    /// pinned one under `target/tools`: from conda-forge if there is a micromamba, else from its
    /// makers.
    pub fn locate(self) -> Result<PathBuf> {
        if let Some(named) = env::var_os(self.variable()).filter(|value| !value.is_empty()) {
            let path = Path::new(&named);
            let found = if path.is_file() { Some(path.into()) } else { on_path(path) };
            let found = found.with_context(|| {
                format!("{} names {}, which does not exist", self.variable(), path.display())
            })?;
            return Ok(std::path::absolute(found)?);
        }
        let usable = on_path(self.program()).filter(|found| self.is_new_enough(found));
        usable.map_or_else(|| self.install(), Ok).with_context(|| {
            format!("cannot install {}; set {} to a copy of it", self.program(), self.variable())
        })
    }

    /// [`Tool::locate`] for tests, which fail without their program.
    #[track_caller]
    pub fn path(self) -> PathBuf {
        static PATHS: [OnceLock<PathBuf>; 4] = [const { OnceLock::new() }; 4];
        let locate = || self.locate().unwrap_or_else(|error| panic!("{error:#}"));
        PATHS[self as usize].get_or_init(locate).clone()
    }

    fn is_new_enough(self, program: &Path) -> bool {
        let oldest = match self {
            Self::Terraform => (1, 14), // `terraform query`
            Self::Tofu => (1, 11),      // ephemeral resources
            Self::Consul => (1, 7),
            Self::Upstream => return true,
        };
        version(program).is_some_and(|version| version >= oldest)
    }

    fn program(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::Tofu => "tofu",
            Self::Consul => "consul",
            Self::Upstream => "terraform-provider-consul_v2.23.0",
        }
    }

    /// The name on conda-forge, and the pinned version.
    fn package(self) -> (&'static str, &'static str) {
        match self {
            Self::Terraform => ("terraform", "1.15.5"),
            Self::Tofu => ("opentofu", "1.11.5"),
            Self::Consul => ("consul", "1.7.3"),
            Self::Upstream => ("terraform-provider-consul", UPSTREAM_VERSION),
        }
    }

    fn install(self) -> Result<PathBuf> {
        let (package, version) = self.package();
        let dir =
            install_once(&format!("{package}-{version}"), |dir| match on_path("micromamba") {
                Some(micromamba) => from_conda_forge(&micromamba, package, version, dir),
                None => release::Release::of(self).unpack_into(dir),
            })?;
        find_program(&dir, self.program())
            .with_context(|| format!("{} holds no {}", dir.display(), self.program()))
    }
}

/// Terragrunt: `PALISADE_TEST_TERRAGRUNT`, else the one on `PATH`, else one from conda-forge.
pub fn terragrunt() -> Result<PathBuf> {
    optional_program("terragrunt", "PALISADE_TEST_TERRAGRUNT", "1.0.6")
}

/// Prometheus: `PALISADE_TEST_PROMETHEUS`, else the one on `PATH`, else one from conda-forge.
pub fn prometheus() -> Result<PathBuf> {
    optional_program("prometheus", "PALISADE_TEST_PROMETHEUS", "2.34.0")
}

fn optional_program(name: &str, variable: &str, version: &str) -> Result<PathBuf> {
    if let Some(found) = env::var_os(variable).map(PathBuf::from).or_else(|| on_path(name)) {
        return Ok(found);
    }
    let micromamba =
        on_path("micromamba").with_context(|| format!("there is no {name}, and no micromamba"))?;
    let fill = |dir: &Path| from_conda_forge(&micromamba, name, version, dir);
    find_program(&install_once(&format!("{name}-{version}"), fill)?, name)
        .context("the package holds no program")
}

fn from_conda_forge(micromamba: &Path, package: &str, version: &str, dir: &Path) -> Result<()> {
    run(Command::new(micromamba)
        .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
        .arg(dir)
        .arg(format!("{package}={version}")))
}

/// The `palisade` binary: `PALISADE_TEST_BINARY`, else the one built beside the running program.
#[track_caller]
pub fn palisade() -> PathBuf {
    let built = || profile_dir().join(format!("palisade{EXE_SUFFIX}"));
    let path = env::var_os("PALISADE_TEST_BINARY").map_or_else(built, PathBuf::from);
    assert!(path.is_file(), "{} is missing; run `cargo build`", path.display());
    path
}

/// The major and minor version that `program version` prints.
pub(crate) fn version(program: &Path) -> Option<(u32, u32)> {
    let mut command = Command::new(program);
    let output = command.arg("version").env("CHECKPOINT_DISABLE", "1").output().ok()?;
    parse_version(&String::from_utf8_lossy(&output.stdout))
}

fn parse_version(printed: &str) -> Option<(u32, u32)> {
    let mut numbers = printed.split_once(" v")?.1.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

/// Fills `target/tools/<name>` unless that was done before, by this process or another.
fn install_once(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let tools = profile_dir().with_file_name("tools");
    fs::create_dir_all(&tools)?;
    let lock = fs::File::create(tools.join(format!("{name}.lock")))?;
    lock.lock()?;
    let dir = tools.join(name);
    let complete = dir.join(".complete");
    if !complete.exists() {
        eprintln!("Installing {name} into {}", dir.display());
        if dir.exists() {
            fs::remove_dir_all(&dir)?;
        }
        fill(&dir)?;
        fs::write(complete, "")?;
    }
    Ok(dir)
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

fn on_path(program: impl AsRef<Path>) -> Option<PathBuf> {
    let name = format!("{}{EXE_SUFFIX}", program.as_ref().display());
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(&name)).find(|path| path.is_file())
}

/// Packages differ in where they put the program, and providers may end in `_x5`.
fn find_program(dir: &Path, program: &str) -> Option<PathBuf> {
    let names = [format!("{program}{EXE_SUFFIX}"), format!("{program}_x5{EXE_SUFFIX}")];
    fs::read_dir(dir).ok()?.flatten().find_map(|entry| match entry.path() {
        path if path.is_dir() => find_program(&path, program),
        path => names.iter().any(|name| path.ends_with(name)).then_some(path),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_programs_version_is_read() {
        assert_eq!(parse_version("Terraform v1.11.4\non linux_amd64\n"), Some((1, 11)));
        assert_eq!(parse_version("OpenTofu v1.9.0-beta1\n"), Some((1, 9)));
        assert_eq!(parse_version("Consul v1.10.9\nProtocol 2 spoken"), Some((1, 10)));
        assert_eq!(parse_version("command not found"), None);
    }
}
