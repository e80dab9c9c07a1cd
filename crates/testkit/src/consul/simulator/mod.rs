//! A later Consul, or Enterprise, in front of a real server that may be older.
//!
//! It keeps config entries, intentions, peerings and Enterprise's own objects itself. Every other
//! request goes to the real server, which also judges tokens. It is held to the real thing by
//! `tests/recordings/`. It never blocks on `?index=`, and datacenters share their entries without
//! lag.

mod access;
mod acl;
mod decode;
mod entries;
mod graph;
mod intention_reads;
mod intention_writes;
mod keys;
mod normalize;
mod operator;
mod passing;
mod peering;
mod shapes;
mod store;
mod tenancy;
mod tenants;
mod validate;
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use access::Caller;
use store::Store;

use crate::relay::Backend;
use crate::server::{Reply, Request, Server};

const DEFAULT_POLICY_HEADER: &str = "X-Consul-Default-Acl-Policy";

/// Which Consul is simulated. Each has all that the one before has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Release {
    /// 1.10.9, as recorded.
    V1_10,
    /// 1.16.4, as recorded.
    V1_16,
    /// The latest community edition, from its source and changelog.
    Newest,
    /// The latest Enterprise, from its docs and from the source that both editions share.
    Enterprise,
}

/// The agent that is simulated.
#[derive(Clone)]
pub(super) struct Site {
    pub(super) release: Release,
    pub(super) datacenter: String,
    pub(super) primary_datacenter: String,
    pub(super) allows_by_default: bool,
    pub(super) default_intention_policy: String,
}

/// What the datacenters of one cluster share.
struct Cluster {
    /// Distinguishes it from the clusters that it may be peered with.
    id: String,
    store: Mutex<Store>,
    /// Whatever else the real server cannot keep, each under a path.
    objects: Mutex<BTreeMap<String, Value>>,
}

pub(super) struct Simulator {
    server: Server,
    release: Release,
    cluster: Arc<Cluster>,
}

impl Simulator {
    /// Starts in front of the server at `url`. That of a secondary datacenter names its `primary`.
    pub(super) fn start(url: &str, site: Site, primary: Option<&Self>) -> Self {
        let release = site.release;
        let cluster = match primary {
            Some(primary) => primary.cluster.clone(),
            None => Arc::new(Cluster {
                id: uuid::Uuid::new_v4().to_string(),
                store: Mutex::new(Store::new(release)),
                objects: Mutex::default(),
            }),
        };
        let (shared, backend) = (cluster.clone(), Backend::new(url));
        let server = Server::start(move |request| {
            let call = Call {
                request: &request,
                caller: Caller { backend: &backend, request: &request },
                release,
                site: &site,
                cluster_id: &shared.id,
                store: &shared.store,
                objects: &shared.objects,
            };
            call.signed(call.answer().unwrap_or_else(|Refusal(reply)| reply))
        });
        Self { server, release, cluster }
    }

    pub(super) fn url(&self) -> &str {
        self.server.url()
    }

    pub(super) fn wipe(&self) {
        *self.cluster.store.lock() = Store::new(self.release);
        self.cluster.objects.lock().clear();
    }
}

/// One request, with all that is needed to answer it.
struct Call<'a> {
    request: &'a Request,
    caller: Caller<'a>,
    release: Release,
    site: &'a Site,
    cluster_id: &'a str,
    store: &'a Mutex<Store>,
    objects: &'a Mutex<BTreeMap<String, Value>>,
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

    fn method(method: &str) -> Self {
        Self::new(405, format!("method {method} not allowed"))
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
        let is_enterprise = self.release == Release::Enterprise;
        match *segments {
            ["config", ..] | ["connect", "intentions", ..] => self.mesh(&segments),
            ["agent", "self"] => Ok(self.describe_agent()),
            _ if self.release == Release::V1_10 => Ok(self.pass_on(self.request.clone())),
            ["agent", "version"] => Ok(self.describe_build()),
            ["peerings"] => self.list_peerings(),
            ["peering", name] => self.peering(name),
            ["acl", collection] => self.acl(collection, None),
            ["acl", collection, rest] => self.acl(collection, Some(rest)),
            ["kv", ..] => self.keys(),
            ["txn"] if is_enterprise => Ok(self.transaction()),
            ["namespace" | "namespaces" | "partition" | "partitions", ..] if is_enterprise => {
                self.tenants(segments[0], segments.get(1).copied())
            }
            ["operator", "area" | "license" | "segment", ..] if is_enterprise => {
                self.operator(segments[1], segments.get(2).copied())
            }
            ["", "api", _] if is_enterprise => self.resource(),
            _ => Ok(self.pass_on(self.request.clone())),
        }
    }

    fn mesh(&self, segments: &[&str]) -> Outcome {
        self.check_query()?;
        match (self.request.method.as_str(), segments) {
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
            (method, _) => Err(Refusal::method(method)),
        }
    }

    fn check_query(&self) -> Result<(), Refusal> {
        if self.release != Release::Enterprise {
            self.refuse_tenancy()?;
        }
        if self.request.param("stale").is_some() && self.request.param("consistent").is_some() {
            return Err(Refusal::new(
                400,
                "Cannot specify ?stale with ?consistent, conflicting semantics.",
            ));
        }
        if let Some(datacenter) = self.param("dc") {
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

    /// Adds the default policy's header, which every answer has except that for an unknown path.
    fn signed(&self, reply: Reply) -> Reply {
        if reply.header(DEFAULT_POLICY_HEADER).is_some() || passing::is_unknown_path(&reply) {
            return reply;
        }
        let policy = if self.site.allows_by_default { "allow" } else { "deny" };
        reply.with_header(DEFAULT_POLICY_HEADER, policy)
    }

    /// A query parameter that is not empty.
    fn param(&self, name: &str) -> Option<String> {
        self.request.param(name).filter(|value| !value.is_empty())
    }

    fn bad_request(&self, cause: &str) -> Refusal {
        let opening = if self.release == Release::V1_10 { "Bad request: " } else { "" };
        Refusal::new(400, format!("{opening}{cause}"))
    }

    /// The objects whose path starts with `prefix`.
    fn objects_under(&self, prefix: &str) -> Vec<Value> {
        let objects = self.objects.lock();
        let found = objects.iter().filter(|(path, _)| path.starts_with(prefix));
        found.map(|(_, object)| object.clone()).collect()
    }

    /// Reads the store, and also returns its current index.
    fn read<T>(&self, look: impl FnOnce(&Store) -> T) -> (T, u64) {
        let store = self.store.lock();
        (look(&store), store.index)
    }
}

fn indexed(reply: Reply, index: u64) -> Reply {
    with_query_headers(reply, index, Leader::Known)
}

#[derive(PartialEq)]
enum Leader {
    Known,
    Unknown,
}

fn with_query_headers(reply: Reply, index: u64, leader: Leader) -> Reply {
    reply
        .with_header("X-Consul-Index", &index.to_string())
        .with_header("X-Consul-Knownleader", &(leader == Leader::Known).to_string())
        .with_header("X-Consul-Lastcontact", "0")
        .with_header("X-Consul-Query-Backend", "blocking-query")
}
