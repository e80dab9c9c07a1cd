use palisade_testkit::tools::Tool;

use super::Program::{Palisade, Upstream};
use super::*;

#[test]
fn one_lock_file_holds_every_platform_and_survives_a_teammates_install() {
    let machine = Machine::new(Cli::Terraform).with_cache();
    for name in ["mine", "neighbour"] {
        machine.add_project(name, "2.23.0");
        machine.init(name, &[]);
    }
    machine.shell.write("other-build", "a build for another platform");
    machine.palisade(&["install", "mine", "--platform", "freebsd_arm=other-build"]);
    let lock = machine.shell.read(&format!("mine/{LOCK}"));
    assert_eq!(machine.init("mine", &["-lockfile=readonly"]), Palisade);
    machine.run("mine", &["version"]).assert_says("v2.23.0+palisade.");
    let both = ["-platform=freebsd_arm", &format!("-platform={}", tools::platform())];
    let check = [&["providers", "lock", "-fs-mirror=terraform.d/plugins"][..], &both].concat();
    machine.run("mine", &check).expect_success().assert_says("no need for changes");
    assert_eq!(lock.matches("h1:").count(), 2);

    machine.add_project("clone", "2.23.0");
    machine.shell.write(&format!("clone/{LOCK}"), &lock);
    assert_eq!(machine.status("clone").0, 1);
    machine.palisade(&["install", "clone"]);
    assert_eq!(machine.shell.read(&format!("clone/{LOCK}")), lock);
    assert_eq!(machine.init("clone", &["-lockfile=readonly"]), Palisade);

    machine.palisade(&["uninstall", "mine"]);
    assert_eq!([machine.installed("clone"), machine.installed("neighbour")], [Palisade, Upstream]);
    machine.configure("provider_installation {\n  direct {}\n}\n");
    machine.palisade(&["install", "clone"]).assert_says("provider_installation block");
    machine.palisade(&["uninstall", "clone"]);
    machine.configure("");
    assert_eq!(machine.init("clone", &[]), Upstream);
}

#[test]
#[ignore = "needs Terragrunt"]
fn real_terragrunt_runs_palisade_with_and_without_a_lock_file() {
    let machine = Machine::new(Cli::Terraform).with_cache();
    machine.add_project("modules/mesh", "2.23.0");
    machine.add_project("neighbour", "2.23.0");
    machine.init("neighbour", &[]);
    let terragrunt = |unit: &str, arguments: &[&str]| -> Run {
        let mut command = machine.shell.program(&tools::terragrunt().unwrap());
        command.current_dir(machine.path(unit)).env("TG_TF_PATH", Tool::Terraform.path());
        Run::from(command.args(arguments).output().unwrap()).expect_success()
    };
    let units = ["live/locked", "live/fresh"];
    for unit in units {
        let source = "terraform {\n  source = \"${get_terragrunt_dir()}/../../modules//mesh\"\n}\n";
        machine.shell.write(&format!("{unit}/terragrunt.hcl"), source);
    }
    terragrunt("live/locked", &["init"]);
    let module = machine.tree("modules");

    machine.palisade(&["install", "--recursive", "live"]);
    for unit in units {
        terragrunt(unit, &["init"]).assert_says("+palisade");
        terragrunt(unit, &["run", "--", "providers", "schema", "-json"])
            .assert_says("consul_service_intention");
    }
    machine.palisade(&["status", "--recursive", "live"]).assert_says("is Palisade");
    assert_eq!((machine.installed("neighbour"), machine.tree("modules")), (Upstream, module));

    machine.palisade(&["uninstall", "--recursive", "live"]);
    for unit in units {
        terragrunt(unit, &["init"])
            .assert_says("hashicorp/consul v2.23.0")
            .assert_never_says("+palisade");
    }
}
