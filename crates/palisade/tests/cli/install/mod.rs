//! `install`, `uninstall`, `status` and `mirror`, through real Terraform and OpenTofu.

mod local;
mod mirror;
mod portable;
mod recovery;
mod trees;

use std::collections::BTreeMap;
use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use palisade_testkit::tools;
use palisade_testkit::{Cli, Project, Run};
use serde_json::Value;

const LOCK: &str = ".terraform.lock.hcl";
const CACHE: &str = "TF_PLUGIN_CACHE_DIR";

/// `init` only copies a provider, so a few bytes stand for upstream's program.
const UPSTREAM: &str = "upstream";

#[derive(Debug, PartialEq)]
enum Program {
    Palisade,
    Upstream,
}

/// A user's machine. A mirror in its home folder stands for the registry, and its own folder holds
/// the projects.
struct Machine {
    shell: Project,
    cli: Cli,
}

impl Machine {
    fn new(cli: Cli) -> Self {
        let machine = Self { shell: Project::bare().cli(cli), cli };
        machine.configure("");
        let mirror = if cfg!(windows) { "terraform.d/plugins" } else { ".terraform.d/plugins" };
        for version in ["2.20.0", "2.23.0", "2.23.1", "2.24.0"] {
            machine.offer_upstream(&machine.shell.home().join(mirror), version);
        }
        machine
    }

    fn with_cache(mut self) -> Self {
        let cache = self.shell.home().join("cache");
        fs::create_dir(&cache).unwrap();
        self.shell.set_env(CACHE, cache.to_str().unwrap());
        self
    }

    /// With no services, a registry is never asked.
    fn configure(&self, settings: &str) {
        let closed = Cli::BOTH.map(|cli| format!("host \"{}\" {{ services = {{}} }}\n", host(cli)));
        fs::write(self.shell.home().join("cli.tfrc"), closed.concat() + settings).unwrap();
    }

    fn offer_upstream(&self, mirror: &Path, version: &str) {
        let folder = mirror.join(self.address());
        fs::create_dir_all(&folder).unwrap();
        let name = format!("terraform-provider-consul_{version}_{}.zip", tools::platform());
        let mut archive = zip::ZipWriter::new(fs::File::create(folder.join(name)).unwrap());
        let executable = zip::write::SimpleFileOptions::default().unix_permissions(0o755);
        let program = format!("terraform-provider-consul_v{version}{EXE_SUFFIX}");
        archive.start_file(program, executable).unwrap();
        archive.write_all(UPSTREAM.as_bytes()).unwrap();
        archive.finish().unwrap();
    }

    fn address(&self) -> String {
        format!("{}/hashicorp/consul", host(self.cli))
    }

    fn path(&self, path: &str) -> PathBuf {
        self.shell.dir().join(path)
    }

    fn add_project(&self, name: &str, constraint: &str) {
        self.shell.write(&format!("{name}/main.tf"), &requiring(constraint));
    }

    /// Runs the CLI inside a project.
    fn run(&self, name: &str, arguments: &[&str]) -> Run {
        self.shell.command(arguments).current_dir(self.path(name)).output().unwrap().into()
    }

    #[track_caller]
    fn palisade(&self, arguments: &[&str]) -> Run {
        self.shell.palisade(arguments).expect_success()
    }

    #[track_caller]
    fn init(&self, name: &str, flags: &[&str]) -> Program {
        self.run(name, &[&["init"], flags].concat()).expect_success();
        self.installed(name)
    }

    /// What Terraform would run: the one program in `.terraform` of the locked version.
    #[track_caller]
    fn installed(&self, name: &str) -> Program {
        let lock = self.shell.read(&format!("{name}/{LOCK}"));
        let entry = lock.split_once(&self.address()).unwrap().1;
        let version = entry.split('"').nth(2).unwrap();
        let provider = self.path(name).join(".terraform/providers").join(self.address());
        let files = fs::read_dir(provider.join(version).join(tools::platform())).unwrap();
        let sizes: Vec<_> = files.map(|it| it.unwrap().path().metadata().unwrap().len()).collect();
        if sizes == [UPSTREAM.len() as u64] {
            return Program::Upstream;
        }
        assert_eq!(sizes, [tools::palisade().metadata().unwrap().len()]);
        Program::Palisade
    }

    /// The exit code of `status`, and what it says of the project's first provider.
    fn status(&self, name: &str) -> (i32, Value) {
        let run = self.shell.palisade(&["status", "--json", name]);
        let mut report: Value = run.stdout.parse().unwrap_or_else(|_| panic!("{run}"));
        (run.code.unwrap(), report["projects"][0]["providers"][0].take())
    }

    /// Every file and folder under `name` but for `.terraform`, with the text of the small files.
    fn tree(&self, name: &str) -> BTreeMap<PathBuf, String> {
        let mut paths = everything_under(&self.path(name));
        paths.retain(|path| !path.iter().any(|part| part == ".terraform"));
        paths
            .into_iter()
            .map(|it| (it.clone(), fs::read_to_string(it).unwrap_or_default()))
            .collect()
    }
}

fn everything_under(dir: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.is_symlink() {
            found.extend(everything_under(&path));
        }
        found.push(path);
    }
    found
}

fn requiring(version: &str) -> String {
    format!(
        "terraform {{\n  required_providers {{\n    \
         consul = {{ source = \"hashicorp/consul\", version = \"{version}\" }}\n  }}\n}}\n"
    )
}

fn host(cli: Cli) -> &'static str {
    match cli {
        Cli::Terraform => "registry.terraform.io",
        Cli::Tofu => "registry.opentofu.org",
    }
}
