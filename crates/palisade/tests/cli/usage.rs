//! What all commands have in common.

use palisade_testkit::Project;

#[test]
fn a_mistaken_flag_never_gives_the_exit_code_of_a_verdict() {
    let project = Project::bare();
    for (line, code) in [
        ("verify -http-adr=a guardrails.yaml", 2),
        ("review plan.json -host a", 2),
        ("reach consul -http-adr a web db", 2),
        ("acl can -http-adr a self read acl", 2),
        ("acl plan --detailed-exitcode --bogus acl", 1),
    ] {
        let run = project.palisade(&Vec::from_iter(line.split(' ')));
        assert_eq!((run.code, run.stdout.as_str()), (Some(code), ""), "{line}");
        run.assert_says("unexpected argument");
    }
}

#[test]
fn an_error_has_colour_only_where_it_is_shown() {
    let arguments = ["acl", "check", "missing.yaml"];
    assert!(Project::bare().palisade(&arguments).stderr.starts_with("error: "));
    let forced = Project::bare().env("CLICOLOR_FORCE", "1").without_env("NO_COLOR");
    assert!(forced.palisade(&arguments).stderr.starts_with("\x1b[1m\x1b[31merror:\x1b[0m "));
}
