//! The key/value store.

mod secrets;

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use palisade_testkit::{Consul, Fault, Lifecycle, Request, example};
use serde_json::{Value, json};

/// Every key under a prefix with its value, or with its value and flags if it has any.
fn tree(consul: &Consul, prefix: &str) -> Option<Value> {
    let pairs = consul.find(&format!("/v1/kv/{prefix}?recurse"))?;
    let entry = |pair: &Value| {
        let bytes = BASE64_STANDARD.decode(pair["Value"].as_str().unwrap_or_default()).unwrap();
        let text = String::from_utf8(bytes).unwrap();
        let value = if pair["Flags"] == 0 { json!(text) } else { json!([text, pair["Flags"]]) };
        (pair["Key"].as_str().unwrap().to_owned(), value)
    };
    Some(pairs.as_array().unwrap().iter().map(entry).collect())
}

fn set(consul: &Consul, key: &str, value: &str) {
    assert_eq!(consul.request("PUT", &format!("/v1/kv/{key}"), value).status, 200);
}

/// The verb and key of each write in these transactions.
fn writes(requests: &[Request]) -> Vec<String> {
    let operations =
        requests.iter().filter_map(|request| request.json().as_array().cloned()).flatten();
    let line = |operation: Value| format!("{} {}", operation["KV"]["Verb"], operation["KV"]["Key"]);
    operations
        .map(line)
        .map(|line| line.replace('"', ""))
        .filter(|line| !line.starts_with("get"))
        .collect()
}

fn numbered_keys(count: usize, first: &str) -> String {
    format!(
        r#"resource "consul_key_prefix" "all" {{
          path_prefix = "all/"
          subkeys = {{ for n in setproduct(range({count} / 100), range(100)) : join("-", n) => "v" }}
          subkey {{
            path  = "first"
            value = "{first}"
          }}
        }}"#
    )
}

#[test]
fn keys_lifecycle() {
    let consul = Consul::start();
    let project = consul.project();
    set(&consul, "other/colour", "red");
    let updated = r#"resource "consul_keys" "web" {
      key {
        path   = "config/web/replicas"
        value  = "4"
        flags  = 7
        delete = true
      }
      key {
        path   = "config/web/open"
        value  = ""
        delete = true
      }
      key {
        name = "colour"
        path = "other/colour"
      }
    }"#;
    Lifecycle::new(&project, "consul_keys.web", |_| tree(&consul, "config/"))
        .create(&example("resources/consul_keys"), &json!({"config/web/replicas": "3"}))
        .import("config/web/replicas")
        .outside_delete(|_| consul.delete("/v1/kv/config/web/replicas"))
        .update(updated, &json!({"config/web/replicas": ["4", 7], "config/web/open": ""}))
        .check(|state| assert_eq!(state["var"], json!({"colour": "red"})))
        .outside_change(|_| set(&consul, "config/web/replicas", "4"))
        .outside_change(|_| consul.delete("/v1/kv/config/web/open"))
        .destroy();
    assert_eq!(tree(&consul, "").unwrap(), json!({"other/colour": "red"}));
}

#[test]
fn key_prefix_lifecycle() {
    let consul = Consul::start();
    let project = consul.project();
    let moved = r#"resource "consul_key_prefix" "db" {
      path_prefix = "config/db/"
      subkeys     = { mode = "replica" }
      subkey {
        path  = "host"
        value = "db.service.consul"
      }
    }"#;
    let created = json!({"config/db/pool/max": "20", "config/db/mode": ["primary", 2]});
    let updated = json!({"config/db/host": "db.service.consul", "config/db/mode": "replica", "config/db/pool/max": null});
    Lifecycle::new(&project, "consul_key_prefix.db", |_| tree(&consul, "config/"))
        .create(&example("resources/consul_key_prefix"), &created)
        .import_by_identity()
        .update(moved, &updated)
        .import("config/db/")
        .outside_change(|_| {
            set(&consul, "config/db/stray", "x");
            set(&consul, "config/db/mode?flags=9", "replica");
        })
        .outside_delete(|_| consul.delete("/v1/kv/config/?recurse"))
        .destroy();
}

#[test]
fn a_prefix_in_use_is_not_taken_over() {
    let consul = Consul::start();
    set(&consul, "config/db/theirs", "x");
    let project = consul.project();
    project.config(&example("resources/consul_key_prefix")).apply_fails().assert_says("import {");
    assert_eq!(project.addresses(), [""; 0]);
    assert_eq!(tree(&consul, "").unwrap(), json!({"config/db/theirs": "x"}));
}

#[test]
fn many_keys_take_few_requests_and_one_change_writes_one_key() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    project.write("provider.tf", r#"provider "consul" { datacenter = "dc1" }"#);
    project.config(&numbered_keys(5000, "a")).apply();
    assert!(relay.take_requests().len() <= 85);
    assert_eq!(tree(&consul, "all/").unwrap().as_object().unwrap().len(), 5001);

    project.config(&numbered_keys(5000, "b")).apply();
    let requests = relay.requests();
    assert_eq!(writes(&requests), ["set all/first"]);
    // Two reads and the write; the token's namespace; and, before 1.9, whether Consul answers.
    assert!(requests.len() <= 6, "{requests:?}");
}

#[test]
fn odd_keys_and_large_values_are_stored_as_written() {
    let consul = Consul::start();
    let project = consul.project();
    let odd = ["a b", "a?b=c", "a#b", "100%", "%2F", "blåbær/鍵", "a..b", "a+b", "a\\b"];
    let mut values: BTreeMap<_, _> = odd.map(|key| (key.to_owned(), format!("<{key}>\r\n"))).into();
    values.extend(
        [("large", 524_288), ("third", 300_000), ("third too", 300_000)]
            .map(|(key, size)| (key.into(), "x".repeat(size))),
    );
    project.write("values.json", &json!(values).to_string()).config(
        r#"locals { values = jsondecode(file("values.json")) }
        resource "consul_key_prefix" "odd" {
          path_prefix = "p ?#%/"
          subkeys     = { for key, value in local.values : key => value if key != "large" }
        }
        resource "consul_keys" "odd" {
          for_each = local.values
          key {
            path   = "k/${each.key}"
            value  = each.value
            delete = true
          }
        }"#,
    );
    project.apply();
    let under = |prefix: &'static str| {
        values.iter().map(move |(key, value)| (format!("{prefix}{key}"), json!(value)))
    };
    let expected: Value =
        under("p ?#%/").filter(|(key, _)| !key.ends_with("large")).chain(under("k/")).collect();
    assert!(tree(&consul, "").unwrap() == expected, "{:?}", consul.get("/v1/kv/?keys"));
    project.assert_no_changes();
    project.destroy();
    assert_eq!(tree(&consul, ""), None);
}

#[test]
fn an_unreachable_key_is_refused_unless_it_is_held_and_a_respelled_one_is_deleted() {
    let consul = Consul::start();
    let project = consul.project();
    let prefix = |subkeys: &str| {
        format!(
            "resource \"consul_key_prefix\" \"a\" {{\n path_prefix = \"a/\"\n subkeys = {{ {subkeys} }}\n}}\n"
        )
    };
    let keys = "resource \"consul_keys\" \"b\" {\n key {\n path = \"b \"\n value = 1\n}\n}";
    project
        .config(&(prefix(r#""/port" = 1"#) + keys))
        .plan_fails()
        .assert_says(r#""a//port" has two slashes"#)
        .assert_says(r#""b " starts or ends with a space"#);

    project.config(&prefix(r#""café" = 1"#)).apply();
    let set = |key| json!({"KV": {"Verb": "set", "Key": key, "Value": "MQ=="}});
    consul.put("/v1/txn", &json!(["a//port", "a/../up", "a/cafe\u{301}"].map(set)));
    project.config(&prefix(r#""café" = 1, "/port" = 2"#)).apply().assert_says("cafe\\\\u{301}");
    assert_eq!(tree(&consul, ""), Some(json!({"a/café": "1", "a//port": "2"})));
}

#[test]
fn keys_that_cannot_be_written_as_given_fail_at_plan() {
    let project = Consul::start().project();
    let plan = project
        .config(
            r#"resource "consul_key_prefix" "twice" {
              path_prefix = "a/"
              subkeys     = { b = "1" }
              subkey {
                path  = "b"
                value = "2"
              }
            }
            resource "consul_keys" "rooted" {
              key {
                path  = "/a"
                value = "1"
              }
            }"#,
        )
        .plan_fails();
    plan.assert_says(r#""a/b" is given twice"#).assert_says("must not begin with a slash");
}

#[test]
fn a_token_that_cannot_see_keys_does_not_drop_them_from_state() {
    let consul = Consul::start();
    let mut project = consul.project();
    project
        .config(&(example("resources/consul_key_prefix") + &example("resources/consul_keys")))
        .apply();
    project.set_env(
        "CONSUL_HTTP_TOKEN",
        &consul.token_with(r#"key "config/db/host" { policy = "read" }"#),
    );
    let plan = project.plan_fails();
    plan.assert_says("with consul_key_prefix.db").assert_says("with consul_keys.web");
}

#[test]
fn passing_faults_lose_no_key() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    for fault in [Fault::ResetAfter, Fault::NoLeader, Fault::CutBody] {
        relay.fail_next(1, "PUT", "/v1/txn", fault);
    }
    project.config(&numbered_keys(200, "a")).apply();
    assert_eq!(tree(&consul, "all/").unwrap().as_object().unwrap().len(), 201);
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_a_long_write_and_the_next_apply_finishes_it() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    relay.set_latency(std::time::Duration::from_millis(500));
    let apply = project.config(&numbered_keys(2000, "a")).spawn(&["apply", "-auto-approve"]);
    palisade_testkit::wait_until("some keys are written", || tree(&consul, "all/").is_some());
    apply.interrupt();
    apply.wait().expect_failure();
    assert!(tree(&consul, "all/").unwrap().as_object().unwrap().len() < 2001);

    relay.heal();
    assert_eq!(project.addresses(), ["consul_key_prefix.all"]);
    project.apply();
    assert_eq!(tree(&consul, "all/").unwrap().as_object().unwrap().len(), 2001);
}

#[test]
fn data_sources_read_values_and_defaults() {
    let consul = Consul::start();
    set(&consul, "config/db/host", "h");
    let project = consul.project();
    let named = r#"data "consul_key_prefix" "named" {
      path_prefix = "/config/"
      subkey {
        name = "host"
        path = "db/host"
      }
    }"#;
    let keys = example("data-sources/consul_keys");
    project.config(&[&keys, &example("data-sources/consul_key_prefix"), named].concat()).apply();
    assert_eq!(
        project.attributes("data.consul_keys.db")["var"],
        json!({"host": "h", "port": "5432"})
    );
    assert_eq!(project.attributes("data.consul_key_prefix.db")["subkeys"], json!({"host": "h"}));
    assert_eq!(project.attributes("data.consul_key_prefix.named")["var"], json!({"host": "h"}));

    consul.delete("/v1/kv/config/db/host");
    let strict = keys.replacen('{', "{\n  error_on_missing_keys = true", 1);
    project.config(&strict).plan_fails().assert_says(r#""config/db/host" does not exist"#);
}
