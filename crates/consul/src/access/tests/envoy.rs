//! Replays what a real Envoy did. `envoy.md` says how it was recorded.

use super::*;

/// The caller, the method, the path, the headers, and the status that it got.
type Call = (String, String, String, Vec<(String, String)>, u16);

#[test]
fn reach_agrees_with_recorded_sidecars() {
    let (mut firm, mut open) = (0, 0);
    for line in include_str!("envoy.jsonl").lines() {
        let record: Json = line.parse().unwrap();
        let mesh = mesh(
            Action::parse(record["default"].as_str().unwrap()),
            record["entries"].as_array().unwrap(),
        );
        let calls: Vec<Call> = serde_json::from_value(record["calls"].clone()).unwrap();
        for (source, method, path, headers, status) in calls {
            let call = format!(
                "{source}: {method} {path} {headers:?} got {status} under {}",
                record["entries"]
            );
            let request = HttpRequest { method: Some(method), path: Some(path), headers };
            let answer = question(&source, "db", request).judge(&mesh).answer;
            if answer.json["depends_on"] == json!([verdict::ENVOY_DECIDES]) {
                open += 1;
                continue;
            }
            firm += 1;
            assert_eq!(
                answer.outcome,
                if status == 200 { Outcome::Allowed } else { Outcome::Denied },
                "{call}"
            );
        }
    }
    assert!(firm > 500 && open * 10 < firm, "{firm} verdicts were firm, and {open} were not");
}
