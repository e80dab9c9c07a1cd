//! How to start a server.

use std::env;

use serde_json::{Value, json};

use super::agent::Agent;
use super::simulator::{Simulator, Site};
use super::{Consul, Release, real_version};

/// When this is set, every test reaches its server through a client agent.
const THROUGH_CLIENT: &str = "PALISADE_TEST_THROUGH_CLIENT";

/// The default is `dc1`, in memory, with ACLs on and default deny.
#[derive(Clone)]
pub struct Options {
    pub(super) datacenter: String,
    pub(super) acls: bool,
    pub(super) persistent: bool,
    pub(super) can_peer: bool,
    pub(super) config: Value,
    bootstrapped: bool,
    through_client: bool,
    simulated: Option<Release>,
    default_intention_policy: String,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            datacenter: "dc1".into(),
            acls: true,
            persistent: false,
            can_peer: false,
            config: json!({}),
            bootstrapped: true,
            through_client: env::var_os(THROUGH_CLIENT).is_some_and(|value| !value.is_empty()),
            simulated: None,
            default_intention_policy: String::new(),
        }
    }
}

impl Options {
    pub fn without_acls(self) -> Self {
        Self { acls: false, ..self }
    }

    /// ACLs are on, and no token exists until someone calls `/v1/acl/bootstrap`.
    pub fn without_bootstrap(self) -> Self {
        Self { bootstrapped: false, ..self }
    }

    /// Keeps Raft on disk, in [`Consul::data_dir`], so that it survives a restart.
    pub fn persistent(self) -> Self {
        Self { persistent: true, ..self }
    }

    /// Is reached through a real client agent, which wraps the server's errors.
    pub fn through_client(self) -> Self {
        Self { through_client: true, ..self }
    }

    /// Has the config entries and intentions of Consul 1.9 and later, simulated if need be.
    pub fn modern(self) -> Self {
        if real_version() < (1, 9) { self.simulated(Release::V1_10) } else { self }
    }

    /// Has what Consul 1.16 has, peering included, simulated if need be.
    pub fn current(self) -> Self {
        if real_version() < (1, 16) {
            return self.simulated(Release::V1_16);
        }
        Self { can_peer: true, ..self }
    }

    /// Has the simulator in front of it, however new the real server is.
    pub fn simulated(self, release: Release) -> Self {
        Self { simulated: Some(release), ..self }
    }

    /// A simulated agent of the newest release, with this `default_intention_policy`.
    pub fn default_intention_policy(self, policy: &str) -> Self {
        Self { default_intention_policy: policy.into(), ..self.simulated(Release::Newest) }
    }

    pub fn datacenter(self, name: &str) -> Self {
        Self { datacenter: name.into(), ..self }
    }

    /// Encrypts gossip with this base64 key.
    pub fn gossip_key(self, key: &str) -> Self {
        self.config(&json!({"encrypt": key}))
    }

    /// Lays any other settings over the agent's configuration.
    pub fn config(mut self, settings: &Value) -> Self {
        crate::json::merge(&mut self.config, settings);
        self
    }

    pub fn start(self) -> Consul {
        self.start_beside(None)
    }

    pub(super) fn start_beside(self, primary: Option<&Simulator>) -> Consul {
        let server = Agent::start(&self, None);
        let client = self.through_client.then(|| Agent::start(&self, Some(&server)));
        let url = &client.as_ref().unwrap_or(&server).url;
        let simulator = self.simulated.map(|it| Simulator::start(url, self.site(it), primary));
        Consul { server, client, simulator }
    }

    pub(super) fn has_token(&self) -> bool {
        self.acls && self.bootstrapped
    }

    fn site(&self, release: Release) -> Site {
        let primary = self.config["primary_datacenter"].as_str().unwrap_or(&self.datacenter);
        Site {
            release,
            datacenter: self.datacenter.clone(),
            primary_datacenter: primary.into(),
            allows_by_default: !self.acls || self.config["acl"]["default_policy"] == "allow",
            default_intention_policy: self.default_intention_policy.clone(),
        }
    }
}
