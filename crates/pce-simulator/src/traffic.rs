//! Traffic queries over flows that a test has reported. Only the time span, the decisions and the row
//! limit narrow a query; a filter on ends or services is refused.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    Pce,
    message::{Call, Outcome, Reply, items, text},
    objects::validate,
    shape::{Shape, object},
    store::{Store, uuid},
};

const MOST_FLOWS: i64 = 200_000;
const DECISIONS: &[&str] = &["allowed", "potentially_blocked", "blocked", "unknown"];

#[derive(Default)]
pub(crate) struct Traffic {
    flows: Vec<Value>,
    queries: BTreeMap<String, Query>,
}

struct Query {
    /// Its status object once it is completed.
    completed: Value,
    rows: Vec<Value>,
    was_polled: bool,
}

/// One aggregated flow, as a VEN reports it.
#[derive(Clone, Copy)]
pub struct Flow<'a> {
    /// A workload's href, or an address.
    pub from: &'a str,
    pub to: &'a str,
    pub protocol: u8,
    pub port: u16,
    pub decision: &'a str,
    /// `inbound` or `outbound`.
    pub direction: &'a str,
    pub connections: u64,
    /// Such as `2026-01-31T12:00:00Z`.
    pub time: &'a str,
}

impl Pce {
    pub fn report_flow(&self, flow: Flow) {
        let mut store = self.store.lock();
        let end = |name: &str| match store.objects.get(name) {
            Some(workload) => json!({
                "ip": workload.body["interfaces"][0]["address"].as_str().unwrap_or("0.0.0.0"),
                "workload": {"href": name, "hostname": text(&workload.body["hostname"]), "managed": workload.body["ven"].is_object()},
            }),
            None => json!({"ip": name}),
        };
        let row = json!({
            "src": end(flow.from), "dst": end(flow.to),
            "service": {"proto": flow.protocol, "port": flow.port, "user_name": "simulated-user"},
            "num_connections": flow.connections, "policy_decision": flow.decision,
            "flow_direction": flow.direction, "caps": [],
            "timestamp_range": {"first_detected": flow.time, "last_detected": flow.time},
        });
        store.traffic.flows.push(row);
    }
}

impl Store {
    /// `rest` is the path below `traffic_flows/async_queries`.
    pub fn on_traffic_query(&mut self, rest: &[&str], call: &Call) -> Outcome {
        let queries = &mut self.traffic.queries;
        match (call.method.as_str(), rest) {
            ("POST", []) => self.start_traffic_query(call),
            ("GET", [id]) => {
                let query = queries.get_mut(*id).ok_or(Reply::empty(404))?;
                let is_done = std::mem::replace(&mut query.was_polled, true);
                Ok(Reply::new(
                    200,
                    if is_done { query.completed.clone() } else { query.unfinished("working") },
                ))
            }
            ("GET", [id, "download"]) => {
                let query = queries.get(*id).filter(|it| it.was_polled).ok_or(Reply::empty(404))?;
                Ok(Reply::new(200, query.rows.clone().into()))
            }
            ("DELETE", [id]) => {
                queries.remove(*id).map(|_| Reply::empty(204)).ok_or(Reply::empty(404))
            }
            _ => Err(Reply::empty(405)),
        }
    }

    fn start_traffic_query(&mut self, call: &Call) -> Outcome {
        let asked = &call.body;
        validate(&parameters(), asked)?;
        // Times in one format sort as text.
        let is_match = |row: &&Value| {
            let time = text(&row["timestamp_range"]["last_detected"]);
            let decisions = items(&asked["policy_decisions"]);
            asked["start_date"].as_str().is_none_or(|start| start <= time)
                && asked["end_date"].as_str().is_none_or(|end| time < end)
                && (decisions.is_empty() || decisions.contains(&row["policy_decision"]))
        };
        let mut rows: Vec<_> = self.traffic.flows.iter().filter(is_match).cloned().collect();
        let matches = rows.len();
        rows.truncate(asked["max_results"].as_u64().unwrap_or(0) as usize);
        let id = uuid();
        let href = format!("{}/traffic_flows/async_queries/{id}", self.org);
        let completed = json!({
            "href": href, "status": "completed", "result": format!("{href}/download"),
            "matches_count": matches, "flows_count": rows.len(), "query_parameters": asked,
            "created_at": "2026-01-01T00:00:00Z", "updated_at": "2026-01-01T00:00:00Z",
            "created_by": {"href": call.user.href()},
        });
        let query = Query { completed, rows, was_polled: false };
        let reply = Reply::new(202, query.unfinished("queued"));
        self.traffic.queries.insert(id, query);
        Ok(reply)
    }
}

impl Query {
    fn unfinished(&self, status: &str) -> Value {
        let mut body = self.completed.clone();
        body["status"] = status.into();
        if let Some(members) = body.as_object_mut() {
            members.retain(|key, _| {
                !["result", "matches_count", "flows_count"].contains(&key.as_str())
            });
        }
        body
    }
}

fn parameters() -> Shape {
    let nothing = || Shape::Either(Vec::new()).list();
    let ends = || object([("include*", nothing().list()), ("exclude*", nothing())]);
    object([
        ("query_name*", Shape::Text),
        ("start_date", Shape::Text),
        ("end_date", Shape::Text),
        ("sources*", ends()),
        ("destinations*", ends()),
        ("services*", object([("include*", nothing()), ("exclude*", nothing())])),
        ("policy_decisions*", Shape::Word(DECISIONS).list()),
        ("max_results*", Shape::Integer(0, MOST_FLOWS)),
    ])
}
