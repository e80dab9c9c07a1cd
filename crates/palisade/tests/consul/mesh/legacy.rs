//! `consul_intention`, and the API that it and older servers use.

use palisade_testkit::consul::signed;
use palisade_testkit::{Action, Cli, Consul, Lifecycle, Reply, example};
use serde_json::{Value, json};

use super::{allow, entry, exact, grant_outside, grants};

const ADDRESS: &str = "consul_intention.database";
const L7: &str = "permissions {\naction = \"allow\"\nhttp { path_prefix = \"/\" }\n}";

fn by_id(state: &Value) -> String {
    format!("/v1/connect/intentions/{}", state["id"].as_str().unwrap())
}

#[test]
fn an_intention_lives_its_life() {
    for consul in [Consul::start(), Consul::modern()] {
        let project = consul.project();
        let hcl = example("resources/consul_intention");
        let body = json!({"SourceName": "web", "DestinationName": "db", "Action": "allow"});
        Lifecycle::new(&project, ADDRESS, |state| consul.find(&by_id(state)))
            .ignoring(&["UpdatedAt", "CreatedAt"])
            .create(&hcl, &json!({"Action": "allow", "Meta": {"team": "payments"}}))
            .import_by_id()
            .import("api:db")
            .update(
                &hcl.replace("\"api\"", "\"web\"").replace("allow", "DENY"),
                &json!({"SourceName": "web", "Action": "deny"}),
            )
            .outside_change(|state| consul.put(&by_id(state), &body))
            .outside_delete(|state| consul.delete(&by_id(state)))
            .destroy();
    }
}

#[test]
fn ids_survive_a_plain_grant_so_that_upstream_can_revoke() {
    let consul = Consul::modern();
    let (theirs, mine) = (consul.project(), consul.project());
    theirs.use_upstream().config(&example("resources/consul_intention")).apply();
    let sources =
        r#"{ Sources = [{ Name = "cron", Action = "deny" }, { Name = "ops", Action = "allow" }] }"#;
    let whole = entry("db", "service-intentions", "db", sources)
        .replace("kind ", "unmanaged_sources = \"keep\"\nkind ");
    mine.config(&(allow("web", "db") + &whole)).apply();
    mine.config(&whole.replace("{ Sources", "{ Meta = { a = \"b\" }, Sources"))
        .plan_fails()
        .assert_says("drop_legacy_ids = true");
    mine.config(&allow("web", "db").replace("allow", "deny")).apply();
    theirs.assert_no_changes();
    theirs.destroy();
    assert_eq!(grants(&consul, "db"), ["web:deny"]);
}

#[test]
fn it_goes_on_by_name_once_a_neighbour_drops_its_id() {
    let consul = Consul::modern();
    let (old, new, hcl) =
        (consul.project(), consul.project(), example("resources/consul_intention"));
    old.config(&hcl).apply();
    consul
        .put("/v1/config", &json!({"Kind": "service-defaults", "Name": "db", "Protocol": "http"}));
    let l7 = allow("web", "db").replace("action           = \"allow\"", L7);
    new.config(&l7)
        .plan_fails()
        .assert_says("intentions to db from api")
        .assert_says("drop_legacy_ids");
    (new.config(&l7.replace("source_name", "drop_legacy_ids = true\nsource_name")).apply())
        .assert_says("Consul dropped the ids of other intentions");
    old.assert_no_changes();

    let second = hcl.replace("database", "second").replace("\"api\"", "\"cron\"");
    let renamed = hcl.replace("\"api\"", "\"api2\"").replace("allow", "deny");
    old.config(&(renamed + &second)).apply().assert_says("`meta` is kept in state only");
    old.assert_no_changes();
    assert_eq!(grants(&consul, "db"), ["api2:deny", "cron:allow", "web:l7"]);

    grant_outside(&consul, "cron", "db", "deny");
    consul.delete(&exact("api2", "db"));
    old.plan()
        .assert_changes(&[(ADDRESS, Action::Create), ("consul_intention.second", Action::Update)]);
    old.destroy();
    assert_eq!(grants(&consul, "db"), ["web:l7"]);
}

#[test]
fn it_moves_from_upstream_without_a_write() {
    for cli in Cli::BOTH {
        let consul = Consul::modern();
        let (project, relay) = consul.relayed_project();
        let project = project.cli(cli);
        project.use_upstream().config(&example("resources/consul_intention")).apply();
        relay.take_requests();
        let moved = format!("moved {{\n from = {ADDRESS}\n to = consul_service_intention.api\n}}");
        let apply = project.use_palisade().config(&(allow("api", "db") + &moved)).apply();
        apply.assert_says("0 added, 0 changed, 0 destroyed");
        assert!(relay.requests().iter().all(|request| request.method == "GET"));
        project.destroy();
        assert_eq!(grants(&consul, "db"), [""; 0]);
    }
}

#[test]
fn before_1_9_per_source_types_use_the_older_api() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    relay.script(|request, _| {
        let refusal = signed(Reply::text(500, "invalid config entry kind: service-intentions"));
        request.path.starts_with("/v1/config/service-intentions").then_some(refusal)
    });
    let hcl = allow("web", "account-api") + &example("resources/consul_source_intentions");
    project.config(&hcl).apply();
    project.config(&hcl.replace("\"allow\"", "\"deny\"")).apply();
    project.assert_no_changes();
    assert_eq!(grants(&consul, "account-api"), ["admin-web:allow", "web:deny"]);

    project.config(&hcl.replace("action           = \"allow\"", L7));
    project.apply_fails().assert_says("need Consul 1.9 or later");
    project.destroy();
    assert_eq!(consul.get("/v1/connect/intentions"), json!([]));
}
