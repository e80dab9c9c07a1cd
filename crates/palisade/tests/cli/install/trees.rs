use super::*;

#[test]
fn a_tree_switches_its_projects_and_not_their_modules_with_one_copy_of_the_binary() {
    let machine = Machine::new(Cli::Terraform);
    let illumio =
        "terraform {\n required_providers {\n pce = { source = \"illumio/illumio-core\" }\n}\n}\n";
    for (file, text) in [
        ("a/main.tf", "module \"m\" { source = \"../shared\" }"),
        ("b/deep/main.tf", illumio),
        ("c/main.tf", "resource \"terraform_data\" \"a\" {}"),
        (
            "d/main.tf",
            "terraform {\n required_providers {\n consul = { source = \"team/consul\" }\n}\n}\nprovider \"consul\" {}",
        ),
        ("shared/main.tf", "resource \"consul_node\" \"a\" {}"),
        ("modules/unused/main.tf", "resource \"consul_node\" \"a\" {}"),
        (".hidden/main.tf", "resource \"consul_node\" \"a\" {}"),
    ] {
        machine.shell.write(file, text);
    }
    let before = machine.tree(".");
    machine.palisade(&["install", "--recursive"]);

    let all = everything_under(machine.shell.dir());
    let mut pins: Vec<_> = all.iter().filter(|it| it.ends_with("palisade_override.tf")).collect();
    pins.sort();
    assert_eq!(
        pins,
        [&machine.path("a/palisade_override.tf"), &machine.path("b/deep/palisade_override.tf")]
    );
    assert!(!machine.shell.read("a/palisade_override.tf").contains("illumio"));
    assert!(machine.shell.read("b/deep/palisade_override.tf").contains("pce = {"));
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let large = all.iter().map(|it| it.metadata().unwrap()).filter(|it| it.len() > 1 << 20);
        assert_eq!(large.map(|it| it.ino()).collect::<std::collections::BTreeSet<_>>().len(), 1);
    }
    machine.run("b/deep", &["init"]).expect_success();
    machine.run("b/deep", &["providers", "schema", "-json"]).assert_says("illumio-core_label");
    machine
        .palisade(&["status", "a", "b/deep", "c"])
        .assert_says("illumio/illumio-core 1.1.6 is Palisade");

    machine.palisade(&["uninstall", "--recursive"]);
    assert_eq!(machine.tree("."), before);
    machine.palisade(&["uninstall", "a", "c"]).assert_says("Nothing to uninstall");
}
