//! Drives real Terraform or OpenTofu in a temporary project.

mod run;
mod state;

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

#[cfg(unix)]
pub use run::ProcessGroup;
pub use run::{Action, Run, Running};

use crate::tools::{self, Tool};

/// A developer's own settings must not reach a test.
const FOREIGN_VARIABLES: [&str; 7] =
    ["TF_", "TOFU_", "CONSUL_", "ILLUMIO_", "HCP_", "AWS_", "XDG_"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cli {
    Terraform,
    Tofu,
}

impl Cli {
    pub const BOTH: [Self; 2] = [Self::Terraform, Self::Tofu];
}

/// A provider's address in a registry.
#[derive(Clone, Copy, Debug)]
pub struct Provider {
    pub namespace: &'static str,
    pub name: &'static str,
}

impl Provider {
    pub const CONSUL: Self = Self { namespace: "hashicorp", name: "consul" };
    pub const ILLUMIO: Self = Self { namespace: "illumio", name: "illumio-core" };
    pub const HCP: Self = Self { namespace: "hashicorp", name: "hcp" };

    fn source(self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }
}

/// A Terraform project in a temporary folder, with a home folder of its own.
pub struct Project {
    dir: TempDir,
    home: TempDir,
    cli: Cli,
    providers: Vec<Provider>,
    variables: BTreeMap<String, Option<String>>,
}

impl Project {
    /// A project in which Palisade is `provider`, through a development override: no `init`.
    pub fn new(provider: Provider) -> Self {
        Self::bare().with_provider(provider)
    }

    /// An empty project, in which providers are installed as they are for a user.
    pub fn bare() -> Self {
        let project = Self {
            dir: tempfile::tempdir().unwrap(),
            home: tempfile::tempdir().unwrap(),
            cli: Cli::Terraform,
            providers: Vec::new(),
            variables: BTreeMap::new(),
        };
        fs::write(project.home().join("cli.tfrc"), "").unwrap();
        project
    }

    /// Makes Palisade one more provider of the project.
    pub fn with_provider(self, provider: Provider) -> Self {
        self.with_binary(provider, &tools::palisade())
    }

    /// Makes any binary one more provider of the project.
    pub fn with_binary(mut self, provider: Provider, binary: &Path) -> Self {
        self.providers.push(provider);
        self.use_binary(provider, binary);
        let (mut overrides, mut required) = (String::new(), String::new());
        for provider in &self.providers {
            let (name, source) = (provider.name, provider.source());
            overrides += &format!("    \"{source}\" = {}\n", json!(self.home().join(name)));
            // Terraform assumes `hashicorp`, which leaves tests free to state their own versions.
            if provider.namespace != "hashicorp" {
                required += &format!("    {name} = {{ source = \"{source}\" }}\n");
            }
        }
        let settings =
            format!("provider_installation {{\n  dev_overrides {{\n{overrides}  }}\n}}\n");
        fs::write(self.home().join("cli.tfrc"), settings).unwrap();
        if !required.is_empty() {
            let block = format!("terraform {{\n  required_providers {{\n{required}  }}\n}}\n");
            self.write("required_providers.tf", &block);
        }
        self
    }

    pub fn cli(self, cli: Cli) -> Self {
        Self { cli, ..self }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.set_env(name, value);
        self
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.variables.insert(name.into(), Some(value.into()));
    }

    pub fn without_env(mut self, name: &str) -> Self {
        self.variables.insert(name.into(), None);
        self
    }

    /// From now on, the Consul provider is the real hashicorp/consul.
    pub fn use_upstream(&self) -> &Self {
        self.use_binary(Provider::CONSUL, &Tool::Upstream.path())
    }

    /// Undoes [`Project::use_upstream`].
    pub fn use_palisade(&self) -> &Self {
        self.use_binary(Provider::CONSUL, &tools::palisade())
    }

    /// From now on, `binary` serves `provider`.
    pub fn use_binary(&self, provider: Provider, binary: &Path) -> &Self {
        let dir = self.home().join(provider.name);
        let link = dir.join(format!("terraform-provider-{}{EXE_SUFFIX}", provider.name));
        fs::create_dir_all(dir).unwrap();
        let _ = fs::remove_file(&link);
        #[cfg(unix)]
        std::os::unix::fs::symlink(binary, link).unwrap();
        #[cfg(not(unix))]
        fs::copy(binary, link).unwrap();
        self
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Replaces `main.tf`.
    pub fn config(&self, hcl: &str) -> &Self {
        self.write("main.tf", hcl)
    }

    pub fn write(&self, file: &str, text: &str) -> &Self {
        let path = self.dir().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.dir().join(file)).unwrap()
    }

    /// The result holds the plan that was applied.
    #[track_caller]
    pub fn apply(&self) -> Run {
        self.run(&["apply", "-auto-approve"]).expect_success()
    }

    #[track_caller]
    pub fn apply_fails(&self) -> Run {
        self.run(&["apply", "-auto-approve"]).expect_failure()
    }

    #[track_caller]
    pub fn plan(&self) -> Run {
        self.run(&["plan"]).expect_success()
    }

    #[track_caller]
    pub fn plan_fails(&self) -> Run {
        self.run(&["plan"]).expect_failure()
    }

    /// Asserts that a plan changes no resource and no output.
    #[track_caller]
    pub fn assert_no_changes(&self) -> Run {
        let plan = self.run(&["plan", "-detailed-exitcode"]);
        assert!(plan.succeeded(), "the plan is not empty:\n{plan}");
        plan
    }

    #[track_caller]
    pub fn import(&self, address: &str, id: &str) -> Run {
        self.run(&["import", address, id]).expect_success()
    }

    #[track_caller]
    pub fn destroy(&self) -> Run {
        self.run(&["destroy", "-auto-approve"]).expect_success()
    }

    /// The first provider's part of `providers schema -json`.
    #[track_caller]
    pub fn schema(&self) -> Value {
        let name = self.providers.first().expect("the project has a provider").name;
        self.config(&format!("provider \"{name}\" {{}}\n"));
        let run = self.run(&["providers", "schema", "-json"]).expect_success();
        crate::schema::only_provider(&serde_json::from_str(&run.stdout).unwrap()).clone()
    }

    /// Runs any command to its end, whatever its exit code.
    pub fn run(&self, arguments: &[&str]) -> Run {
        self.command(arguments).output().expect("the CLI can be run").into()
    }

    /// Starts any command, in a process group of its own.
    pub fn spawn(&self, arguments: &[&str]) -> Running {
        let output = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let [stdout, stderr] = output.each_ref().map(|file| file.reopen().unwrap());
        let mut command = self.command(arguments);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.stdout(stdout).stderr(stderr).spawn().expect("the CLI can be run");
        Running { child, output }
    }

    /// Runs the `palisade` command in the project's folder and environment.
    pub fn palisade(&self, arguments: &[&str]) -> Run {
        self.program(&tools::palisade()).args(arguments).output().expect("palisade runs").into()
    }

    /// Any program, set to run in the project's folder and environment.
    pub fn program(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if FOREIGN_VARIABLES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
            .current_dir(self.dir())
            .stdin(Stdio::null())
            .envs(["HOME", "APPDATA", "USERPROFILE"].map(|name| (name, self.home())))
            .env("TF_CLI_CONFIG_FILE", self.home().join("cli.tfrc"))
            .envs([("CHECKPOINT_DISABLE", "1"), ("TF_IN_AUTOMATION", "1"), ("TF_INPUT", "0")])
            // Terraform spends much of a short run collecting garbage.
            .env("GOGC", "400");
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// The CLI with these arguments, not yet started.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let tool = match self.cli {
            Cli::Terraform => Tool::Terraform,
            Cli::Tofu => Tool::Tofu,
        };
        let mut command = self.program(&tool.path());
        command.args(arguments).env("TF_CLI_ARGS", "-no-color");
        command
    }
}
