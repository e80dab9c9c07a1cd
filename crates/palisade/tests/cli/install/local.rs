use super::Program::{Palisade, Upstream};
use super::*;

#[test]
fn one_project_switches_and_switches_back_and_a_shared_cache_keeps_upstream() {
    for cli in Cli::BOTH {
        let machine = Machine::new(cli).with_cache();
        for name in ["mine", "neighbour"] {
            machine.add_project(name, "2.20.0");
            assert_eq!(machine.init(name, &[]), Upstream);
        }
        // As Git checks it out on Windows.
        let lock = format!("mine/{LOCK}");
        machine.shell.write(&lock, &machine.shell.read(&lock).replace('\n', "\r\n"));
        let mut before = machine.tree("mine");
        assert_eq!(machine.status("mine").1["implementation"], "upstream");
        machine.palisade(&["install", "mine"]);
        machine.palisade(&["uninstall", "mine"]);
        assert_eq!(machine.tree("mine"), before);

        for _ in 0..2 {
            machine
                .palisade(&["install", "mine"])
                .assert_says("hashicorp/consul 2.20.0")
                .assert_never_says("illumio");
        }
        assert_eq!(machine.init("mine", &["-lockfile=readonly"]), Palisade);
        machine.run("mine", &["validate"]).expect_success();
        machine.run("mine", &["fmt", "-check", "palisade_override.tf"]).expect_success();
        let (code, finding) = machine.status("mine");
        assert_eq!((code, &finding["implementation"]), (0, &"palisade".into()));

        fs::remove_dir_all(machine.path("mine/.terraform")).unwrap();
        let refusal = machine.run("mine", &["init"]).expect_failure();
        if cfg!(unix) {
            refusal.assert_says("run-palisade-install-again");
        }
        assert_eq!(machine.status("mine").0, 1);
        fs::remove_file(machine.path(&lock)).unwrap();
        assert_eq!(machine.init("mine", &[]), Palisade);
        // The lock file is now one that `init` wrote.
        for text in before.values_mut() {
            *text = text.replace('\r', "");
        }
        machine.palisade(&["install", "mine"]);
        assert_eq!(machine.init("mine", &["-upgrade"]), Palisade);
        assert_eq!((machine.status("mine").0, machine.installed("neighbour")), (0, Upstream));

        machine.palisade(&["uninstall", "mine"]);
        assert_eq!(machine.tree("mine"), before);
        assert_eq!(machine.init("mine", &[]), Upstream);
        assert_eq!(machine.installed("neighbour"), Upstream);
        assert!(everything_under(&machine.shell.home().join("cache")).iter().all(|it| it.exists()));
    }
}

#[test]
fn it_holds_under_chdir_a_provider_installation_block_and_a_move() {
    for cli in Cli::BOTH {
        let machine = Machine::new(cli).with_cache();
        machine.add_project("mine", ">= 2");
        machine.palisade(&["install", "mine"]);
        for flags in [&["-chdir=mine", "init"][..], &["-chdir=mine", "init", "-upgrade"]] {
            machine.run(".", flags).expect_success();
            assert_eq!(machine.installed("mine"), Palisade);
        }
        fs::rename(machine.path("mine"), machine.path("moved")).unwrap();
        machine.run("moved", &["validate"]).expect_success();

        let mirror = machine.shell.home().join("company");
        machine.offer_upstream(&mirror, "2.23.0");
        machine.configure(&format!(
            "provider_installation {{\n filesystem_mirror {{ path = {mirror:?} }}\n}}\n"
        ));
        assert_eq!(machine.init("moved", &["-upgrade"]), Palisade);
        machine.palisade(&["uninstall", "moved"]);
        assert_eq!(machine.tree("moved").len(), 1);
    }
}

#[test]
fn an_exact_pin_in_a_module_is_met_and_never_reaches_the_cache() {
    let machine = Machine::new(Cli::Terraform).with_cache();
    machine.add_project("neighbour", "2.20.0");
    machine.init("neighbour", &[]);
    machine.shell.write("mine/main.tf", "module \"a\" {\n  source = \"./a\"\n}\n");
    machine.shell.write("mine/a/main.tf.json", r#"{"module": {"b": [{"source": "../b"}]}}"#);
    let saved_on_windows = format!("\u{feff}{}", requiring("= 2.20.0").replace('\n', "\r\n"));
    machine.shell.write("mine/b/versions.tf", &saved_on_windows);
    machine.palisade(&["install", "mine"]);
    assert_eq!(machine.init("mine", &[]), Palisade);

    fs::remove_file(machine.path("mine").join(LOCK)).unwrap();
    machine.run("mine", &["init"]).expect_failure().assert_says("run-palisade-install-again");
    assert_eq!(machine.installed("neighbour"), Upstream);
    let portable = machine.shell.palisade(&["install", "mine", "--mode", "portable"]);
    portable.expect_failure().assert_says("Write \"~> 2.20.0\"");
}

#[cfg(unix)]
#[test]
fn what_is_shared_through_a_link_is_left_alone() {
    let machine = Machine::new(Cli::Terraform);
    for name in ["mine", "neighbour"] {
        machine.add_project(name, "2.23.0");
    }
    machine.init("neighbour", &[]);
    let (link, shared) = (machine.path("mine").join(LOCK), machine.tree("neighbour"));
    std::os::unix::fs::symlink(format!("../neighbour/{LOCK}"), &link).unwrap();
    machine.palisade(&["install", "mine"]);
    assert_eq!((machine.init("mine", &[]), machine.tree("neighbour")), (Palisade, shared.clone()));
    machine.palisade(&["uninstall", "mine"]);
    assert!(link.is_symlink());

    std::os::unix::fs::symlink("../neighbour", machine.path("mine/terraform.d")).unwrap();
    machine.shell.palisade(&["install", "mine"]).expect_failure().assert_says("is a link");
    assert_eq!(machine.tree("neighbour"), shared);
}

#[test]
fn bad_input_is_named_and_changes_nothing() {
    let machine = Machine::new(Cli::Terraform);
    let refusal = |arguments: &[&str]| machine.shell.palisade(arguments).expect_failure();
    refusal(&["install", "missing"]).assert_says("missing is not a folder");
    refusal(&["install"]).assert_says("holds no Terraform configuration");
    machine.shell.config("module \"a\" {\n  source = \"example.test/team/mesh/consul\"\n}\n");
    refusal(&["install"]).assert_says("Name them with --provider");
    refusal(&["install", "--platform", "plan9_arm"]).assert_says("name a release archive");
    machine.shell.config(&format!("a = {}", "[".repeat(100_000)));
    machine.shell.write(LOCK, "provider \"a\" {\n<<<<<<< HEAD\n}\n");
    refusal(&["install"])
        .assert_says("main.tf nests more than 64")
        .assert_says(".terraform.lock.hcl:2");
    assert_eq!(machine.tree(".").len(), 2);
    assert_eq!(machine.shell.palisade(&["status"]).code, Some(2));
}
