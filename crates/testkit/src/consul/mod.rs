//! A throw-away real Consul server on loopback.

mod agent;
mod options;
mod simulator;

use std::path::PathBuf;

use serde_json::{Value, json};

use agent::Agent;
pub use agent::real_version;
pub use options::Options;
pub use simulator::Release;
use simulator::Simulator;

use crate::server::{Reply, Request, send};
use crate::{Project, Provider, Relay, wait_until};

/// The management token of every server that is started with one.
pub const MANAGEMENT_TOKEN: &str = "00000000-0000-4000-8000-000000000001";

/// A running server, killed when dropped. Its helpers act with the management token.
pub struct Consul {
    server: Agent,
    client: Option<Agent>,
    simulator: Option<Simulator>,
}

impl Consul {
    /// The real server, whichever version it is.
    pub fn start() -> Self {
        Self::options().start()
    }

    /// See [`Options::modern`].
    pub fn modern() -> Self {
        Self::options().modern().start()
    }

    /// See [`Options::current`].
    pub fn current() -> Self {
        Self::options().current().start()
    }

    /// The newest community edition, simulated.
    pub fn newest() -> Self {
        Self::options().simulated(Release::Newest).start()
    }

    /// Enterprise, simulated. Besides `default`, it has these namespaces.
    pub fn enterprise(namespaces: &[&str]) -> Self {
        let consul = Self::options().simulated(Release::Enterprise).start();
        let rules = r#"acl = "write" key_prefix "" { policy = "write" }"#;
        consul.put("/v1/acl/policy", &json!({"Name": "namespace-management", "Rules": rules}));
        for name in namespaces {
            consul.put("/v1/namespace", &json!({"Name": name}));
        }
        consul
    }

    pub fn options() -> Options {
        Options::default()
    }

    /// Starts another datacenter that is joined to this one and replicates its ACLs and tokens.
    pub fn secondary(&self, datacenter: &str) -> Self {
        self.secondary_with(datacenter, &json!({}))
    }

    /// [`Consul::secondary`] with more settings, such as another replication token.
    pub fn secondary_with(&self, datacenter: &str, settings: &Value) -> Self {
        let mut options = self.server.options.clone().datacenter(datacenter).config(&json!({
            "primary_datacenter": self.server.options.datacenter,
            "retry_join_wan": [self.server.wan_address],
            "retry_interval_wan": "1s",
        }));
        if options.acls {
            options = options.config(&json!({"acl": {
                "enable_token_replication": true,
                "tokens": {"replication": MANAGEMENT_TOKEN},
            }}));
        }
        let secondary = options.config(settings).start_beside(self.simulator.as_ref());
        wait_until("the primary reaches the secondary", || {
            self.request("GET", &format!("/v1/catalog/nodes?dc={datacenter}"), "").status == 200
        });
        secondary
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        self.simulator.as_ref().map_or(&self.agent().url, Simulator::url)
    }

    /// The name of the node that [`Consul::url`] reaches.
    pub fn node(&self) -> &str {
        &self.agent().node
    }

    /// Only a [`Options::persistent`] server has one.
    pub fn data_dir(&self) -> PathBuf {
        self.server.data_dir()
    }

    pub fn stop(&mut self) {
        self.server.stop();
    }

    /// Starts the server again on the same ports: empty, unless it is persistent.
    pub fn restart(&mut self) {
        self.stop();
        if let Some(simulator) = &self.simulator
            && !self.server.options.persistent
        {
            simulator.wipe();
        }
        self.server.launch().unwrap_or_else(|log| panic!("Consul did not restart:\n{log}"));
    }

    /// The environment variables that point a client at this server.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let mut variables = vec![("CONSUL_HTTP_ADDR", self.url().to_owned())];
        if self.server.options.has_token() {
            variables.push(("CONSUL_HTTP_TOKEN", MANAGEMENT_TOKEN.into()));
        }
        variables
    }

    /// A new Terraform project whose provider talks to this server.
    pub fn project(&self) -> Project {
        let project = Project::new(Provider::CONSUL);
        self.environment().iter().fold(project, |project, (name, value)| project.env(name, value))
    }

    /// A new project, and the relay through which its provider talks to this server.
    pub fn relayed_project(&self) -> (Project, Relay) {
        let relay = Relay::start(self.url());
        (self.project().env("CONSUL_HTTP_ADDR", relay.url()), relay)
    }

    /// Sends any request, and returns any answer.
    #[track_caller]
    pub fn request(&self, method: &str, target: &str, body: impl Into<Vec<u8>>) -> Reply {
        let mut request = Request::new(method, target).with_body(body);
        if self.server.options.has_token() {
            request = request.with_header("X-Consul-Token", MANAGEMENT_TOKEN);
        }
        send(self.url(), &request).unwrap_or_else(|error| panic!("{method} {target}: {error:#}"))
    }

    #[track_caller]
    pub fn get(&self, target: &str) -> Value {
        self.expect_success("GET", target, String::new())
    }

    /// Like [`Consul::get`], with `None` for each way in which Consul says "no such object".
    #[track_caller]
    pub fn find(&self, target: &str) -> Option<Value> {
        let reply = self.request("GET", target, "");
        match reply.status {
            200 => Some(reply.body_json()).filter(|found| !found.is_null()),
            404 => None,
            403 if reply.body_text().contains("ACL not found") => None,
            status => panic!("GET {target}: {status} {}", reply.body_text()),
        }
    }

    #[track_caller]
    pub fn put(&self, target: &str, body: &Value) -> Value {
        self.expect_success("PUT", target, body.to_string())
    }

    #[track_caller]
    pub fn post(&self, target: &str, body: &Value) -> Value {
        self.expect_success("POST", target, body.to_string())
    }

    #[track_caller]
    pub fn delete(&self, target: &str) -> Value {
        self.expect_success("DELETE", target, String::new())
    }

    /// Creates a policy with these rules and a token that has it. Returns the token's secret.
    #[track_caller]
    pub fn token_with(&self, rules: &str) -> String {
        let name = format!("test-{}", uuid::Uuid::new_v4());
        self.put("/v1/acl/policy", &json!({"Name": name, "Rules": rules}));
        let token = self.put("/v1/acl/token", &json!({"Policies": [{"Name": name}]}));
        token["SecretID"].as_str().expect("a new token has a secret").into()
    }

    /// The secret of a new token that may do anything, and whose own namespace is this one.
    #[track_caller]
    pub fn token_in(&self, namespace: &str) -> String {
        let body = json!({"Namespace": namespace, "Policies": [{"Name": "global-management"}]});
        self.put("/v1/acl/token", &body)["SecretID"].as_str().expect("it has a secret").into()
    }

    /// Waits until the peering of this name is in this state.
    #[track_caller]
    pub fn await_peering(&self, name: &str, state: &str) {
        let path = format!("/v1/peering/{name}");
        let is_there = || self.find(&path).is_some_and(|peering| peering["State"] == state);
        wait_until(&format!("the peering with {name} is {state}"), is_there);
    }

    fn agent(&self) -> &Agent {
        self.client.as_ref().unwrap_or(&self.server)
    }

    #[track_caller]
    fn expect_success(&self, method: &str, target: &str, body: String) -> Value {
        let reply = self.request(method, target, body);
        assert_eq!(reply.status, 200, "{method} {target}: {}", reply.body_text());
        reply.body_json()
    }
}

/// Gives a scripted answer the header by which the real Consul's own answers are known, if they have it.
pub fn signed(reply: Reply) -> Reply {
    if real_version() >= (1, 9) {
        reply.with_header("X-Consul-Default-ACL-Policy", "deny")
    } else {
        reply
    }
}
