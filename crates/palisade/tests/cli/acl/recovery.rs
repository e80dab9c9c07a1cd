//! The primary datacenter loses its data, among real WAN-joined servers.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use palisade_testkit::consul::MANAGEMENT_TOKEN;
use palisade_testkit::{Consul, Project, wait_until};
use serde_json::json;

use super::*;

fn local_secret(index: usize) -> String {
    format!("44444444-4444-4444-8444-{index:012}")
}

/// `replication` is the secret that the secondaries replicate with.
fn files(secondaries: &[Consul], replication: &str) -> String {
    let mut yaml = format!(
        "policies: [{{name: web, rules: [{{key_prefix: web, policy: read}}]}}]
roles: [{{name: web, policies: [web]}}]
tokens:
- {{description: replication, secret_id: {replication}, policies: [global-management], replication: true}}
- {{description: web, secret_id: {WEB}, roles: [web]}}
"
    );
    let mut addresses = String::from("datacenters:\n");
    for (index, secondary) in secondaries.iter().enumerate() {
        yaml += &format!(
            "- {{description: local, secret_id: {}, policies: [web], datacenter: dc{}}}\n",
            local_secret(index),
            index + 2
        );
        addresses += &format!("  dc{}: {}\n", index + 2, secondary.url());
    }
    yaml + &addresses
}

fn set_replication_token(secondary: &Consul, secret: &str) {
    secondary.put("/v1/agent/token/replication", &json!({"Token": secret}));
}

fn as_manager(consul: &Consul, method: &str, target: &str) -> Value {
    let request = Request::new(method, target).with_header("X-Consul-Token", MANAGEMENT_TOKEN);
    let reply = send(consul.url(), &request).unwrap();
    assert_eq!(reply.status, 200, "{target}: {}", reply.body_text());
    reply.body_json()
}

/// The primary stops, `meanwhile` runs, and the primary comes back empty.
pub(super) fn wipe(primary: &mut Consul, secondaries: &[Consul], meanwhile: impl FnOnce()) {
    let port = as_manager(primary, "GET", "/v1/agent/self")["DebugConfig"]["SerfPortWAN"].clone();
    primary.stop();
    meanwhile();
    primary.restart();
    for secondary in secondaries {
        as_manager(secondary, "PUT", &format!("/v1/agent/join/127.0.0.1:{port}?wan=1"));
    }
}

/// Consul copies policies, roles and tokens separately, so for an instant a token's links dangle.
/// Only that refusal is asked about again; an unknown token counts at once.
fn refuses(url: &str) -> bool {
    let ask = || {
        send(url, &Request::new("GET", "/v1/kv/web").with_header("X-Consul-Token", WEB)).unwrap()
    };
    let mut reply = ask();
    if reply.body_text().contains("Permission denied") {
        thread::sleep(Duration::from_secs(1));
        reply = ask();
    }
    reply.status != 404
}

/// Runs `work` while asking each secondary about the global token. Returns how often one refused it.
fn refusals_during(secondaries: &[Consul], work: impl FnOnce()) -> usize {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let (is_over, urls) =
        (AtomicBool::new(false), secondaries.iter().map(Consul::url).collect::<Vec<_>>());
    thread::scope(|scope| {
        let poller = scope.spawn(|| {
            let mut refusals = 0;
            while !is_over.load(Ordering::Relaxed) {
                refusals += urls.iter().filter(|url| refuses(url)).count();
                thread::sleep(Duration::from_millis(20));
            }
            refusals
        });
        let stop = Stop(&is_over);
        work();
        drop(stop);
        poller.join().unwrap()
    })
}

#[track_caller]
fn assert_restored(project: &Project, primary: &Consul, secondaries: &[Consul]) {
    assert!(can_read(primary, WEB, "web"));
    for (index, secondary) in secondaries.iter().enumerate() {
        assert_eq!(listed(secondary, "policies", "ID"), listed(primary, "policies", "ID"));
        assert!(
            can_read(secondary, WEB, "web") && can_read(secondary, &local_secret(index), "web")
        );
        assert_eq!(token_of(primary, &local_secret(index)), None);
    }
    acl(project, "plan --detailed-exitcode").expect_success();
}

/// The secondaries replicate with the initial management token, so they are first given an unknown one.
fn one_apply_restores(datacenters: usize) {
    let mut primary = Consul::start();
    let secondaries: Vec<_> =
        (2..=datacenters).map(|n| primary.secondary(&format!("dc{n}"))).collect();
    let project = primary.project();
    converge(&project, &files(&secondaries, MANAGEMENT_TOKEN));
    let refusals = refusals_during(&secondaries, || {
        wipe(&mut primary, &secondaries, || {
            secondaries.iter().for_each(|it| set_replication_token(it, OTHER))
        });
        acl(&project, "apply --auto-approve").expect_success();
    });
    assert_eq!(refusals, 0);
    assert_restored(&project, &primary, &secondaries);
}

#[test]
fn one_apply_restores_two_datacenters() {
    one_apply_restores(2);
}

#[test]
#[ignore = "starts six servers"]
fn one_apply_restores_six_datacenters() {
    one_apply_restores(6);
}

#[test]
fn replication_can_be_held_after_an_export_from_the_secondary() {
    let mut primary = Consul::start();
    let secondaries = [primary.secondary("dc2")];
    let project = primary.project();
    let yaml = files(&secondaries, REPLICATION);
    converge(&project, &yaml);
    set_replication_token(&secondaries[0], REPLICATION);

    let unmarked = yaml.replace(", replication: true", "");
    acl(project.write("acl.yaml", &unmarked), "plan --prune")
        .expect_failure()
        .assert_says("refusing to prune");
    let unreachable = yaml
        .split("datacenters:")
        .next()
        .unwrap()
        .replace("description: local", "description: moved");
    refused(&project, &unreachable).assert_says("datacenters: {dc2: ADDRESS}");

    let accessor = token_of(&primary, WEB).unwrap()["AccessorID"].clone();
    wipe(&mut primary, &secondaries, || {
        let rescuer = secondaries[0].project();
        rescuer
            .palisade(&["acl", "export", "--secrets", "out"])
            .expect_success()
            .assert_says("of dc1 are left out");
        assert_eq!(
            rescuer.read(&format!("out/secrets/{}", accessor.as_str().unwrap())).trim(),
            WEB
        );
        assert!(rescuer.read("out/tokens.yaml").contains("datacenter: dc2"));
    });

    let new_secret = yaml.replace(
        &format!("secret_id: {WEB}"),
        &format!("secret_id: {OTHER}, accessor_id: {accessor}"),
    );
    refused(&project, &new_secret).assert_says("dc2 still holds accessor");
    acl(project.write("acl.yaml", &yaml), "apply --auto-approve --hold-replication")
        .expect_success();
    assert!(token_of(&primary, REPLICATION).is_none() && can_read(&primary, WEB, "web"));
    assert_ne!(listed(&secondaries[0], "policies", "ID"), listed(&primary, "policies", "ID"));

    acl(&project, "apply --auto-approve").expect_success();
    assert_restored(&project, &primary, &secondaries);
}

#[test]
fn a_federation_without_an_initial_token_is_restored_through_a_secondary() {
    let mut primary = Consul::options().without_bootstrap().start();
    let project = primary.project().env("CONSUL_HTTP_TOKEN", MANAGEMENT_TOKEN);
    converge(&project, &files(&[], MANAGEMENT_TOKEN).replace("datacenters:", ""));
    let secondaries = [primary.secondary("dc2")];
    let yaml = files(&secondaries, MANAGEMENT_TOKEN) + &format!("  dc1: {}\n", primary.url());
    converge(&project, &yaml);

    let project = project.env("CONSUL_HTTP_ADDR", secondaries[0].url());
    wipe(&mut primary, &secondaries, || {});
    let refusals = refusals_during(&secondaries, || {
        converge(&project, &yaml).assert_says("consul-bootstrap.token.1");
    });
    assert_eq!(refusals, 0);
    assert!(can_read(&primary, WEB, "web") && can_read(&secondaries[0], &local_secret(0), "web"));
}

#[test]
fn a_cluster_without_tokens_is_bootstrapped() {
    let consul = Consul::options().without_bootstrap().start();
    let project = consul.project().env("CONSUL_HTTP_TOKEN", WEB);
    let yaml =
        format!("tokens: [{{description: root, secret_id: {WEB}, policies: [global-management]}}]");
    acl(project.write("acl.yaml", &yaml), "plan")
        .expect_failure()
        .assert_says("`apply` bootstraps");
    acl(&project, "apply --auto-approve --bootstrap-file missing/token")
        .expect_failure()
        .assert_says("missing");

    let (_, relay) = consul.relayed_project();
    relay.script(|request, _| {
        request.is("PUT", "/v1/acl/token").then(|| palisade_testkit::Reply::text(400, "stopped"))
    });
    let first = acl(&project, &format!("apply --auto-approve --http-addr {}", relay.url()))
        .expect_failure();
    let secret = project.read("consul-bootstrap.token");
    first.assert_says("Bootstrapped").assert_never_says(secret.trim());
    assert!(can_read(&consul, secret.trim(), "anything"));

    converge(&project, &yaml);
    wait_until("the restored token works", || can_read(&consul, WEB, "anything"));
}

#[test]
fn a_wrong_token_is_an_error_and_leaves_no_file() {
    let consul = Consul::start();
    let project = consul.project().env("CONSUL_HTTP_TOKEN", OTHER);
    refused(&project, "policies: [{name: p}]").assert_says("already bootstrapped");
    assert!(!project.dir().join("consul-bootstrap.token").exists());
}
