use palisade_testkit::Project;

use super::*;

/// Saves the plan of `hcl` as `tfplan` and `plan.json`.
pub(super) fn plan(project: &Project, hcl: &str) {
    project.config(hcl).run(&["plan", "-out=tfplan"]).expect_success();
    project.write("plan.json", &project.run(&["show", "-json", "tfplan"]).expect_success().stdout);
}

fn review(project: &Project, flags: &[&str]) -> Run {
    project.palisade(&[&["review", "plan.json"], flags].concat())
}

/// A project whose provider block names the server, so that its plans do too.
pub(super) fn project_at(consul: &Consul) -> Project {
    let project = consul.project();
    project
        .write("provider.tf", &format!("provider \"consul\" {{ address = \"{}\" }}", consul.url()));
    project
}

/// Each as `kind source destination`.
fn changes(project: &Project, flags: &[&str]) -> Vec<String> {
    let report = json_of(&review(project, &[&["--json"], flags].concat()));
    let line = |it: &Value| {
        ["kind", "source", "destination"].map(|key| it[key].as_str().unwrap()).join(" ")
    };
    report["changes"].as_array().unwrap().iter().map(line).collect()
}

pub(super) fn intention(label: &str, source: &str, destination: &str, grant: &str) -> String {
    format!(
        "resource \"consul_service_intention\" \"{label}\" {{\nsource_name = \"{source}\"\ndestination_name = \"{destination}\"\n{grant}\n}}\n"
    )
}

#[test]
fn the_review_foretells_the_servers_verdicts_after_random_applies() {
    for (seed, default) in [(3, "deny"), (4, "allow")] {
        let (consul, mut random) = (start_with_default(default), Rng::with_seed(seed));
        let project = project_at(&consul);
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
                let is_disputed = |own: &Intentions| {
                    may_be_disputed(
                        &others.clone().into_iter().chain(own.clone()).collect(),
                        source,
                        destination,
                    )
                };
                if is_disputed(&previous) || is_disputed(&ours) {
                    assert!(happened != Some("opens") || matches!(said, Some("opens" | "unknown")));
                    continue;
                }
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
    let project = project_at(&consul);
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
    assert_eq!(changes(&project, &[]), ["opens web db", "unknown metrics db", "closes api db"]);
    let gated = review(&project, &["--fail-on", "open"]);
    assert_eq!(
        gated
            .assert_says("opens 1 path, may open 1 path, closes 1 path")
            .assert_says("consul_config_entry.db")
            .code,
        Some(1)
    );

    assert_eq!(changes(&project, &["--offline"]), ["opens web db", "unknown * db"]);
    let project = project.env("CONSUL_HTTP_TOKEN", "00000000-0000-4000-8000-00000000dead");
    review(&project, &[]).expect_success().assert_says("Consul was not read");
}

#[test]
fn destroying_a_whole_entry_does_not_surely_close_what_others_added() {
    let consul = Consul::modern();
    let project = project_at(&consul);
    let entry = r#"resource "consul_config_entry" "db" {
      kind        = "service-intentions"
      name        = "db"
      config_json = jsonencode({ sources = [{ name = "web", action = "allow" }] })
    }"#;
    project.config(entry).apply();
    consul
        .put("/v1/connect/intentions/exact?source=api&destination=db", &json!({"Action": "allow"}));
    plan(&project, "");
    assert_eq!(changes(&project, &[]), ["narrows api db", "closes web db"]);
}

#[test]
fn l7_changes_widen_or_narrow() {
    let consul = shop();
    let project = project_at(&consul);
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
    review(&project, &[]).assert_says("e.g. GET /");
}

#[test]
fn unknown_values_are_never_safe() {
    let consul = shop();
    let project = project_at(&consul);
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
        "unknown ? ?",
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
    let project = project_at(&consul);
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
    let mut project = project_at(&consul);
    create(&consul, "*", "db", "allow");
    project.config(&intention("web", "web", "db", "action = \"deny\"")).apply();
    plan(&project, "");
    assert_eq!(changes(&project, &[]), ["opens web db"]);
    assert_eq!(changes(&project, &["--offline", "--default-policy", "deny"]), ["unknown web db"]);
    project.set_env("CONSUL_HTTP_TOKEN", &consul.token_with("key \"a\" { policy = \"read\" }"));
    assert_eq!(changes(&project, &[]), ["unknown web db"]);
}

#[test]
fn each_alias_is_judged_on_its_own_server_and_a_guess_proves_nothing() {
    let (east, west) = (Consul::start(), Consul::start());
    for consul in [&east, &west] {
        create(consul, "web", "*", "allow");
    }
    create(&west, "api", "*", "allow");
    // The environment names the west, where all of this is allowed already.
    let project = west.project();
    let blocks = format!(
        r#"variable "east" {{ default = "{}" }}
        locals {{ west = "{}" }}
        provider "consul" {{}}
        provider "consul" {{
          alias   = "east"
          address = var.east
        }}
        provider "consul" {{
          alias   = "hidden"
          address = local.west
        }}"#,
        east.url(),
        west.url()
    );
    project.write("provider.tf", &blocks);
    let grant = |label: &str, source: &str, provider: &str| {
        intention(label, source, label, &format!("action = \"allow\"\nprovider = {provider}"))
    };
    let grants = [
        grant("known", "web", "consul.east"),
        grant("opened", "api", "consul.east"),
        grant("guessed", "web", "consul"),
        grant("untold", "web", "consul.hidden"),
    ];
    plan(&project, &grants.concat());
    assert_eq!(
        changes(&project, &[]),
        ["opens api opened", "opens web untold", "unknown web guessed"]
    );
    review(&project, &[])
        .assert_says(&format!("Read Consul at {}.", east.url()))
        .assert_says("(provider consul.east)")
        .assert_says("does not tell which server")
        .assert_says("does not say which Consul");
    assert_eq!(changes(&project, &["--trust-environment"]), ["opens api opened"]);
}

#[test]
fn what_is_not_modelled_is_named_and_what_has_no_bearing_passes() {
    let consul = Consul::current();
    let project = project_at(&consul);
    let harmless = r#"
        resource "consul_keys" "it" {
          key {
            path  = "a"
            value = "b"
          }
        }
        resource "consul_config_entry_service_defaults" "db" {
          name                     = "db"
          protocol                 = "http"
          local_connect_timeout_ms = 5
          meta                     = { id = consul_keys.it.id }
        }"#;
    plan(&project, harmless);
    review(&project, &["--fail-on", "change"]).expect_success().assert_says("changes no access");
    let risky = r#"
        resource "consul_acl_token_policy_attachment" "everyone" {
          token_id = "00000000-0000-0000-0000-000000000002"
          policy   = "global-management"
        }
        resource "consul_config_entry" "proxies" {
          kind        = "proxy-defaults"
          name        = "global"
          config_json = jsonencode({ mutual_tls_mode = "permissive", config = { envoy_public_listener_json = "hush" } })
        }"#;
    plan(&project, risky);
    let run = review(&project, &["--fail-on", "open"]);
    assert_eq!(run.code, Some(1));
    run.assert_says("opens * (without mTLS) => * (any other)")
        .assert_says("it changes Config.envoy_public_listener_json")
        .assert_says("opens the anonymous token => read/write acl")
        .assert_says("from consul_acl_token_policy_attachment.everyone")
        .assert_never_says("hush");
}

#[test]
fn every_namespace_is_read() {
    let consul = Consul::enterprise(&["billing"]);
    let everywhere = json!({"Kind": "service-intentions", "Name": "*", "Sources": [{"Name": "till", "Action": "allow"}]});
    consul.put("/v1/config?ns=billing", &everywhere);
    let project = project_at(&consul);
    project
        .config(&intention(
            "it",
            "till",
            "ledger",
            "action = \"deny\"\ndestination_namespace = \"billing\"",
        ))
        .apply();
    plan(&project, "");
    assert_eq!(changes(&project, &[]), ["opens billing/till billing/ledger"]);
}
