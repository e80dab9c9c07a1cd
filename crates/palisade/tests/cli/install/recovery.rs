//! Projects that a killed run, or release 0.1.0, left behind.

use std::process::Stdio;

use super::Program::{Palisade, Upstream};
use super::*;

#[test]
fn after_a_kill_the_next_run_finishes_and_the_users_provider_comes_back() {
    let machine = Machine::new(Cli::Terraform);
    machine.add_project("mine", "2.23.0");
    machine.offer_upstream(&machine.path("mine/terraform.d/plugins"), "2.23.0");
    machine.init("mine", &[]);
    let before = machine.tree("mine");
    let (saved, mirror) =
        (format!("terraform.d/palisade/{}", machine.address()), machine.address());
    for (command, next, sign) in [
        ("install", "uninstall", "terraform.d/palisade".to_owned()),
        ("install", "install", format!("{saved}/lock-entry.hcl")),
        ("install", "uninstall", "palisade_override.tf".to_owned()),
        ("install", "install", format!("{saved}/plugins")),
        ("install", "uninstall", format!("terraform.d/plugins/{mirror}/.palisade")),
        ("uninstall", "install", "terraform.d/palisade/unfinished".to_owned()),
        ("uninstall", "uninstall", "terraform.d/palisade/unfinished".to_owned()),
    ] {
        if command == "uninstall" {
            machine.palisade(&["install", "mine"]);
        }
        let mut program = machine.shell.program(&tools::palisade());
        let mut run = program.args([command, "mine"]).stdout(Stdio::null()).spawn().unwrap();
        let sign = machine.path("mine").join(sign);
        while !sign.exists() && run.try_wait().unwrap().is_none() {}
        run.kill().unwrap();
        run.wait().unwrap();

        machine.palisade(&[next, "mine"]);
        assert_eq!(machine.status("mine").0, 0);
        if next == "install" {
            assert_eq!(machine.installed("mine"), Palisade);
            machine.palisade(&["uninstall", "mine"]);
        }
        assert_eq!(machine.tree("mine"), before, "killed at {}", sign.display());
    }
}

/// Lays out what `install` and `init` of 0.1.0 left: both providers under upstream's numbers, and a
/// shared cache that links to them.
#[cfg(unix)]
fn switch_as_released(machine: &Machine, name: &str) {
    let upstream_lock = machine.shell.read(&format!("{name}/{LOCK}"));
    let upstream_entry = upstream_lock[upstream_lock.find("provider \"").unwrap()..].trim_end();
    for host in Cli::BOTH.map(host) {
        for (provider, version) in
            [("hashicorp/consul", "2.23.0"), ("illumio/illumio-core", "1.1.6")]
        {
            let address = format!("{host}/{provider}");
            let mirror = format!("{name}/terraform.d/plugins/{address}");
            machine.shell.write(&format!("{mirror}/.palisade"), "Written by `palisade install`.\n");
            let program =
                format!("terraform-provider-{}_v{version}", provider.split('/').nth(1).unwrap());
            machine.shell.write(
                &format!("{mirror}/{version}/{}/{program}", tools::platform()),
                "Palisade 0.1.0",
            );
            let saved = if address == machine.address() { upstream_entry } else { "" };
            machine
                .shell
                .write(&format!("{name}/terraform.d/palisade/{address}/lock-entry.hcl"), saved);
        }
    }
    fs::remove_file(machine.path(name).join(LOCK)).unwrap();
    fs::remove_dir_all(machine.path(name).join(".terraform")).unwrap();
    machine.run(name, &["init"]).expect_success();
}

#[cfg(unix)]
#[test]
fn a_project_that_0_1_0_switched_is_upgraded_or_uninstalled() {
    for upgrades in [true, false] {
        let machine = Machine::new(Cli::Terraform).with_cache();
        for name in ["mine", "neighbour"] {
            machine.add_project(name, "2.23.0");
            machine.init(name, &[]);
        }
        let before = machine.tree("mine");
        switch_as_released(&machine, "mine");
        if upgrades {
            machine.palisade(&["install", "mine"]);
            assert_eq!((machine.init("mine", &[]), machine.status("mine").0), (Palisade, 0));
            assert!(
                !machine.path("mine/terraform.d/plugins/registry.terraform.io/illumio").exists()
            );
        } else {
            machine.palisade(&["uninstall", "mine"]);
        }
        assert_eq!(machine.init("neighbour", &[]), Upstream);
        machine.palisade(&["uninstall", "mine"]);
        assert_eq!((machine.tree("mine"), machine.init("mine", &[])), (before, Upstream));
    }
}
