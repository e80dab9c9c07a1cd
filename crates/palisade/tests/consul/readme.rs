//! What the README shows and says.

use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use palisade_testkit::{Consul, Reply, repository};
use serde_json::json;

/// The first block in this language.
fn block(language: &str) -> String {
    let readme = fs::read_to_string(repository().join("README.md")).unwrap().replace("\r\n", "\n");
    let (_, rest) = readme.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.to_owned()
}

#[test]
fn its_example_gives_its_output() {
    let consul = Consul::modern();
    let http = json!({"Kind": "service-defaults", "Name": "payments", "Protocol": "http"});
    consul.put("/v1/config", &http);
    for name in ["edge-gateway", "payments"] {
        let service = json!({"Node": "n", "Address": "192.0.2.1", "Service": {"Service": name}});
        consul.put("/v1/catalog/register", &service);
    }
    let address = consul.url().trim_start_matches("http://");
    let [hcl, yaml, console] =
        ["hcl", "yaml", "console"].map(|it| block(it).replace("localhost:8500", address));
    let project = consul.project();
    project
        .config(&hcl)
        .write("guardrails.yaml", &yaml)
        .run(&["plan", "-out=plan"])
        .expect_success();
    project.write("plan.json", &project.run(&["show", "-json", "plan"]).stdout);

    let (command, output) = console.split_once('\n').unwrap();
    let run = project.palisade(&Vec::from_iter(command.split(' ').skip(2)));
    assert_eq!((run.stdout.as_str(), run.code), (output, Some(1)));
}

#[cfg(unix)]
#[test]
fn after_a_kill_a_grant_stays_and_the_next_apply_shows_its_import() {
    let consul = Consul::modern();
    let (project, relay) = consul.relayed_project();
    let (landed, has_landed) = mpsc::channel();
    relay.script(move |request, backend| {
        if !request.is("PUT", "/v1/config") {
            return None;
        }
        backend.send(request);
        landed.send(()).unwrap();
        Some(Reply::hang())
    });
    project.config(&palisade_testkit::example("resources/consul_service_intention"));
    let apply = project.spawn(&["apply", "-auto-approve"]);
    has_landed.recv_timeout(Duration::from_secs(60)).unwrap();
    apply.signal("KILL");
    apply.wait();

    relay.heal();
    project.apply_fails().assert_says(r#"id = "promtail-billing:loki""#);
    assert_eq!(consul.get("/v1/config/service-intentions/loki")["Sources"][0]["Action"], "allow");
}
