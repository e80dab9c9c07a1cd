//! `traffic consul`, `suggest` and `review --traffic`, on what real sidecars wrote.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use flate2::Compression;
use flate2::write::GzEncoder;
use palisade_testkit::{Project, Reply, Server, assert_includes, repository, tools, wait_until};

use super::*;

fn recorded(name: &str) -> String {
    fs::read_to_string(repository().join("crates/consul/src/traffic/recorded").join(name)).unwrap()
}

fn run(project: &Project, command: &str) -> Run {
    project.palisade(&Vec::from_iter(command.split(' ')))
}

/// The mesh of the recording.
fn recorded_mesh() -> Consul {
    let consul =
        Consul::options().modern().config(&json!({"acl": {"default_policy": "allow"}})).start();
    consul
        .put("/v1/config", &json!({"Kind": "service-defaults", "Name": "api", "Protocol": "http"}));
    put_sources(&consul, "db", json!([{"Name": "batch", "Action": "deny"}]));
    let upstreams = json!([{"DestinationName": "api", "LocalBindPort": 1}, {"DestinationName": "db", "LocalBindPort": 2}]);
    let sidecar = json!({"Service": "shop-sidecar-proxy", "Kind": "connect-proxy", "Port": 21000,
        "Proxy": {"DestinationServiceName": "shop", "Upstreams": upstreams}});
    for service in [sidecar, json!({"Service": "cron"})] {
        consul.put(
            "/v1/catalog/register",
            &json!({"Node": "host", "Address": "127.0.0.1", "Service": service}),
        );
    }
    consul
}

#[test]
fn suggested_grants_apply_and_a_plan_that_drops_one_is_stopped() {
    let consul = recorded_mesh();
    let project = consul.project();
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(recorded("api.log").as_bytes()).unwrap();
    fs::write(project.dir().join("api.gz"), gzip.finish().unwrap()).unwrap();
    let utf16 = format!("\u{feff}{}", recorded("db.log"));
    fs::write(
        project.dir().join("db.log"),
        Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes)),
    )
    .unwrap();
    project.write("metrics.txt", &recorded("metrics.txt"));
    run(&project, "traffic consul --out logs.json --access-log api.gz db.log").expect_success();
    run(&project, "traffic consul --out metrics.json --offline --metrics metrics.txt")
        .expect_success();
    assert!(!project.read("logs.json").contains("hush"));

    let suggest = "suggest logs.json metrics.json --http --out . --json --default-policy allow";
    let report = json_of(&run(&project, suggest).expect_success());
    assert_eq!(report["files"], json!(["api.tf", "batch.tf", "providers.tf", "shop.tf"]));
    assert_eq!((&report["set_aside"], &report["without_evidence"]), (&json!([]), &json!(["cron"])));
    assert_includes(&report["refused"], &json!([{"source": "batch", "destination": "db"}]));
    assert_includes(&report["declared"], &json!([{"source": "shop", "destination": "db"}]));
    run(&project, suggest).expect_failure().assert_says("exists already");
    project.apply();
    assert_includes(&json_of(&run(&project, suggest)), &json!({"files": [], "already_granted": 5}));
    for (question, code) in [
        ("shop api --method GET --path /v1/orders/7", 0),
        ("shop api --method DELETE --path /v1/orders/7", 1),
        ("api db", 0),
        ("shop db", 1),
    ] {
        let answer = run(&project, &format!("reach consul {question} --default-policy deny"));
        assert_eq!(answer.code, Some(code), "{answer}");
    }

    fs::remove_file(project.dir().join("shop.tf")).unwrap();
    project.run(&["plan", "-out=plan"]).expect_success();
    project.write("plan.json", &project.run(&["show", "-json", "plan"]).stdout);
    let review = "review plan.json --trust-environment --json --fail-on break";
    assert_eq!(run(&project, review).code, Some(2));
    run(&project, &format!("{review} --traffic logs.json --default-policy allow")).expect_success();
    let stopped = run(&project, &format!("{review} --traffic logs.json --default-policy deny"));
    assert_eq!(stopped.code, Some(1), "{stopped}");
    let broken =
        json!([{"request": "GET /v1/orders/{number}", "count": 6}, {"count": 2}, {"count": 1}]);
    assert_includes(&json_of(&stopped)["traffic"]["breaks"], &broken);
}

struct Prometheus(Child);

impl Drop for Prometheus {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs Prometheus"]
fn a_real_prometheus_gives_the_calls_of_the_time_span() {
    let metrics = recorded("metrics.txt");
    let sidecars = Server::start(move |_| {
        Reply::bytes(200, metrics.clone()).with_header("content-type", "text/plain; version=0.0.4")
    });
    let project = Project::bare();
    let job = json!({"job_name": "envoy", "static_configs": [{"targets": [sidecars.address()]}]});
    project.write(
        "prometheus.yml",
        &json!({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}).to_string(),
    );
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = Command::new(tools::prometheus().unwrap());
    command.arg(format!("--web.listen-address={address}")).current_dir(project.dir());
    let _server = Prometheus(command.stderr(Stdio::null()).spawn().unwrap());

    let calls = |since: &str| {
        let command = format!(
            "traffic consul --offline --out t.json --prometheus http://{address} --since {since}"
        );
        if !run(&project, &command).succeeded() {
            std::thread::sleep(std::time::Duration::from_millis(500));
            return None;
        }
        let file: Value = serde_json::from_str(&project.read("t.json")).unwrap();
        let describe =
            |it: &Value| format!("{}>{} {}", it["from"], it["to"], it["count"]).replace('"', "");
        Some(Vec::from_iter(file["sources"][0]["calls"].as_array().unwrap().iter().map(describe)))
    };
    wait_until("the first scrape", || calls("7d").is_some());
    // The counters never rise while Prometheus watches, so `increase` alone would find nothing.
    assert_eq!(calls("7d").unwrap(), ["api>db 3", "batch>api 1", "batch>db 1", "shop>api 9"]);
    wait_until("the calls to leave the time span", || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        calls("3s").is_some_and(|calls| !calls.iter().any(|it| it.starts_with("api>db")))
    });
}
