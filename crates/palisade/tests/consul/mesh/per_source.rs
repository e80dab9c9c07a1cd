//! `consul_service_intention` and `consul_source_intentions`.

use std::thread;

use palisade_testkit::{Action, Cli, Consul, Fault, Lifecycle, Reply, example};
use serde_json::json;

use super::{allow, entry, exact, grant_outside, grants};

#[test]
fn a_service_intention_lives_its_life() {
    let consul = Consul::modern();
    let project = consul.project();
    let path = exact("promtail-billing", "loki");
    let l7 = entry("http", "service-defaults", "loki", r#"{ Protocol = "http" }"#)
        + r#"resource "consul_service_intention" "logs" {
               source_name      = "promtail-billing"
               destination_name = "loki"
               permissions {
                 action = "allow"
                 http {
                   path_regex = "/push.*"
                   methods    = ["post"]
                   headers {
                     name    = "x-tenant"
                     present = true
                     invert  = false
                   }
                 }
               }
             }"#;
    let http = json!({"PathRegex": "/push.*", "Methods": ["POST"], "Header": [{"Name": "x-tenant", "Present": true}]});
    Lifecycle::new(&project, "consul_service_intention.logs", |_| consul.find(&path))
        .create(&example("resources/consul_service_intention"), &json!({"Action": "allow"}))
        .import("promtail-billing:loki")
        .import_by_identity()
        .outside_delete(|_| consul.delete(&path))
        .update(&l7, &json!({"Permissions": [{"Action": "allow", "HTTP": http}]}))
        .outside_change(|_| grant_outside(&consul, "promtail-billing", "loki", "allow"))
        .destroy();
    assert_eq!(consul.find("/v1/config/service-intentions/loki"), None);
}

#[test]
fn source_intentions_live_their_life() {
    let consul = Consul::modern();
    let project = consul.project().cli(Cli::Tofu);
    grant_outside(&consul, "other", "billing-api", "allow");
    let observe = |_: &_| {
        let found =
            ["account-api", "billing-api", "audit"].map(|it| consul.find(&exact("admin-web", it)));
        let found = found.map(|it| it.map(|it| json!([it["Action"], it["Description"]])));
        found.iter().any(Option::is_some).then(|| json!(found))
    };
    let changed = r#"resource "consul_source_intentions" "admin" {
        source_name  = "admin-web"
        destinations = ["account-api", "audit"]
        description  = "console"
      }"#;
    let (plain, described) = (json!(["allow", null]), json!(["allow", "console"]));
    Lifecycle::new(&project, "consul_source_intentions.admin", observe)
        .create(&example("resources/consul_source_intentions"), &json!([plain, plain, null]))
        .import("admin-web")
        .update(changed, &json!([described, null, described]))
        .outside_change(|_| grant_outside(&consul, "admin-web", "audit", "deny"))
        .outside_change(|_| grant_outside(&consul, "admin-web", "audit", "allow"))
        .outside_delete(|_| {
            ["account-api", "audit"].map(|it| consul.delete(&exact("admin-web", it)))
        })
        .destroy();
    assert_eq!(grants(&consul, "billing-api"), ["other:allow"]);
}

#[test]
fn thirty_two_states_write_one_destination_at_once() {
    let consul = Consul::modern();
    let names: Vec<_> = (0..32).map(|team| format!("team-{team:02}")).collect();
    let projects: Vec<_> = (names.iter().zip(Cli::BOTH.iter().cycle()))
        .map(|(name, cli)| {
            let project = consul.project().cli(*cli);
            project.config(&allow(name, "loki"));
            project
        })
        .collect();
    let (leaving, staying) = projects.split_at(16);
    let granted =
        |names: &[String]| names.iter().map(|it| format!("{it}:allow")).collect::<Vec<_>>();

    thread::scope(|scope| projects.iter().for_each(|it| drop(scope.spawn(|| it.apply()))));
    assert_eq!(grants(&consul, "loki"), granted(&names));
    thread::scope(|scope| {
        leaving.iter().for_each(|it| drop(scope.spawn(|| it.destroy())));
        staying.iter().for_each(|it| drop(scope.spawn(|| it.assert_no_changes())));
    });
    assert_eq!(grants(&consul, "loki"), granted(&names[16..]));
}

#[test]
fn waiting_changes_are_merged_and_one_bad_change_fails_alone() {
    let consul = Consul::modern();
    let (project, relay) = consul.relayed_project();
    relay.set_latency(std::time::Duration::from_millis(100));
    grant_outside(&consul, "s7", "loki", "deny");
    project.config(&(0..20).map(|n| allow(&format!("s{n}"), "loki")).collect::<String>());
    (project.apply_fails())
        .assert_says("An intention from s7 to loki")
        .assert_says(r#"import { to = consul_service_intention.<name> id = "s7:loki" }"#);
    assert_eq!(project.addresses().len(), 19);
    assert!(grants(&consul, "loki").contains(&"s7:deny".into()));
    let writes = relay.requests().iter().filter(|it| it.is("PUT", "/v1/config")).count();
    assert!(writes < 19, "{writes} writes");

    project.destroy();
    assert_eq!(grants(&consul, "loki"), ["s7:deny"]);
}

#[test]
fn a_source_added_while_the_last_is_removed_survives() {
    let consul = Consul::modern();
    let (project, relay) = consul.relayed_project();
    project.config(&allow("web", "loki")).apply();
    relay.script(|request, backend| {
        if request.method == "DELETE" {
            let mut other = request.clone().with_body(r#"{"Action":"allow"}"#);
            (other.method, other.query) = ("PUT".into(), "source=late&destination=loki".into());
            other.path = "/v1/connect/intentions/exact".into();
            backend.send(&other);
        }
        None
    });
    project.destroy();
    assert_eq!(grants(&consul, "loki"), ["late:allow"]);
}

#[test]
fn a_lost_answer_is_not_taken_for_another_owner() {
    for consul in [Consul::modern(), Consul::start()] {
        let (project, relay) = consul.relayed_project();
        relay.fail_next(1, "PUT", "/v1/config", Fault::ResetAfter);
        relay.fail_next(1, "POST", "/v1/connect/intentions", Fault::ResetAfter);
        relay.fail_next(1, "DELETE", "/v1/connect/intentions", Fault::CutBody);
        project.config(&allow("web", "loki")).apply();
        assert_eq!(grants(&consul, "loki"), ["web:allow"]);
        project.destroy();
        assert_eq!(grants(&consul, "loki"), [""; 0]);
    }
}

#[test]
fn source_intentions_that_fail_halfway_are_finished_by_the_next_apply() {
    let consul = Consul::modern();
    let (project, relay) = consul.relayed_project();
    relay.script(|request, _| {
        (request.json()["Name"] == "billing-api").then(|| Reply::text(403, "Permission denied"))
    });
    project
        .config(&example("resources/consul_source_intentions"))
        .apply_fails()
        .assert_says("Permission denied");
    assert_eq!(
        project.attributes("consul_source_intentions.admin")["destinations"],
        json!(["account-api"])
    );
    relay.heal();
    relay.take_requests();
    project.apply();
    let writes = relay.requests().into_iter().filter(|it| it.method != "GET");
    assert_eq!(writes.map(|it| it.json()["Name"].clone()).collect::<Vec<_>>(), ["billing-api"]);
    project.assert_no_changes();
}

#[test]
fn the_right_on_the_destination_is_enough_and_a_token_without_it_drops_nothing() {
    for consul in [Consul::modern(), Consul::start()] {
        let writer =
            consul.token_with(r#"service "loki" { policy = "read" intentions = "write" }"#);
        let mut project = consul.project().env("CONSUL_HTTP_TOKEN", &writer);
        project
            .config(&(0..12).map(|n| allow(&format!("s{n}"), "loki")).collect::<String>())
            .apply();
        project.assert_no_changes();
        project.set_env("CONSUL_HTTP_TOKEN", &consul.token_with(r#"key "a" { policy = "read" }"#));
        project.run(&["apply", "-refresh-only", "-auto-approve"]).expect_failure();
        assert_eq!(project.addresses().len(), 12);
    }
}

#[test]
fn a_secondary_datacenter_reads_and_writes_in_the_primary() {
    let primary = Consul::modern();
    let secondary = primary.secondary("dc2");
    let (project, relay) = secondary.relayed_project();
    project.config(&(0..12).map(|n| allow(&format!("s{n}"), "loki")).collect::<String>()).apply();
    project.assert_no_changes();
    assert_eq!(grants(&primary, "loki").len(), 12);
    let mut elsewhere = relay.requests();
    elsewhere
        .retain(|it| it.path.starts_with("/v1/config") && it.param("dc") != Some("dc1".into()));
    // The first read of each run goes out before the primary is known, and is then made again.
    assert!(elsewhere.len() <= 2 && elsewhere.iter().all(|it| it.method == "GET"), "{elsewhere:?}");
}

#[test]
fn a_large_plan_reads_a_list_and_a_query_finds_everything() {
    let consul = Consul::modern();
    let (project, relay) = consul.relayed_project();
    project
        .config(
            &(0..40).map(|n| allow(&format!("s{n}"), &format!("d{}", n % 4))).collect::<String>(),
        )
        .apply();
    consul.delete(&exact("s5", "d1"));
    relay.take_requests();
    project.plan().assert_changes(&[("consul_service_intention.s5", Action::Create)]);
    assert!(relay.requests().len() <= 11, "{} requests", relay.requests().len());

    let finder = consul.project();
    finder.config(r#"provider "consul" {}"#).write(
        "all.tfquery.hcl",
        "list \"consul_service_intention\" \"all\" {\n provider = consul\n}",
    );
    finder.run(&["query", "-generate-config-out=found.tf"]).expect_success();
    finder.plan().assert_says("39 to import, 0 to add, 0 to change, 0 to destroy");
}

#[test]
fn mistakes_fail_at_plan() {
    let project = palisade_testkit::Project::new(palisade_testkit::Provider::CONSUL);
    let mistakes = [
        (r#"action = "alow""#, r#"the nearest is "allow""#),
        ("", "Give an action"),
        (
            "action = \"allow\"\npermissions {\naction = \"deny\"\nhttp { path_exact = \"/\" }\n}",
            "not both",
        ),
        ("permissions {\naction = \"deny\"\nhttp {}\n}", "needs an HTTP condition"),
        (
            "permissions {\naction = \"deny\"\nhttp { methods = [\"FETCH\"] }\n}",
            r#""FETCH" is not one of the methods"#,
        ),
    ];
    let block = |(n, (body, _)): (usize, &(&str, &str))| {
        format!(
            "resource \"consul_service_intention\" \"n{n}\" {{\nsource_name = \"a\"\ndestination_name = \"b\"\n{body}\n}}\n"
        )
    };
    let plan =
        project.config(&mistakes.iter().enumerate().map(block).collect::<String>()).plan_fails();
    for (_, message) in mistakes {
        plan.assert_says(message);
    }
    plan.assert_says(r#"4: action = "alow""#);
}

#[test]
fn a_caller_can_only_ask_and_the_destination_approves() {
    let consul = Consul::modern();
    let with_rules = |rules| consul.project().env("CONSUL_HTTP_TOKEN", &consul.token_with(rules));
    let caller = with_rules(r#"key "access-requests/ledger/till" { policy = "write" }"#);
    let mut owner = with_rules(
        r#"key_prefix "access-requests/ledger/" { policy = "read" }
           service "ledger" { policy = "read" intentions = "write" }"#,
    );
    let request = example("ask-and-approve/caller");
    caller
        .config(&(request + &allow("till", "ledger")))
        .apply_fails()
        .assert_says("Permission denied");
    owner.config(&example("ask-and-approve/destination")).apply();
    assert_eq!((owner.output("waiting"), grants(&consul, "ledger")), (json!(["till"]), vec![]));

    owner.set_env("TF_VAR_approved", r#"["till", "never-asked"]"#);
    owner.apply();
    assert_eq!(grants(&consul, "ledger"), ["till:allow"]);
    caller.destroy();
    owner.apply();
    assert_eq!(grants(&consul, "ledger"), [""; 0]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_before_the_answer_leaves_no_grant_without_an_owner() {
    let consul = Consul::modern();
    let (project, relay) = consul.relayed_project();
    relay.script(|request, backend| {
        (request.method != "GET").then(|| (backend.send(request), Reply::hang()).1)
    });
    let hcl = allow("web", "loki")
        + &example("resources/consul_intention")
        + &example("resources/consul_source_intentions");
    let apply = project.config(&hcl).spawn(&["apply", "-auto-approve"]);
    let count = || consul.get("/v1/connect/intentions").as_array().unwrap().len();
    palisade_testkit::wait_until("three writes", || count() == 3);
    apply.interrupt();
    apply.wait().expect_failure();
    relay.heal();
    project.destroy();
    assert_eq!(count(), 0);
}

#[test]
fn methods_are_taken_in_any_case() {
    let consul = Consul::modern();
    let project = consul.project();
    let config = entry("http", "proxy-defaults", "global", r#"{ Config = { protocol = "http" } }"#)
        + &entry(
            "raw",
            "service-intentions",
            "raw",
            r#"{ Sources = [{ Name = "web", Permissions = [{ Action = "allow", HTTP = { Methods = ["get"] } }] }] }"#,
        )
        + r#"resource "consul_config_entry_service_intentions" "typed" {
               name = "typed"
               sources {
                 name = "web"
                 permissions {
                   action = "allow"
                   http { methods = ["get"] }
                 }
               }
             }"#;
    project.config(&config).apply();
    project.assert_no_changes();
    for destination in ["raw", "typed"] {
        let held = consul.get(&exact("web", destination));
        assert_eq!(held["Permissions"][0]["HTTP"]["Methods"], json!(["GET"]));
    }
}
