//! Follows the recovery guide, with its own commands and file, on two datacenters that have Consul's
//! defaults. So the secondary does not replicate tokens.

use palisade_testkit::{repository, wait_until};
use serde_json::json;

use super::recovery::wipe;
use super::*;

/// The code blocks in one language under a heading of the guide.
fn blocks(heading: &str, language: &str) -> Vec<String> {
    let guide = std::fs::read_to_string(repository().join("docs/guides/recovery.md")).unwrap();
    let section = guide
        .split("\n#")
        .find(|it| it.trim_start_matches(['#', ' ']).starts_with(heading))
        .unwrap();
    let fenced = section.split("```").skip(1).step_by(2);
    fenced.filter_map(|it| it.strip_prefix(language)).map(|it| it.trim().to_owned()).collect()
}

/// Runs the commands of one step.
fn follow(
    step: &str,
    project: &Project,
    [primary, secondary]: [&str; 2],
    more: &[&str],
) -> Vec<Run> {
    let commands = blocks(step, "sh").join("\n");
    let commands =
        commands.replace("dc1.internal:8500", primary).replace("dc2.internal:8500", secondary);
    let run = |line: &str| {
        let words = line.strip_prefix("palisade ").unwrap().split(' ');
        project.palisade(&words.chain(more.iter().copied()).collect::<Vec<_>>())
    };
    commands.lines().map(run).collect()
}

/// Each intention as `source destination action`, and the protocol of `ledger`.
fn mesh_of(consul: &Consul) -> Vec<String> {
    let intentions = consul.get("/v1/connect/intentions");
    let line = |it: &Value| {
        format!(
            "{} {} {} {}",
            it["SourceName"], it["DestinationName"], it["Action"], it["Meta"]["team"]
        )
    };
    let mut mesh: Vec<_> = intentions.as_array().into_iter().flatten().map(line).collect();
    for kind in ["service-defaults", "service-splitter"] {
        let entries = consul.get(&format!("/v1/config/{kind}"));
        mesh.extend(
            entries
                .as_array()
                .into_iter()
                .flatten()
                .map(|it| format!("{kind} {} {}", it["Name"], it["Protocol"])),
        );
    }
    mesh.sort();
    mesh
}

#[test]
fn the_runbook_restores_the_acls_and_the_mesh() {
    let mut primary = Consul::start();
    let project = primary.project().env("REPLICATION_TOKEN", REPLICATION).env("WEB_TOKEN", WEB);
    let file = blocks("Before you need it", "yaml").remove(0);
    project.write("acl/acl.yaml", file.split("datacenters:").next().unwrap());
    project.palisade(&["acl", "apply", "--auto-approve", "acl/"]).expect_success();
    primary.put(
        "/v1/config",
        &json!({"Kind": "service-defaults", "Name": "ledger", "Protocol": "http"}),
    );
    primary.put(
        "/v1/config",
        &json!({"Kind": "service-splitter", "Name": "ledger", "Splits": [{"Weight": 100}]}),
    );
    for (source, action) in [("till", "allow"), ("*", "deny")] {
        let intention = json!({"SourceName": source, "DestinationName": "ledger", "Action": action, "SourceType": "consul", "Meta": {"team": "shop"}});
        primary.post("/v1/connect/intentions", &intention);
    }
    let entry = json!({"Kind": "service-intentions", "Name": "bank", "Sources": [{"Name": "ledger", "Action": "allow"}]});
    let has_entries = primary.request("PUT", "/v1/config", entry.to_string()).status == 200;
    let mesh = mesh_of(&primary);
    assert_eq!(mesh.len(), 4 + usize::from(has_entries));

    let defaults =
        json!({"acl": {"enable_token_replication": false, "tokens": {"replication": REPLICATION}}});
    let secondaries = [primary.secondary_with("dc2", &defaults)];
    let secondary = &secondaries[0];
    wait_until("the secondary has the mesh", || {
        secondary.request("GET", "/v1/acl/policies", "").body_text().contains("replication")
            && mesh_of(secondary) == mesh
    });
    project.write("acl/acl.yaml", &file.replace("dc2.internal:8500", secondary.url()));
    let primary_url = primary.url().to_owned();
    let urls = [primary_url.as_str(), secondary.url()];

    wipe(&mut primary, &secondaries, || {
        let [acls, entries] = follow("2.", &project, urls, &[]).try_into().ok().unwrap();
        acls.expect_success().assert_says("No tokens are in the export: dc2");
        assert!(project.read("saved/acl/policies.yaml").contains("name: web"));
        entries.assert_says("Read the datacenter dc2").assert_says("dc2 does not replicate tokens");
        assert!(project.read("saved/mesh/intentions.tf").contains("till"));
    });

    follow("4.", &project, urls, &[])
        .remove(0)
        .expect_success()
        .assert_says("intention till => ledger, in dc2");
    let apply = |flag: &[&str]| {
        project.palisade(&[&["acl", "apply", "--auto-approve", "acl/"], flag].concat())
    };
    apply(&[])
        .expect_failure()
        .assert_says("service-splitter ledger, in dc2")
        .assert_says("--copy-mesh");
    assert_eq!(token_of(&primary, REPLICATION), None);

    follow("5.", &project, urls, &["--auto-approve"]).remove(0).expect_success();
    follow("6.", &project, urls, &[]).remove(0).expect_success();
    assert_eq!(listed(secondary, "policies", "ID"), listed(&primary, "policies", "ID"));
    assert!(can_read(&primary, WEB, "web/a") && can_read(secondary, WEB, "web/a"));
    assert_eq!([mesh_of(&primary), mesh_of(secondary)], [mesh.clone(), mesh]);
    apply(&["--hold-replication"]).expect_failure().assert_says("cannot hold replication");
}
