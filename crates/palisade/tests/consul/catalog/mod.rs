//! Nodes, services and prepared queries.

mod data_sources;
mod mixed;

use palisade_testkit::{Consul, Fault, Lifecycle, assert_includes, example};
use serde_json::{Value, json};

fn register(consul: &Consul, registration: &Value) {
    consul.put("/v1/catalog/register", registration);
}

fn deregister(consul: &Consul, what: &Value) {
    consul.put("/v1/catalog/deregister", what);
}

fn first(consul: &Consul, path: &str) -> Option<Value> {
    consul.find(path)?.get(0).cloned()
}

#[test]
fn node_lifecycle() {
    let consul = Consul::start();
    let project = consul.project();
    let created = example("resources/consul_node");
    let node = json!({"Node": {"Address": "192.0.2.10", "Meta": {"external-node": "true"}}});
    let with_service = json!({"Node": {"Address": "192.0.2.11"}, "Services": {"db": {"Port": 1}}});
    Lifecycle::new(&project, "consul_node.db", |_| consul.find("/v1/catalog/node/db-1"))
        .create(&created, &node)
        .check(|state| assert_includes(state, &json!({"id": "db-1-192.0.2.10", "datacenter": "dc1"})))
        .import("db-1")
        .outside_delete(|_| deregister(&consul, &json!({"Node": "db-1"})))
        .check(|_| {
            register(&consul, &json!({"Node": "db-1", "SkipNodeUpdate": true, "Service": {"Service": "db", "Port": 1}}));
        })
        .update(&created.replace(".10", ".11"), &with_service)
        .outside_change(|_| register(&consul, &json!({"Node": "db-1", "Address": "192.0.2.11"})))
        .destroy();
}

#[test]
fn service_lifecycle() {
    let consul = Consul::start();
    let project = consul.project();
    let created = example("resources/consul_service");
    let definition =
        json!({"Interval": "1m0s", "Method": "GET", "Header": {"Accept": ["application/json"]}});
    let stored = json!({
        "Service": {"Address": "192.0.2.10", "Port": 5432, "Meta": {"external-source": "terraform"}},
        "Checks": [{"CheckID": "postgres-1:health", "Definition": definition}],
    });
    let updated = created
        .replace(
            r#"["primary"]"#,
            "[\"blue\", \"\"]\n weights = { passing = 5, warning = 1 }\n meta = { a = \"b\" }",
        )
        .replace("postgres-1:health", "renamed");
    let restored = json!({
        "Service": {"Tags": ["blue", ""], "Weights": {"Passing": 5, "Warning": 1}, "Meta": {"a": "b"}},
        "Checks": [{"CheckID": "renamed"}],
    });
    let stray_check = json!({"Node": "db-1", "SkipNodeUpdate": true, "Check": {"Name": "stray", "ServiceID": "postgres-1"}});
    Lifecycle::new(&project, "consul_service.postgres", |_| {
        first(&consul, "/v1/health/service/postgres")
    })
    .create(&created, &stored)
    .import("db-1/postgres-1")
    .update(&updated, &restored)
    .import_by_identity()
    .outside_change(|_| register(&consul, &stray_check))
    .outside_delete(|_| deregister(&consul, &json!({"Node": "db-1", "ServiceID": "postgres-1"})))
    .destroy();
}

#[test]
fn a_service_update_keeps_what_others_set() {
    let consul = Consul::start();
    let project = consul.project();
    let config = example("resources/consul_service");
    project.config(&config).apply();
    let mut live = first(&consul, "/v1/health/service/postgres").unwrap();
    live["Service"]["TaggedAddresses"] = json!({"wan": {"Address": "192.0.2.99", "Port": 1}});
    live["Checks"][0]["Status"] = json!("passing");
    register(
        &consul,
        &json!({"Node": "db-1", "SkipNodeUpdate": true, "Service": live["Service"], "Checks": live["Checks"]}),
    );

    project.config(&config.replace("5432", "5433").replace("1500ms", "2s")).apply();
    let expected = json!({"Service": {"Port": 5433, "TaggedAddresses": {"wan": {"Port": 1}}}, "Checks": [{"Status": "passing"}]});
    assert_includes(&first(&consul, "/v1/health/service/postgres").unwrap(), &expected);
}

#[test]
fn a_service_needs_its_node() {
    let consul = Consul::start();
    let config = "resource \"consul_service\" \"a\" {\n name = \"a\"\n node = \"nowhere\"\n}";
    consul.project().config(config).apply_fails().assert_says(r#"no node "nowhere""#);
}

#[test]
fn agent_service_lifecycle() {
    let consul = Consul::start();
    let project = consul.project();
    let created = example("resources/consul_agent_service");
    let observe =
        |state: &Value| consul.get("/v1/agent/services").get(state["id"].as_str()?).cloned();
    Lifecycle::new(&project, "consul_agent_service.exporter", observe)
        .create(&created, &json!({"Port": 9100, "Tags": ["metrics"]}))
        .import("exporter")
        .outside_change(|_| consul.put("/v1/agent/service/register", &json!({"Name": "exporter"})))
        .outside_delete(|_| consul.put("/v1/agent/service/deregister/exporter", &json!({})))
        .replace(&created.replace("= \"exporter\"", "= \"renamed\""), &json!({"ID": "renamed"}))
        .destroy();
    assert_eq!(consul.get("/v1/agent/services"), json!({}));
}

#[test]
fn an_agent_service_that_moves_keeps_no_old_address() {
    let consul = Consul::start();
    let project = consul.project();
    for address in ["192.0.2.1", "192.0.2.2"] {
        let arguments = format!("9100\naddress = \"{address}\"");
        project
            .config(&example("resources/consul_agent_service").replace("9100", &arguments))
            .apply();
        let tagged = &consul.get("/v1/agent/service/exporter")["TaggedAddresses"];
        assert_eq!(tagged["lan_ipv4"]["Address"], address);
    }
}

#[test]
fn catalog_entry_lifecycle() {
    let consul = Consul::start();
    let project = consul.project();
    let created = example("resources/consul_catalog_entry");
    Lifecycle::new(&project, "consul_catalog_entry.mail", |_| {
        consul.find("/v1/catalog/node/mail-1")
    })
    .create(&created, &json!({"Services": {"smtp": {"Port": 25, "Tags": ["relay"]}}}))
    .check(|state| assert_eq!(state["id"], "mail-1-192.0.2.20-[smtp]"))
    .import("mail-1")
    .update(&created.replace("25", "587"), &json!({"Services": {"smtp": {"Port": 587}}}))
    .outside_change(|_| deregister(&consul, &json!({"Node": "mail-1", "ServiceID": "smtp"})))
    .outside_delete(|_| deregister(&consul, &json!({"Node": "mail-1"})))
    .destroy();
}

#[test]
fn prepared_query_lifecycle() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    relay.fail_next(1, "POST", "/v1/query", Fault::ResetAfter);
    let path = |state: &Value| format!("/v1/query/{}", state["id"].as_str().unwrap());
    let template = r#"resource "consul_prepared_query" "db" {
      name         = "nearest-"
      service      = "$${match(1)}"
      stored_token = "otter"
      node_meta    = { a = "b" }
      failover {}
      template {
        type   = "name_prefix_match"
        regexp = "^nearest-(.+)$"
      }
    }"#;
    let created = json!({"Service": {"Tags": ["primary"], "Failover": {"NearestN": 2}}, "DNS": {"TTL": "30s"}});
    let updated = json!({"Token": "otter", "Service": {"Service": "${match(1)}", "OnlyPassing": false}, "DNS": {"TTL": ""}});
    Lifecycle::new(&project, "consul_prepared_query.db", |state| first(&consul, &path(state)))
        .create(&example("resources/consul_prepared_query"), &created)
        .import("postgres-primary")
        .update(template, &updated)
        .import_by_id()
        .outside_change(|state| {
            consul.put(&path(state), &json!({"Name": "x", "Service": {"Service": "y"}}))
        })
        .outside_delete(|state| consul.delete(&path(state)))
        .check(|_| {
            // Consul hides the stored token from all but management tokens.
            let reader = consul.project().env(
                "CONSUL_HTTP_TOKEN",
                &consul.token_with(r#"query_prefix "" { policy = "write" }"#),
            );
            reader.config(template).set_state(&project.state()).assert_no_changes();
        })
        .destroy();
    assert_eq!(consul.get("/v1/query"), json!([]));
}

#[test]
fn a_token_that_cannot_see_the_catalog_drops_nothing_from_state() {
    let consul = Consul::start();
    let project = consul.project();
    let types = ["service", "agent_service", "catalog_entry", "prepared_query"];
    project
        .config(&types.map(|name| example(&format!("resources/consul_{name}"))).concat())
        .apply();
    let before = project.addresses();

    let mut project = project.without_env("CONSUL_HTTP_TOKEN");
    project
        .run(&["apply", "-refresh-only", "-auto-approve"])
        .expect_failure()
        .assert_says("with consul_node.db");
    project
        .set_env("CONSUL_HTTP_TOKEN", &consul.token_with(r#"node_prefix "" { policy = "read" }"#));
    let plan = project.plan_fails();
    for name in types {
        plan.assert_says(&format!("with consul_{name}."));
    }
    assert_eq!(project.addresses(), before);
}

#[test]
fn query_lists_the_catalog() {
    let consul = Consul::start();
    let project = consul.project();
    let types = ["service", "agent_service", "prepared_query"];
    project
        .config(&types.map(|name| example(&format!("resources/consul_{name}"))).concat())
        .apply();
    let list = |name| format!("list \"consul_{name}\" \"all\" {{\n  provider = consul\n}}\n");
    project.write(
        "all.tfquery.hcl",
        &(types.map(list).concat() + &list("node") + &list("catalog_entry")),
    );
    let query = project.config("provider \"consul\" {}").run(&["query"]).expect_success();
    for name in ["postgres-1", "exporter", "postgres-primary", consul.node()] {
        query.assert_says(name);
    }
}
