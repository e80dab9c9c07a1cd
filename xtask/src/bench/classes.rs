//! Time and memory of `review` and `map` where a small policy speaks of very many pairs.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::Args;
use palisade_pce_simulator::{Pce, Profile, User};
use palisade_testkit::server::Transport;
use palisade_testkit::{Consul, Project};
use serde_json::{Value, json};

use super::acl::measure;

const CALLEES_FOR_EACH_CALLER: usize = 100;
const LABEL_KEYS: [&str; 4] = ["role", "app", "env", "loc"];
const LABELS_FOR_EACH_KEY: usize = 20;
const MAX_BULK: usize = 1000;

#[derive(Args)]
pub struct Classes {
    /// How many `* => b` intentions, and how many workloads. A quarter of it is measured first
    #[arg(long, default_value_t = 20_000)]
    size: usize,
}

impl Classes {
    pub fn run(self, binary: &Path) -> Result<()> {
        println!("| Run | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|");
        for estate in [mesh, workloads] {
            for size in [self.size / 4, self.size] {
                estate(size, binary)?;
            }
        }
        Ok(())
    }
}

/// The plan gives every `a => *` and every `* => b` the opposite action.
fn mesh(callees: usize, binary: &Path) -> Result<()> {
    let (consul, callers) = (Consul::modern(), callees.div_ceil(CALLEES_FOR_EACH_CALLER));
    let put = |name: &str, sources: Value| {
        let entry = json!({"Kind": "service-intentions", "Name": name, "Sources": sources});
        consul.put("/v1/config", &entry);
    };
    let flip = |source: &str, destination: &str, actions: [&str; 2]| {
        let values = actions.map(
            |it| json!({"source_name": source, "destination_name": destination, "action": it}),
        );
        update("consul_service_intention", &format!("{source} {destination}"), values)
    };
    let mut changes = Vec::new();
    for callee in (0..callees).map(|n| format!("b{n}")) {
        put(&callee, json!([{"Name": "*", "Action": "deny"}]));
        changes.push(flip("*", &callee, ["deny", "allow"]));
    }
    put("*", (0..callers).map(|n| json!({"Name": format!("a{n}"), "Action": "allow"})).collect());
    changes.extend((0..callers).map(|n| flip(&format!("a{n}"), "*", ["allow", "deny"])));
    let estate = format!("{callers} `a => *` and {callees} `* => b`");
    review_and_map(&consul.project(), binary, "consul", &estate, &changes)
}

/// The plan moves the one rule to another port.
fn workloads(count: usize, binary: &Path) -> Result<()> {
    let pce = Pce::new(Profile::V25_2)?;
    let call = |method: &str, path: &str, body: Value| {
        let reply = pce.call(User::Colleague, method, path, body);
        ensure!(reply.status < 300, "cannot seed {path}: {}", reply.body);
        Ok(reply.body)
    };
    let mut labels = Vec::new();
    for key in LABEL_KEYS {
        let label = |n| call("POST", "labels", json!({"key": key, "value": format!("{key}-{n}")}));
        labels.push((0..LABELS_FOR_EACH_KEY).map(label).collect::<Result<Vec<_>>>()?);
    }
    let workload = |number: usize| {
        let (mut own, mut rest) = (Vec::new(), number);
        for of_key in &labels {
            own.push(json!({"href": of_key[rest % LABELS_FOR_EACH_KEY]["href"]}));
            rest /= LABELS_FOR_EACH_KEY;
        }
        let address = format!("10.{}.{}.{}", number >> 16, number >> 8 & 255, number & 255);
        json!({"name": format!("host-{number}"), "labels": own, "interfaces": [{"name": "eth0", "address": address}]})
    };
    for first in (0..count).step_by(MAX_BULK) {
        call(
            "PUT",
            "workloads/bulk_create",
            (first..count).take(MAX_BULK).map(workload).collect(),
        )?;
    }
    pce.pair("gate", &json!({"enforcement_mode": "full"}));

    let rule_set = json!({"name": "core", "scopes": [[]]});
    let rule_set = call("POST", "sec_policy/draft/rule_sets", rule_set)?["href"].take();
    let (everyone, as_workloads) = (
        json!([{"actors": "ams"}]),
        json!({"providers": ["workloads"], "consumers": ["workloads"]}),
    );
    let rule = json!({
        "enabled": true, "providers": everyone, "consumers": everyone,
        "ingress_services": [{"proto": 6, "port": 22}], "resolve_labels_as": as_workloads,
    });
    let rules = format!("{}/sec_rules", rule_set.as_str().unwrap_or_default());
    let href = call("POST", &rules, rule)?["href"].take();
    call("POST", "sec_policy", json!({"update_description": "seed"}))?;

    let on_port = |port| {
        json!({
            "href": href, "rule_set_href": rule_set, "enabled": true, "providers": everyone, "consumers": everyone,
            "ingress_services": [{"proto": "6", "port": port}], "resolve_labels_as": [as_workloads],
        })
    };
    let change = update("illumio-core_security_rule", "core", ["22", "8443"].map(on_port));
    let (server, mut project) = (pce.serve(&Transport::Plain, 0)?, Project::bare());
    for (name, value) in pce.variables(server.url()) {
        project.set_env(name, &value);
    }
    review_and_map(&project, binary, "illumio", &format!("{count} workloads"), &[change])
}

fn update(type_name: &str, key: &str, [before, after]: [Value; 2]) -> Value {
    json!({
        "address": format!("{type_name}.it[{key:?}]"), "mode": "managed", "type": type_name, "name": "it",
        "index": key, "change": {"actions": ["update"], "before": before, "after": after},
    })
}

fn review_and_map(
    project: &Project,
    binary: &Path,
    system: &str,
    estate: &str,
    changes: &[Value],
) -> Result<()> {
    let plan = json!({"format_version": "1.2", "planned_values": {}, "resource_changes": changes});
    project.write("plan.json", &plan.to_string());
    let review = ["review", "plan.json", "--trust-environment"];
    let report = String::from_utf8(project.program(binary).args(review).output()?.stdout)?;
    ensure!(report.contains("This plan opens") && !report.contains("partial"), "{report}");
    measure(&format!("`review`, {estate}"), project, binary, &review)?;
    measure(&format!("`map`, {estate}"), project, binary, &["map", system, "--out", "map.html"])?;
    Ok(())
}
