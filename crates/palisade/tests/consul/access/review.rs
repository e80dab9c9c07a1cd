use palisade_testkit::Project;

use super::*;

/// Saves the plan of `hcl` as `tfplan` and `plan.json`.
fn plan(project: &Project, hcl: &str) {
    project.config(hcl).run(&["plan", "-out=tfplan"]).expect_success();
    project.write("plan.json", &project.run(&["show", "-json", "tfplan"]).expect_success().stdout);
}

fn review(project: &Project, flags: &[&str]) -> Run {
    project.palisade(&[&["review", "plan.json"], flags].concat())
}

/// Each as `kind source destination`.
fn changes(project: &Project, flags: &[&str]) -> Vec<String> {
    let report = json_of(&review(project, &[&["--json"], flags].concat()));
    let line = |it: &Value| {
        ["kind", "source", "destination"].map(|key| it[key].as_str().unwrap()).join(" ")
    };
    report["changes"].as_array().unwrap().iter().map(line).collect()
}

fn intention(label: &str, source: &str, destination: &str, grant: &str) -> String {
    format!(
        "resource \"consul_service_intention\" \"{label}\" {{\nsource_name = \"{source}\"\ndestination_name = \"{destination}\"\n{grant}\n}}\n"
    )
}

#[test]
fn the_review_foretells_the_servers_verdicts_after_random_applies() {
    for (seed, default) in [(3, "deny"), (4, "allow")] {
        let (consul, mut random) = (start_with_default(default), Rng::with_seed(seed));
        let project = consul.project();
        let others = random_intentions(&mut random, 3);
        others.iter().for_each(|((from, to), action)| drop(create(&consul, from, to, action)));
        let (mut previous, mut flips) = (Intentions::new(), 0);
        for count in [2, 5, 3, 6, 1, 4] {
            let mut ours = random_intentions(&mut random, count);
            ours.retain(|pair, _| !others.contains_key(pair));
            let block = |((from, to), action): (&(&str, &str), &&str)| {
                intention(
                    &format!("{from}_{to}").replace('*', "any"),
                    from,
                    to,
                    &format!("action = \"{action}\""),
                )
            };
            plan(&project, &ours.iter().map(block).collect::<String>());
            let (foretold, before) = (changes(&project, &[]), verdicts(&consul));
            project.run(&["apply", "tfplan"]).expect_success();

            let named: Vec<_> = others.keys().chain(previous.keys()).chain(ours.keys()).collect();
            for ((source, destination), allowed) in verdicts(&consul) {
                // The review writes `*` for a service that has no intention of its own.
                let to = if named.iter().any(|it| it.1 == destination) { destination } else { "*" };
                let from = if named.contains(&&(source, to)) || named.contains(&&(source, "*")) {
                    source
                } else {
                    "*"
                };
                let said = foretold.iter().find_map(|it| it.strip_suffix(&format!(" {from} {to}")));
                let happened = (allowed != before[&(source, destination)]).then_some(if allowed {
                    "opens"
                } else {
                    "closes"
                });
                assert_eq!(
                    said, happened,
                    "{source} to {destination}: {previous:?} to {ours:?} beside {others:?}"
                );
                flips += usize::from(happened.is_some());
            }
            previous = ours;
        }
        assert!(flips > 10, "the seed changes too little");
    }
}

#[test]
fn a_whole_entry_is_judged_with_the_sources_that_it_erases() {
    let consul = shop();
    let project = consul.project();
    let entry = |policy: &str| {
        format!(
            r#"resource "consul_config_entry" "db" {{
              kind = "service-intentions"
              name = "db"
              unmanaged_sources = "{policy}"
              config_json = jsonencode({{ sources = [{{ name = "web", action = "allow" }}] }})
            }}"#
        )
    };
    plan(&project, &entry("keep"));
    assert_eq!(changes(&project, &[]), ["opens web db"]);
    plan(&project, &entry("remove"));
    assert_eq!(changes(&project, &[]), ["opens metrics db", "opens web db", "closes api db"]);
    let gated = review(&project, &["--fail-on", "open"]);
    assert_eq!(
        gated
            .assert_says("opens 2 paths, closes 1 path")
            .assert_says("consul_config_entry.db")
            .code,
        Some(1)
    );

    assert_eq!(changes(&project, &["--offline"]), ["opens web db"]);
    let project = project.env("CONSUL_HTTP_TOKEN", "00000000-0000-4000-8000-00000000dead");
    review(&project, &[]).expect_success().assert_says("Consul was not read");
}

#[test]
fn l7_changes_widen_or_narrow() {
    let consul = shop();
    let project = consul.project();
    let under = |prefix| {
        intention(
            "it",
            "app",
            "api",
            &format!(
                "permissions {{\naction = \"allow\"\nhttp {{ path_prefix = \"{prefix}\" }}\n}}"
            ),
        )
    };
    project.config(&under("/v1")).apply();
    plan(&project, &under("/v1/cart"));
    assert_eq!(changes(&project, &[]), ["narrows app api"]);
    assert_eq!(review(&project, &["--fail-on", "open"]).code, Some(0));
    plan(&project, &under("/"));
    assert_eq!(changes(&project, &[]), ["widens app api"]);
}

#[test]
fn unknown_values_are_never_safe() {
    let consul = shop();
    let project = consul.project();
    let late = "${terraform_data.late.output}";
    let hcl = [
        "resource \"terraform_data\" \"late\" { input = \"deny\" }\n",
        &intention("name", late, "cache", "action = \"deny\""),
        &intention("action", "web", "queue", &format!("action = \"{late}\"")),
        &format!(
            "resource \"consul_config_entry\" \"it\" {{\nkind = \"service-intentions\"\nname = \"mail\"\nconfig_json = \"{late}\"\n}}\n"
        ),
        &format!(
            "resource \"consul_source_intentions\" \"it\" {{\nsource_name = \"job\"\ndestinations = [\"mq\", \"{late}\"]\n}}\n"
        ),
        &format!(
            "resource \"consul_config_entry_service_intentions\" \"it\" {{\nname = \"logs\"\nsources {{\nname = \"web\"\naction = \"{late}\"\n}}\n}}\n"
        ),
    ];
    plan(&project, &hcl.concat());
    let expected = [
        "opens job mq",
        "unknown (known after apply) cache",
        "unknown (known after apply) mail",
        "unknown job (known after apply)",
        "unknown web logs",
        "unknown web queue",
    ];
    assert_eq!(changes(&project, &[]), expected);
    plan(&project, &hcl[..2].concat());
    assert_eq!(review(&project, &["--fail-on", "open"]).code, Some(1));
}

#[test]
fn names_stay_text_and_files_are_read_as_saved() {
    let consul = Consul::start();
    let project = consul.project();
    plan(&project, &intention("it", r#"é|`<script>\""#, "db", "action = \"allow\""));
    let markdown = review(&project, &["--format", "markdown"]).expect_success().stdout;
    assert!(markdown.contains("| **opens** | `` é\\|`<script>\" `` | `db` |"), "{markdown}");

    let text = format!("\u{feff}{}\r\n", project.read("plan.json"));
    for saved in
        [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        std::fs::write(project.dir().join("plan.json"), saved).unwrap();
        assert_eq!(review(&project, &["--format", "markdown"]).stdout, markdown);
    }
    assert_eq!(project.palisade(&["review", "tfplan"]).assert_says("binary plan").code, Some(2));
    for wrong in ["", "{}", r#"{"format_version": "1.0", "values": {}}"#, &"[".repeat(100_000)] {
        project.write("plan.json", wrong);
        assert_eq!(review(&project, &[]).assert_says("terraform show -json").code, Some(2));
    }
}

#[test]
fn removing_a_deny_is_not_called_safe_when_other_intentions_cannot_be_read() {
    let consul = start_with_default("deny");
    let mut project = consul.project();
    create(&consul, "*", "db", "allow");
    project.config(&intention("web", "web", "db", "action = \"deny\"")).apply();
    plan(&project, "");
    assert_eq!(changes(&project, &[]), ["opens web db"]);
    assert_eq!(changes(&project, &["--offline", "--default-policy", "deny"]), ["unknown web db"]);
    project.set_env("CONSUL_HTTP_TOKEN", &consul.token_with("key \"a\" { policy = \"read\" }"));
    assert_eq!(changes(&project, &[]), ["unknown web db"]);
}
