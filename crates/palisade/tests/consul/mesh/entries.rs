//! `consul_config_entry`.

use palisade_testkit::{Action, Consul, Lifecycle, Project, Provider, Reply, example};
use serde_json::{Value, json};

use super::{edit_entry, entry};

const WEB: &str = "/v1/config/service-defaults/web";

#[test]
fn an_entry_lives_its_life() {
    let consul = Consul::start();
    let project = consul.project();
    let snake = entry(
        "web",
        "service-defaults",
        "web",
        r#"{ protocol = "GRPC", mesh_gateway = [{ mode = "remote" }] }"#,
    );
    Lifecycle::new(&project, "consul_config_entry.web", |_| consul.find(WEB))
        .create(
            &example("resources/consul_config_entry"),
            &json!({"MeshGateway": {"Mode": "local"}}),
        )
        .import_by_identity()
        .update(&snake, &json!({"Protocol": "grpc", "MeshGateway": {"Mode": "remote"}}))
        .import("service-defaults/web")
        .outside_change(|_| edit_entry(&consul, WEB, |it| it["ExternalSNI"] = "unmentioned".into()))
        .outside_delete(|_| consul.delete(WEB))
        .check(|_| {
            let reader = consul.project();
            reader.config(&example("data-sources/consul_config_entry")).apply();
            assert_eq!(reader.output("protocol"), "grpc");
        })
        .destroy();
}

#[test]
fn a_respelling_is_no_change_even_with_consul_down() {
    let mut consul = Consul::modern();
    let project = consul.project();
    let hcl = |resolver, ingress| {
        entry("resolver", "service-resolver", "web", resolver)
            + &entry("ingress", "ingress-gateway", "edge", ingress)
            + &entry("mesh", "mesh", "mesh", "{}")
    };
    let listener = r#"{ Listeners = [{ Port = 80, Services = [{ Name = "db" }] }] }"#;
    project.config(&hcl(r#"{ ConnectTimeout = "90s" }"#, listener)).apply();
    project.assert_no_changes();
    consul.stop();
    let respelt = r#"{ tls = { enabled = false }, listeners = [{ port = "80", protocol = "TCP", services = [{ name = "db", hosts = [] }] }] }"#;
    project.config(&hcl(r#"{ connect_timeout = "1m30s", subsets = {} }"#, respelt));
    project.run(&["plan", "-refresh=false"]).assert_says("No changes");
    project.config(&hcl(r#"{ ConnectTimeout = "91s" }"#, listener));
    project
        .run(&["plan", "-refresh=false"])
        .assert_changes(&[("consul_config_entry.resolver", Action::Update)]);
}

#[test]
fn mistakes_fail_at_plan() {
    let l7 = r#"{ Sources = [{ Name = "a", Permissions = [{ Action = "allow", HTTP = { PathPrefix = "/", Methdos = ["GET"] } }] }] }"#;
    let hcl = [
        entry("key", "service-intentions", "a", l7),
        entry("kind", "service-default", "a", "{}"),
        entry(
            "weights",
            "service-splitter",
            "a",
            "{ Splits = [{ Weight = 50 }, { Weight = 30 }] }",
        ),
        entry("null", "proxy-defaults", "global", "{ Config = { a = [null, 1] } }"),
        entry("name", "proxy-defaults", "other", "{}"),
        entry("type", "service-resolver", "a", r#"{ ConnectTimeout = "soon" }"#),
        entry("json", "service-router", "a", "{}").replace("jsonencode({})", r#""{\"Routes\": ""#),
    ];
    (Project::new(Provider::CONSUL).config(&hcl.concat()).plan_fails())
        .assert_says("no key `Sources.0.Permissions.0.HTTP.Methdos`")
        .assert_says("Did you mean `Methods`?")
        .assert_says(r#"Did you mean "service-defaults"?"#)
        .assert_says("add up to 80, not 100")
        .assert_says("`Config.a.0` is null")
        .assert_says(r#"must be named "global""#)
        .assert_says("`ConnectTimeout` must be a duration")
        .assert_says("`config_json` is not valid JSON");
}

#[test]
fn a_key_that_only_consul_can_judge_fails_with_nothing_written() {
    let consul = Consul::start();
    let project = consul.project();
    project.config(&entry("web", "service-defaults", "web", "{ Bogus = false }"));
    project.apply_fails().assert_says("Unfamiliar key").assert_says("answered 400");
    assert_eq!((consul.find(WEB), project.addresses()), (None, vec![]));
}

#[test]
fn bodies_that_stop_a_server_are_never_sent() {
    let consul = Consul::start();
    let (project, path) = (consul.project(), "/v1/config/proxy-defaults/global");
    let hcl = |config: &str| {
        entry("proxy", "proxy-defaults", "global", &format!("{{ config = {config} }}"))
    };
    project.config(&hcl(r#"{ a = null, b = { c = null, d = 0 }, e = ["one"] }"#)).apply();
    project.assert_no_changes();
    assert_eq!(consul.get(path)["Config"]["b"], json!({"d": 0}));

    let apply = project.config(&hcl("{ a = [] }")).run(&["apply", "-auto-approve"]);
    if palisade_testkit::consul::real_version() < (1, 8) {
        apply.expect_failure().assert_says("stops a Consul 1.7 server");
    } else {
        apply.expect_success();
    }
    assert!(consul.find(path).is_some());
}

#[test]
fn a_kind_we_do_not_know_is_compared_with_its_echo() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    let serve = |entry: Value| {
        relay.script(move |request, _| {
            let reply = match request.method.as_str() {
                "PUT" => Reply::json(200, &json!(true)),
                _ if request.is("GET", "/v1/config/future/x") => Reply::json(200, &entry),
                _ => return None,
            };
            Some(palisade_testkit::consul::signed(reply))
        });
    };
    let echo = |rate, index| json!({"Kind": "future", "Name": "x", "MaxRate": rate, "Mode": "closed", "Hash": u64::MAX, "ModifyIndex": index});
    serve(echo(0, 7));
    project.write("provider.tf", r#"provider "consul" { on_existing = "overwrite" }"#);
    project.config(&entry("x", "future", "x", "{ max_rate = 0 }")).apply();
    project.assert_no_changes();
    assert!(
        relay
            .requests()
            .iter()
            .any(|it| it.json() == json!({"Kind": "future", "Name": "x", "max_rate": 0}))
    );

    let mut upgraded = echo(0, 7);
    upgraded["Added"] = true.into();
    serve(upgraded);
    project.assert_no_changes();
    serve(echo(5, 8));
    project.run(&["apply", "-refresh-only", "-auto-approve"]).expect_success();
    project.plan().assert_changes(&[("consul_config_entry.x", Action::Update)]);
    serve(echo(0, 9));
    project.assert_no_changes();
}

#[test]
fn a_field_that_the_server_drops_fails_the_apply() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    relay.script(|request, backend| {
        request
            .is("GET", WEB)
            .then(|| backend.send(request).edit_json(|it| it["MeshGateway"] = json!({})))
    });
    project.config(&example("resources/consul_config_entry"));
    project.apply_fails().assert_says("what it holds for `config_json` is not what is configured");
    assert_eq!(project.addresses(), ["consul_config_entry.web"]);
}
