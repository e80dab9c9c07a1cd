//! The simulator gives the answers that a real Consul 1.10.9 gave.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use palisade_testkit::server::send;
use palisade_testkit::{Consul, Reply, Request};
use serde_json::{Value, json};

const PRESENCE_ONLY: [&str; 7] = [
    "Hash",
    "CreatedAt",
    "UpdatedAt",
    "CreateTime",
    "LegacyCreateTime",
    "LegacyUpdateTime",
    "x-consul-lastcontact",
];

#[test]
fn the_simulator_replays_every_recording() {
    let mut replayed = 0;
    for file in
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings")).unwrap()
    {
        let path = file.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "jsonl") {
            replayed += replay(&path);
        }
    }
    assert!(replayed >= 268, "only {replayed} exchanges were found");
}

fn replay(path: &Path) -> usize {
    let name = path.file_name().unwrap().to_string_lossy();
    let options = Consul::options().simulated();
    let consul = if name.contains("-acl-") { options } else { options.without_acls() }.start();
    let mut bindings = Bindings::default();
    let recording = fs::read_to_string(path).unwrap();
    for (number, line) in recording.lines().enumerate() {
        let recorded: Value = serde_json::from_str(&bindings.with_live_ids(line)).unwrap();
        let reply = send(consul.url(), &bindings.request(&recorded)).unwrap();
        let (mut expected, mut actual) = (recorded_answer(&recorded), live_answer(&reply));
        // The real server behind the simulator answers these, with indexes of its own.
        if recorded["path"].as_str().unwrap().starts_with("/v1/acl/") {
            (expected, actual) = (expected["status"].take(), actual["status"].take());
        }
        bindings.reconcile("", &mut expected, &actual);
        assert_eq!(actual, expected, "{name}:{}", number + 1);
    }
    assert!(bindings.indexes.values().is_sorted_by(|a, b| a < b), "{name}: {:?}", bindings.indexes);
    recording.lines().count()
}

fn recorded_answer(recorded: &Value) -> Value {
    let headers = recorded["headers"].as_object().unwrap().iter();
    let headers =
        headers.map(|(name, value)| (name.to_lowercase(), value.as_str().unwrap().into()));
    let body = recorded.get("response").unwrap_or(&recorded["response_text"]);
    answer(&recorded["status"], headers, body)
}

fn live_answer(reply: &Reply) -> Value {
    let is_json = reply.header("content-type") == Some("application/json");
    let body = if is_json { reply.body_json() } else { json!(reply.body_text()) };
    answer(&json!(reply.status), reply.headers.iter().cloned(), &body)
}

fn answer(status: &Value, headers: impl Iterator<Item = (String, String)>, body: &Value) -> Value {
    let kept = headers.filter(|(name, _)| name == "content-type" || name.starts_with("x-consul-"));
    let headers: Value = kept
        .map(|(name, text)| (name, text.parse::<u64>().map_or(json!(text), Value::from)))
        .collect();
    json!({"status": status, "headers": headers, "body": body})
}

/// The live counterparts of the values that differ from run to run.
#[derive(Default)]
struct Bindings {
    indexes: BTreeMap<u64, u64>,
    ids: BTreeMap<String, String>,
}

impl Bindings {
    fn with_live_ids(&self, line: &str) -> String {
        self.ids.iter().fold(line.into(), |line, (recorded, live)| line.replace(recorded, live))
    }

    fn request(&self, recorded: &Value) -> Request {
        let mut request =
            Request::new(recorded["method"].as_str().unwrap(), recorded["path"].as_str().unwrap());
        let live = |parameter: &str| match parameter.split_once('=') {
            Some((name @ ("cas" | "index"), number)) => {
                Some(format!("{name}={}", self.indexes.get(&number.parse().ok()?)?))
            }
            _ => None,
        };
        let parameters = request.query.split('&').map(|given| live(given).unwrap_or(given.into()));
        request.query = parameters.collect::<Vec<_>>().join("&");
        if let Some(token) = recorded["token"].as_str() {
            request = request.with_header("X-Consul-Token", token);
        }
        match recorded.get("request") {
            Some(body) => request.with_body(body.to_string()),
            None => request.with_body(recorded["request_text"].as_str().unwrap_or_default()),
        }
    }

    /// Rewrites what may vary in `expected` to its live value, binding it at first sight.
    fn reconcile(&mut self, key: &str, expected: &mut Value, actual: &Value) {
        match (&mut *expected, actual) {
            (Value::Object(fields), _) => {
                fields.iter_mut().for_each(|(key, field)| self.reconcile(key, field, &actual[key]));
            }
            (Value::Array(items), Value::Array(live)) => {
                items.iter_mut().zip(live).for_each(|(item, live)| self.reconcile("", item, live));
            }
            (_, Value::Null) => {}
            _ if PRESENCE_ONLY.contains(&key) => *expected = actual.clone(),
            // Index 1 is the empty store, for which a real server gives any number.
            (Value::Number(_), _) if key == "x-consul-index" && actual == 1 => *expected = json!(1),
            (Value::Number(recorded), Value::Number(live))
                if key.to_lowercase().ends_with("index") =>
            {
                let (recorded, live) = (recorded.as_u64().unwrap(), live.as_u64().unwrap());
                *expected = json!(self.indexes.entry(recorded).or_insert(live));
            }
            (Value::String(recorded), Value::String(live))
                if key == "ID" && !self.ids.values().any(|id| id == live || id == recorded) =>
            {
                self.ids.insert(recorded.clone(), live.clone());
                *expected = actual.clone();
            }
            _ => {}
        }
    }
}
