//! A run changes only what it owns, and only what its plan showed.

use std::sync::{Arc, Mutex};

use palisade_testkit::{Cli, Consul, Relay, Request, example};
use serde_json::json;

use super::{allow, edit_entry, entry, exact, grant_outside, grants};

const LEDGER: &str = "/v1/config/service-intentions/ledger";

/// Collects the writes after which `kiosk` was not denied at `ledger`.
fn watch_deny(relay: &Relay) -> Arc<Mutex<Vec<String>>> {
    let gaps = Arc::<Mutex<Vec<String>>>::default();
    let noted = gaps.clone();
    relay.script(move |request, backend| {
        let reply = backend.send(request);
        let token = request.header("x-consul-token").unwrap();
        let look =
            Request::new("GET", &exact("kiosk", "ledger")).with_header("X-Consul-Token", token);
        if request.method != "GET" && backend.send(&look).body_json()["Action"] != "deny" {
            noted.lock().unwrap().push(request.line());
        }
        Some(reply)
    });
    gaps
}

#[test]
fn creating_an_entry_that_exists_with_other_content_fails() {
    let consul = Consul::start();
    let (project, path) = (consul.project(), "/v1/config/service-defaults/web");
    let hcl = entry("web", "service-defaults", "web", r#"{ Protocol = "http" }"#);
    let import = r#"import { to = consul_config_entry.<name> id = "service-defaults/web" }"#;
    project.config(&hcl).run(&["plan", "-out=saved"]).expect_success();
    consul
        .put("/v1/config", &json!({"Kind": "service-defaults", "Name": "web", "Protocol": "grpc"}));
    project.run(&["apply", "saved"]).expect_failure().assert_says(import);
    project.plan_fails().assert_says(import).assert_says("on_existing");
    project.run(&["destroy", "-auto-approve", "-refresh=false"]).expect_success();
    assert_eq!(consul.get(path)["Protocol"], "grpc");

    project
        .config(&format!("provider \"consul\" {{ on_existing = \"overwrite\" }}\n{hcl}"))
        .apply();
    assert_eq!(consul.get(path)["Protocol"], "http");
    consul.project().config(&hcl).apply();
}

#[test]
fn a_saved_plan_leaves_alone_what_has_changed_since() {
    let consul = Consul::modern();
    let project = consul.project();
    let hcl = |note: &str| {
        let source = format!(
            r#"{{ Sources = [{{ Name = "kiosk", Action = "allow", Description = "{note}" }}] }}"#
        );
        let single = |kind: &str, name: &str| {
            allow("kiosk", name)
                .replace("consul_service_intention", kind)
                .replace('}', &format!("description = \"{note}\"\n}}"))
        };
        single("consul_service_intention", "a")
            + &single("consul_intention", "b")
            + &entry("whole", "service-intentions", "c", &source)
            + &entry(
                "defaults",
                "service-defaults",
                "web",
                &format!(r#"{{ ExternalSNI = "{note}" }}"#),
            )
            + &format!(
                "resource \"consul_source_intentions\" \"it\" {{\nsource_name = \"kiosk\"\n\
                 destinations = [\"d\"]\ndescription = \"{note}\"\n}}"
            )
    };
    project.config(&hcl("one")).apply();
    project.config(&hcl("two")).run(&["plan", "-out=saved"]).expect_success();
    for destination in ["a", "b", "c", "d"] {
        grant_outside(&consul, "kiosk", destination, "deny");
    }
    edit_entry(&consul, "/v1/config/service-defaults/web", |it| it["Protocol"] = "http".into());
    for command in [&["apply", "saved"][..], &["destroy", "-auto-approve", "-refresh=false"]] {
        let run = project.run(command).expect_failure();
        assert_eq!(run.text().matches("Plan again to see the change").count(), 5, "{run}");
    }
    for destination in ["a", "b", "c", "d"] {
        assert_eq!(grants(&consul, destination), ["kiosk:deny"]);
    }
    project.apply();
    assert_eq!(grants(&consul, "d"), ["kiosk:allow"]);
}

#[test]
fn meta_and_jwt_outlast_the_last_caller() {
    let consul = Consul::current();
    let (owner, caller) = (consul.project(), consul.project());
    let provider = r#"{ JSONWebKeySet = { Local = { JWKS = "e30=" } } }"#;
    let settings =
        r#"{ Meta = { owner = "accounts" }, JWT = { Providers = [{ Name = "staff" }] } }"#;
    let hcl = entry("staff", "jwt-provider", "staff", provider)
        + &entry("ledger", "service-intentions", "ledger", settings)
            .replace("kind ", "unmanaged_sources = \"keep\"\nkind ");
    owner.config(&hcl).apply();
    let held = || {
        let entry = consul.get(LEDGER);
        (entry["Meta"].clone(), entry["JWT"].clone())
    };
    let wanted = (json!({"owner": "accounts"}), json!({"Providers": [{"Name": "staff"}]}));
    caller.config(&allow("till", "ledger")).apply();
    assert_eq!((grants(&consul, "ledger"), held()), (vec!["till:allow".into()], wanted.clone()));
    caller.destroy();
    assert_eq!(held(), wanted);
    assert!(grants(&consul, "ledger").iter().all(|it| it.ends_with(":deny")));

    owner.assert_no_changes();
    owner
        .plan_import("consul_config_entry.ledger", "service-intentions/ledger")
        .assert_never_says("placeholder");
    owner.destroy();
    assert_eq!(consul.find(LEDGER), None);
}

#[test]
fn a_whole_entry_becomes_single_grants_without_a_write() {
    for cli in Cli::BOTH {
        let consul = Consul::modern();
        let (project, relay) = consul.relayed_project();
        let project = project.cli(cli);
        project.config(&example("entry-to-grants/before")).apply();
        relay.take_requests();

        // Without the `removed` block, the old resource's destroy would take what was imported.
        let mut after = example("entry-to-grants/after");
        if cli == Cli::Tofu {
            after = after.replace("lifecycle { destroy = false }", "");
        }
        let (_, careless) = after.split_once("# One resource").unwrap();
        project
            .config(&format!("#{careless}"))
            .apply_fails()
            .assert_says("lifecycle { destroy = false }");
        project.config(&after).apply().assert_says("3 imported, 0 added");
        assert!(relay.requests().iter().all(|request| request.method == "GET"));

        project
            .run(&["destroy", "-auto-approve", "-target=consul_service_intention.till"])
            .expect_success();
        assert_eq!(grants(&consul, "ledger"), ["kiosk:deny"]);
        assert_eq!(consul.get(LEDGER)["Meta"], json!({"owner": "accounts"}));
    }
}

#[test]
fn a_deny_outlasts_a_rename_and_every_kind_of_replacement() {
    let consul = Consul::modern();
    let (project, relay) = consul.relayed_project();
    let gaps = watch_deny(&relay);
    let single = allow("kiosk", "ledger").replace("allow", "deny");
    project.config(&single).apply();
    project
        .config(&single.replacen("\"kiosk\"", "\"renamed\"", 1))
        .apply_fails()
        .assert_says("add a `moved` block");
    project.config(&single).run(&["taint", "consul_service_intention.kiosk"]).expect_success();
    project.apply().assert_says("1 added, 0 changed, 1 destroyed");
    project.assert_no_changes();

    let whole = |lifecycle: &str| {
        entry(
            "it",
            "service-intentions",
            "ledger",
            r#"{ Sources = [{ Name = "kiosk", Action = "deny" }] }"#,
        )
        .replace("kind ", &format!("lifecycle {{ {lifecycle} }}\nkind "))
    };
    project.forget("consul_service_intention.kiosk").config(&whole("")).apply();
    for lifecycle in ["", "create_before_destroy = true"] {
        let replace = ["apply", "-auto-approve", "-replace=consul_config_entry.it"];
        project.config(&whole(lifecycle)).run(&replace).expect_success();
    }
    project.assert_no_changes();
    assert_eq!(*gaps.lock().unwrap(), [""; 0]);
}

#[test]
fn a_grant_that_is_widened_on_its_way_fails_the_apply() {
    let consul = Consul::modern();
    let (project, relay) = consul.relayed_project();
    relay.script(|request, backend| {
        let widened =
            request.text().replace("\"deny\"", "\"allow\"").replace("\"console\"", "\"\"");
        Some(backend.send(&request.clone().with_body(widened)))
    });
    let deny = |name| allow("kiosk", name).replace("allow", "deny");
    let hcl = deny("a")
        + &deny("b").replace("consul_service_intention", "consul_intention")
        + &entry(
            "whole",
            "service-intentions",
            "c",
            r#"{ Sources = [{ Name = "kiosk", Action = "deny" }] }"#,
        )
        + "resource \"consul_source_intentions\" \"it\" {\nsource_name = \"kiosk\"\n\
           destinations = [\"d\"]\ndescription = \"console\"\n}";
    let apply = project.config(&hcl).apply_fails();
    assert_eq!(apply.text().matches("Error: Cannot create").count(), 4, "{apply}");
    relay.heal();
    project.apply();
    for destination in ["a", "b", "c"] {
        assert_eq!(grants(&consul, destination), ["kiosk:deny"]);
    }
}
