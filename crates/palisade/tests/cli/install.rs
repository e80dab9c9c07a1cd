//! `palisade install` and `uninstall`, in projects that the real upstream provider has set up.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};

use palisade_testkit::tools::{self, Tool};
use palisade_testkit::{Cli, Project};

const LOCK: &str = ".terraform.lock.hcl";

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

fn only_child(dir: &Path) -> PathBuf {
    let children: Vec<_> = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect();
    let [child] = children.try_into().unwrap();
    child
}

/// Puts the upstream provider into a mirror, under any version number.
fn offer_upstream(mirror: &Path, cli: Cli, version: &str) {
    let package =
        mirror.join(host(cli)).join("hashicorp/consul").join(version).join(tools::platform());
    fs::create_dir_all(&package).unwrap();
    let file = package.join(format!("terraform-provider-consul_v{version}{EXE_SUFFIX}"));
    fs::copy(Tool::Upstream.path(), file).unwrap();
}

/// Runs `init`, and asserts which program the project then has, under which version.
#[track_caller]
fn assert_init_gives(project: &Project, cli: Cli, program: &Path, version: &str) {
    project.run(&["init"]).expect_success();
    let provider =
        project.dir().join(".terraform/providers").join(host(cli)).join("hashicorp/consul");
    let installed = only_child(&provider.join(version).join(tools::platform()));
    assert_eq!(installed.metadata().unwrap().len(), program.metadata().unwrap().len());
}

#[test]
fn a_project_locked_to_an_older_upstream_switches_and_switches_back() {
    for cli in Cli::BOTH {
        let project = Project::bare().cli(cli);
        offer_upstream(
            &project.home().join(if cfg!(windows) {
                "terraform.d/plugins"
            } else {
                ".terraform.d/plugins"
            }),
            cli,
            "2.20.0",
        );
        project.config(&requiring("~> 2.18"));
        assert_init_gives(&project, cli, &Tool::Upstream.path(), "2.20.0");
        let upstream_lock = project.read(LOCK);

        for _ in 0..2 {
            project
                .palisade(&["install"])
                .expect_success()
                .assert_says("hashicorp/consul 2.20.0, 2.23.0");
        }
        let pinned = project.read(LOCK);
        assert_init_gives(&project, cli, &tools::palisade(), "2.20.0");
        assert_eq!(project.read(LOCK), pinned, "`init` disagrees with our checksum");

        project.palisade(&["uninstall"]).expect_success();
        assert_eq!(project.read(LOCK), upstream_lock);
        assert!(!project.dir().join("terraform.d").exists());
        assert_init_gives(&project, cli, &Tool::Upstream.path(), "2.20.0");
    }
}

#[test]
fn an_upstream_kept_in_the_project_is_set_aside_and_restored() {
    let (project, cli) = (Project::bare(), Cli::Terraform);
    offer_upstream(&project.dir().join("terraform.d/plugins"), cli, "2.23.0");
    project.config(&requiring("2.23.0"));
    assert_init_gives(&project, cli, &Tool::Upstream.path(), "2.23.0");
    // As Git checks it out on Windows.
    let upstream_lock = project.read(LOCK).replace('\n', "\r\n");
    project.write(LOCK, &upstream_lock);

    project.palisade(&["install"]).expect_success();
    assert_init_gives(&project, cli, &tools::palisade(), "2.23.0");
    project.palisade(&["uninstall"]).expect_success();
    assert_eq!(project.read(LOCK), upstream_lock);
    assert_init_gives(&project, cli, &Tool::Upstream.path(), "2.23.0");
}

#[test]
fn a_pin_in_a_module_is_met_without_a_lock_file() {
    let project = Project::bare();
    project.config("module \"a\" {\n  source = \"./a\"\n}\n");
    project.write("a/main.tf.json", r#"{"module": {"b": [{"source": "../b"}]}}"#);
    project.write(
        "b/versions.tf",
        &format!("\u{feff}{}", requiring("= 2.21.0").replace('\n', "\r\n")),
    );
    project
        .palisade(&["install", "--provider", "consul"])
        .expect_success()
        .assert_never_says("illumio");
    assert_init_gives(&project, Cli::Terraform, &tools::palisade(), "2.21.0");

    project.palisade(&["uninstall"]).expect_success();
    assert!(!project.read(LOCK).contains("consul"));
    project.palisade(&["uninstall"]).expect_success().assert_says("Nothing to uninstall");
}

#[test]
fn a_cli_configuration_that_hides_the_project_gets_advice_that_works() {
    let project = Project::bare();
    let mirror = project.home().join("mirror");
    offer_upstream(&mirror, Cli::Terraform, "2.23.0");
    let configure = |first: &str| {
        let own = format!("filesystem_mirror {{ path = {mirror:?} }}");
        let settings = format!("provider_installation {{\n{first}\n{own}\n}}\n");
        fs::write(project.home().join("cli.tfrc"), settings).unwrap();
    };
    configure("");
    project.config(&requiring("2.23.0")).run(&["init"]).expect_success();

    let advice = "filesystem_mirror { path = \"terraform.d/plugins\" }";
    project.palisade(&["install"]).expect_success().assert_says(advice);
    project.run(&["init"]).expect_failure().assert_says("checksums");
    configure(advice);
    project.palisade(&["install"]).expect_success().assert_never_says("warning");
    assert_init_gives(&project, Cli::Terraform, &tools::palisade(), "2.23.0");
}

#[test]
fn bad_input_is_named_and_changes_nothing() {
    let project = Project::bare();
    project
        .palisade(&["install", "missing"])
        .expect_failure()
        .assert_says("missing is not a folder");
    project.config(&format!("a = {}", "[".repeat(100_000)));
    project.write(LOCK, "provider \"a\" {\n<<<<<<< HEAD\n}\n");
    let run = project.palisade(&["install"]).expect_failure();
    run.assert_says("main.tf nests more than 64").assert_says(".terraform.lock.hcl:2");
    assert!(!project.dir().join("terraform.d").exists());
}
