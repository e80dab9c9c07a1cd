//! What a user gets outside the checkout.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use std::env::consts::EXE_SUFFIX;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use palisade_testkit::{Cli, Consul, Project, Run, repository, tools};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn run(command: &mut Command) -> Run {
    Run::from(command.output().unwrap()).expect_success()
}

fn assert_teams_share_a_destination(binary: &Path) {
    let consul = Consul::modern();
    let teams = fs::read_dir(repository().join("examples/shared-destination")).unwrap();
    let teams = teams.map(|team| team.unwrap().path().join("main.tf")).filter(|it| it.exists());
    let apply = |(file, cli): (std::path::PathBuf, Cli)| {
        let environment = consul.environment().into_iter();
        let project =
            environment.fold(Project::bare().cli(cli), |it, (name, value)| it.env(name, &value));
        project.config(&fs::read_to_string(file).unwrap());
        run(project.program(binary).arg("install"));
        project.run(&["init"]).expect_success();
        project.apply();
        project
    };
    let projects: Vec<_> = teams.zip(Cli::BOTH.into_iter().cycle()).map(apply).collect();
    assert_eq!(projects.len(), 3);
    for project in projects {
        project.assert_no_changes();
    }
    assert!(
        consul.get("/v1/config/service-intentions/loki")["Sources"].as_array().unwrap().len() >= 3
    );
}

#[test]
fn the_archive_installs_and_the_provider_zips_have_the_registrys_layout() {
    let out = tempfile::tempdir().unwrap();
    let mut dist = Command::new(env!("CARGO_BIN_EXE_xtask"));
    run(dist.args(["dist", "--binary"]).arg(tools::palisade()).arg("--out").arg(out.path()));
    let listed = |product: &str| -> Vec<_> {
        let sums =
            fs::read_to_string(out.path().join(format!("{product}_{VERSION}_SHA256SUMS"))).unwrap();
        let verify = |(sum, name): (&str, &str)| {
            let file = out.path().join(name);
            assert_eq!(
                sum,
                hex::encode(ring::digest::digest(&ring::digest::SHA256, &fs::read(&file).unwrap()))
            );
            file
        };
        sums.lines().map(|line| verify(line.split_once("  ").unwrap())).collect()
    };
    let unpack = |archive: &Path| {
        let folder = tempfile::tempdir().unwrap();
        zip::ZipArchive::new(File::open(archive).unwrap()).unwrap().extract(&folder).unwrap();
        folder
    };

    let folder = unpack(&listed("palisade")[0]);
    assert!(
        fs::read_to_string(folder.path().join("completions/palisade.bash"))
            .unwrap()
            .contains("uninstall")
    );
    assert_teams_share_a_destination(&folder.path().join(format!("palisade{EXE_SUFFIX}")));

    // Terraform takes the same names from a mirror as from a registry.
    let files = listed("terraform-provider-consul");
    assert!(files.iter().any(|file| file.to_string_lossy().ends_with("_manifest.json")));
    let project = Project::bare();
    let mirror = project.dir().join("terraform.d/plugins/registry.terraform.io/hashicorp/consul");
    fs::create_dir_all(&mirror).unwrap();
    for file in files {
        fs::copy(&file, mirror.join(file.file_name().unwrap())).unwrap();
    }
    project.config(&palisade_testkit::example("resources/consul_service_intention"));
    project.run(&["init"]).expect_success();
    project.run(&["validate"]).expect_success();
}

/// The working tree as a repository of one commit. The checkout itself may be shallow, or behind.
fn commit_working_tree(git_folder: &Path) {
    run(Command::new("git").args(["init", "--bare"]).arg(git_folder));
    let git = || {
        let mut git = Command::new("git");
        git.current_dir(repository()).env("GIT_DIR", git_folder).env("GIT_WORK_TREE", ".");
        git.args(["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]);
        git
    };
    run(git().args(["add", "--all"]));
    run(git().args(["commit", "--message", "The working tree"]));
}

/// The debug profile and our own target folder spare most of a build.
#[test]
fn cargo_install_from_git_works() {
    let root = tempfile::tempdir().unwrap();
    commit_working_tree(&root.path().join("source"));
    let url = url::Url::from_directory_path(root.path().join("source")).unwrap();
    let mut install = Command::new(env!("CARGO"));
    install
        .args(["install", "palisade", "--locked", "--debug", "--git", url.as_str()])
        .current_dir(&root);
    install
        .arg("--root")
        .arg(root.path())
        .env("CARGO_TARGET_DIR", tools::palisade().ancestors().nth(2).unwrap());
    // Build scripts watch these, and would run again because `cargo test` set them.
    for (name, _) in std::env::vars()
        .filter(|(it, _)| it.starts_with("CARGO_PKG_") || it.starts_with("CARGO_MANIFEST_"))
    {
        install.env_remove(name);
    }
    run(&mut install);
    assert_teams_share_a_destination(&root.path().join(format!("bin/palisade{EXE_SUFFIX}")));
}
