//! Consul 1.10.9's config entries and intentions, in front of a real server that is older.
//!
//! Every other request goes to the real server, which also judges tokens. The simulator is held
//! to the real thing by `tests/recordings/`. It never blocks on `?index=`, and datacenters share
//! their entries without lag.

mod access;
mod decode;
mod entries;
mod graph;
mod intention_reads;
mod intention_writes;
mod normalize;
mod shapes;
mod store;
mod validate;
mod values;

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;

use access::Caller;
use store::Store;

use crate::relay::Backend;
use crate::server::{Reply, Request, Server};

pub(super) struct Simulator {
    server: Server,
    store: Arc<Mutex<Store>>,
}

impl Simulator {
    /// Starts in front of the server at `url`. That of a secondary datacenter names its `primary`.
    pub(super) fn start(url: &str, allows_by_default: bool, primary: Option<&Self>) -> Self {
        let store = primary
            .map_or_else(|| Arc::new(Mutex::new(Store::new())), |primary| primary.store.clone());
        let (shared, backend) = (store.clone(), Backend::new(url));
        let server = Server::start(move |request| {
            let caller = Caller { backend: &backend, request: &request };
            let call = Call { request: &request, caller, store: &shared, allows_by_default };
            let reply = call.answer().unwrap_or_else(|Refusal(reply)| reply);
            if reply.header("X-Consul-Default-Acl-Policy").is_some() {
                return reply;
            }
            reply.with_header(
                "X-Consul-Default-Acl-Policy",
                if allows_by_default { "allow" } else { "deny" },
            )
        });
        Self { server, store }
    }

    pub(super) fn url(&self) -> &str {
        self.server.url()
    }

    pub(super) fn wipe(&self) {
        *self.store.lock() = Store::new();
    }
}

/// One request, with all that is needed to answer it.
struct Call<'a> {
    request: &'a Request,
    caller: Caller<'a>,
    store: &'a Mutex<Store>,
    allows_by_default: bool,
}

type Outcome = Result<Reply, Refusal>;

struct Refusal(Reply);

impl Refusal {
    fn new(status: u16, message: impl Into<String>) -> Self {
        Self(Reply::text(status, message))
    }

    fn denied() -> Self {
        Self::new(403, "Permission denied")
    }
}

/// Consul reports a failed validation as a server error.
impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::new(500, error.to_string())
    }
}

impl Call<'_> {
    fn answer(&self) -> Outcome {
        let path = self.request.decoded_path();
        let segments: Vec<_> = path.trim_start_matches("/v1/").splitn(3, '/').collect();
        match segments.as_slice() {
            ["config", ..] | ["connect", "intentions", ..] => self.check_query()?,
            ["agent", "self"] => return Ok(self.describe_agent()),
            _ => return Ok(self.caller.backend.send(self.request)),
        }
        match (self.request.method.as_str(), segments.as_slice()) {
            ("PUT", ["config"]) => self.write_entry(),
            ("GET", ["config", kind]) => self.read_entries(kind, None),
            ("GET", ["config", kind, name]) => self.read_entries(kind, Some(name)),
            ("DELETE", ["config", kind, name]) => self.delete_entry(kind, name),
            ("GET", ["connect", _]) => self.list_intentions(),
            ("POST", ["connect", _]) => self.create_with_id(),
            ("GET", ["connect", _, "check"]) => self.check(),
            ("GET", ["connect", _, "match"]) => self.matches(),
            ("GET", ["connect", _, "exact"]) => self.read_exact(),
            ("PUT", ["connect", _, "exact"]) => self.write_exact(),
            ("DELETE", ["connect", _, "exact"]) => self.delete_exact(),
            ("GET", ["connect", _, id]) => self.read_by_id(id),
            ("PUT", ["connect", _, id]) => self.update_by_id(id),
            ("DELETE", ["connect", _, id]) => self.delete_by_id(id),
            (method, _) => Err(Refusal::new(405, format!("method {method} not allowed"))),
        }
    }

    fn check_query(&self) -> Result<(), Refusal> {
        let given = |name| self.request.param(name).filter(|value| !value.is_empty());
        if given("ns").is_some() {
            let message = "Bad request: Invalid query parameter: \"ns\" - Namespaces are a Consul Enterprise feature";
            return Err(Refusal::new(400, message));
        }
        if self.request.param("stale").is_some() && self.request.param("consistent").is_some() {
            return Err(Refusal::new(
                400,
                "Cannot specify ?stale with ?consistent, conflicting semantics.",
            ));
        }
        if let Some(datacenter) = given("dc") {
            let reply = self
                .caller
                .backend
                .send(&Request::new("GET", &format!("/v1/status/leader?dc={datacenter}")));
            if reply.status != 200 {
                return Err(Refusal(reply));
            }
        }
        Ok(())
    }

    fn describe_agent(&self) -> Reply {
        self.caller.backend.send(self.request).edit_json(|agent| {
            agent["Config"]["Version"] = json!("1.10.9");
            agent["Config"]["PrimaryDatacenter"] =
                agent["DebugConfig"]["PrimaryDatacenter"].clone();
        })
    }

    /// Looks at the store, and tells at which index.
    fn read<T>(&self, look: impl FnOnce(&Store) -> T) -> (T, u64) {
        let store = self.store.lock();
        (look(&store), store.index)
    }
}

fn indexed(reply: Reply, index: u64) -> Reply {
    with_query_headers(reply, index, true)
}

fn with_query_headers(reply: Reply, index: u64, knows_leader: bool) -> Reply {
    reply
        .with_header("X-Consul-Index", &index.to_string())
        .with_header("X-Consul-Knownleader", &knows_leader.to_string())
        .with_header("X-Consul-Lastcontact", "0")
        .with_header("X-Consul-Query-Backend", "blocking-query")
}
