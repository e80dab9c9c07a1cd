//! What a load balancer says in Consul's place.

use std::sync::atomic::{AtomicUsize, Ordering};

use palisade_testkit::consul::MANAGEMENT_TOKEN;
use palisade_testkit::{Consul, Fault, Reply, Request};
use serde_json::json;

use super::*;

fn page(number: usize) -> Reply {
    match number % 5 {
        0 => Reply::text(200, "<html>Back soon</html>"),
        1 => Reply::json(200, &json!({"message": "maintenance"})),
        2 => Reply::text(404, "no route"),
        3 => Reply::empty(404),
        _ => Reply::empty(204),
    }
}

fn is_write(request: &Request) -> bool {
    request.method != "GET" && !request.text().contains(r#""Verb":"get""#)
}

#[test]
fn no_page_passes_for_a_write_or_for_an_absence() {
    let consul = start();
    let (project, relay) = consul.relayed_project();
    let project = project.env("PALISADE_RETRY_TIMEOUT", "1s");
    project.config(ESTATE).apply();
    let created = held(&consul);

    let turn = AtomicUsize::new(0);
    relay.script(move |request, _| {
        is_write(request).then(|| page(turn.fetch_add(1, Ordering::Relaxed)))
    });
    let update = project.config(&ESTATE.replace("TEXT", "new")).apply_fails();
    assert_eq!(update.text().matches("Error: Cannot update").count(), RESOURCES);
    project.run(&["destroy", "-auto-approve"]).expect_failure();
    assert_eq!(project.addresses().len(), RESOURCES);

    // Every other read of each object, which a retry gets past.
    relay.heal();
    let turns = std::sync::Mutex::new(std::collections::HashMap::<String, usize>::new());
    relay.script(move |request, _| {
        let mut turns = turns.lock().unwrap();
        let kind = turns.len();
        let turn = turns.entry(request.line()).or_default();
        *turn += 1;
        (*turn == 1).then(|| page(if kind % 5 == 1 { 3 } else { kind }))
    });
    let project = project.env("PALISADE_RETRY_TIMEOUT", "30s");
    project.config(ESTATE).assert_no_changes();
    assert_eq!(held(&consul), created);
}

#[test]
fn the_log_has_each_request_and_retry_but_no_secret() {
    let consul = Consul::start();
    let (project, relay) = consul.relayed_project();
    relay.fail_next(1, "PUT", "/v1/acl/token", Fault::NoLeader);
    let project = project.env("TF_LOG_PROVIDER", "debug");
    let apply = project.config(r#"resource "consul_acl_token" "it" {}"#).apply();
    let token = consul.get(&format!(
        "/v1/acl/token/{}",
        project.attributes("consul_acl_token.it")["id"].as_str().unwrap()
    ));
    apply
        .assert_says("/v1/acl/token: 200")
        .assert_says("to retry PUT")
        .assert_says("No cluster leader")
        .assert_never_says(MANAGEMENT_TOKEN)
        .assert_never_says(token["SecretID"].as_str().unwrap());

    let export = |flags: &[&str]| project.palisade(&[&["acl", "export"], flags].concat());
    export(&[]).assert_never_says("[DEBUG]");
    export(&["-v"]).assert_says("/v1/acl/tokens: 200").assert_never_says(MANAGEMENT_TOKEN);
}

#[test]
fn an_answer_past_the_limit_is_refused() {
    let server =
        palisade_testkit::Server::start(|_| Reply::bytes(200, vec![b' '; (256 << 20) + 1]));
    let project = palisade_testkit::Project::bare().env("CONSUL_HTTP_ADDR", server.url());
    project.palisade(&["acl", "export"]).expect_failure().assert_says("limit of 256 MiB");
}
