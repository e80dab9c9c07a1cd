//! The simulator gives the answers that real servers gave.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use palisade_testkit::consul::{Options, Release};
use palisade_testkit::server::{Certificates, send};
use palisade_testkit::{Consul, Reply, Request};
use serde_json::{Value, json};

const PRESENCE_ONLY: [&str; 12] = [
    "Hash",
    "CreatedAt",
    "UpdatedAt",
    "CreateTime",
    "LegacyCreateTime",
    "LegacyUpdateTime",
    "x-consul-lastcontact",
    "Status",
    "StreamStatus",
    "PeerCAPems",
    "PeerServerName",
    "PeerServerAddresses",
];

/// A real server updates a gateway's status and a peering's state in the background.
const SETTLING_TIME: Duration = Duration::from_secs(30);

#[test]
fn the_simulator_answers_as_1_10_did() {
    let options = Consul::options().simulated(Release::V1_10);
    assert_eq!(replay_all("1.10.9", &options), 314);
}

#[test]
fn the_simulator_answers_as_1_16_did() {
    let options = Consul::options().simulated(Release::V1_16);
    assert_eq!(replay_all("1.16.4", &options), 207);
}

#[test]
#[ignore = "needs a real Consul 1.16"]
fn a_real_1_16_answers_as_recorded() {
    assert_eq!(palisade_testkit::consul::real_version(), (1, 16));
    assert_eq!(replay_all("1.16.4", &Consul::options().current()), 207);
}

fn replay_all(version: &str, options: &Options) -> usize {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings").join(version);
    fs::read_dir(folder).unwrap().map(|file| replay(&file.unwrap().path(), options)).sum()
}

fn replay(path: &Path, options: &Options) -> usize {
    let recording = fs::read_to_string(path).unwrap();
    let has_acls = recording.contains(palisade_testkit::consul::MANAGEMENT_TOKEN);
    let options = if has_acls { options.clone() } else { options.clone().without_acls() };
    let is_old = path.parent().unwrap().ends_with("1.10.9");
    let (mut clusters, mut bindings) = (BTreeMap::new(), Bindings::new());
    for (number, line) in recording.lines().enumerate() {
        let recorded: Value = serde_json::from_str(&bindings.with_live_ids(line)).unwrap();
        let datacenter = recorded["datacenter"].as_str().unwrap_or("dc1");
        let start = || options.clone().datacenter(datacenter).start();
        let consul = clusters.entry(datacenter.to_owned()).or_insert_with(start);
        let deadline = Instant::now() + SETTLING_TIME;
        loop {
            let reply = send(consul.url(), &bindings.request(&recorded)).unwrap();
            let [mut expected, actual] = [recorded_answer(&recorded), live_answer(&reply)]
                .map(|answer| comparable(answer, &recorded, is_old));
            let mut tried = bindings.clone();
            tried.reconcile("", &mut expected, &actual);
            let may_settle = !is_old && recorded["method"] == "GET" && Instant::now() < deadline;
            if actual == expected || !may_settle {
                assert_eq!(actual, expected, "{}:{}", path.display(), number + 1);
                bindings = tried;
                break;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    let indexes = &bindings.indexes;
    assert!(indexes.values().is_sorted_by(|a, b| a < b), "{}: {indexes:?}", path.display());
    recording.lines().count()
}

/// The part of an answer that the simulator is held to.
fn comparable(mut answer: Value, recorded: &Value, is_old: bool) -> Value {
    if is_old {
        // The real server behind the simulator answers these, with indexes of its own.
        let is_passed_on = recorded["path"].as_str().unwrap().starts_with("/v1/acl/");
        return if is_passed_on { answer["status"].take() } else { answer };
    }
    // Background writes move the index, so only two headers are compared.
    let kept = ["content-type", "x-consul-default-acl-policy"];
    answer["headers"].as_object_mut().unwrap().retain(|name, _| kept.contains(&name.as_str()));
    answer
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
#[derive(Clone)]
struct Bindings {
    indexes: BTreeMap<u64, u64>,
    ids: BTreeMap<String, String>,
}

impl Bindings {
    fn new() -> Self {
        let certificates = Certificates::for_names(&["shop.test"]);
        let marks =
            [("<certificate>", certificates.server), ("<private key>", certificates.server_key)];
        let ids = marks.map(|(mark, pem)| (mark.into(), pem.replace('\n', "\\n")));
        Self { indexes: BTreeMap::new(), ids: ids.into() }
    }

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
            (_, Value::Null) => {}
            // A list of conditions is there once the gateway's controller has run.
            _ if key == "Status" && actual["Conditions"].is_null() => {}
            _ if PRESENCE_ONLY.contains(&key) => *expected = actual.clone(),
            (Value::Object(fields), _) => {
                let moves_by_itself = fields.contains_key("Status") || fields.contains_key("State");
                for (key, field) in fields {
                    if moves_by_itself && key.ends_with("Index") {
                        *field = actual[key].clone();
                    } else {
                        self.reconcile(key, field, &actual[key]);
                    }
                }
            }
            (Value::Array(items), Value::Array(live)) => {
                items.iter_mut().zip(live).for_each(|(item, live)| self.reconcile("", item, live));
            }
            // Index 1 is the empty store, for which a real server gives any number.
            (Value::Number(_), _) if key == "x-consul-index" && actual == 1 => *expected = json!(1),
            (Value::Number(recorded), Value::Number(live))
                if key.to_lowercase().ends_with("index") =>
            {
                let (recorded, live) = (recorded.as_u64().unwrap(), live.as_u64().unwrap());
                *expected = json!(self.indexes.entry(recorded).or_insert(live));
            }
            (Value::String(recorded), Value::String(live))
                if matches!(key, "ID" | "PeerID" | "PeeringToken")
                    && !self.ids.values().any(|id| id == live || id == recorded) =>
            {
                self.ids.insert(recorded.clone(), live.clone());
                *expected = actual.clone();
            }
            _ => {}
        }
    }
}
