//! A simulator of the Illumio PCE's REST API, for tests and for trying the provider.
//!
//! It shares no model code with the provider. Its value lies in what it refuses: unknown keys,
//! nulls, references to missing objects, deletes of objects in use, change subsets that lack a
//! dependency, and more than 500 requests a minute.

mod admission;
mod batches;
mod bodies;
mod collections;
mod evaluation;
mod gate;
mod kind;
mod message;
mod objects;
mod profile;
mod provisioning;
mod routes;
mod schemas;
mod seed;
mod shape;
mod snapshot;
mod store;
mod traffic;

use std::{path::Path, sync::Arc};

use anyhow::Result;
use palisade_testkit::{Server, server::Transport};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub use crate::{
    gate::Fault,
    message::{Call, Reply, User},
    profile::Profile,
    traffic::Flow,
};
use crate::{gate::Gate, kind::Kind, schemas::Schemas, store::Store};

/// Behaviour that no source documents. The provider must work either way.
#[derive(Clone, Copy, Default)]
pub struct Assumptions {
    /// Provisioning an object also requires the edited objects that it names, not just the new ones.
    pub edited_referents_are_dependencies: bool,
    /// Creating a container workload profile returns a `pairing_key`.
    pub container_profiles_have_keys: bool,
}

/// One simulated PCE. Clones are handles to the same one.
#[derive(Clone)]
pub struct Pce {
    store: Arc<Mutex<Store>>,
    gate: Arc<Mutex<Gate>>,
}

impl Pce {
    /// With `PALISADE_TEST_PCE_SCHEMAS` naming Illumio's schemas, request bodies must also satisfy those.
    pub fn new(profile: Profile) -> Result<Self> {
        let folder =
            std::env::var_os("PALISADE_TEST_PCE_SCHEMAS").filter(|folder| !folder.is_empty());
        let schemas = folder.map(|folder| Schemas::load(Path::new(&folder))).transpose()?;
        let mut store = Store::new(profile);
        store.seed();
        Ok(Self {
            store: Arc::new(Mutex::new(store)),
            gate: Arc::new(Mutex::new(Gate::new(schemas))),
        })
    }

    /// Serves it on loopback until the server is dropped. Port 0 is any free one.
    pub fn serve(&self, transport: &Transport, port: u16) -> std::io::Result<Server> {
        let pce = self.clone();
        Server::listen(transport, port, move |request| pce.handle(&request))
    }

    /// The environment variables that point the provider at this PCE, served at `url`.
    pub fn variables(&self, url: &str) -> [(&'static str, String); 4] {
        let (name, secret) = User::Terraform.key();
        [
            ("ILLUMIO_PCE_HOST", url.to_owned()),
            ("ILLUMIO_PCE_ORG_ID", self.store.lock().profile.org_id().to_string()),
            ("ILLUMIO_API_KEY_USERNAME", name.to_owned()),
            ("ILLUMIO_API_KEY_SECRET", secret.to_owned()),
        ]
    }

    /// The organization's href.
    pub fn org(&self) -> String {
        self.store.lock().org.clone()
    }

    /// Makes a request from inside: it is neither recorded nor rate limited.
    /// A target that does not start with `/` lies below the organization.
    pub fn call(&self, user: User, method: &str, target: &str, body: Value) -> Reply {
        let target = if target.starts_with('/') {
            target.to_owned()
        } else {
            format!("{}/{target}", self.org())
        };
        self.store
            .lock()
            .route(&Call::new(user, method, &target, body))
            .unwrap_or_else(|refusal| refusal)
    }

    pub fn assume(&self, assumptions: Assumptions) {
        self.store.lock().assumptions = assumptions;
    }

    /// Pairs a host, and returns the hrefs of its workload and its VEN. `fields` are set on the workload.
    pub fn pair(&self, hostname: &str, fields: &Value) -> (String, String) {
        self.store.lock().pair(hostname, fields)
    }

    /// Sets fields of a draft or of an object that is not versioned, unchecked: for what a PCE may
    /// hold though these releases cannot write it.
    pub fn patch(&self, href: &str, fields: &Value) {
        self.store.lock().patch(href, fields);
    }

    /// Reports a Kubernetes service, as the cluster's Kubelink would.
    pub fn report_service_backend(&self, cluster: &str, name: &str, virtual_service: &str) {
        let backend = json!({
            "name": name, "kind": "replicaset", "namespace": "default",
            "virtual_services": {"href": virtual_service, "name": name},
        });
        let href = format!("{cluster}/service_backends/{}", store::uuid());
        self.store.lock().insert(Kind::ServiceBackend, &href, &backend, User::Colleague);
    }

    /// The keys of a pairing profile that have not been revoked.
    pub fn pairing_keys(&self, profile: &str) -> Vec<String> {
        self.store.lock().pairing_keys.get(profile).cloned().unwrap_or_default()
    }

    /// Spoils the next request with this method whose path contains `path`.
    pub fn fail_next(&self, method: &str, path: &str, fault: Fault) {
        self.gate.lock().faults.push((method.to_owned(), path.to_owned(), fault));
    }

    /// The requests received since this was last called, each with the status of its reply.
    pub fn take_calls(&self) -> Vec<(Call, u16)> {
        std::mem::take(&mut self.gate.lock().calls)
    }
}
