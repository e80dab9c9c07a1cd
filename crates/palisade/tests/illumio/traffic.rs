//! `traffic illumio`, `suggest` and `review --traffic`.

use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::{SignedDuration, Timestamp};
use palisade_pce_simulator::{Flow, User};
use palisade_testkit::{Relay, Run, assert_includes};
use serde_json::{Value, json};

use crate::lab::Lab;

fn run(lab: &Lab, command: &str) -> Run {
    lab.project.palisade(&Vec::from_iter(command.split(' ')))
}

fn json_of(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// Two hosts that enforce nothing, and their flows, each on a day of its own.
fn watched_shop() -> (Lab, [String; 2]) {
    let lab = Lab::new();
    let label = |key, value| json!({"href": lab.colleague("POST", "labels", json!({"key": key, "value": value}))});
    let app = label("app", "shop");
    let [web, db] = [("web", "10.0.0.1"), ("db", "10.0.0.2")].map(|(name, address)| {
        let host = json!({"enforcement_mode": "visibility_only", "labels": [app, label("role", name)],
            "interfaces": [{"name": "eth0", "address": address}]});
        lab.pce.pair(name, &host).0
    });
    let flows = [
        (web.as_str(), db.as_str(), 6, 5432, "potentially_blocked", "inbound"),
        (&web, &db, 6, 5432, "allowed", "outbound"),
        (&web, &db, 6, 22, "allowed", "outbound"),
        (&web, &db, 6, 22, "blocked", "inbound"),
        (&web, &db, 1, 0, "unknown", "inbound"),
        ("192.0.2.7", &web, 6, 443, "potentially_blocked", "inbound"),
    ];
    for (days, (from, to, protocol, port, decision, direction)) in (1..).zip(flows) {
        let time = &format!("{:.0}", Timestamp::now() - SignedDuration::from_hours(days * 24));
        lab.pce.report_flow(Flow {
            from,
            to,
            protocol,
            port,
            decision,
            direction,
            connections: 10,
            time,
        });
    }
    (lab, [web, db])
}

#[test]
fn flows_are_whole_past_the_row_limit_or_said_to_be_cut() {
    let (lab, [web, db]) = watched_shop();
    let calls = |file| json_of(&lab.project.read(file))["sources"][0]["calls"].take();
    run(&lab, "traffic illumio --out whole.json").expect_success();
    run(&lab, "traffic illumio --out halved.json --max-rows 2").expect_success();
    assert_eq!(calls("halved.json"), calls("whole.json"));
    assert_eq!(calls("whole.json").as_array().unwrap().len(), 4);
    assert!(!lab.project.read("whole.json").contains("simulated-user"));

    let time = &format!("{:.0}", Timestamp::now() - SignedDuration::from_mins(5));
    for port in 1..4 {
        let (decision, direction) = ("allowed", "inbound");
        lab.pce.report_flow(Flow {
            from: &web,
            to: &db,
            protocol: 6,
            port,
            decision,
            direction,
            connections: 1,
            time,
        });
    }
    let cut = run(&lab, "traffic illumio --out cut.json --max-rows 2 --since 2h");
    assert_eq!(cut.assert_says("It is cut").code, Some(3));
}

#[test]
fn a_gzipped_download_gives_the_same_flows() {
    let (mut lab, _) = watched_shop();
    run(&lab, "traffic illumio --out plain.json").expect_success();

    let relay = Relay::start(lab.server.url());
    lab.project.set_env("ILLUMIO_PCE_HOST", relay.url());
    relay.script(|request, pce| {
        if !request.path.ends_with("/download") {
            return None;
        }
        let mut reply = pce.send(request);
        let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
        gzip.write_all(&reply.body).unwrap();
        reply.body = gzip.finish().unwrap();
        Some(reply)
    });
    run(&lab, "traffic illumio --out gzipped.json").expect_success();

    assert!(relay.requests().iter().any(|request| request.path.ends_with("/download")));
    let calls = |file| json_of(&lab.project.read(file))["sources"][0]["calls"].take();
    assert_eq!(calls("gzipped.json").as_array().unwrap().len(), 4);
    assert_eq!(calls("gzipped.json"), calls("plain.json"));
}

#[test]
fn suggested_rules_keep_the_seen_flows_in_full_enforcement() {
    let (lab, hosts) = watched_shop();
    run(&lab, "traffic illumio --out flows.json").expect_success();
    let report = json_of(&run(&lab, "suggest flows.json --out . --json").expect_success().stdout);
    assert_includes(&report, &json!({"files": ["shop.tf"], "refused": [{"request": "22/tcp"}]}));
    lab.project.apply();
    run(&lab, "provision").expect_success();
    for host in &hosts {
        lab.pce.patch(host, &json!({"enforcement_mode": "full"}));
    }
    for (question, code) in [
        ("web db --port 5432", 0),
        ("web db --protocol icmp", 0),
        ("192.0.2.7 web --port 443", 0),
        ("192.0.2.8 web --port 443", 1),
        ("web db --port 22", 1),
        ("db web --port 5432", 1),
    ] {
        let answer = run(&lab, &format!("reach illumio {question}"));
        assert_eq!(answer.code, Some(code), "{answer}");
    }

    fs::write(
        lab.project.dir().join("shop.tf"),
        lab.project.read("shop.tf").replace("5432", "5433"),
    )
    .unwrap();
    lab.project.run(&["plan", "-out=plan"]).expect_success();
    lab.project.write("plan.json", &lab.project.run(&["show", "-json", "plan"]).stdout);
    let review =
        run(&lab, "review plan.json --trust-environment --traffic flows.json --fail-on break");
    review
        .assert_says("This plan breaks 1 seen call.")
        .assert_says("web => db: 5432/tcp, 10 calls");
    assert_eq!(review.code, Some(1));
    let map =
        run(&lab, "map illumio --json --plan plan.json --trust-environment --traffic flows.json");
    let marks = json_of(&map.expect_success().stdout)["marks"].take();
    let refused = marks.as_array().unwrap().iter().find(|it| it["kind"] == "refused").unwrap();
    assert!(
        refused["lines"].to_string().contains("5432/tcp") && refused["sources"] != json!([]),
        "{refused}"
    );
}

#[test]
#[ignore = "needs Illumio's schemas in PALISADE_TEST_PCE_SCHEMAS"]
fn illumios_schemas_take_a_traffic_query_and_the_simulators_answers() {
    let (lab, _) = watched_shop();
    run(&lab, "traffic illumio --out flows.json").expect_success();
    let mut query = lab.calls("POST", "async_queries").remove(0).body;
    // The schema has dates here. Palisade sends times, since a PCE has been seen to refuse a bare date.
    for key in ["start_date", "end_date"] {
        query[key] = query[key].as_str().unwrap()[..10].into();
    }
    let started =
        lab.pce.call(User::Viewer, "POST", "traffic_flows/async_queries", query.clone()).body;
    let href = started["href"].as_str().unwrap();
    let folder = std::path::PathBuf::from(std::env::var_os("PALISADE_TEST_PCE_SCHEMAS").unwrap());
    for (name, body) in [
        ("post", query),
        ("post_response", started.clone()),
        ("get", lab.get(href)),
        ("get", lab.get(href)),
        ("download_get", lab.get(&format!("{href}/download"))),
    ] {
        let file = folder.join(format!("v2/traffic_flows_async_queries_{name}.schema.json"));
        // The schemas ask for absolute URIs, which no href is.
        let body = json_of(&body.to_string().replace("\":\"/", "\":\"https://pce.example/"));
        let mut schemas = boon::Schemas::new();
        let schema = boon::Compiler::new().compile(file.to_str().unwrap(), &mut schemas).unwrap();
        schemas.validate(&body, schema).unwrap_or_else(|error| panic!("{name}: {error:#}"));
    }
}
