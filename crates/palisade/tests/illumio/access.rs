//! `export`, `review` and `map` for Illumio.

use std::fs;

use fastrand::Rng;
use palisade_testkit::{Project, Provider, assert_includes, example, repository};
use serde_json::{Value, json};

use crate::lab::Lab;
use crate::provisioning::open_rule;
use crate::reach::{random_estate, two_hosts, with};

fn json_from(lab: &Lab, arguments: &[&str]) -> Value {
    serde_json::from_str(&lab.project.palisade(arguments).expect_success().stdout).unwrap()
}

/// Exports into a new project, whose plan must import everything and change nothing.
#[track_caller]
fn adopt(lab: &Lab) -> Project {
    let mut project = Project::new(Provider::ILLUMIO);
    lab.pce
        .variables(lab.server.url())
        .iter()
        .for_each(|(name, value)| project.set_env(name, value));
    fs::remove_file(project.dir().join("required_providers.tf")).unwrap();
    let run = project.palisade(&["export", "illumio", "--out", "."]).expect_success();
    if !run.stdout.contains("Wrote 0 resources") {
        project.plan().assert_says("to import, 0 to add, 0 to change, 0 to destroy");
    }
    project
}

#[test]
fn every_example_is_adopted() {
    // These act on what hosts and scanners report, or make no object.
    const NO_OBJECT: [&str; 6] = [
        "_managed_workload",
        "_ven",
        "_vulnerabilit",
        "_provisioning",
        "_pairing_keys",
        "n_settings",
    ];
    let folders = fs::read_dir(repository().join("examples/resources")).unwrap();
    let mut names: Vec<_> =
        folders.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| {
        name.starts_with("illumio") && !NO_OBJECT.iter().any(|it| name.contains(it))
    });
    assert!(names.len() > 15);
    for name in names {
        println!("{name}");
        let lab = if name.ends_with("_binding") { Lab::new().provisioning() } else { Lab::new() };
        lab.project.config(&example(&format!("resources/{name}"))).apply();
        adopt(&lab);
    }
}

#[test]
fn a_random_estate_is_adopted_with_references_for_all_hrefs() {
    let lab = Lab::new();
    random_estate(&lab, &mut Rng::with_seed(1));
    let rules = adopt(&lab).read("rules.tf");
    assert!(rules.contains("href = illumio-core_label.") && !rules.contains("/orgs/"), "{rules}");
}

fn review(lab: &Lab, hcl: &str, flags: &[&str]) -> Value {
    lab.project.config(hcl).run(&["plan", "-out=tfplan"]).expect_success();
    lab.project.write("plan.json", &lab.project.run(&["show", "-json", "tfplan"]).stdout);
    json_from(lab, &[&["review", "plan.json", "--json"], flags].concat())["changes"].take()
}

#[test]
fn a_review_names_the_ports_and_addresses_that_open_and_close() {
    let (lab, rule_set) = two_hosts(["idle", "full"]);
    let hcl = |range: &str, last_port: u16| {
        format!(
            r#"resource "illumio-core_ip_list" "office" {{
              name = "office"
              ip_ranges {{ from_ip = "{range}" }}
            }}
            resource "illumio-core_security_rule" "it" {{
              rule_set_href = "{rule_set}"
              enabled       = true
              consumers {{
                ip_list {{ href = illumio-core_ip_list.office.href }}
              }}
              providers {{ actors = "ams" }}
              ingress_services {{
                proto   = 6
                port    = 80
                to_port = {last_port}
              }}
              resolve_labels_as {{
                consumers = ["workloads"]
                providers = ["workloads"]
              }}
            }}"#
        )
    };
    let summary = |changes: Value| -> Vec<String> {
        let line = |it: &Value| {
            ["kind", "source", "destination"].map(|key| it[key].as_str().unwrap()).join("|")
        };
        changes.as_array().unwrap().iter().map(line).collect()
    };
    let office = "addresses in office (192.0.2.0-192.0.2.127)";
    assert_eq!(
        summary(review(&lab, &hcl("192.0.2.0/25", 82), &[])),
        [format!("opens|{office}|db on 80-82/tcp")]
    );
    lab.project.apply();
    lab.colleague("POST", "sec_policy", json!({}));
    lab.colleague(
        "POST",
        &format!("{rule_set}/sec_rules"),
        with(open_rule(), json!({"ingress_services": [{"proto": 6, "port": 22}]})),
    );
    assert_eq!(
        summary(review(&lab, &hcl("192.0.2.0/25", 81), &[])),
        [
            "unknown|db|web on 22/tcp".to_owned(),
            "unknown|web|db on 22/tcp".to_owned(),
            format!("closes|{office}|db on 82/tcp")
        ],
        "a colleague's draft in the same rule set may go along"
    );
    let wider = "opens|addresses in office (192.0.2.128-192.0.2.255)|db on 80-82/tcp";
    assert_eq!(summary(review(&lab, &hcl("192.0.2.0/24", 82), &[])), [wider]);
    assert_eq!(summary(review(&lab, &hcl("192.0.2.0/24", 82), &["--offline"])), ["unknown|?|?"]);
}

#[test]
fn a_first_ring_fence_is_resolved_through_the_plans_references() {
    let lab = Lab::new().provisioning();
    let hcl = r#"
        resource "illumio-core_label" "app" {
          key   = "app"
          value = "shop"
        }
        resource "illumio-core_label" "role" {
          for_each = toset(["web", "db"])
          key      = "role"
          value    = each.key
        }
        resource "illumio-core_unmanaged_workload" "web" {
          name = "web-1"
          labels { href = illumio-core_label.app.href }
          labels { href = illumio-core_label.role["web"].href }
        }
        resource "illumio-core_service" "postgres" {
          name = "postgres"
          service_ports {
            proto = 6
            port  = 5432
          }
        }
        resource "illumio-core_rule_set" "shop" {
          name = "shop"
          scopes {
            label { href = illumio-core_label.app.href }
          }
        }
        resource "illumio-core_security_rule" "db" {
          rule_set_href = illumio-core_rule_set.shop.href
          enabled       = true
          consumers {
            label { href = illumio-core_label.role["web"].href }
          }
          providers {
            label { href = illumio-core_label.role["db"].href }
          }
          ingress_services { href = illumio-core_service.postgres.href }
          resolve_labels_as {
            consumers = ["workloads"]
            providers = ["workloads"]
          }
        }"#;
    let changes = review(&lab, hcl, &["--trust-environment"]);
    let expected = json!([{"kind": "opens", "destination": "app=shop role=db (a future provider) on 5432/tcp"}]);
    assert_includes(&changes, &expected);
    assert!(changes[0]["source"].as_str().unwrap().contains("web-1"), "{changes}");

    // Neither the state nor a provider block ties this plan to the PCE that was read.
    let unused = "resource \"illumio-core_rule_set\" \"empty\" {\nname = \"empty\"\nscopes {}\n}";
    assert_includes(&review(&lab, unused, &[]), &json!([{"kind": "unknown"}]));
    assert_eq!(
        json_from(&lab, &["review", "plan.json", "--json", "--trust-environment"])["changes"],
        json!([])
    );
}

#[test]
fn the_map_has_ports_and_findings() {
    let (lab, rule_set) = two_hosts(["full", "full"]);
    let add = |collection: &str, members: Value| {
        lab.colleague("POST", &format!("{rule_set}/{collection}"), with(open_rule(), members))
    };
    let unused = lab.colleague("POST", "labels", json!({"key": "role", "value": "unused"}));
    add(
        "sec_rules",
        json!({"ingress_services": [{"proto": 6, "port": 443}, {"proto": 17, "port": 53}]}),
    );
    let overruled = add("sec_rules", json!({"ingress_services": [{"proto": 6, "port": 23}]}));
    let void = add("sec_rules", json!({"providers": [{"label": {"href": unused}}]}));
    let everyone = json!([{"actors": "ams"}]);
    let deny = json!({"override": true, "providers": everyone, "consumers": everyone, "ingress_services": [{"proto": 6, "port": 23}]});
    lab.colleague("POST", &format!("{rule_set}/deny_rules"), deny);

    assert_eq!(json_from(&lab, &["map", "illumio", "--json"])["edges"], json!([]));
    let map = json_from(&lab, &["map", "illumio", "--draft", "--json"]);
    let edge = json!({"access": "partial", "label": "443/tcp, 53/udp"});
    assert_includes(
        &map,
        &json!({"edges": [edge], "findings": [{"kind": "shadowed"}, {"kind": "void"}]}),
    );
    for (finding, rule) in map["findings"].as_array().unwrap().iter().zip([overruled, void]) {
        assert!(finding["text"].as_str().unwrap().contains(&rule), "{finding}");
    }
}

#[test]
fn a_review_does_not_call_a_suspended_ven_safe() {
    let lab = Lab::new();
    lab.pce.pair("web-1.example.com", &json!({}));
    let changes = review(&lab, &example("resources/illumio-core_ven"), &[]);
    assert_includes(&changes, &json!([{"kind": "unknown"}]));
}
