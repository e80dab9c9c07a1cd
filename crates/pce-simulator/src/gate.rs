//! What stands before the API: authentication, the rate limit, injected faults and the record of calls.

use std::{
    collections::{BTreeMap, VecDeque},
    convert::identity,
    time::{Duration, Instant},
};

use palisade_testkit::Request;
use serde_json::Value;

use crate::{
    Pce,
    message::{Call, Outcome, Reply, User},
    schemas::Schemas,
};

const REQUESTS_PER_MINUTE: usize = 500;

/// A way to spoil one request.
#[derive(Clone, Copy)]
pub enum Fault {
    /// Answers with this status and does nothing.
    Refuse(u16),
    /// Does the work, then answers 502 as a load balancer would.
    LoseAnswer,
}

pub(crate) struct Gate {
    pub faults: Vec<(String, String, Fault)>,
    pub calls: Vec<(Call, u16)>,
    recent: BTreeMap<User, VecDeque<Instant>>,
    bulk_in_progress: bool,
    schemas: Option<Schemas>,
}

impl Pce {
    /// Answers one HTTP request.
    pub fn handle(&self, request: &Request) -> palisade_testkit::Reply {
        let reply = read_call(request).map_or_else(identity, |call| {
            let reply = self.answer(&call).unwrap_or_else(identity);
            self.gate.lock().calls.push((call, reply.status));
            reply
        });
        let http = match &reply.body {
            Value::Null => palisade_testkit::Reply::empty(reply.status),
            body => palisade_testkit::Reply::json(reply.status, body),
        };
        let http = http.with_header("x-request-id", &crate::store::uuid());
        reply.headers.iter().fold(http, |http, (name, value)| http.with_header(name, value))
    }

    fn answer(&self, call: &Call) -> Outcome {
        let fault = self.gate.lock().admit(call)?;
        if is_bulk(call) {
            // Long enough for a second bulk request to collide with this one.
            std::thread::sleep(Duration::from_millis(20));
            self.gate.lock().bulk_in_progress = false;
        }
        let outcome = self.store.lock().route(call);
        if fault.is_some() { Err(Reply::empty(502)) } else { outcome }
    }
}

fn is_bulk(call: &Call) -> bool {
    call.path.contains("/bulk_")
}

fn read_call(request: &Request) -> Outcome<Call> {
    let holds_key = |user: &User| request.header("authorization") == Some(&user.authorization());
    let user = User::ALL.into_iter().find(holds_key).ok_or(Reply::empty(401))?;
    let path = request.decoded_path().strip_prefix("/api/v2").ok_or(Reply::empty(404))?.to_owned();
    let is_json =
        request.header("content-type").is_some_and(|kind| kind.starts_with("application/json"));
    let body = match request.body.as_slice() {
        [] => Value::Null,
        _ if !is_json => return Err(Reply::empty(415)),
        body => serde_json::from_slice(body)
            .map_err(|error| Reply::error(400, "invalid_json", error.to_string()))?,
    };
    let respond_async = request.header("prefer") == Some("respond-async");
    Ok(Call {
        user,
        method: request.method.clone(),
        path,
        query: request.params(),
        body,
        respond_async,
    })
}

impl Gate {
    pub fn new(schemas: Option<Schemas>) -> Self {
        Self {
            faults: Vec::new(),
            calls: Vec::new(),
            recent: BTreeMap::new(),
            bulk_in_progress: false,
            schemas,
        }
    }

    /// Returns the fault that is to follow the work, if any.
    fn admit(&mut self, call: &Call) -> Outcome<Option<Fault>> {
        let too_many = || Reply::error(429, "too_many_requests_error", "Too many requests");
        let recent = self.recent.entry(call.user).or_default();
        recent.retain(|time| time.elapsed() < Duration::from_secs(60));
        if recent.len() >= REQUESTS_PER_MINUTE || (is_bulk(call) && self.bulk_in_progress) {
            return Err(too_many());
        }
        recent.push_back(Instant::now());
        let only_reads = call.method == "GET" || call.path.contains("/traffic_flows/");
        if call.user == User::Viewer && !only_reads {
            return Err(Reply::empty(403));
        }
        if let Some(schemas) = &self.schemas {
            schemas.check(call).map_err(|details| Reply::invalid(&details))?;
        }
        let due = self
            .faults
            .iter()
            .position(|(method, path, _)| *method == call.method && call.path.contains(path));
        match due.map(|index| self.faults.remove(index).2) {
            Some(Fault::Refuse(429)) => Err(too_many()),
            Some(Fault::Refuse(status)) => {
                Err(Reply::error(status, "injected_fault", "The request was made to fail"))
            }
            fault => {
                self.bulk_in_progress |= is_bulk(call);
                Ok(fault)
            }
        }
    }
}
