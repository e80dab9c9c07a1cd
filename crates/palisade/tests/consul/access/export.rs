use std::fs;

use palisade_testkit::{Project, example, repository};

use super::*;

/// Exports into a new project, whose plan must import everything and change nothing.
#[track_caller]
fn adopt(consul: &Consul, flags: &[&str]) -> (Project, Value) {
    let project = consul.project();
    let run = project.palisade(&[&["export", "consul", "--out", ".", "--json"], flags].concat());
    let counts = json_of(&run.expect_success())["resources"].take();
    let total: u64 = counts.as_object().unwrap().values().map(|it| it.as_u64().unwrap()).sum();
    project.plan().assert_says(&format!("{total} to import, 0 to add, 0 to change, 0 to destroy"));
    project.run(&["fmt", "-check", "-diff"]).expect_success();
    (project, counts)
}

#[test]
fn intentions_and_entries_are_adopted_in_either_shape() {
    let consul = shop();
    put_sources(
        &consul,
        "cache",
        json!([
            {"Name": "metrics", "Action": "allow"},
            {"Name": "api", "Action": "allow", "Description": "sessions"},
            {"Name": HOSTILE, "Action": "deny", "Description": format!("{HOSTILE}\n\u{7}")},
        ]),
    );
    let (project, counts) = adopt(&consul, &[]);
    assert_eq!(counts, json!({"consul_config_entry": 1, "consul_service_intention": 7}));
    assert!(
        project.read("config_entries.tf").contains("jsonencode({\n    Protocol = \"http\"\n  })")
    );
    project.palisade(&["export", "consul", "--out", "."]).expect_failure().assert_says("--force");

    let (_, counts) = adopt(&consul, &["--by-source", "--type", "consul_service_intention"]);
    assert_eq!(counts, json!({"consul_service_intention": 5, "consul_source_intentions": 1}));
    let (_, counts) =
        adopt(&consul, &["--type", "consul_config_entry_service_intentions", "--name", "API"]);
    assert_eq!(counts, json!({"consul_config_entry_service_intentions": 1}));
    project
        .palisade(&["export", "consul", "--out", "x", "--type", "consul_nod"])
        .assert_says("the nearest is consul_node");
}

#[test]
fn keys_are_exported_only_when_asked_for() {
    let consul = Consul::start();
    create(&consul, "web", "db", "allow");
    for (key, value) in [
        ("top", "1"),
        ("app/a%20b", HOSTILE),
        ("app/flagged?flags=7", ""),
        ("app/file", "a:\n\n  b: c\n"),
    ] {
        assert_eq!(consul.request("PUT", &format!("/v1/kv/{key}"), value).status, 200);
    }
    assert!(!adopt(&consul, &[]).0.dir().join("kv.tf").exists());
    let (_, counts) = adopt(&consul, &["--kv"]);
    assert_eq!((&counts["consul_key_prefix"], &counts["consul_keys"]), (&json!(1), &json!(1)));
}

#[test]
fn a_secret_is_left_out_and_stays_on_the_server() {
    let consul = Consul::start();
    crate::acl::add_auth_method(&consul);
    consul.project().config(&example("resources/consul_acl_binding_rule")).apply();
    let settings = consul.get("/v1/acl/auth-method/k8s")["Config"].take();
    let (project, _) = adopt(&consul, &[]);
    let acl = project.read("acl.tf");
    assert!(
        acl.contains("ignore_changes = [config_json]")
            && acl.contains("= consul_acl_auth_method.k8s.name"),
        "{acl}"
    );
    assert!(!acl.contains(settings["ServiceAccountJWT"].as_str().unwrap()));
    project.apply();
    assert_eq!(consul.get("/v1/acl/auth-method/k8s")["Config"], settings);
}

#[test]
fn every_example_is_adopted() {
    // These need another cluster, a licence, or a server that is set up for them alone.
    const ELSEWHERE: [&str; 10] = [
        "peering",
        "namespace",
        "partition",
        "license",
        "network_area",
        "_v2_",
        "bootstrap",
        "agent_token",
        "auth_method",
        "binding_rule",
    ];
    let folders = fs::read_dir(repository().join("examples/resources")).unwrap();
    let mut names: Vec<_> =
        folders.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| {
        name.starts_with("consul_") && !ELSEWHERE.iter().any(|it| name.contains(it))
    });
    assert!(names.len() > 15);
    names.sort();
    let consul = Consul::modern();
    create(&consul, "before", "hand", "allow");
    for name in names {
        println!("{name}");
        let project = consul.project();
        project.config(&example(&format!("resources/{name}"))).apply();
        adopt(&consul, &["--kv"]);
        project.destroy();
    }
}

#[test]
fn an_estate_that_upstream_built_is_adopted_with_references() {
    let consul = Consul::start();
    let hcl = r#"
        resource "consul_node" "db" {
          name    = "db-1"
          address = "192.0.2.1"
        }
        resource "consul_service" "db" {
          name = "db"
          node = consul_node.db.name
          port = 5432
          tags = ["main"]
        }
        resource "consul_intention" "web" {
          source_name      = "web"
          destination_name = "db"
          action           = "allow"
        }
        resource "consul_config_entry" "db" {
          kind        = "service-defaults"
          name        = "db"
          config_json = jsonencode({ Protocol = "tcp" })
        }
        resource "consul_acl_policy" "db" {
          name  = "db"
          rules = "service \"db\" {\n  policy = \"write\"\n}\n"
        }
        resource "consul_acl_role" "db" {
          name     = "db"
          policies = [consul_acl_policy.db.id]
        }
        resource "consul_acl_token" "db" {
          description = "db"
          roles       = [consul_acl_role.db.name]
        }"#;
    consul.project().use_upstream().config(hcl).apply();
    let (project, _) = adopt(&consul, &[]);
    assert!(project.read("catalog.tf").contains("= consul_node.db_1.name"));
    let acl = project.read("acl.tf");
    assert!(
        acl.contains("[consul_acl_policy.db.id]") && acl.contains("[consul_acl_role.db.name]"),
        "{acl}"
    );
    project.apply();
    project.assert_no_changes();
}

#[test]
fn secrets_and_observations_are_left_out_and_named() {
    const SECRET: &str = "plum-4471-heron";
    let consul = Consul::current();
    let definition = json!({"HTTP": "http://192.0.2.1/", "Interval": "30s", "Timeout": "1s", "Header": {"X-Tenant": [SECRET]}});
    let check = json!({"CheckID": "up", "Name": "up", "ServiceID": "scale", "Status": "passing", "Definition": definition});
    let service = json!({"Service": "scale", "Port": 7001});
    consul.put(
        "/v1/catalog/register",
        &json!({"Node": "depot", "Address": "192.0.2.1", "Service": service, "Check": check}),
    );
    let permissions =
        json!([{"Action": "allow", "HTTP": {"Header": [{"Name": "X-Tenant", "Exact": SECRET}]}}]);
    let sources = json!([{"Name": "till", "Permissions": permissions}]);
    for entry in [
        json!({"Kind": "proxy-defaults", "Name": "global", "Config": {"protocol": "http"}}),
        json!({"Kind": "jwt-provider", "Name": "staff", "JSONWebKeySet": {"Local": {"JWKS": "e30="}}}),
        json!({"Kind": "service-intentions", "Name": "stock", "Sources": sources}),
        json!({"Kind": "service-intentions", "Name": "ledger", "Sources": sources, "JWT": {"Providers": [{"Name": "staff"}]}}),
    ] {
        consul.put("/v1/config", &entry);
    }
    let keys: [(&str, &[u8]); 4] = [
        ("team/archive", b"\x1f\x8b\xff"),
        ("team/state", br#"{"version": 4, "serial": 1, "lineage": "a"}"#),
        ("team/accent", "cafe\u{301}".as_bytes()),
        ("team/readme", b"plain"),
    ];
    for (key, value) in keys {
        consul.request("PUT", &format!("/v1/kv/{key}"), value);
    }

    let (project, counts) = adopt(&consul, &["--kv"]);
    assert_eq!([&counts["consul_service_intention"], &counts["consul_keys"]], [1, 1]);
    let text = ["catalog", "intentions", "config_entries", "kv"]
        .map(|it| project.read(&format!("{it}.tf")))
        .concat();
    for unwanted in [SECRET, "passing", "lineage", "archive", "accent"] {
        assert!(!text.contains(unwanted), "{unwanted} is in {text}");
    }
    assert!(text.contains("JWT") && text.contains("team/readme"), "{text}");
    let summary = project.palisade(&["export", "consul", "--kv", "--out", "again"]);
    for named in ["depot/scale", "till:stock", "team/archive", "team/state", "team/accent"] {
        summary.assert_says(named);
    }

    project.write("catalog.tf", &project.read("catalog.tf").replace("7001", "7002")).apply();
    let instance = &consul.get("/v1/health/service/scale")[0];
    assert_eq!(instance["Service"]["Port"], 7002);
    assert_eq!(instance["Checks"][0]["Definition"]["Header"]["X-Tenant"][0], SECRET);
    assert_eq!(consul.get("/v1/kv/team/?keys").as_array().unwrap().len(), keys.len());

    let elsewhere = consul.project();
    elsewhere
        .config(&project.read("intentions.tf"))
        .plan_fails()
        .assert_says("Put the secret in its place");
}

#[test]
fn a_list_that_acls_shortened_is_an_incomplete_export() {
    let consul = Consul::current();
    for destination in ["ledger", "vault"] {
        put_sources(&consul, destination, json!([{"Name": "till", "Action": "deny"}]));
    }
    let narrow = consul.token_with(r#"service "ledger" { policy = "read" }"#);
    let project = consul.project().env("CONSUL_HTTP_TOKEN", &narrow);
    let run =
        project.palisade(&["export", "consul", "--out", ".", "--type", "consul_service_intention"]);
    assert_eq!(run.assert_says("the token may not read").code, Some(3));
    assert!(project.read("intentions.tf").contains("ledger"));
}
