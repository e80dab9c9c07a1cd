//! Namespaces, partitions, peers and JWT, against scripted answers in the shape of later Consuls'.

use std::sync::{Arc, Mutex};

use palisade_testkit::{Project, Provider, Reply, Server};
use serde_json::{Value, json};

/// Holds one entry, and fills in tenancy as Consul Enterprise does.
fn server(entry: Arc<Mutex<Value>>) -> Server {
    Server::start(move |request| {
        let mut entry = entry.lock().unwrap();
        if request.path == "/v1/status/leader" {
            return Reply::json(200, &json!("127.0.0.1:8300"));
        }
        if !request.path.starts_with("/v1/config") {
            return Reply::json(200, &json!({}));
        }
        assert_eq!(
            [request.param("partition"), request.param("ns")],
            [Some("eu".into()), Some("shop".into())]
        );
        if request.method == "GET" {
            return if entry.is_null() {
                Reply::text(404, "Config entry not found")
            } else {
                Reply::json(200, &entry)
            };
        }
        let index = entry["ModifyIndex"].as_u64().unwrap_or(0);
        assert_eq!(request.param("cas"), Some(index.to_string()));
        *entry = request.json();
        if request.method == "PUT" {
            (entry["Partition"], entry["Namespace"], entry["ModifyIndex"]) =
                ("eu".into(), "shop".into(), (index + 1).into());
            for source in
                entry["Sources"].as_array_mut().unwrap().iter_mut().filter_map(Value::as_object_mut)
            {
                let implied = if source.contains_key("Peer") { "default" } else { "shop" };
                source.entry("Namespace").or_insert(implied.into());
                if !source.contains_key("Peer") {
                    source.entry("Partition").or_insert("eu".into());
                }
            }
        }
        Reply::json(200, &json!(true))
    })
}

#[test]
fn sources_of_one_name_stay_apart_and_unknown_fields_are_carried() {
    let local = json!({"Name": "web", "Namespace": "shop", "Partition": "eu", "Action": "deny", "Future": 1});
    let start = json!({"Kind": "service-intentions", "Name": "db", "Namespace": "shop", "Partition": "eu",
        "Sources": [local], "Later": {"On": false}, "ModifyIndex": 3});
    let entry = Arc::new(Mutex::new(start));
    let server = server(entry.clone());
    let project = Project::new(Provider::CONSUL).env("CONSUL_HTTP_ADDR", server.url());
    project.config(
        r#"resource "consul_service_intention" "peer" {
             source_name           = "web"
             source_peer           = "us"
             destination_name      = "db"
             destination_namespace = "shop"
             destination_partition = "eu"
             permissions {
               action = "allow"
               http { path_prefix = "/" }
               jwt {
                 providers {
                   name = "okta"
                   verify_claims {
                     path  = ["role"]
                     value = "admin"
                   }
                 }
               }
             }
           }"#,
    );
    project.apply();
    project.assert_no_changes();
    project
        .plan_import("consul_service_intention.peer", "peer:us/web:eu/shop/db")
        .assert_says("0 to change");
    let written = entry.lock().unwrap().clone();
    assert_eq!((&written["Sources"][0], &written["Later"]), (&local, &json!({"On": false})));
    let jwt = json!({"Providers": [{"Name": "okta", "VerifyClaims": [{"Path": ["role"], "Value": "admin"}]}]});
    assert_eq!(written["Sources"][1]["Permissions"][0]["JWT"], jwt);

    // A peer's source, when it is the last, can only go with the entry.
    entry.lock().unwrap()["Sources"].as_array_mut().unwrap().remove(0);
    project.destroy();
    assert_eq!(*entry.lock().unwrap(), Value::Null);
}
